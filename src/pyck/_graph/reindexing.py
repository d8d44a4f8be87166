"""Permutes, reshapes, broadcasts, indexing and windows, as stages of CK transforms."""

import math
import operator
from collections.abc import Iterable
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.exceptions import AxisError

from pyck import _ext
from pyck._ext import Node, Step
from pyck._graph.node_types import MAX_BYTES, NodeType, Shape, StepKind
from pyck._graph.stages import Link, Stage, along, passing, stage_steps
from pyck._runtime.caches import memoised, memoised_by_text

Steps = tuple[Step, ...]


def is_sequence(value: Any) -> bool:
    return isinstance(value, (tuple, list, range)) or getattr(value, "ndim", 0) > 0


def as_integers(values: Any, what: str) -> tuple[int, ...]:
    """One integer, or a sequence of them."""
    items = values if is_sequence(values) else (values,)
    try:
        if bool not in map(type, items):
            return tuple(map(operator.index, items))
    except TypeError:
        pass
    raise TypeError(f"{what} must be an integer or a sequence of integers, not {values!r}")


def permute(node: Node, axes: Any) -> Node:
    """As np.transpose."""
    return node.then(_permute_steps(node.type, _ext.permutation(node.type.shape, axes)))


@memoised
def _permute_steps(node_type: NodeType, axes: tuple[int, ...]) -> Steps:
    stage = tuple(passing(node_type.shape[axis], axis, upper) for upper, axis in enumerate(axes))
    return stage_steps(node_type, [stage])


def reshape(node: Node, shape: Any) -> Node:
    return node.then(_reshape_steps(node.type, as_integers(shape, "a shape")))


@memoised
def _reshape_steps(node_type: NodeType, wanted: Shape) -> Steps:
    old, new = node_type.shape, _resolve_unknown_length(node_type.shape, wanted)
    node_type.with_shape(new)  # Refuses a shape that is past the limits.
    merges: list[Link] = []
    splits: list[Link] = []
    for lower, upper in _matching_runs(old, new):
        joint = (len(splits),) if upper else ()
        below, above = tuple(old[axis] for axis in lower), tuple(new[axis] for axis in upper)
        if not upper:
            merges.append(Link("freeze", (0,), lower, ()))
            continue
        if not lower:
            merges.append(Link("insert", (1,), (), joint))
        else:
            merges.append(Link("merge" if len(lower) > 1 else "pass_through", below, lower, joint))
        splits.append(Link("unmerge" if len(upper) > 1 else "pass_through", above, joint, upper))
    return stage_steps(node_type, [tuple(merges), tuple(splits)])


def _resolve_unknown_length(old: Shape, wanted: Shape) -> Shape:
    if wanted.count(-1) > 1 or min(wanted, default=0) < -1:
        raise ValueError(f"shape {wanted} may have one length of -1, and no other negative one")
    size, known = math.prod(old), math.prod(n for n in wanted if n != -1)
    new = tuple(size // known if n == -1 and known else n for n in wanted)
    if -1 in new or math.prod(new) != size:
        raise ValueError(f"cannot reshape a view of shape {old}, of size {size}, into {wanted}")
    return new


def _matching_runs(old: Shape, new: Shape) -> Iterable[tuple[tuple[int, ...], tuple[int, ...]]]:
    """The shortest runs of old and of new axes that hold the same elements."""
    if 0 in old:
        yield tuple(range(len(old))), tuple(range(len(new)))
        return
    yield from (((axis,), ()) for axis, length in enumerate(old) if length == 1)
    lower = (axis for axis, length in enumerate(old) if length > 1)
    upper = iter(range(len(new)))
    for first in upper:
        taken, given, surplus = [], [first], (1, new[first])
        while surplus[0] != surplus[1]:
            if surplus[0] < surplus[1]:
                taken.append(next(lower))
                surplus = (surplus[0] * old[taken[-1]], surplus[1])
            else:
                given.append(next(upper))
                surplus = (surplus[0], surplus[1] * new[given[-1]])
        yield tuple(taken), tuple(given)


def broadcast_to(node: Node, shape: Any) -> Node:
    return node.then(broadcast_steps(node.type, as_integers(shape, "a shape"), "reindex"))


def broadcast_into(node: Node, shape: Shape) -> Node:
    """As np.copyto, which also drops surplus leading axes of length 1."""
    old = node.type.shape
    surplus = max(len(old) - len(shape), 0)
    if not _broadcasts(old[surplus:], shape) or math.prod(old[:surplus]) != 1:
        raise ValueError(f"cannot broadcast shape {old} into out, of shape {shape}")
    if surplus:
        node = reshape(node, old[surplus:])
    return node.then(broadcast_steps(node.type, shape, "broadcast"))


@memoised
def broadcast_steps(node_type: NodeType, shape: Shape, kind: StepKind) -> Steps:
    if not _broadcasts(node_type.shape, shape):
        raise ValueError(f"cannot broadcast shape {node_type.shape} to {shape}")
    node_type.with_shape(shape)  # Refuses a shape that is past the limits.
    added = len(shape) - len(node_type.shape)
    links = [Link("insert", (length,), (), (axis,)) for axis, length in enumerate(shape[:added])]
    for axis, (old, new) in enumerate(zip(node_type.shape, shape[added:], strict=True)):
        if old == new:
            links.append(passing(old, axis, added + axis))
        else:
            links += Link("freeze", (0,), (axis,), ()), Link("insert", (new,), (), (added + axis,))
    return stage_steps(node_type, [tuple(links)], kind)


def _broadcasts(old: Shape, new: Shape) -> bool:
    pairs = zip(reversed(old), reversed(new), strict=False)
    return len(old) <= len(new) and min(new, default=0) >= 0 and all(a in (1, b) for a, b in pairs)


def common_shape(shapes: list[Shape]) -> Shape:
    """As np.broadcast_shapes, which takes only 32 axes."""
    rank = max(map(len, shapes))
    columns = zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True)
    result = tuple(next((n for n in column if n != 1), 1) for column in columns)
    if not all(_broadcasts(shape, result) for shape in shapes):
        raise ValueError(f"cannot broadcast shapes {' and '.join(map(str, shapes))} together")
    return result


def index(node: Node, key: Any) -> Node:
    """NumPy's basic indexing."""
    return node.then(_index_steps(node.type, picks_of(node.type.shape, key)))


def picks_of(shape: Shape, key: Any) -> tuple[int | range | None, ...]:
    """What a basic index takes of each axis, with None for each new one."""
    items = [_basic_index(item) for item in (key if isinstance(key, tuple) else (key,))]
    if items.count(...) > 1:
        raise IndexError(f"an index can have only one ellipsis, but got {key!r}")
    count = len(items) - items.count(None) - items.count(...)
    if count > len(shape):
        raise IndexError(f"too many indices for a view of shape {shape}: {key!r}")
    if ... not in items:
        items.append(...)
    picks: list[int | range | None] = []
    axes = enumerate(shape)
    for item in items:
        if item is None:
            picks.append(None)
        elif isinstance(item, EllipsisType):
            picks += [range(next(axes)[1]) for _ in range(len(shape) - count)]
        else:
            axis, length = next(axes)
            if isinstance(item, int) and not -length <= item < length:
                raise IndexError(f"index {item} is out of bounds for axis {axis} of shape {shape}")
            picks.append(range(length)[item])
    return tuple(picks)


def _basic_index(item: Any) -> int | slice | EllipsisType | None:
    if item is None or isinstance(item, slice | EllipsisType):
        return item
    if not isinstance(item, bool | np.bool_) and getattr(item, "ndim", 0) == 0:
        try:
            return operator.index(item)
        except TypeError:
            pass
    raise TypeError(
        f"a view takes only integers, slices, None, ... and arrays of integers as indices, "
        f"not {item!r}"
    )


@memoised
def _index_steps(node_type: NodeType, picks: tuple[int | range | None, ...]) -> Steps:
    axes = enumerate(node_type.shape)
    cuts: list[Link] = []
    kept: list[int] = []
    strides = {}
    for pick in picks:
        upper = (len(kept),)
        if pick is None:
            cuts.append(Link("insert", (1,), (), upper))
            kept.append(1)
            continue
        axis, length = next(axes)
        if isinstance(pick, int):
            cuts.append(Link("freeze", (pick,), (axis,), ()))
            continue
        begin, step = pick.start if pick else 0, pick.step if len(pick) > 1 else 1
        # An Embed has no offset, so one that steps backwards does so from a slice of one element.
        span = 1 if step < 0 else (len(pick) - 1) * step + 1
        if span == length:
            cuts.append(passing(length, axis, len(kept)))
        else:
            cuts.append(Link("slice", (length, begin, begin + span), (axis,), upper))
        if step != 1:
            strides[len(kept)] = ("embed", (len(pick), step))
        kept.append(span)
    return stage_steps(node_type, [tuple(cuts), along(tuple(kept), strides)])


def sliced(node: Node, axis: int, pick: int | slice) -> Node:
    return index(node, (*(slice(None),) * axis, pick))


def move_axis(node: Node, source: int, destination: int) -> Node:
    axes = [axis for axis in range(len(node.type.shape)) if axis != source]
    axes.insert(destination, source)
    return permute(node, axes)


def windows(node: Node, window_shape: Any, axis: Any, step: Any, dilation: Any) -> Node:
    return node.then(_checked_windows(node.type, window_shape, axis, step, dilation))


@memoised_by_text
def _checked_windows(
    node_type: NodeType, window_shape: Any, axis: Any, step: Any, dilation: Any
) -> Steps:
    shape = node_type.shape
    lengths = as_integers(window_shape, "window_shape")
    axes = tuple(range(len(shape))) if axis is None else as_integers(axis, "axis")
    if len(lengths) != len(axes):
        raise ValueError(
            f"window_shape {lengths} must have one length for each of the axes {axes} "
            f"of shape {shape}"
        )
    if min(lengths, default=0) < 0:
        raise ValueError(f"window_shape {lengths} has a negative length")
    for each in axes:
        if not -len(shape) <= each < len(shape):
            raise AxisError(each, len(shape))
    specifications = zip(
        (each % len(shape) for each in axes),
        lengths,
        _one_for_each(axes, step, "step"),
        _one_for_each(axes, dilation, "dilation"),
        strict=True,
    )
    return _window_steps(node_type, tuple(specifications))


def _one_for_each(axes: tuple[int, ...], given: Any, what: str) -> tuple[int, ...]:
    values = as_integers(given, what)
    if not all(1 <= value < MAX_BYTES for value in values):
        raise ValueError(f"{what} must be from 1 to 2**62 - 1, not {given!r}")
    if is_sequence(given) and len(values) != len(axes):
        raise ValueError(f"{what} {values} must have one entry for each of the axes {axes}")
    return values if is_sequence(given) else values * len(axes)


def _window_steps(
    node_type: NodeType, specifications: tuple[tuple[int, int, int, int], ...]
) -> Steps:
    """An axis that is named again has its windows windowed in turn."""
    counts, advances = list(node_type.shape), [1] * len(node_type.shape)
    inner: list[list[tuple[int, int, int]]] = [[] for _ in counts]
    for upper, (axis, length, step, dilation) in enumerate(specifications, len(counts)):
        span = (length - 1) * dilation + 1 if length else 0
        if span > counts[axis]:
            raise ValueError(
                f"a window of length {length} and dilation {dilation} spans {span} elements, "
                f"but axis {axis} of shape {node_type.shape} has {counts[axis]}"
            )
        inner[axis].append((length, advances[axis] * dilation, upper))
        counts[axis] = (counts[axis] - span) // step + 1
        advances[axis] *= step
    node_type.with_shape(
        (*counts, *(length for _, length, _, _ in specifications))
    )  # Checks limits.
    stage: Stage = tuple(
        _embed(axis, [(counts[axis], advances[axis], axis), *inner[axis]])
        if inner[axis]
        else passing(counts[axis], axis, axis)
        for axis in range(len(counts))
    )
    return stage_steps(node_type, [stage])


def _embed(axis: int, terms: list[tuple[int, int, int]]) -> Link:
    """Each term is a length, its coefficient and its upper dimension."""
    lengths, _, upper = zip(*terms, strict=True)
    coefficients = [coefficient if length > 1 else 1 for length, coefficient, _ in terms]
    return Link("embed", (*lengths, *coefficients), (axis,), upper)

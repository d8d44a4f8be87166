"""Nodes that are made of parts: concatenations, and a node with some of its items replaced."""

from collections.abc import Sequence

from numpy.lib.array_utils import normalize_axis_index

from pyck import _ext
from pyck._ext import Node
from pyck._graph import casts
from pyck._graph.arithmetic import common_dtype, converted
from pyck._graph.node_types import DType, Shape, is_only_cast, step_of
from pyck._graph.reindexing import reshape, sliced


def concatenate(parts: Sequence[Node], axis: int, dtype: DType | None = None) -> Node:
    if not parts:
        raise ValueError("there must be at least one array to join")
    shape = parts[0].type.shape
    if not shape:
        raise ValueError("arrays with no axes cannot be concatenated: use np.stack")
    axis = normalize_axis_index(axis, len(shape))
    types = list(dict.fromkeys(part.type for part in parts))
    for other in (each.shape for each in types):
        if len(other) != len(shape) or _with(other, axis, 0) != _with(shape, axis, 0):
            raise ValueError(f"cannot concatenate shapes {shape} and {other} along axis {axis}")
    by_dtype, promoted = {each.dtype: each for each in types}, types[0].dtype
    if len(by_dtype) > 1 or not is_only_cast(promoted):
        promoted = common_dtype("concatenate", *by_dtype.values())
    # A narrow float that is yet to be rounded stays so, and its neighbours are widened.
    is_stored = dtype is not None or all(each.held == each.dtype for each in types)
    fitted = casts.astype if is_stored else converted
    kept = [part for part in parts if part.type.shape[axis]] or parts[:1]
    kept = [fitted(part, promoted if dtype is None else dtype) for part in kept]
    if len(kept) == 1:
        return kept[0]
    lengths = tuple(part.type.shape[axis] for part in kept)
    node_type = kept[0].type.with_shape(_with(shape, axis, sum(lengths)))
    step = step_of("concatenate", node_type, (axis, *lengths))
    return _ext.combine(step, ((),) * len(kept), tuple(kept))


def stack(parts: Sequence[Node], axis: int, dtype: DType | None = None) -> Node:
    shapes = list(dict.fromkeys(part.type.shape for part in parts)) or [()]
    if len(shapes) > 1:
        raise ValueError(f"cannot stack arrays of shapes {shapes[0]} and {shapes[1]}")
    axis = normalize_axis_index(axis, len(shapes[0]) + 1)
    shape = (*shapes[0][:axis], 1, *shapes[0][axis:])
    return concatenate([reshape(part, shape) for part in parts], axis, dtype)


def _with(shape: Shape, axis: int, *lengths: int) -> Shape:
    return (*shape[:axis], *lengths, *shape[axis + 1 :])


def replaced(old: Node, picks: Sequence[range], new: Node) -> Node:
    """`old`, with the items that a range on each axis picks taken from `new`.

    Requires: `new` has the dtype of `old`, and the lengths of the ranges.
    """
    if not all(picks):
        return old
    outer: list[tuple[Node, int, range]] = []
    for axis, pick in enumerate(picks):
        if pick.step < 0:
            new, pick = sliced(new, axis, slice(None, None, -1)), pick[::-1]
        if len(pick) < old.type.shape[axis]:
            outer.append((old, axis, pick))
            old = sliced(old, axis, slice(pick[0], pick[-1] + 1, pick.step))
    for old, axis, pick in reversed(outer):
        middle = _interleaved(old, axis, pick, new) if len(pick) > 1 < pick.step else [new]
        before = _stretch(old, axis, 0, pick[0])
        after = _stretch(old, axis, pick[-1] + 1, old.type.shape[axis])
        new = concatenate([*before, *middle, *after], axis, new.type.dtype)
    return new


def _interleaved(old: Node, axis: int, pick: range, new: Node) -> list[Node]:
    """The parts from the first picked position to the last."""
    shape, count = old.type.shape, len(pick) - 1
    groups = reshape(
        sliced(old, axis, slice(pick[0], pick[-1])), _with(shape, axis, count, pick.step)
    )
    firsts = reshape(sliced(new, axis, slice(-1)), _with(shape, axis, count, 1))
    mixed = concatenate(
        [firsts, sliced(groups, axis + 1, slice(1, None))], axis + 1, new.type.dtype
    )
    return [
        reshape(mixed, _with(shape, axis, count * pick.step)),
        sliced(new, axis, slice(-1, None)),
    ]


def _stretch(node: Node, axis: int, begin: int, end: int) -> list[Node]:
    """Its parts between two positions, so that a loop of assignments makes one flat join."""
    is_join = node.step.kind == "concatenate" and node.step.detail[0] == axis
    found = []
    for part in node.operands if is_join else (node,):
        length = part.type.shape[axis]
        if max(begin, 0) < min(end, length):
            found.append(sliced(part, axis, slice(max(begin, 0), end)))
        begin, end = begin - length, end - length
    return found

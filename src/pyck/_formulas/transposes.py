"""The transposes of moves: each item of an operand gets the sum of those that were read from it.

Requires: no shape has a length of 0.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from pyck._ext import Node
from pyck._formulas.placing import (
    Placed,
    add_up,
    dilated,
    placed_along,
    reshaped,
    resized,
    total,
)
from pyck._formulas.records import Pick, as_range
from pyck._graph import constants, gathers, padding, reductions, reindexing
from pyck._graph.arithmetic import converted
from pyck._graph.casts import working_dtype
from pyck._graph.node_types import Shape
from pyck._graph.reindexing import sliced
from pyck._graph.stages import Link, Stage, through
from pyck._graph.ufuncs import RULES, imag, real

_MOST_SHIFTS = 16  # Windows that overlap more deeply are summed by a reduction.


def summed(g: Node, axes: Sequence[int]) -> Node:
    is_long = any(g.type.shape[axis] > 1 for axis in axes)
    return reductions.reduce(_widened(g), tuple(axes), "add") if is_long else g


def _widened(g: Node) -> Node:
    return converted(g, working_dtype(g.type.held))


def of_index(g: Node, picks: Sequence[Pick]) -> Placed:
    ranges = tuple(as_range(pick) for pick in picks if pick is not None)
    return Placed(reshaped(g, list(map(len, ranges))), ranges)


def of_stage(g: Node, stage: Stage, shape: Shape) -> Placed | None:
    """`shape` is the operand's. None if the stage reads only padding."""
    if 0 in shape:
        return None
    g = summed(g, [link.upper[0] for link in stage if link.kind == "insert"])
    picks = list(map(range, shape))
    # Each link leaves its lower items, in row-major order, on its upper axes.
    for link in stage:
        if link.kind == "freeze":
            picks[link.lower[0]] = as_range(link.parameters[0])
        elif link.kind not in ("pass_through", "merge", "unmerge", "insert"):
            g, pick = _RULES.get(link.kind, _by_scatter)(g, link, shape)
            picks[link.lower[0]] = picks[link.lower[0]] if pick is None else pick

    upper = [axis for link in stage for axis in link.upper]
    lower = [axis for link in stage for axis in link.lower]
    lengths = list(map(len, picks))
    if not _is_in_order(upper, g.type.shape):
        g = reindexing.permute(g, upper)
    if not _is_in_order(lower, lengths):
        g = reindexing.permute(reshaped(g, [lengths[k] for k in lower]), np.argsort(lower).tolist())
    return Placed(reshaped(g, lengths), tuple(picks))


def _is_in_order(axes: list[int], lengths: Sequence[int]) -> bool:
    long = [axis for axis in axes if lengths[axis] > 1]
    return long == sorted(long)


# The gradient, and the positions below the link that it covers, if not all.
Undone = tuple[Node, range | None]


def _pad(g: Node, link: Link, _: Shape) -> Undone:
    length, before = link.parameters[0], 0 if link.kind == "right_pad" else link.parameters[1]
    return sliced(g, link.upper[0], slice(before, before + length)), None


def _slice(g: Node, link: Link, shape: Shape) -> Undone:
    pick = range(shape[link.lower[0]])[link.parameters[1] : link.parameters[2]]
    return resized(g, link.upper[0], len(pick)), pick


def _modulo(g: Node, link: Link, _: Shape) -> Undone:
    (period, count), axis = link.parameters, link.upper[0]
    parts = []
    for begin, end in ((0, count // period * period), (count // period * period, count)):
        if begin < end:
            part, length = sliced(g, axis, slice(begin, end)), min(period, end - begin)
            shape = (*g.type.shape[:axis], -1, length, *g.type.shape[axis + 1 :])
            part = sliced(summed(reindexing.reshape(part, shape), [axis]), axis, 0)
            parts.append(resized(part, axis, min(period, count)))
    return add_up(parts), range(min(period, count))


def _border(g: Node, link: Link, shape: Shape) -> Undone:
    """A pad that repeats the edges, or reflects."""
    (length, before, after), axis = link.parameters, link.upper[0]
    if link.kind == "reflect" and max(before, after) >= length:
        return _by_scatter(g, link, shape)
    middle = sliced(g, axis, slice(before, before + length))
    sides = sliced(g, axis, slice(before)), sliced(g, axis, slice(before + length, None))
    mirrors = range(before, 0, -1), range(length - 2, length - 2 - after, -1)
    parts: list[Node] = [middle]
    for side, mirror, edge in zip(sides, mirrors, (0, length - 1), strict=True):
        if mirror:
            if link.kind == "clamp":
                side, mirror = summed(side, [axis]), as_range(edge)
            parts.append(total([placed_along(side, axis, mirror)], middle.type.shape))
    return add_up(parts), None


def _embed(g: Node, link: Link, shape: Shape) -> Undone:
    rank = len(link.upper)
    terms = list(zip(link.parameters[rank:], link.parameters[:rank], link.upper, strict=True))
    g = summed(g, [axis for step, _, axis in terms if step == 0])
    terms = sorted(term for term in terms if term[0] != 0 and term[1] > 1)
    if len(terms) < 2:
        step, count, _ = terms[0] if terms else (1, 1, 0)
        return g, as_range((0, count, step))
    if len(terms) > 2:
        numbers = *(g.type.shape[axis] for axis in link.upper), *link.parameters[rank:]
        return _by_scatter(g, link._replace(parameters=numbers), shape)
    (dilation, _, inner), (step, _, outer) = terms
    unit = math.gcd(dilation, step)
    g = _overlap_add(dilated(g, inner, dilation // unit), outer, inner, step // unit)
    return g, as_range((0, g.type.shape[outer], unit))


def _overlap_add(g: Node, outer: int, inner: int, step: int) -> Node:
    """Windows along `inner` start `step` apart along `outer`. Leaves `inner` a length of 1."""
    count, width = g.type.shape[outer], g.type.shape[inner]
    others = [axis for axis in range(len(g.type.shape)) if axis not in (outer, inner)]
    g, k = reindexing.permute(g, [*others, outer, inner]), len(others)
    batch, shifts = g.type.shape[:k], -(-width // step)
    # Part s of window c lands on step c + s.
    g = reshaped(resized(g, k + 1, shifts * step), (*batch, count, shifts, step))
    steps = count + shifts - 1
    if shifts <= _MOST_SHIFTS:
        g = add_up(
            padding.pad(sliced(g, k + 1, s), {k: (s, shifts - 1 - s)}, "constant", 0)
            for s in range(shifts)
        )
    else:  # Rows that are read one item shorter than they are each start one later.
        rows = resized(reindexing.move_axis(g, k + 1, k), k + 1, steps + 1)
        flat = resized(reindexing.reshape(rows, (*batch, -1, step)), k, shifts * steps)
        g = summed(reshaped(flat, (*batch, shifts, steps, step)), [k])
    g = resized(reshaped(g, (*batch, steps * step, 1)), k, (count - 1) * step + width)
    return reindexing.permute(g, np.argsort([*others, outer, inner]).tolist())


def _by_scatter(g: Node, link: Link, shape: Shape) -> Undone:
    """Serves any link."""
    below = [shape[axis] for axis in link.lower]
    own = link._replace(lower=tuple(range(len(below))), upper=tuple(range(len(link.upper))))
    places = through(reshaped(constants.positions(g, (math.prod(below),), 0), below), (own,))
    others = [axis for axis in range(len(g.type.shape)) if axis not in link.upper]
    order, batch = [*link.upper, *others], [g.type.shape[axis] for axis in others]
    g = reindexing.reshape(reindexing.permute(g, order), (1, -1, math.prod(batch)))
    sums = scattered(g, reindexing.reshape(places, (1, -1, 1)), math.prod(below))
    sums = reindexing.reshape(sums, (-1, *(1 for _ in link.upper[1:]), *batch))
    return reindexing.permute(sums, np.argsort(order).tolist()), None


_RULES: dict[str, Callable[[Node, Link, Shape], Undone]] = {
    "pad": _pad,
    "left_pad": _pad,
    "right_pad": _pad,
    "slice": _slice,
    "vectorize": lambda g, link, _: (g, as_range((0, link.parameters[1], link.parameters[0]))),
    "modulo": _modulo,
    "clamp": _border,
    "reflect": _border,
    "embed": _embed,
}


def scattered(g: Node, indices: Node, length: int) -> Node:
    g, indices = _widened(g), converted(indices, constants.INDEX)
    if g.type.dtype.kind != "c":
        return gathers.scatter_add(g, indices, length)
    parts = [gathers.scatter_add(part(g), indices, length) for part in (real, imag)]
    return add_up([parts[0], RULES[np.multiply](parts[1], 1j)])


def of_take(g: Node, indices: Node, axis: int, shape: Shape) -> Node:
    new = g.type.shape
    end = len(new) - (len(shape) - axis - 1)
    fixed = _broadcast_axes(indices)
    if not indices.anchored:
        indices = add_up([constants.full(g, new, 0, indices.type.dtype), indices])
    key = [slice(None)] * len(new)
    for axes in (range(axis), range(end, len(new))):
        if all(k in fixed or new[k] == 1 for k in axes):
            key[axes.start : axes.stop] = [slice(1)] * len(axes)

    def in_three_axes(node: Node) -> Node:
        own = node.type.shape
        return reshaped(node, list(map(math.prod, (own[:axis], own[axis:end], own[end:]))))

    indices = in_three_axes(reindexing.index(indices, tuple(key)))
    return reshaped(scattered(in_three_axes(g), indices, shape[axis]), shape)


def _broadcast_axes(node: Node) -> set[int]:
    """Some of the axes along which it does not change."""
    fixed: set[int] = set()
    outermost = {axis: axis for axis in range(len(node.type.shape))}
    while node.step.kind == "broadcast":
        links = [link for link in node.step.detail if link.upper and link.upper[0] in outermost]
        fixed.update(outermost[link.upper[0]] for link in links if not link.lower)
        outermost = {link.lower[0]: outermost[link.upper[0]] for link in links if link.lower}
        node = node.operands[0]
    return fixed


def of_scatter(g: Node, indices: Node, shape: Shape) -> Node:
    return gathers.take_within(g, reindexing.broadcast_to(indices, shape), 1)

"""Adds up the parts of a gradient, of which each may cover only some of its node's items."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pyck._ext import Node
from pyck._graph import constants, joins, padding, reindexing
from pyck._graph.node_types import Shape
from pyck._graph.ufuncs import RULES

Picks = tuple[range, ...]


class Placed(NamedTuple):
    """Zero, except at the positions that a range on each axis picks."""

    node: Node
    picks: Picks


def placed_along(node: Node, axis: int, pick: range) -> Placed:
    return Placed(node, _with(tuple(map(range, node.type.shape)), axis, pick))


def total(parts: Iterable[Node | Placed], shape: Shape) -> Node:
    """Parts that lie side by side are joined, so that no item is computed twice.

    Requires: there is a part, and none is empty.
    """
    whole = tuple(map(range, shape))
    by_picks: dict[Picks, Node] = {}
    for part in parts:
        _add(by_picks, _forwards(part) if isinstance(part, Placed) else Placed(part, whole))
    for axis in reversed(range(len(shape))):
        rows: dict[Picks, list[Placed]] = {}
        for picks, node in by_picks.items():
            rows.setdefault(_with(picks, axis, range(0)), []).append(Placed(node, picks))
        by_picks = {}
        for row in rows.values():
            for part in _joined(row, axis):
                _add(by_picks, part)
    return add_up(_among_zeros(node, picks, shape) for picks, node in by_picks.items())


def add_up(nodes: Iterable[Node]) -> Node:
    return functools.reduce(RULES[np.add], nodes)


def reshaped(node: Node, shape: Sequence[int]) -> Node:
    return node if node.type.shape == tuple(shape) else reindexing.reshape(node, shape)


def resized(node: Node, axis: int, length: int) -> Node:
    """Cut short, or with zeros after its end."""
    surplus = length - node.type.shape[axis]
    if surplus > 0:
        return padding.pad(node, {axis: (0, surplus)}, "constant", 0)
    return reindexing.sliced(node, axis, slice(length))


def dilated(node: Node, axis: int, step: int) -> Node:
    """With `step - 1` zeros between its items."""
    shape = node.type.shape
    before, count, after = shape[:axis], shape[axis], shape[axis + 1 :]
    if step == 1 or count == 1:
        return node
    groups = resized(reshaped(node, (*before, count, 1, *after)), axis + 1, step)
    return resized(reshaped(groups, (*before, count * step, *after)), axis, (count - 1) * step + 1)


def _with(picks: Picks, axis: int, pick: range) -> Picks:
    return *picks[:axis], pick, *picks[axis + 1 :]


def _add(by_picks: dict[Picks, Node], part: Placed) -> None:
    earlier = by_picks.get(part.picks)
    by_picks[part.picks] = part.node if earlier is None else add_up([earlier, part.node])


def _forwards(part: Placed) -> Placed:
    signs = [slice(None, None, -1 if pick.step < 0 else 1) for pick in part.picks]
    picks = [pick[sign] for pick, sign in zip(part.picks, signs, strict=True)]
    return Placed(
        reindexing.index(part.node, tuple(signs)),
        tuple(pick if len(pick) > 1 else range(pick[0], pick[0] + 1) for pick in picks),
    )


def _joined(row: list[Placed], axis: int) -> list[Placed]:
    """For parts that differ only along `axis`. If they cannot be joined, they come back."""
    row = sorted(row, key=lambda part: part.picks[axis].start)
    nodes, picks = [part.node for part in row], [part.picks[axis] for part in row]
    first, shape = picks[0], nodes[0].type.shape
    if len(row) == 1:
        return row
    if picks == [range(first.start + k, first.stop + k, len(row)) for k in range(len(row))]:
        merged = (*shape[:axis], len(first) * len(row), *shape[axis + 1 :])
        node = reshaped(joins.stack(nodes, axis + 1), merged)
    elif all(a.step == b.step == 1 and a.stop <= b.start for a, b in itertools.pairwise(picks)):
        pieces = nodes[:1]
        for node, (a, b) in zip(nodes[1:], itertools.pairwise(picks), strict=True):
            gap = (*shape[:axis], b.start - a.stop, *shape[axis + 1 :])
            pieces += [constants.full(node, gap, 0, node.type.dtype)] * (b.start > a.stop)
            pieces.append(node)
        node = joins.concatenate(pieces, axis)
    else:
        return row
    return [Placed(node, _with(row[0].picks, axis, range(first.start, picks[-1][-1] + 1)))]


def _among_zeros(node: Node, picks: Picks, shape: Shape) -> Node:
    for axis, pick in enumerate(picks):
        node = dilated(node, axis, pick.step)
    widths = [(pick[0], n - pick[-1] - 1) for pick, n in zip(picks, shape, strict=True)]
    return padding.pad(node, widths, "constant", 0) if any(map(any, widths)) else node

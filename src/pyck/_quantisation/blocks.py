"""Cuts a view into blocks, of which the last along an axis may be short."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pyck._graph.node_types import Shape
from pyck._quantisation.formats import Block
from pyck._views.view import View

Lengths = tuple[int | None, ...]  # of a block, along each of the last axes


def lengths_for(block: Block, shape: Shape) -> Lengths:
    if block is None:
        return (None,) * len(shape)
    surplus = max(len(block) - len(shape), 0)
    if set(block[:surplus]) - {1, None} or not shape:
        raise ValueError(f"blocks of {block} have more axes than shape {shape}")
    return block[surplus:]


def grid_of(block: Block, shape: Shape) -> Shape:
    """The shape of the scales."""
    if block is None:
        return ()
    lengths = lengths_for(block, shape)
    first = len(shape) - len(lengths)
    return *shape[:first], *map(_count, shape[first:], lengths)


def _count(items: int, length: int | None) -> int:
    return 1 if length is None else -(-items // length)


def by_blocks(
    function: Callable[..., Sequence[View]], lengths: Lengths, x: View, *scales: View
) -> list[View]:
    """Calls `function(axes, x, *scales)` with each of the last axes split in two.

    The second of each two is within a block, and `axes` are those. The views that it returns are
    merged again. Short blocks have a call of their own, so that nothing needs padding.
    """
    first = x.ndim - len(lengths)
    for axis, length in enumerate(lengths, first):
        if length is not None and x.shape[axis] > length and x.shape[axis] % length:
            count = x.shape[axis] // length
            halves = [_cut(x, axis, count * length), *(_cut(each, axis, count) for each in scales)]
            parts = [by_blocks(function, lengths, *half) for half in zip(*halves, strict=True)]
            joined: Any = [np.concatenate(pair, axis) for pair in zip(*parts, strict=True)]
            return list(joined)

    counts = list(map(_count, x.shape[first:], lengths))

    def split(view: View) -> View:
        pairs = zip(counts, view.shape[first:], strict=True)
        inner = (n for count, items in pairs for n in (count, items // count if count else 2))
        return view.reshape(*view.shape[:first], *inner)

    def merged(view: View) -> View:
        pairs = zip(view.shape[first::2], view.shape[first + 1 :: 2], strict=True)
        return view.reshape(*view.shape[:first], *(count * items for count, items in pairs))

    axes = tuple(range(first + 1, first + 2 * len(lengths), 2))
    return list(map(merged, function(axes, *map(split, (x, *scales)))))


def _cut(view: View, axis: int, at: int) -> tuple[View, View]:
    before = (slice(None),) * axis
    return view[*before, :at], view[*before, at:]

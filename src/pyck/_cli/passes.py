"""Carries out a plan of slabs, in two buffers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pyck
from pyck._cli import slabs
from pyck._cli.slabs import Box, Plan
from pyck._cli.stored import StoredArray


def capacity(room: int, source: np.dtype[Any], target: np.dtype[Any]) -> int:
    """How many items a slab may have if both buffers are to fit in `room` bytes."""
    return room // (max(source.itemsize, target.itemsize) + target.itemsize)


def run(source: StoredArray, target: StoredArray, plan: Plan) -> None:
    """Requires: the two have one shape, and the source's axes are in their own order."""
    whole = tuple(map(range, source.shape))
    written_bytes = math.prod(plan.written) * target.dtype.itemsize
    incoming = np.empty(max(math.prod(plan.read) * source.dtype.itemsize, written_bytes), np.uint8)
    outgoing = np.empty(written_bytes, np.uint8)

    for cell in slabs.grid(whole, plan.read, source.order):
        slab = slabs.overlap(cell, whole)
        data, items = _packed(incoming, slab, source.order, source.dtype)
        source.read(slab, data)
        for target_cell in slabs.grid(slab, plan.written, target.order):
            piece, home = slabs.overlap(target_cell, slab), slabs.overlap(target_cell, whole)
            data, moved = _packed(outgoing, piece, target.order, target.dtype)
            pyck.copy(items[_within(slab, piece)], out=moved)
            target.write(home, data, slabs.parking_place(piece, home))
        if plan.passes == 1:
            target.flush_soon(slab)
    if plan.passes == 1:
        return

    for cell in slabs.grid(whole, plan.written, target.order):
        slab = slabs.overlap(cell, whole)
        data, items = _packed(outgoing, slab, target.order, target.dtype)
        target.read(slab, incoming[: len(data)])
        for source_cell in slabs.grid(slab, plan.read, source.order):
            piece = slabs.overlap(source_cell, slab)
            start = slabs.parking_place(piece, slab) * target.dtype.itemsize
            _, parked = _packed(incoming[start:], piece, target.order, target.dtype)
            pyck.copy(parked, out=items[_within(slab, piece)])
        target.write(slab, data)
        target.flush_soon(slab)


def _packed(
    buffer: NDArray[np.uint8], box: Box, order: Sequence[int], dtype: np.dtype[Any]
) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """The start of `buffer` as the box's bytes in that order, and as its items."""
    data = buffer[: slabs.volume(box) * dtype.itemsize]
    items = data.view(dtype).reshape([len(box[k]) for k in order])
    return data, items.transpose([order.index(k) for k in range(len(box))])


def _within(slab: Box, piece: Box) -> tuple[Any, ...]:
    pairs = zip(slab, piece, strict=True)
    return (*(slice(part.start - span.start, part.stop - span.start) for span, part in pairs), ...)

"""Cuts a permute of a file into slabs that fit in memory, and that lie in long runs of both files.

A slab is a box of the array. One pass, which reads a slab and writes it, needs a box that is long
in the last axes of both the input and the output. For a matrix that is a square, whose runs are
only the square root of the memory. Two passes use one grid of boxes for the input and another for
the output. The first cuts each input slab into its overlaps with the output slabs, and parks each
of those pieces within its output slab's place in the file. The second puts each output slab in
order, in place. That moves the data twice, but needs no more disk, and a matrix of any size has
runs of the memory to the power 2/3, or longer.

Axes are numbered by their order in the input file throughout.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

Extents = tuple[int, ...]
Box = tuple[range, ...]

# A read or write that does not follow the last takes about as long as this many more bytes would.
# That is latency times bandwidth: a little less on a solid-state disk, and more on a spinning one.
SEEK_BYTES = 256 << 10
# Longer runs would save no time, and larger slabs make the progress coarser.
AMPLE_RUN_BYTES = 32 << 20


class Plan(NamedTuple):
    """The extents of the slabs that are read, and of those that are written."""

    read: Extents
    written: Extents

    @property
    def passes(self) -> int:
        return 1 if self.read == self.written else 2


def plan(shape: Extents, axes: Sequence[int], capacity: int, item_bytes: int) -> Plan:
    """The quickest plan whose slabs have at most `capacity` items. Requires: no length is 0."""
    forward = range(len(shape))

    def seeks(extents: Extents, order: Sequence[int]) -> int:
        outer = order[: first_axis_of_run(shape, extents, order)]
        return math.prod(n if k in outer else -(-n // extents[k]) for k, n in enumerate(shape))

    def cost(candidate: Plan) -> int:
        """In bytes, beyond those of one pass."""
        count, extra = seeks(candidate.read, forward) + seeks(candidate.written, axes), 0
        if candidate.passes == 2:
            pieces = math.prod(map(_intervals, shape, *candidate))
            count += pieces + 2 * seeks(candidate.written, axes)
            extra = 2 * math.prod(shape) * item_bytes
        return count * SEEK_BYTES + extra

    candidates = []
    run = 1
    while run <= min(capacity, max(AMPLE_RUN_BYTES // item_bytes, 1)):
        read, written = _one_run(shape, forward, run), _one_run(shape, axes, run)
        # Each grows towards the other, which enlarges the pieces. If they meet, one pass will do.
        candidates.append(
            Plan(_grow(read, written, forward, capacity), _grow(written, read, axes, capacity))
        )
        run += run // 16 + 1
    return min(candidates, key=cost)


def first_axis_of_run(shape: Extents, extents: Sequence[int], order: Sequence[int]) -> int:
    """The position in `order` from which on a box's axes are contiguous in a file of that order."""
    return max((i for i, k in enumerate(order) if extents[k] < shape[k]), default=0)


def grid(region: Box, extents: Extents, order: Sequence[int]) -> Iterator[Box]:
    """The cells that meet `region` in a grid from the origin, in order. They may overhang it."""
    firsts = [span.start // n for span, n in zip(region, extents, strict=True)]
    counts = [-(-span.stop // n) - i for span, n, i in zip(region, extents, firsts, strict=True)]
    for number in range(math.prod(counts)):
        cell = list(region)
        for k in reversed(order):
            number, index = divmod(number, counts[k])
            start = (firsts[k] + index) * extents[k]
            cell[k] = range(start, start + extents[k])
        yield tuple(cell)


def overlap(a: Box, b: Box) -> Box:
    pairs = zip(a, b, strict=True)
    return tuple(range(max(x.start, y.start), min(x.stop, y.stop)) for x, y in pairs)


def volume(box: Box) -> int:
    return math.prod(map(len, box))


def parking_place(piece: Box, slab: Box) -> int:
    """How many items of `slab` are in the pieces before `piece`, by the order of their corners."""
    return sum(
        volume(piece[:k]) * (piece[k].start - slab[k].start) * volume(slab[k + 1 :])
        for k in range(len(slab))
    )


def simplify(shape: Extents, axes: Sequence[int]) -> tuple[Extents, tuple[int, ...]]:
    """The same permute without axes of length 1, and with neighbours that stay so merged."""
    kept = [k for k, n in enumerate(shape) if n != 1]
    order = [kept.index(k) for k in axes if k in kept]
    heads = [k for i, k in enumerate(order) if i == 0 or order[i - 1] != k - 1]
    starts = sorted(heads)
    groups = itertools.pairwise([*starts, len(kept)])
    merged = tuple(math.prod(shape[k] for k in kept[start:stop]) for start, stop in groups)
    return merged, tuple(map(starts.index, heads))


def _one_run(shape: Extents, order: Sequence[int], items: int) -> Extents:
    """The largest box of at most that many items that is one run in a file of that order."""
    return _grow((1,) * len(shape), shape, order, items)


def _grow(extents: Extents, goal: Extents, order: Sequence[int], capacity: int) -> Extents:
    grown = list(extents)
    for k in reversed(order):
        grown[k] = max(grown[k], min(goal[k], capacity // (math.prod(grown) // grown[k])))
    return tuple(grown)


def _intervals(length: int, a: int, b: int) -> int:
    """Into how many parts the multiples of `a` and of `b` cut an axis."""
    last = length - 1
    return 1 + last // a + last // b - last // math.lcm(a, b)

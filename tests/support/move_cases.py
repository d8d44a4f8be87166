"""The moves that the tests run: drawn at random by kind, or swept across the kernels' edges."""

import itertools
import math
from dataclasses import replace

from support.backends import GUARD_BYTES, Layout, Move, dense_strides

VECTOR_ITEM_SIZES = (1, 2, 4, 8, 16)
ITEM_SIZES = (1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 33, 64, 100, 1000, 4099, 70_001)
THREAD_COUNTS = (1, 2, 3, 5, 8)
SHORT_LENGTHS = range(2, 10)
EDGE_LENGTHS = (1, *SHORT_LENGTHS, *(2**k + d for k in range(4, 9) for d in (-1, 0, 1)))

# The parts of a move. Each takes a random.Random.


def log_uniform(rng, low, high):
    return round(low * (max(high, low) / low) ** rng.random())


def draw_itemsize(rng):
    """Mostly the sizes that have vector kernels, and of those mostly the narrow ones."""
    return rng.choice(rng.choice([(1, 2, 4), VECTOR_ITEM_SIZES, ITEM_SIZES]))


def draw_length_near(rng, length):
    power_of_two = 1 << (length.bit_length() - 1)
    return rng.choice([length, (length - 1) | 1, power_of_two, length // 16 * 16 or length])


def draw_shape(rng, items, rank):
    """At most `items` elements, on a mix of short, odd, power-of-two and long axes."""
    items = max(items, 1)
    shape = []
    for axes_left in range(rank, 1, -1):
        if rng.random() < 0.3:
            length = rng.randint(2, 8)
        else:
            length = draw_length_near(rng, log_uniform(rng, 2, items ** (1.6 / axes_left)))
        shape.append(min(length, items))
        items //= shape[-1]
    shape.append(draw_length_near(rng, items))
    return shuffled(rng, shape)


def shuffled(rng, values):
    return tuple(rng.sample(list(values), len(values)))


def draw_axes(rng, rank):
    """A permutation. The identity, which is half of all those of rank 2, is made rare."""
    axes = shuffled(rng, range(rank))
    return axes[::-1] if axes == tuple(range(rank)) and rng.random() < 0.9 else axes


def draw_start(rng, itemsize):
    """Aligned to a cache line, to 16 bytes, to an item, or to nothing."""
    return GUARD_BYTES + rng.choice([0, 16, itemsize, 1]) * rng.randint(1, 63) % GUARD_BYTES


def draw_layout(rng, shape, itemsize, *, may_repeat):
    """Any axis order, with gaps and reversals; with `may_repeat`, broadcasts and windows too."""
    rank = len(shape)
    order = range(rank) if rng.random() < 0.7 else shuffled(rng, range(rank))
    gapped = rng.sample(range(rank), rng.randint(0, min(rank, 2)))
    strides = [0] * rank
    stride = itemsize
    for axis in reversed(order):
        if axis in gapped:
            stride += rng.choice([stride, itemsize, -stride % 16, rng.randint(1, 3)])
        strides[axis] = stride
        stride *= max(shape[axis], 1)
    for axis in range(rank):
        if may_repeat and rng.random() < 0.4 / rank:
            strides[axis] = rng.choice([0, 0, itemsize, min(map(abs, strides)), 1])
        if rng.random() < 0.6 / rank:
            strides[axis] *= -1
    return Layout(tuple(strides), before=draw_start(rng, itemsize))


def misaligned(rng, move):
    source, out = (Layout(before=draw_start(rng, move.itemsize)) for _ in range(2))
    return replace(move, source=source, out=out)


def with_any_strides(rng, move):
    source = draw_layout(rng, move.shape, move.itemsize, may_repeat=True)
    out = draw_layout(rng, move.out_shape, move.itemsize, may_repeat=False)
    changes = rng.choice([{"source": source}, {"out": out}, {"source": source, "out": out}])
    return replace(move, **changes)


# Kinds of move. Each takes a random.Random and the most bytes that it should move.


def dense(rng, nbytes):
    itemsize = draw_itemsize(rng)
    rank = rng.choice([2, 2, 3, 3, 3, 4, 4, 5, 6, 8])
    return Move(draw_shape(rng, nbytes // itemsize, rank), draw_axes(rng, rank), itemsize)


def dense_misaligned(rng, nbytes):
    return misaligned(rng, dense(rng, nbytes))


def allocating(rng, nbytes):
    return replace(rng.choice([dense, strided])(rng, nbytes), out=None)


def whole_vectors(rng, nbytes):
    """The innermost axis of each side is a whole number of aligned 16-byte vectors."""
    itemsize = rng.choice(VECTOR_ITEM_SIZES)
    lanes, rank = 16 // itemsize, rng.randint(2, 5)
    axes = draw_axes(rng, rank)
    shape = list(draw_shape(rng, nbytes // itemsize // lanes**2, rank))
    shape[-1] *= lanes
    shape[axes[-1]] *= lanes
    move = Move(tuple(shape), axes, itemsize)
    return rng.choice([move, move, move, with_any_strides(rng, move)])


def shared_inner_axis(rng, nbytes):
    itemsize, rank = draw_itemsize(rng), rng.randint(2, 4)
    row = log_uniform(rng, 2, min(nbytes // 8, rng.choice([64, 20_000])) // itemsize)
    shape = draw_shape(rng, nbytes // itemsize // row, rank)
    return misaligned(rng, Move((*shape, row), (*draw_axes(rng, rank), rank), itemsize))


def many_axes(rng, nbytes):
    itemsize, rank = draw_itemsize(rng), rng.choice([rng.randint(7, 64), 64])
    lengths = rng.choice([(2,), (2, 2, 3), (2, 3, 4, 5)])
    shape = []
    for _ in range(rank):
        length = rng.choice(lengths)
        shape.append(length if math.prod(shape) * length * itemsize <= nbytes else 1)
    move = Move(shuffled(rng, shape), draw_axes(rng, rank), itemsize)
    return rng.choice([move, with_any_strides(rng, move)])


def strided(rng, nbytes):
    return with_any_strides(rng, dense(rng, nbytes // 2))


def strided_copy(rng, nbytes):
    itemsize, rank = draw_itemsize(rng), rng.randint(1, 4)
    shape = draw_shape(rng, nbytes // 2 // itemsize, rank)
    return with_any_strides(rng, Move(shape, tuple(range(rank)), itemsize))


def overlapping(rng, nbytes):
    """One side starts where the other does, close by, or anywhere up to the other's end."""
    move = rng.choice([dense, strided, strided_copy])(rng, nbytes // 2)
    sides = [("source", move.source, move.shape), ("out", move.out, move.out_shape)]
    (_, first, shape), (second_name, second, _) = shuffled(rng, sides)
    span = replace(first, before=0, after=0).buffer_bytes(shape, move.itemsize)
    shift = rng.choice([0, 1, move.itemsize, 64, rng.randint(0, span), span - 1, span])
    shifted = replace(second, before=first.before + shift)
    return replace(move, shared_buffer=True, **{second_name: shifted})


SEPARATE_KINDS = (
    dense,
    dense_misaligned,
    whole_vectors,
    shared_inner_axis,
    many_axes,
    strided,
    strided_copy,
)
KINDS = (*SEPARATE_KINDS, allocating, overlapping)


def draw_move(rng, kind, max_bytes):
    """Sizes are log-uniform, with extra weight on those that span several tiles."""
    nbytes = log_uniform(rng, rng.choice([256, max_bytes // 100]), max_bytes)
    return replace(kind(rng, nbytes), threads=rng.choice(THREAD_COUNTS))


# Sweeps. Each yields dense moves of one item size, most of them too large for a plain loop.


def batched(shape, axes, itemsize):
    batch = max(12_000 // (math.prod(shape) * itemsize), 1)
    return Move((batch, *shape), (0, *(axis + 1 for axis in axes)), itemsize)


def edge_matrices(itemsize):
    for shape in itertools.product(EDGE_LENGTHS, repeat=2):
        yield batched(shape, (1, 0), itemsize)


def interleavings(itemsize):
    for short, long in itertools.product(SHORT_LENGTHS, (1023, 2048, 4099, 30_011 // itemsize)):
        yield Move((long, short), (1, 0), itemsize)
        yield Move((short, long), (1, 0), itemsize)
        yield Move((3, long // 3, short), (2, 1, 0), itemsize)
        yield Move((short, 3, long // 3), (2, 1, 0), itemsize)


def shared_rows(itemsize):
    for row in sorted({*range(2, 34), *EDGE_LENGTHS, 1000, 1025}):
        side = max(math.isqrt(40_000 // (row * itemsize)), 3)
        yield Move((side + 2, side, row), (1, 0, 2), itemsize)


def reversals(itemsize):
    for length, flipped in itertools.product(EDGE_LENGTHS, (1, 2)):
        move = batched((37, length), (0, 1), itemsize)
        strides = list(dense_strides(move.shape, itemsize))
        strides[flipped] *= -1
        yield replace(move, source=Layout(tuple(strides)))
        yield replace(move, out=Layout(tuple(strides)))


SWEEPS = (edge_matrices, interleavings, shared_rows, reversals)

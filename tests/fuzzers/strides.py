"""Fuzzes permutes over shapes, strides, item sizes, alignments and overlaps, against NumPy."""

import math
import mmap
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import as_strided

import pyck
from fuzzers.shared import any_backend, any_cpu, extreme, note, unguarded
from support import move_cases
from support.backends import (
    Layout,
    Move,
    as_emulated,
    assert_same_bits,
    check_move,
    fenced_bytes,
    random_bytes,
)

_MAP_NORESERVE = 0x4000


def check_case(rng):
    (kind,) = rng.choices(
        [of_a_kind, with_arbitrary_strides, with_idle_axes, sparse], [12, 4, 2, 1]
    )
    return kind(rng)


def against_fences(rng, move):
    if move.shared_buffer:  # The margins are what shifts one side against the other.
        start = min(move.source.before, move.out.before)
        source, out = (
            replace(s, before=s.before - start, after=0) for s in (move.source, move.out)
        )
        return replace(move, source=source, out=out)
    out = move.out and unguarded(rng, move.out)
    return replace(move, source=unguarded(rng, move.source), out=out)


def of_a_kind(rng):
    with any_backend(rng, 0.3) as backend:
        kind = rng.choice(move_cases.KINDS)
        max_bytes = backend.max_bytes // rng.choice([1, 4, 4, 4])
        check_move(backend, against_fences(rng, move_cases.draw_move(rng, kind, max_bytes)))
    return f"{kind.__name__}, right on {'a device' if backend.is_device else 'the CPU'}"


def small_move(rng):
    shape = tuple(rng.choice([*range(8), 2, 3, 16, 17, 33]) for _ in range(rng.randint(0, 4)))
    itemsize = rng.choice([size for size in move_cases.ITEM_SIZES if size <= 33])
    if math.prod(shape) * itemsize > 100_000:
        return small_move(rng)
    return Move(shape, move_cases.shuffled(rng, range(len(shape))), itemsize)


def overlaps_itself(shape, strides, itemsize):
    """By listing every item."""
    offsets = sum(map(np.multiply, np.indices(shape), strides), np.zeros(shape, int))
    return bool((np.diff(np.sort(offsets, axis=None)) < itemsize).any())


def with_arbitrary_strides(rng):
    """Axes interleave, so that only a search can tell whether `out` overlaps itself."""
    move = small_move(rng)
    unit, reach = rng.choice([1, move.itemsize]), rng.choice([8, 200, 3000])
    source, out = (
        Layout(tuple(unit * rng.randint(-reach, reach) for _ in move.shape), rng.randint(0, 64))
        for _ in range(2)
    )
    move = replace(move, source=source, out=out, shared_buffer=rng.random() < 0.3)
    overlaps = overlaps_itself(move.out_shape, out.strides, move.itemsize)
    with any_backend(rng, 0.3) as backend:
        try:
            check_move(backend, against_fences(rng, move))
        except ValueError as error:
            if overlaps and "overlaps itself" in str(error):
                return "arbitrary strides, refused for an out that overlaps itself"
            raise
    assert not overlaps, move
    return "arbitrary strides, right"


def with_idle_axes(rng):
    """The stride of an axis of one item, or of an empty array, may be anything."""
    move = small_move(rng)
    shape = list(move.shape)
    for _ in range(rng.randint(1, 3)):
        shape.insert(rng.randint(0, len(shape)), rng.choice([1, 1, 1, 0]))
    axes = move_cases.shuffled(rng, range(len(shape)))

    def disguised(lengths):
        array = fenced_bytes(math.prod(lengths) * move.itemsize, flush_with_end=rng.random() < 0.5)
        array[:] = random_bytes(array.size, rng.getrandbits(8))
        array = array.view(move.dtype).reshape(lengths)
        strides = [
            stride if length > 1 and array.size else min(max(extreme(rng), -(2**63)), 2**63 - 1)
            for length, stride in zip(lengths, array.strides, strict=True)
        ]
        note("%s %s", lengths, strides)
        return array, as_strided(array, strides=strides)

    (x, odd_x), (out, odd_out) = disguised(shape), disguised([shape[axis] for axis in axes])
    with any_cpu(rng):
        if rng.random() < 0.5:
            pyck.permute(odd_x, axes, out=odd_out)
        else:
            pyck.view(odd_x).permute(*axes).evaluate(out=odd_out)
    assert_same_bits(out, x.transpose(axes))
    return "idle axes, right"


def sparse(rng):
    """Few items, over more bytes than 32 bits count. A wrapped offset finds zeros."""
    move = small_move(rng)
    while not move.nbytes or not move.shape:
        move = small_move(rng)

    def spread(shape):
        strides = list(move_cases.draw_layout(rng, shape, move.itemsize, may_repeat=False).strides)
        axis = rng.randrange(len(shape))
        span = rng.choice([2**31, 2**32]) * rng.choice([1, move.itemsize])
        strides[axis] = rng.choice([1, -1]) * (span // shape[axis] + rng.choice([0, 1, 2**26]))
        layout = Layout(tuple(strides), 0, 0)
        note("%s %s", shape, layout)
        size = layout.buffer_bytes(shape, move.itemsize)
        room = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | _MAP_NORESERVE)
        room.madvise(mmap.MADV_NOHUGEPAGE)
        return layout.view(room, shape, move.dtype)

    x, out = spread(move.shape), spread(move.out_shape)
    x[...] = random_bytes(move.nbytes).view(move.dtype).reshape(move.shape)
    with any_backend(rng, 0.5) as backend:
        place = as_emulated if backend.is_device else np.asarray
        pyck.permute(place(x), move.axes, out=place(out))
    assert_same_bits(out, x.transpose(move.axes))
    return "sparse, right"

"""Moves of 20 to 40 MB, where the CPU writes whole cache lines past the cache from many threads."""

import random
from dataclasses import replace

import pytest

from support import move_cases
from support.backends import GUARD_BYTES, Layout, Move, check_move

# Each is (shape, axes, item size, bytes by which `out` is misaligned).
DENSE = {
    "power_of_two": ((2048, 4096), (1, 0), 4, 0),
    "float64_shifted_by_an_item": ((150, 150, 150), (2, 1, 0), 8, 8),
    "odd_bytes": ((4999, 4201), (1, 0), 1, 1),
    "odd_halves": ((3, 1801, 2003), (0, 2, 1), 2, 35),
    "wide_items": ((1201, 1100), (1, 0), 16, 24),
    "short_output_rows": ((1100, 13, 401), (0, 2, 1), 4, 20),
    "deinterleave": ((7_000_003, 3), (1, 0), 1, 63),
    "interleave": ((2, 2_600_001), (1, 0), 4, 4),
    "small_matrices": ((350_001, 4, 4), (0, 2, 1), 4, 16),
    "pixels": ((2701, 2600), (1, 0), 3, 5),
    "short_shared_rows": ((601, 500, 18), (1, 0, 2), 4, 12),
    "long_shared_rows": ((61, 70, 5003), (1, 0, 2), 1, 17),
    "plain_copy": ((25_000_001,), (0,), 1, 3),
}


@pytest.mark.parametrize("name", DENSE)
def test_dense_moves_into_misaligned_out(native_backend, name):
    shape, axes, itemsize, shift = DENSE[name]
    threads = random.Random(name).choice(move_cases.THREAD_COUNTS)
    source, out = Layout(after=0), Layout(before=GUARD_BYTES + shift)
    check_move(native_backend, Move(shape, axes, itemsize, source, out, threads=threads))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", move_cases.SEPARATE_KINDS)
def test_random_moves_into_misaligned_out(native_backend, kind, seed):
    rng = random.Random(f"{kind.__name__} {seed}")
    move = kind(rng, 40_000_000)
    while not 20_000_000 <= move.nbytes <= 40_000_000:
        move = kind(rng, 50_000_000)
    shift = rng.choice([rng.randint(1, 63), move.itemsize, 16])
    out = replace(move.out, before=GUARD_BYTES + shift)
    check_move(native_backend, replace(move, out=out, threads=rng.choice(move_cases.THREAD_COUNTS)))


def test_gaps_between_output_rows_are_kept(native_backend):
    rows, columns = 2500, 2301
    out = Layout((4 * (rows + 3), 4), before=GUARD_BYTES + 4)
    check_move(native_backend, Move((rows, columns), (1, 0), 4, out=out, threads=3))


def test_transpose_in_place(native_backend):
    check_move(native_backend, Move((2500, 2301), (1, 0), 4, shared_buffer=True, threads=2))


@pytest.mark.parametrize(
    ("shape", "axes", "itemsize"),
    [((200_003, 421), (1, 0), 1), ((30_011, 5, 331), (2, 1, 0), 2), ((110_017, 211), (1, 0), 4)],
)
def test_tall_matrices_are_taken_in_bands(best_native_backend, shape, axes, itemsize):
    """A GPU then turns to the source's next columns part of the way along each run."""
    out = Layout(before=GUARD_BYTES + itemsize)
    check_move(best_native_backend, Move(shape, axes, itemsize, out=out))

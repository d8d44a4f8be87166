"""Lengths and addresses on either side of every vector, cache line, tile and page."""

import random
from dataclasses import replace

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from support import move_cases
from support.backends import CUDA, EMULATION, GUARD_BYTES, Layout, Move, check_move

item_sizes = pytest.mark.parametrize("itemsize", [1, 2, 3, 4, 8, 16])
sweeps = pytest.mark.parametrize("sweep", move_cases.SWEEPS)

# A move costs more on a device, so these run a sample of each long sweep.
MOVES_PER_SWEEP = {EMULATION: 128, CUDA: 200}


@item_sizes
@sweeps
def test_lengths_around_vector_and_tile_widths(backend, sweep, itemsize):
    moves = [move for move in sweep(itemsize) if move.nbytes <= backend.max_bytes]
    random.Random(itemsize).shuffle(moves)
    for move in moves[: MOVES_PER_SWEEP.get(backend.name)]:
        check_move(backend, move)


@pytest.mark.parametrize("itemsize", [1, 2, 4, 8])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((96, 64), (1, 0)),
        ((67, 131), (1, 0)),
        ((2731, 3), (1, 0)),
        ((3, 2731), (1, 0)),
        ((7, 9, 144), (1, 0, 2)),
        ((8191,), (0,)),
    ],
    ids=str,
)
def test_every_misalignment(backend, shape, axes, itemsize):
    for shift in [*range(1, 17), 24, 31, 32, 33, 48, 63]:
        shifted = Layout(before=GUARD_BYTES + shift)
        check_move(backend, Move(shape, axes, itemsize, source=shifted))
        check_move(backend, Move(shape, axes, itemsize, out=shifted))


def check_against_unmapped_pages(backend, move):
    for side in ({"before": 0}, {"after": 0}):
        source, out = replace(move.source, **side), replace(move.out, **side)
        check_move(backend, replace(move, source=source, out=out))


@item_sizes
@sweeps
def test_swept_moves_touch_nothing_past_either_end(cpu_backend, sweep, itemsize):
    for move in sweep(itemsize):
        check_against_unmapped_pages(cpu_backend, move)


@pytest.mark.parametrize("kind", move_cases.SEPARATE_KINDS)
@settings(max_examples=60, phases=[Phase.generate])
@given(rng=st.randoms(use_true_random=True))
def test_random_moves_touch_nothing_past_either_end(cpu_backend, kind, rng):
    move = move_cases.draw_move(rng, kind, cpu_backend.max_bytes)
    check_against_unmapped_pages(cpu_backend, move)


@pytest.mark.parametrize("short", range(7, 18))
def test_sides_of_about_half_a_vector(backend, short):
    for other in (9, short, 1031):
        check_move(backend, move_cases.batched((short, other), (1, 0), 1))
        check_move(backend, move_cases.batched((other, short), (1, 0), 1))
    check_move(backend, Move((short, 61, 25, 4), (2, 1, 3, 0), 1))


@item_sizes
@pytest.mark.parametrize("columns", [5, 16, 45, 200])
def test_source_rows_that_share_a_cache_set(backend, itemsize, columns):
    source = Layout((4096, itemsize))
    check_move(backend, Move((77, columns), (1, 0), itemsize, source=source))


@pytest.mark.parametrize("itemsize", [1, 2, 4, 8, 16])
@pytest.mark.parametrize("row", [1, 3, 10])
def test_long_output_rows_that_split_sectors(device_backend, itemsize, row):
    """Tiles then overlap along each row, and only the first and the last store its ends."""
    out = Layout(before=GUARD_BYTES + itemsize)
    shape = (row, 2203 // row // itemsize | 1, 1 + 150 // itemsize)
    check_move(device_backend, Move(shape, (2, 1, 0), itemsize, out=out))

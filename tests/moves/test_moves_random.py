"""Property: whatever the shape, strides, item size and threads, permute leaves NumPy's bytes."""

import random
from dataclasses import replace

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from support import move_cases
from support.backends import GUARD_BYTES, Layout, Move, check_move

# Hypothesis favours small values, which would seldom fill a tile. These moves come from a plain
# generator that it only seeds, so there is nothing to shrink.
generators = st.randoms(use_true_random=True)


@st.composite
def small_moves(draw):
    shape = tuple(draw(st.lists(st.integers(0, 7), max_size=4)))
    axes = tuple(draw(st.permutations(range(len(shape)))))
    move = Move(shape, axes, draw(st.sampled_from([s for s in move_cases.ITEM_SIZES if s <= 100])))
    source = Layout(
        tuple(draw(st.integers(-200, 200)) for _ in shape), GUARD_BYTES + draw(st.integers(0, 64))
    )
    out = move_cases.draw_layout(draw(generators), move.out_shape, move.itemsize, may_repeat=False)
    return replace(move, source=source, out=out, shared_buffer=draw(st.booleans()))


@settings(max_examples=300)
@given(move=small_moves())
def test_small_empty_and_scalar_moves_with_arbitrary_input_strides(backend, move):
    check_move(backend, move)


@pytest.mark.parametrize("kind", move_cases.KINDS)
@settings(max_examples=200, phases=[Phase.generate])
@given(rng=generators)
def test_moves_match_numpy(backend, kind, rng):
    check_move(backend, move_cases.draw_move(rng, kind, backend.max_bytes))


@pytest.mark.parametrize("itemsize", move_cases.ITEM_SIZES)
def test_every_item_size_is_moved_whole(backend, itemsize):
    rng = random.Random(itemsize)
    for rank in (2, 3, 4):
        shape = move_cases.draw_shape(rng, max(250_000 // itemsize, 12), rank)
        move = Move(shape, move_cases.draw_axes(rng, rank), itemsize)
        check_move(backend, move)
        check_move(backend, move_cases.with_any_strides(rng, move))

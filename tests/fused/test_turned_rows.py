"""Reductions whose results run across their inputs. On a GPU they pass through shared memory."""

import random

import numpy as np
import pytest

import pyck
from support.backends import CUDA, assert_same_bits
from support.typed_arrays import Guarded, evaluate_guarded


def check(backend, shape, block, dtype):
    """`shape` may start with a batch."""
    *batch, columns, rows = shape

    def scaled(x):
        blocks = x.mT.reshape(*batch, rows // block[0], block[0], columns // block[1], block[1])
        largest = abs(blocks).max((-3, -1), keepdims=True)
        quotients, marks = (y.reshape(x.mT.shape) for y in (blocks / largest, blocks == largest))
        return [quotients, largest[..., 0, :, 0], marks]

    x = np.random.default_rng(2).normal(0, 3, shape).astype(dtype)
    x[x == 0] = 1
    x.flat[::501] = np.finfo(dtype).tiny  # Such a tiny quotient leaves the GPU's quick division.
    results = evaluate_guarded(backend, scaled(pyck.view(Guarded.holding(backend, x).array)))
    for result, expected in zip(results, scaled(x), strict=True):
        assert_same_bits(result, np.ascontiguousarray(expected), f"{shape} {block} {dtype}")


@pytest.mark.parametrize(
    ("shape", "block", "dtype"),
    [
        ((96, 200), (1, 32), "float16"),  # Vectors both ways, and tiles that pass both edges.
        ((2, 155, 67), (1, 31), "float32"),  # No vectors.
        ((12, 4000), (1, 12), "float64"),  # No other axis for a tile's teams.
        ((1900, 37), (1, 1900), "float32"),  # Several rounds.
        ((128, 192), (64, 64), "float16"),
        ((48, 80), (16, 16), "float32"),  # Several teams.
        ((21, 40), (8, 7), "float64"),
    ],
)
def test_each_kind_of_tile(device_backend, shape, block, dtype):
    check(device_backend, shape, block, dtype)


@pytest.mark.parametrize("seed", range(16))
def test_random_blocks(best_native_backend, seed):
    rng = random.Random(seed)
    for _ in range(8 if best_native_backend.name == CUDA else 3):
        side = rng.choice([1, 1, 1, 2, 8, 12, 32, 128])
        block = side, rng.choice([9, 16, 32, 100, 128, 256, rng.randint(9, 2048 // side + 9)])
        columns = block[1] * rng.randint(1, 2000 // block[1] + 1)
        rows = side * rng.choice([1, 8]) * rng.randint(1, 100 // side + 2)
        batch = rng.choice([(), (), (3,)])
        dtype = rng.choice(["float16", "float32", "float64"])
        check(best_native_backend, (*batch, columns, rows), block, dtype)

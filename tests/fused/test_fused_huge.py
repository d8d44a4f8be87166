"""Fused jobs whose offsets and element counts do not fit in 32 bits."""

import math

import numpy as np
import pytest

import pyck
from support.backends import Memory, assert_same_bits, fetch, place, random_bytes
from support.huge_arrays import map_blocks, skip_unless_memory_holds
from support.typed_arrays import FLOAT32, moderate_values

pytestmark = pytest.mark.huge

# Each takes a view whose element [i, j] is rows[i] + columns[j], modulo 256. It returns a view of
# the result, and the two terms of which that is the sum likewise.


def transposed_biased_and_padded(backend, x, rows, columns):
    bias = random_bytes(rows.size)
    result = (x.T + place(backend, bias)).pad(16, "edge")
    return result, [np.pad(columns, 16, "edge"), np.pad(rows + bias, 16, "edge")]


def one_reversed_run(_, x, rows, columns):
    return (x.reshape(-1)[::-1] * 3).reshape(x.shape), [rows[::-1] * 3, columns[::-1] * 3]


def one_row_wrapped_round(_, x, rows, columns):
    result = x[0].pad((0, (rows.size - 1) * columns.size), "wrap").reshape(x.shape)
    return result, [np.full_like(rows, rows[0]), columns]


@pytest.mark.parametrize(
    ("job", "shape", "on_the_cpu"),
    [
        (transposed_biased_and_padded, (65537, 65539), True),
        (transposed_biased_and_padded, (65552, 65568), False),
        (one_reversed_run, (65537, 65539), False),
        (one_row_wrapped_round, (65537, 65539), False),
    ],
)
def test_every_element_arrives_up_to_the_far_corner(best_native_backend, job, shape, on_the_cpu):
    if not (on_the_cpu or best_native_backend.is_device):
        pytest.skip("takes too long on a few cores")
    skip_unless_memory_holds(2 * math.prod(shape))
    # Seeds differ by case, so that memory left by one is poison to the next.
    terms = [random_bytes(n, seed=[axis, n, len(job.__name__)]) for axis, n in enumerate(shape)]
    x = np.empty(shape, np.uint8)
    map_blocks(np.copyto, x, terms)
    x = place(best_native_backend, x)
    view, expected = job(best_native_backend, pyck.view(x), *terms)

    result = fetch(view.evaluate())

    assert result.shape == tuple(term.size for term in expected)
    is_right = map_blocks(np.array_equal, result, expected)
    assert all(is_right), f"block {is_right.index(False)} of {len(is_right)} is the first wrong one"


@pytest.mark.parametrize("row_bytes", [2**26, -(2**26)])
def test_few_elements_spread_over_more_than_four_gigabytes(best_native_backend, row_bytes):
    nbytes = 2**32 + 2**27
    skip_unless_memory_holds(2 * nbytes if best_native_backend.is_device else 0)
    buffer = np.zeros(nbytes, np.uint8)
    first = 2**32 if row_bytes < 0 else 0

    def spread(memory, offset):
        return np.ndarray((65, 65), FLOAT32, memory, first + offset, (row_bytes, 4))

    spread(buffer, 0)[...] = values = moderate_values(65 * 65, FLOAT32).reshape(65, 65)
    memory = Memory(best_native_backend, buffer)
    x = pyck.view(memory.mirror(spread(buffer, 0)))

    (2 * x - x.T).evaluate(out=memory.mirror(spread(buffer, 4096)))
    gathered = x.pad(70, "reflect").reshape(-1)[::7].evaluate()

    assert_same_bits(spread(memory.read(), 4096), 2 * values - values.T)
    assert_same_bits(fetch(gathered), np.pad(values, 70, "reflect").reshape(-1)[::7])

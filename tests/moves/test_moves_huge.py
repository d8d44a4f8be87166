"""Offsets and element counts that do not fit in 32 bits."""

import math

import numpy as np
import pytest

import pyck
from support.backends import Memory, assert_same_bits, fetch, place, random_bytes
from support.huge_arrays import map_blocks, skip_unless_memory_holds

pytestmark = pytest.mark.huge


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        pytest.param((46341, 46341), (1, 0), id="transpose_past_2**31"),
        pytest.param((65537, 65539), (1, 0), id="transpose_past_2**32"),
        pytest.param((65537, 21851, 3), (2, 0, 1), id="deinterleave_past_2**32"),
        pytest.param((65537, 65541), (0, 1), id="one_run_past_2**32"),
    ],
)
def test_every_byte_arrives_up_to_the_far_corner(best_native_backend, shape, axes):
    skip_unless_memory_holds(2 * math.prod(shape))
    # Seeds differ by case, so that memory left by one is poison to the next.
    terms = [random_bytes(length, seed=[axis, *shape]) for axis, length in enumerate(shape)]
    x = np.empty(shape, np.uint8)
    map_blocks(np.copyto, x, terms)
    x = place(best_native_backend, x)

    result = fetch(pyck.permute(x, axes))

    assert result.shape == tuple(shape[axis] for axis in axes)
    assert result.flat[-1] == sum(int(term[-1]) for term in terms) % 256
    is_right = map_blocks(np.array_equal, result, [terms[axis] for axis in axes])
    assert all(is_right), f"block {is_right.index(False)} of {len(is_right)} is the first wrong one"


def test_few_elements_spread_over_more_than_four_gigabytes(best_backend):
    nbytes = 2**32 + 2**27
    skip_unless_memory_holds(2 * nbytes if best_backend.is_device else 0)
    buffer = np.zeros(nbytes, np.uint8)
    # Each is (shape, dtype, strides), and has 8 KB of every 64 MB to itself.
    spreads = [
        ((5, 4), "u1", (2**30, 1)),
        ((65, 301), "u1", (2**26, 1)),
        ((65, 301), "u2", (-(2**26), 2)),
        ((33, 2, 64), "u4", (2**27, 2**26, 4)),
        ((2, 16, 16), "u8", (2**32, 2**7, 8)),
        ((64, 256), "u4", (2**26, 4)),
    ]
    pairs = []
    for index, (shape, dtype, strides) in enumerate(spreads):
        first = 8192 * index + (2**32 if strides[0] < 0 else 0)
        source, out = (np.ndarray(shape, dtype, buffer, first + k, strides) for k in (0, 4096))
        bits = random_bytes(source.nbytes, seed=index) | 1
        source[...] = values = bits.view(dtype).reshape(shape)
        pairs.append((source, out, values))
    memory = Memory(best_backend, buffer)

    for source, out, values in pairs:
        transposed = pyck.permute(memory.mirror(source))
        assert_same_bits(fetch(transposed), values.T)
        pyck.permute(transposed, out=memory.mirror(out))

    after = memory.read()
    for _, out, values in pairs:
        offset = out.ctypes.data - buffer.ctypes.data
        assert_same_bits(np.ndarray(out.shape, out.dtype, after, offset, out.strides), values)
    assert np.count_nonzero(after) == 2 * sum(values.nbytes for *_, values in pairs)

"""Short rows that share a float, and even items that are read apart from odd ones."""

import numpy as np
import pytest

import pyck
from support.backends import Layout, assert_same_bits
from support.typed_arrays import BFLOAT16, FLOAT32, Guarded, evaluate_guarded, moderate_values


def check(backend, function, *arrays):
    views = [pyck.view(Guarded.holding(backend, each).array) for each in arrays]
    results = evaluate_guarded(backend, function(*views))
    for actual, expected in zip(results, function(*arrays), strict=True):
        assert_same_bits(actual, expected)


def floats(*shape, dtype=FLOAT32):
    return moderate_values(int(np.prod(shape)), np.dtype(dtype), len(shape)).reshape(shape)


@pytest.mark.parametrize("row", [4, 8, 16, 24, 32, 64, 128, 512, 1024])
@pytest.mark.parametrize("rows", [3, 17, 1001])
@pytest.mark.parametrize(
    "formula",
    [
        "x * s,",
        "s / x - s,",
        "np.where(x > 0, s, np.maximum(s, x)),",
        "x / (np.sqrt(abs(s)) + 1),",
        "x * s.astype('i1').astype('f4'),",
        "np.floor(s) + x + s, np.broadcast_to(s, x.shape)",
        "x.astype('f8') * s,",
        "x - x.max(1, keepdims=True), x.max(1) * 2",
        "(x * s).min(1),",
        "x * s[::-1],",
    ],
)
def test_a_float_for_each_row(cpu_backend, formula, rows, row):
    check(cpu_backend, eval(f"lambda x, s: ({formula})"), floats(rows, row), floats(rows, 1))


@pytest.mark.parametrize("also", ["s", "s.astype('f2')", "np.floor(s)"])
def test_a_large_out_that_starts_within_a_cache_line(cpu_backend, also):
    x, s = floats(2**18, 16), floats(2**18)[:, None]
    out = Guarded(cpu_backend, x.shape, FLOAT32, Layout(before=4))
    scaled = eval(f"lambda x, s: x * s + ({also}).astype('f4')")
    pyck.fuse(scaled)(x, s, out=out.array)
    assert_same_bits(out.read(), scaled(x, s))


def test_rows_are_scaled_in_place_by_their_own_first_items(cpu_backend):
    x = floats(5000, 32)
    expected = x * np.sqrt(abs(x[:, :1]))
    pyck.fuse(lambda x: x * np.sqrt(abs(x[:, :1])))(x, out=x)
    assert_same_bits(x, expected)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f2", BFLOAT16, "f4"])
@pytest.mark.parametrize("first", [0, 1, 2])
def test_even_and_odd_items(backend, dtype, first):
    def function(x):
        even, odd = x[:, first:-2:2], x[:, first + 1 : -1 : 2]
        return even.astype("f4") - odd.astype("f4"), np.maximum(even, odd).astype("f4").max(1)

    check(backend, function, floats(37, 422, dtype=dtype))

"""The GPU's shortcuts: division by a shared reciprocal, and several boxes to a thread."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import pyck
from support.typed_arrays import FLOAT32, Guarded, assert_same_values, evaluate_guarded, random_bits

DIVISORS = [255, -3, 0.1, 2 - 2**-23, 2**60, 2**-60, 2**61, 1e-40, 3e38, 0.0, -0.0, np.inf, np.nan]


def dividends(count):
    """Ordinary numbers, with zeros among them, and any bits at all in one box out of many."""
    rng = np.random.default_rng(0)
    values = (rng.standard_normal(count) * 2.0 ** rng.integers(-55, 55, count)).astype(FLOAT32)
    values[3::17], values[5::19] = 0.0, -0.0
    values[::61] = random_bits(values[::61].size, FLOAT32)
    return values


def test_a_shared_divisor_gives_ieee_quotients(best_backend):
    values, divisors = dividends(2048), np.array(DIVISORS, FLOAT32)[:, None]
    x, column = (pyck.view(Guarded.holding(best_backend, a).array) for a in (values, divisors))
    with np.errstate(all="ignore"):
        expected = values / divisors
    assert_same_values(evaluate_guarded(best_backend, [x / column])[0], expected)
    for divisor, row in zip(divisors[:, 0], expected, strict=True):
        assert_same_values(evaluate_guarded(best_backend, [x / divisor])[0], row)


def test_integers_over_a_shared_divisor(best_backend):
    values, divisors = random_bits(2048, np.dtype("int32")), np.array(DIVISORS, FLOAT32)[:, None]
    values[::7] = 0
    x, column = (pyck.view(Guarded.holding(best_backend, a).array) for a in (values, divisors))
    with np.errstate(all="ignore"):
        expected = values.astype(FLOAT32) / divisors
    assert_same_values(evaluate_guarded(best_backend, [x.astype(FLOAT32) / column])[0], expected)


@pytest.mark.parametrize("count", [12 * 2**20, 12 * 2**20 - 1])
def test_a_long_division_in_place_divides_each_item_once(best_native_backend, count):
    values = dividends(count).reshape(1, -1) if count % 2 else dividends(count).reshape(96, -1)
    divisors = np.linspace(3, 7, len(values), dtype=FLOAT32)[:, None]
    x, column = (Guarded.holding(best_native_backend, a) for a in (values, divisors))
    (pyck.view(x.array) / column.array).evaluate(out=x.array)
    with np.errstate(all="ignore"):
        assert_same_values(x.read(), values / divisors)


@pytest.mark.parametrize("batch", [12, 13, 1])
def test_many_padded_windows(best_native_backend, batch):
    shape, around = (batch, 720 // batch, 62, 32), [(0, 0), (1, 1), (2, 0), (0, 0)]
    values = random_bits(np.prod(shape), np.dtype("uint32")).reshape(shape)
    x = pyck.view(Guarded.holding(best_native_backend, values).array)
    patches = x.pad(around, constant_values=7).windows((3, 3), axis=(1, 2))
    (result,) = evaluate_guarded(best_native_backend, [patches.permute(0, 1, 2, 4, 5, 3)])
    expected = sliding_window_view(np.pad(values, around, constant_values=7), (3, 3), axis=(1, 2))
    np.testing.assert_array_equal(result, expected.transpose(0, 1, 2, 4, 5, 3))

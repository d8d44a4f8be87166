"""Casts of the four-bit types and of E8M0, and packing two values to a byte."""

import numpy as np
import pytest

import pyck
from support.backends import assert_same_bits, fetch, place, random_bytes
from support.quantised import E2M1, E4M3, E5M2, E8M0, packed
from support.typed_arrays import BFLOAT16, Guarded, cast, dtypes, evaluate_guarded

FOUR_BITS = dtypes("float4_e2m1fn int4 uint4")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def floats_with_neighbours():
    """Every bfloat16, which has all the ties of these types, and the float32 on either side."""
    bits = np.arange(2**16, dtype=np.uint32) << 16
    return np.concatenate([bits, bits + 1, bits - 1]).view(np.float32)


def cast_on(backend, x, *targets, saturate=False):
    view = pyck.view(Guarded.holding(backend, x).array)
    return evaluate_guarded(backend, [view.astype(each, saturate=saturate) for each in targets])


@pytest.mark.parametrize("dtype", [*FOUR_BITS, np.dtype(E8M0)], ids=str)
def test_every_code_widens_as_in_ml_dtypes(backend, dtype):
    codes = np.resize(np.arange(256 if dtype == E8M0 else 16, dtype=np.uint8), 777).view(dtype)
    targets = dtypes("float32 float64 bfloat16 int32")
    for actual, target in zip(cast_on(backend, codes, *targets), targets, strict=True):
        expected = cast(codes.astype(np.float64), target)
        np.testing.assert_array_equal(actual.astype("f8"), expected.astype("f8"))
        assert (np.signbit(actual) == np.signbit(expected))[expected == 0].all()


@pytest.mark.parametrize("dtype", [E2M1, E8M0])
def test_floats_narrow_as_in_ml_dtypes(backend, dtype):
    x = floats_with_neighbours()
    x = np.where(np.isnan(x), np.float32("nan"), x)
    expected = x.astype(dtype)
    if dtype == E8M0:  # Before version 0.7, ml_dtypes rounds these up.
        expected[(x > 0) & (x < 1.5 * 2.0**-127)] = 2.0**-127
    assert_same_bits(cast_on(backend, x, dtype)[0], expected)


@pytest.mark.parametrize(("dtype", "low", "high"), [(FOUR_BITS[1], -8, 7), (FOUR_BITS[2], 0, 15)])
def test_four_bit_integers_wrap_integers_and_saturate_floats(backend, dtype, low, high):
    whole = np.arange(-300, 300, dtype=np.int16)
    assert_same_bits(cast_on(backend, whole, dtype)[0], (whole & 15).astype("u1").view(dtype))
    clipped = (whole.clip(low, high) & 15).astype("u1").view(dtype)
    assert_same_bits(cast_on(backend, whole, dtype, saturate=True)[0], clipped)
    x = floats_with_neighbours()
    expected = (np.nan_to_num(x).clip(low, high).astype("i1") & 15).view(dtype)
    assert_same_bits(cast_on(backend, x, dtype)[0], expected)


@pytest.mark.parametrize(
    ("dtype", "largest", "nan"), [(E4M3, 448, 0x7F), (E5M2, 57344, 0x7F), (E2M1, 6, 0)]
)
@pytest.mark.parametrize("count", [None, 50], ids=["in vectors", "item by item"])
def test_a_saturating_cast_has_one_nan(backend, dtype, largest, nan, count):
    x = np.random.default_rng(0).permutation(floats_with_neighbours())[:count]
    x[:2] = np.nan, -np.nan
    expected = x.clip(-largest, largest).astype(dtype)
    expected.view(np.uint8)[np.isnan(x)] = nan
    assert_same_bits(cast_on(backend, x, dtype, saturate=True)[0], expected)


@pytest.mark.parametrize("dtype", FOUR_BITS, ids=str)
@pytest.mark.parametrize("shape", [(2,), (3, 10), (37, 514), (0, 4), (3, 0)])
def test_packing_puts_the_first_of_two_values_in_the_low_half(best_backend, dtype, shape):
    dirty = random_bytes(int(np.prod(shape))).reshape(shape)
    values = pyck.view(place(best_backend, dirty)).view(dtype)
    (data,) = evaluate_guarded(best_backend, [pyck.ops.pack_nibbles(values)])
    assert_same_bits(data, packed(dirty & 15))
    again = pyck.ops.unpack_nibbles(pyck.view(place(best_backend, data)), dtype)
    assert_same_bits(evaluate_guarded(best_backend, [again])[0], (dirty & 15).view(dtype))


def test_a_cast_and_a_transpose_fuse_with_the_packing(best_backend):
    x = np.random.default_rng(0).uniform(-7, 7, (130, 67)).astype(BFLOAT16)
    result = pyck.ops.pack_nibbles(pyck.view(place(best_backend, x)).T.astype(E2M1))
    assert_same_bits(fetch(result.evaluate()), packed(x.T.astype(E2M1, order="C")))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("pack_nibbles(v.astype('int4')[:, :3])", ValueError, r"\(2, 3\).*even"),
        ("pack_nibbles(v)", TypeError, "not in uint8"),
        ("unpack_nibbles(v.astype('f4'), 'int4')", TypeError, "must be uint8.*float32"),
        ("unpack_nibbles(v, 'int8')", TypeError, "not in int8"),
        ("unpack_nibbles(v[0, 0], 'int4')", ValueError, "an axis"),
        ("v.astype('int4') + 1", TypeError, "int4"),
        ("v.astype('float4_e2m1fn').sum()", TypeError, "float4_e2m1fn"),
    ],
)
def test_bad_calls(call, error, message):
    with pytest.raises(error, match=message):
        eval(call, {**vars(pyck.ops), "v": pyck.view(np.zeros((2, 4), np.uint8))})

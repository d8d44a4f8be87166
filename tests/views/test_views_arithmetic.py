"""Result dtypes, scalars, and the functions that are composed of the engine's operations."""

import itertools
import operator

import ml_dtypes
import numpy as np
import pytest

import pyck
from pyck._graph import ufuncs
from support.backends import assert_same_bits, fetch, place

NUMPY_DTYPES = [np.dtype(code) for code in (*"?bhilBHILefdFD", ">i2", ">f4")]
NARROW = [
    np.dtype(each)
    for each in (ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2fnuz)
]
UFUNCS = sorted(ufuncs.RULES, key=lambda ufunc: ufunc.__name__)
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def lazily(function, *operands):
    return function(*(pyck.view(x) if isinstance(x, np.ndarray) else x for x in operands))


def check(function, *operands):
    expected = function(*operands)
    np.testing.assert_array_equal(lazily(function, *operands).evaluate(), expected, strict=True)


def dtype_of(function, *operands):
    try:
        return function(*operands).dtype
    except TypeError:
        return "TypeError"


@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda ufunc: ufunc.__name__)
def test_every_ufunc_gives_numpys_dtype(ufunc):
    arrays = [np.ones(2, dtype) for dtype in NUMPY_DTYPES + NARROW]
    cases = list(itertools.product(arrays, repeat=ufunc.nin))
    if ufunc.nin == 2:
        scalars = [True, 3, 1.5, 1j, np.int16(3), np.float64(3)]
        pairs = list(itertools.product(arrays[: len(NUMPY_DTYPES)], scalars))
        cases += pairs + [pair[::-1] for pair in pairs]
    for operands in cases:
        ours = dtype_of(lazily, ufunc, *operands)
        if str(ours) != "TypeError" or not any(map(np.iscomplexobj, operands)):
            assert str(ours) == str(dtype_of(ufunc, *operands)), operands


def test_where_and_clip_give_numpys_dtype():
    choices = [*(np.ones(2, dtype) for dtype in NUMPY_DTYPES), True, 3, 1.5, np.int16(3)]
    condition, bound = np.float32([0, 2]), np.ones(2, np.uint8)
    for a, b in itertools.product(choices, repeat=2):
        check(np.where, condition, a, b)
        if not np.iscomplexobj(a) and not np.iscomplexobj(b):
            check(np.clip, bound, a, b)


@pytest.mark.parametrize("dtype", [np.dtype("f2"), *NARROW], ids=str)
def test_python_numbers_never_widen_a_narrow_float(dtype):
    v = pyck.view(np.ones(2, dtype))
    results = [v * 0.1, 2 - v, v**3, np.where(v > 0, v, 0.5), np.clip(v, 0, 6.5), pyck.ops.gelu(v)]
    assert [each.dtype for each in results] == [dtype] * len(results)
    assert (v * np.float32(2)).dtype == np.float32


def test_narrow_floats_round_at_the_store_or_at_astype_only():
    v = pyck.view(np.float16([2048, 60000]))
    assert (v + 1 + 1).evaluate().tolist() == [2050, 60000]
    assert ((v + 1).astype("float16") + 1).evaluate().tolist() == [2048, 60000]
    assert (v * 4 / 8).evaluate().tolist() == [1024, 30000]
    assert (v + 1).astype("float32").evaluate().tolist() == [2049, 60001]
    assert (v * 1e-9 * 1e9).evaluate().tolist() == [2048, 60000]


def test_a_stored_narrow_float_equals_the_number_it_came_from():
    assert (pyck.view(np.float16([0.1, 0.2])) == 0.1).evaluate().tolist() == [True, False]
    small = pyck.view(np.array([448], ml_dtypes.float8_e4m3fn))
    assert (small < 1000).evaluate().all()


def test_where_keeps_the_bits_of_narrow_floats():
    nans = np.uint16([0x7C01, 0xFFFF]).view(np.float16)
    check_bits = lazily(np.where, np.array([True, False]), nans, nans[::-1]).evaluate()
    assert_same_bits(check_bits, nans[[0, 0]])


@pytest.mark.parametrize("compare", COMPARISONS)
def test_signed_and_unsigned_compare_exactly(compare):
    signed = np.int64([-(2**63), -1, 0, 2**53 + 1, 2**63 - 1])[:, None]
    unsigned = np.uint64([0, 2**53, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1])
    check(compare, signed, unsigned)
    check(compare, unsigned, signed.astype(np.int8))
    check(compare, unsigned, np.int64(-1))


@pytest.mark.parametrize("compare", COMPARISONS)
@pytest.mark.parametrize(
    "number", [-1, 255, 256, 2**63, 2**64 - 1, 2**64, -(10**400)], ids=range(7)
)
def test_any_python_integer_compares(compare, number):
    for x in (np.uint8([0, 255]), np.int64([-(2**63), 2**63 - 1]), np.uint64([0, 2**64 - 1])):
        check(compare, x, number)
        check(compare, number, x)


def test_python_integers_out_of_range():
    x = np.uint8([0, 200])
    for function in (operator.add, np.maximum, lambda a, n: np.where(a, a, n)):
        with pytest.raises(OverflowError, match="300"):
            function(pyck.view(x), 300)
    check(operator.truediv, x, 300)
    assert np.clip(pyck.view(x), -1, 300).evaluate().tolist() == [0, 200]


COMPOSED = [
    *(np.greater, np.greater_equal, np.logical_and, np.logical_or, np.logical_xor, np.logical_not),
    *(np.square, np.positive, np.conjugate, np.floor, np.ceil, np.trunc, np.fabs, np.fmin, np.fmax),
    *(np.isnan, np.isinf, np.isfinite, np.deg2rad, np.rad2deg),
]


@pytest.mark.parametrize("ufunc", COMPOSED, ids=lambda ufunc: ufunc.__name__)
def test_composed_ufuncs_give_numpys_values(ufunc):
    reals = [0, 1, -1, 2.5, -7.25, 1e30, np.inf, -np.inf, np.nan]
    for x in (np.float32(reals), np.float64(reals), np.int16([0, 1, -1, 300, -32768])):
        check(ufunc, *(x, x[:, None])[: ufunc.nin])
        if ufunc.nin == 2:
            check(ufunc, 1, x)


def test_reciprocal():
    check(np.reciprocal, np.float32([0, 3, -np.inf]))
    check(np.reciprocal, np.int8([1, -1, 2, -128]))


@pytest.mark.parametrize("exponent", [2, 2.0, 0.5, -1, np.float32(2)], ids=repr)
def test_simple_powers_give_numpys_bits(exponent):
    check(operator.pow, np.random.default_rng(0).random(99, np.float32), exponent)


def test_integer_powers():
    check(operator.pow, np.int16([-3, 0, 7]), 3)
    check(operator.pow, 2, np.int16([0, 5]))
    check(operator.pow, np.complex64([1 + 2j]), 2)
    for exponent in (-1, np.int8(-2)):
        with pytest.raises(ValueError, match="negative integer power"):
            pyck.view(np.int16([1])) ** exponent


OPERATORS = "add sub mul truediv floordiv mod and_ or_ xor lshift rshift lt le gt ge eq ne"


@pytest.mark.parametrize("name", OPERATORS.split())
def test_operators_work_from_either_side(name):
    function, x = getattr(operator, name), np.int32([1, 5, 12])
    for other in (5, np.int32(5), x[::-1], [2, 2, 3]):
        check(function, x, other)
        assert_same_bits(function(other, pyck.view(x)).evaluate(), function(other, x))


@pytest.mark.parametrize("dtype", ["c8", ">c16", "f4", "i2", "?"])
def test_complex_parts(dtype):
    x = np.array([1 + 2j, -3j] if "c" in dtype else [1, 0], dtype)
    for function in (np.real, np.imag, lambda a: a.conj()):
        expected = function(x)
        ours = lazily(function, x).evaluate()
        assert_same_bits(ours, expected.astype(expected.dtype.newbyteorder("=")))


def test_casting_complex_to_real_warns():
    with pytest.warns(np.exceptions.ComplexWarning):
        assert pyck.copy(np.complex64([1 + 2j]), dtype="f4").tolist() == [1]


def test_byte_swapped_input_and_output(best_backend):
    v = pyck.view(place(best_backend, np.array([1, 2], ">f4")))
    out = place(best_backend, np.zeros(2, ">i8"))
    doubled, _ = pyck.evaluate(v * 2, v + 256, out=(None, out))
    assert_same_bits(fetch(doubled), np.float32([2, 4]))
    assert_same_bits(fetch(out), np.array([257, 258], ">i8"))


def test_host_scalars_accompany_arrays_on_any_back_end(best_backend):
    x, offset = np.float32([1, 2, 3]), np.array(4, ">i2")
    v = pyck.view(place(best_backend, x))
    result = np.where(True, np.float32(2) * v + pyck.view(offset) * 3, np.array(0, "f4"))
    assert_same_bits(fetch(result.evaluate()), 2 * x + 12)
    out = place(best_backend, x.copy())
    for value in (7, np.float32(8)):
        assert_same_bits(fetch(pyck.copy(value, out=out)), np.full(3, value, "f4"))


def test_relu_keeps_the_dtype_and_nan():
    for x in (np.float16([-1, 2, np.nan]), np.int8([-1, 2]), np.array([True, False])):
        np.testing.assert_array_equal(
            pyck.ops.relu(x), np.where(x < 0, x.dtype.type(0), x), strict=True
        )


def test_ops_take_integers_as_exp_does():
    x = np.int32([1, 4])
    assert_same_bits(pyck.ops.rsqrt(x), np.array([1, 0.5]))
    assert pyck.ops.sigmoid(pyck.view(x.astype("u1"))).dtype == np.float16


def test_a_ufunc_with_out_evaluates_at_once():
    x = np.arange(4.0).reshape(2, 2)
    alias = x
    x += pyck.view(x).T
    assert x is alias
    assert x.tolist() == [[0, 3], [3, 6]]
    integers = np.zeros((2, 2), int)
    with pytest.raises(TypeError, match=r"float64.*int64"):
        integers += pyck.view(x)
    assert not integers.any()

"""Each operation on each type, on special values and random bits, in vectors and in tails."""

import inspect
import itertools
import math
import operator
import re
from pathlib import Path

import numpy as np
import pytest

import pyck
from support.backends import CUDA, EMULATION, Layout
from support.typed_arrays import (
    BFLOAT16,
    BOOL,
    COMPLEX,
    DTYPES,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INTEGERS,
    NARROW,
    Guarded,
    assert_none_wrong,
    assert_same_values,
    cast,
    evaluate_guarded,
    moderate_values,
    random_bits,
    special_values,
    working_dtype,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# CUDA's least accurate functions are within 4 ULPs of the rounded result.
CUDA_LIBRARY_ULPS = 4.5


def ufuncs(names):
    return {name: getattr(np, name) for name in names.split()}


EQUALITY = ufuncs("equal not_equal")
ORDER = ufuncs("less less_equal greater greater_equal minimum maximum") | {
    "where": lambda a, b, c: np.where(a < b, b, c),
    "clip": lambda a, b, c: np.clip(a, b, c),
}
LOGIC = ufuncs("logical_and logical_or logical_xor logical_not")
BITS = ufuncs("bitwise_and bitwise_or bitwise_xor invert")
REAL = ufuncs("add subtract multiply negative positive absolute square sign floor_divide remainder")
CLASSES = ufuncs("isnan isinf isfinite")

FOR_BOOL = EQUALITY | ORDER | LOGIC | BITS | ufuncs("add multiply absolute")
FOR_INTEGERS = EQUALITY | ORDER | LOGIC | BITS | REAL | ufuncs("divide left_shift right_shift")
FOR_INTEGERS["power"] = lambda a, b: a ** (b & 127)
FOR_FLOATS = EQUALITY | ORDER | LOGIC | REAL | CLASSES
FOR_FLOATS |= ufuncs("divide reciprocal sqrt floor ceil trunc rint fabs")
FOR_FLOATS["unfused"] = lambda a, b, c: a * b + c
FOR_COMPLEX = EQUALITY | CLASSES | ufuncs("add subtract negative conjugate")
FOR_COMPLEX |= {"real": lambda a: np.real(a), "imag": lambda a: np.imag(a)}
COMPLEX_PRODUCTS = ufuncs("multiply divide absolute square")
# A NaN has a sign too, but ml_dtypes does not always widen it.
SIGNS = ufuncs("copysign signbit")

# Which of two zeros these return differs between NumPy's own loops.
EITHER_ZERO = ("minimum", "maximum", "clip")


def arity(function):
    return getattr(function, "nin", 0) or len(inspect.signature(function).parameters)


def operands_of(dtype, count):
    """Three arrays: each pair of special values, then random bits, then moderate values."""
    special = special_values(dtype)
    pairs = np.array(list(itertools.product(range(special.size), repeat=2)))
    picks = [*pairs.T, np.random.default_rng(0).integers(special.size, size=len(pairs))]
    return [
        np.concatenate(
            [special[pick], random_bits(count, dtype, k), moderate_values(count, dtype, k)]
        )
        for k, pick in enumerate(picks)
    ]


def in_one_run(values):
    return values


def in_short_rows(values):
    """Each value in each column of rows that end in a part of a vector."""
    return np.stack([np.roll(values, column) for column in range(19)], axis=1)


def with_gaps(shape, dtype):
    return Layout((32 * dtype.itemsize, dtype.itemsize)) if len(shape) == 2 else None


def results_of(backend, functions, operands):
    """By name. A device compiles each call, so it gets one; the CPU gets one for each function."""
    views = [
        pyck.view(Guarded.holding(backend, values, with_gaps(values.shape, values.dtype)).array)
        for values in operands
    ]
    terms = [function(*views[: arity(function)]) for function in functions.values()]
    calls = [terms] if backend.is_device else [[term] for term in terms]
    results = [result for call in calls for result in evaluate_guarded(backend, call, with_gaps)]
    return dict(zip(functions, results, strict=True))


def skip_slow_emulation(backend, dtype, arrange):
    """The emulation runs the code that the CPU levels test, and takes seconds to compile it."""
    sampled = (BOOL, INTEGERS[0], INTEGERS[7], BFLOAT16, FLOAT32, FLOAT64, COMPLEX[0])
    if backend.name == EMULATION and (dtype not in sampled or arrange is not in_one_run):
        pytest.skip("left to the CPU levels and the GPU")


arrangements = pytest.mark.parametrize("arrange", [in_one_run, in_short_rows])


@arrangements
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_exact_operations_give_numpys_bits(backend, dtype, arrange):
    skip_slow_emulation(backend, dtype, arrange)
    functions = {"b": FOR_BOOL, "i": FOR_INTEGERS, "u": FOR_INTEGERS, "c": FOR_COMPLEX}.get(
        dtype.kind, FOR_FLOATS | SIGNS
    )
    operands = [arrange(x) for x in operands_of(dtype, 4001 if arrange is in_one_run else 100)]
    widened = [x.astype(working_dtype(dtype)) for x in operands]

    for name, actual in results_of(backend, functions, operands).items():
        used = widened[: arity(functions[name])]
        expected = functions[name](*used)
        if name in EITHER_ZERO:
            expected = np.where(
                (expected == 0) & (actual == 0), actual.astype(expected.dtype), expected
            )
        if dtype in NARROW and expected.dtype == FLOAT32:
            expected = cast(expected, dtype)
        if name in SIGNS and dtype in NARROW:
            expected = np.where(np.isnan(used[-1]), actual, expected)
        assert_same_values(actual, expected, name, used)


def erfc(x):
    """In long double: the library's value at the nearest double, and a step along the slope."""
    nearest = x.astype(FLOAT64)
    slope = -2 / math.sqrt(math.pi) * np.exp(-x * x)
    step = np.where(np.isfinite(x), (x - nearest) * slope, 0)
    return np.vectorize(math.erfc, [np.longdouble])(nearest) + step


def vanishing(x, weight):
    """x * weight, where the weight is 0 at minus infinity and so is the product's limit."""
    return np.where(x == -np.inf, -0.0, x * weight)


EXACT_VALUES = ufuncs(
    "exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan arctan2 hypot power "
    "sinh cosh tanh arcsinh arccosh arctanh"
) | {
    "relu": lambda x: np.maximum(x, 0),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": lambda x: np.vectorize(math.erf, [np.longdouble])(x.astype(FLOAT64)),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "silu": lambda x: vanishing(x, 1 / (1 + np.exp(-x))),
    "gelu": lambda x: vanishing(x, erfc(-x / np.sqrt(np.longdouble(2))) / 2),
}


def allowed_ulps(backend, name, dtype):
    """From the table in the documentation, and what it says of CUDA."""
    if name == "relu":
        return 0
    text = (Path(__file__).parents[2] / "docs" / "numerics.md").read_text()
    row = re.search(rf"^\|[^|]*`{name}`[^|]*\| ([\d.]+) \| ([\d.]+) \|", text, re.MULTILINE)
    ulps = float(row[1 + (dtype == FLOAT64)])
    if backend.name == CUDA:
        ulps = ulps + 2 if name in ("sigmoid", "silu", "gelu") else CUDA_LIBRARY_ULPS
    # Python's erf and erfc are themselves good to only an ULP or two of float64.
    return ulps + 2 * (name in ("erf", "gelu") and dtype == FLOAT64)


APPROXIMATE = {name: getattr(np, name, None) or getattr(pyck.ops, name) for name in EXACT_VALUES}


def spread_values(dtype, count, seed):
    """Both signs, at every scale from where a series is its first term to where exp overflows."""
    rng = np.random.default_rng(seed)
    limit = 800 if dtype == FLOAT64 else 110
    sizes = [
        2 ** rng.uniform(-30, 2, count),
        rng.uniform(0, 2, count),
        rng.uniform(0, limit, count),
    ]
    return cast(np.concatenate(sizes) * rng.choice([-1, 1], 3 * count), dtype)


@arrangements
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_other_functions_stay_within_their_documented_ulps(backend, dtype, arrange):
    skip_slow_emulation(backend, dtype, arrange)
    count = 2001 if arrange is in_one_run else 50
    operands = [
        np.concatenate([values, spread_values(dtype, count, seed)])
        for seed, values in enumerate(operands_of(dtype, count)[:2])
    ]
    working = working_dtype(dtype)
    results = results_of(backend, APPROXIMATE, [arrange(x) for x in operands])

    for name, actual in results.items():
        used = [
            x.astype(working).astype(np.longdouble) for x in operands[: arity(APPROXIMATE[name])]
        ]
        exact = EXACT_VALUES[name](*used)
        ulps = allowed_ulps(backend, name, dtype)
        size = np.minimum(abs(exact), np.nextafter(np.finfo(working).max, 0)).astype(working)
        slack = ulps * np.spacing(size).astype(np.longdouble)
        ends = (exact - slack, exact + slack)
        low, high = (arrange(cast(end.astype(working), dtype).astype(working)) for end in ends)
        expected, got = arrange(cast(exact.astype(working), dtype)), actual.astype(working)
        assert actual.dtype == dtype, name
        # A type with no infinity overflows to NaN.
        is_right = (low <= got) & (got <= high) | np.isnan(got) & (np.isnan(low) | np.isnan(high))
        is_right |= (got == low) | (got == high)
        if name not in ("relu", "silu", "gelu"):
            is_right &= arrange(exact != 0) | (np.signbit(got) == np.signbit(expected))
        assert_none_wrong(~is_right, actual, expected, name, [arrange(x) for x in used])


@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
def test_complex_products_quotients_and_magnitudes_are_close(backend, dtype):
    """NumPy's own bits depend on whether it was built to use FMA."""
    skip_slow_emulation(backend, dtype, in_one_run)
    info = np.finfo(dtype)
    # Squaring the parts of the outer thirds would overflow or vanish.
    scales = np.repeat([1, info.max / 1e5, info.smallest_normal * 1e5], 1001).astype(dtype)
    operands = [moderate_values(scales.size, dtype, seed) * scales for seed in (1, 2)]

    for name, actual in results_of(backend, COMPLEX_PRODUCTS, operands).items():
        function = COMPLEX_PRODUCTS[name]
        part = slice(None if name in ("divide", "absolute") else 1001)
        used = [x[part].astype(np.clongdouble) for x in operands[: arity(function)]]
        exact = function(*used)
        assert actual.dtype == (info.dtype if name == "absolute" else dtype)
        is_right = abs(actual[part] - exact) <= 4 * info.eps * abs(exact)
        assert_none_wrong(~is_right, actual[part], exact, name, used)


def operators(names):
    return [getattr(operator, name) for name in names.split()]


NUMBER_OPERATORS = operators("add sub mul truediv floordiv mod lt le gt ge eq ne")
BIT_OPERATORS = operators("and_ or_ xor lshift rshift")


@pytest.mark.parametrize(
    "dtype", [INTEGERS[0], INTEGERS[5], INTEGERS[3], FLOAT32, FLOAT64], ids=str
)
def test_operators_take_a_scalar_on_either_side(cpu_backend, dtype):
    values = operands_of(dtype, 101)[0]
    view = pyck.view(Guarded.holding(cpu_backend, values).array)
    scalars = (0, 1, 3, 100) if dtype in INTEGERS else (0, -0.0, 0.1, 255, -np.inf, np.nan)
    ops = NUMBER_OPERATORS + (BIT_OPERATORS if dtype in INTEGERS else [])

    for op, scalar in itertools.product(ops, scalars):
        results = evaluate_guarded(cpu_backend, [op(view, scalar), op(scalar, view)])
        for actual, expected in zip(results, (op(values, scalar), op(scalar, values)), strict=True):
            assert_same_values(actual, expected, f"{op.__name__} with {scalar}", [values])


@pytest.mark.parametrize("dtype", [d for d in DTYPES if d.itemsize > 1 and d != BFLOAT16], ids=str)
def test_byte_swapped_operands_and_outputs_keep_their_values(cpu_backend, dtype):
    a, b, _ = (x.reshape(-1, 1) for x in operands_of(dtype, 1001))
    swapped = dtype.newbyteorder()
    out = Guarded(cpu_backend, a.T.shape, swapped)

    total = (pyck.view(a.astype(swapped)) + b).T
    total.evaluate(out=out.array)

    assert_same_values(total.evaluate(), (a + b).T)
    assert_same_values(out.read().astype(dtype), (a + b).T)

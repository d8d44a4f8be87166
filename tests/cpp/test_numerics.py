"""The CPU's block functions against NumPy, ml_dtypes and long double.

Environment, beside that of cpp_support:
    PYCK_NUMERICS_SAMPLES  random inputs of each kind; `pytest -s` prints the errors they reach
"""

import ctypes
import functools
import itertools
import os
import platform
import re

import ml_dtypes
import numpy as np
import pytest

from cpp_support import CXX, HERE, INCLUDE, ROOT, WARNINGS, as_file, execute, require

SAMPLES = int(os.environ.get("PYCK_NUMERICS_SAMPLES", "10000"))
LONG = np.longdouble
GUARD = 64
E2M1, E8M0 = np.dtype(ml_dtypes.float4_e2m1fn), np.dtype(ml_dtypes.float8_e8m0fnu)
NIBBLES = np.dtype(ml_dtypes.int4), np.dtype(ml_dtypes.uint4)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


class Blocks:
    def __init__(self, path):
        self.library = ctypes.CDLL(str(path))
        self.operations = self._names(self.library.operation_name)
        self.types = [np.dtype(name) for name in self._names(self.library.type_name)]
        self.library.defined.restype = ctypes.c_bool

    @staticmethod
    def _names(function):
        function.restype = ctypes.c_char_p
        return [n.decode() for n in itertools.takewhile(bool, map(function, itertools.count()))]

    def _numbers(self, name, operand, result):
        return self.operations.index(name), self.types.index(operand), self.types.index(result)

    def signatures(self, name):
        pairs = itertools.product(self.types, repeat=2)
        return [pair for pair in pairs if self.library.defined(*self._numbers(name, *pair))]

    def operand_count(self, name):
        return self.library.operand_count(self.operations.index(name))

    def into(self, name, y, *xs):
        pointers = [ctypes.c_void_p(x.ctypes.data) for x in (y, *xs)] + [None] * (3 - len(xs))
        self.library.apply(*self._numbers(name, xs[-1].dtype, y.dtype), y.size, *pointers)

    def __call__(self, name, result, *xs):
        raw = np.full(xs[0].size * result.itemsize + 2 * GUARD, 0xA5, np.uint8)
        y = raw[GUARD:-GUARD].view(result)
        self.into(name, y, *xs)
        assert (raw[:GUARD] == 0xA5).all()
        assert (raw[-GUARD:] == 0xA5).all()
        return y

    def long_erf(self, x, complement=False):
        y = np.array(x, LONG)
        self.library.long_erf(ctypes.c_void_p(y.ctypes.data), y.size, complement)
        return y


@pytest.fixture(scope="module")
def blocks():
    library = as_file("").with_name("numerics.so")
    flags = ["-std=c++20", "-O2", "-shared", "-fPIC", f"-I{INCLUDE}", f"-I{ROOT / 'src'}"]
    flags += ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", *WARNINGS]
    flags += ["-Wno-pass-failed"] if "clang" in CXX else []
    flags += ["-march=native"] if platform.machine() == "x86_64" else []
    flags += os.environ.get("PYCK_CXX_FLAGS", "").split()
    sources = [HERE / "numerics.cpp", *(ROOT / "src/backends/cpu").glob("block_functions*.cpp")]
    execute([require(CXX), *flags, *sources, "-o", library])
    return Blocks(library)


def is_integer(dtype):
    return dtype.kind in "iu"


def special_values(dtype):
    if dtype in (E2M1, *NIBBLES):
        return np.arange(16, dtype=np.uint8).view(dtype)
    if dtype.kind == "b":
        return np.array([0, 1, 2, 128, 255], np.uint8).view(dtype)
    if is_integer(dtype):
        limits, width = np.iinfo(dtype), 8 * dtype.itemsize
        values = [0, 1, 2, 3, 7, -1, -2, -7, 31, 32, 64, width - 1, width, limits.min, limits.max]
        return np.array([value % 2**64 for value in values], np.uint64).astype(dtype)
    if dtype.kind == "c":
        parts = [0.0, -0.0, 1, -2.5, np.inf, np.nan, 1e-40, 1e38]
        return np.array([complex(*pair) for pair in itertools.product(parts, repeat=2)], dtype)
    limits = ml_dtypes.finfo(dtype)
    values = [0, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 10, 2**24 - 1, 2**53 - 1, np.inf, np.nan]
    values += [float(x) for x in (limits.max, limits.tiny, limits.smallest_subnormal)]
    return np.array(values + [-float(x) for x in values]).astype(dtype)


def random_values(dtype, rng, count=SAMPLES):
    """Random bits, and then values of moderate size."""
    bits = rng.integers(256, size=count * dtype.itemsize, dtype=np.uint8).view(dtype)
    if dtype.kind in "biu" or dtype in NIBBLES:
        return np.concatenate([bits, rng.integers(-9, 70, count).astype(dtype)])
    moderate = rng.uniform(-1, 1, (2, count)) * 2.0 ** rng.integers(-3, 11, (2, count))
    moderate[0, ::16] = 1 + moderate[0, ::16] / 4096
    values = moderate[0] + 1j * moderate[1] if dtype.kind == "c" else moderate[0]
    return np.concatenate([bits, values.astype(dtype)])


def operands(dtype, count):
    rng = np.random.default_rng(0)
    grids = np.meshgrid(*[special_values(dtype)] * count)
    return [np.concatenate([grid.ravel(), random_values(dtype, rng)]) for grid in grids]


def as_numpy_expects(x):
    return x.view(np.uint8) != 0 if x.dtype.kind == "b" else x


def assert_same(got, expected, label, *xs):
    """Bit for bit, except that any NaN matches any other."""
    assert got.dtype == expected.dtype, label
    if got.dtype.kind == "c":
        assert_same(got.real.copy(), expected.real.copy(), label, *xs)
        assert_same(got.imag.copy(), expected.imag.copy(), label, *xs)
        return
    bits = f"u{got.itemsize}"
    wrong = (got.view(bits) != expected.view(bits)) & ((got == got) | (expected == expected))
    assert not wrong.any(), (label, [x[wrong][:4] for x in (*xs, got, expected)])


def rounded_once(x, dtype):
    """Long doubles, rounded to a float type by exact arithmetic."""
    limits = ml_dtypes.finfo(dtype)
    last_place = np.maximum(np.frexp(x)[1] - 1, limits.minexp) - limits.nmant
    return np.ldexp(np.rint(np.ldexp(x, -last_place)), last_place).astype(float).astype(dtype)


def nearest_power_of_two(x, saturate):
    fractions, exponents = np.frexp(np.clip(x, 2.0**-127, 2.0 ** (128 - saturate)))
    is_nan = np.isnan(x) if saturate else ~(x > 0)
    return np.where(is_nan, 255, exponents + 126 + (fractions >= 0.75)).astype("u1").view(E8M0)


def expected_cast(x, dtype, saturate):
    x = x.astype(np.int8) if x.dtype in NIBBLES else as_numpy_expects(x)
    if dtype in NIBBLES:
        clamps, limits = saturate or not is_integer(x.dtype), ml_dtypes.iinfo(dtype)
        whole = expected_cast(x, np.dtype(np.int8), clamps)
        return ((whole.clip(limits.min, limits.max) if clamps else whole) & 15).view(dtype)
    if dtype.kind == "b":
        return x != 0
    if dtype.kind == "c":
        part = np.finfo(dtype).dtype
        parts = (x.real, x.imag) if x.dtype.kind == "c" else (x, np.zeros(x.size))
        return np.stack([expected_cast(p, part, saturate) for p in parts], -1).view(dtype).ravel()
    if is_integer(x.dtype) and is_integer(dtype) and not saturate:
        return x.astype(dtype)
    exact = (x if is_integer(x.dtype) else x.real.astype(float)).astype(LONG)
    if is_integer(dtype):
        limits = np.iinfo(dtype)
        return np.clip(np.nan_to_num(exact), LONG(limits.min), LONG(limits.max)).astype(dtype)
    if dtype == E8M0:
        return nearest_power_of_two(exact, saturate)
    if dtype == E2M1:
        exact, saturate = np.where(np.isnan(exact), 0.0 if saturate else -0.0, exact), True
    largest = float(ml_dtypes.finfo(dtype).max) if saturate else np.inf
    return rounded_once(np.clip(exact, -largest, largest), dtype)


@functools.cache
def cast_inputs(dtype):
    """Every value of a small type. Of a large one, those at and beside the ties of each format."""
    if dtype in (E2M1, *NIBBLES):
        return special_values(dtype)
    if dtype.itemsize <= 2:
        return np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
    values = [special_values(dtype), random_values(dtype, np.random.default_rng(0), 1000)]
    if dtype.kind != "c":
        ends = [1 + k * 2.0**-m for m in (3, 4, 8, 11, 24) for k in (0, 1, 3, 2**m - 3, 2**m - 1)]
        powers = np.r_[-152:-124, -27:65, 126:129]
        ties = np.outer(2.0**powers, ends + [-end for end in ends]).ravel().astype(dtype)
        bits = ties.view(f"u{dtype.itemsize}")
        values += [ties, (bits - 1).view(dtype), (bits + 1).view(dtype)]
    return np.concatenate(values)


@pytest.mark.parametrize("name", ["astype", "astype_saturating"])
def test_casts_round_once(blocks, name):
    for operand, result in blocks.signatures(name):
        x = cast_inputs(operand)
        expected = expected_cast(x, result, saturate=name != "astype")
        assert_same(blocks(name, result, x), expected, (operand, result), x)


def integer_power(base, exponent):
    whole = np.where(exponent < 0, exponent & 1, exponent)
    return np.power(base, whole) * ((exponent >= 0) | (base == 1) | (base == -1))


def schoolbook_product(a, b):
    """NumPy's own loop fuses these steps on some processors."""
    if a.dtype.kind != "c":
        return a * b
    parts = [a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real]
    return np.stack(parts, -1).view(a.dtype).ravel()


def reflected(u, length):
    last = np.maximum(length, 1).astype(object) - 1
    place = u.astype(object) % np.maximum(2 * last, 1)
    return np.minimum(place, 2 * last - place).astype(np.int64)


EXACT = {
    "multiply": schoolbook_product,
    "power": integer_power,
    # Which of two zeros NumPy picks depends on the processor.
    "minimum": lambda a, b: np.where(a == b, b, np.minimum(a, b)),
    "maximum": lambda a, b: np.where(a == b, b, np.maximum(a, b)),
    "real": lambda x: x.real.copy(),
    "imag": lambda x: x.imag.copy(),
    "index_divide": lambda u, n: (u - np.fmod(u, np.maximum(n, 1))) // np.maximum(n, 1),
    "index_clamp": lambda u, length: np.clip(u, 0, np.maximum(length, 1) - 1),
    "index_reflect": reflected,
    "index_in_range": lambda u, length: (u >= 0) & (u < length),
}


WHOLE_POWERS = {f"power_{n}": n for n in range(3, 9)}


def documented_bounds():
    """The CPU's columns of the table in docs/numerics.md, by function and type."""
    bounds = {}
    for line in (ROOT / "docs/numerics.md").read_text().splitlines():
        if row := re.match(r"\| (`.*`) \| ([\d.]+) \| ([\d.]+) \|", line):
            for name in re.findall(r"`(\w+)`", row[1]):
                bounds[name] = {4: float(row[2]), 8: float(row[3])}
    return bounds | dict.fromkeys(WHOLE_POWERS, bounds["power"])


BOUNDS = documented_bounds()


def is_approximate(name, operand):
    return name in BOUNDS and operand.kind == ("c" if name == "absolute" else "f")


def test_exact_operations_give_numpys_bits(blocks):
    others = {"astype", "astype_saturating", "byteswap", "view", "where", "low_half", "high_half"}
    for name in set(blocks.operations) - others:
        for operand, result in blocks.signatures(name):
            if not is_approximate(name, operand):
                xs = operands(operand, blocks.operand_count(name))
                expected = (EXACT.get(name) or getattr(np, name))(*map(as_numpy_expects, xs))
                assert_same(blocks(name, result, *xs), expected, (name, operand), *xs)


def test_where_and_byteswap_keep_every_bit(blocks):
    for dtype in blocks.types:
        a, b = operands(dtype, 2)
        rows = [x.view(np.uint8).reshape(x.size, -1) for x in (a, b)]
        condition = np.random.default_rng(0).choice(np.uint8([0, 0, 1, 128]), a.size)
        chosen = np.where(condition[:, None], *rows)
        assert blocks("where", dtype, condition.view(bool), a, b).tobytes() == chosen.tobytes()
        parts = rows[0].reshape(-1, a.real.itemsize)
        assert blocks("byteswap", dtype, a).tobytes() == parts[:, ::-1].tobytes()


@pytest.mark.parametrize(("name", "first"), [("low_half", 0), ("high_half", 1)])
def test_halves_keep_every_bit(blocks, name, first):
    for operand, result in blocks.signatures(name):
        (x,) = operands(operand, 1)
        assert blocks(name, result, x).tobytes() == x.view(result)[first::2].tobytes()


def true_values(blocks, name, *xs):
    def times(x, weight):
        return np.where(x == -np.inf, -0.0, x * weight)

    special = {
        **{each: lambda x, n=n: x**n for each, n in WHOLE_POWERS.items()},
        "rsqrt": lambda x: 1 / np.sqrt(x),
        "erf": blocks.long_erf,
        "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
        "silu": lambda x: times(x, 1 / (1 + np.exp(-x))),
        "gelu": lambda x: times(x, blocks.long_erf(-x / np.sqrt(LONG(2)), True) / 2),
    }
    wide = [x.astype(np.result_type(x, LONG)) for x in xs]
    return (special.get(name) or getattr(np, name))(*wide)


@pytest.mark.parametrize("name", BOUNDS)
def test_functions_keep_their_documented_bounds(blocks, name):
    signatures = [pair for pair in blocks.signatures(name) if is_approximate(name, pair[0])]
    assert len(signatures) == 2
    for operand, result in signatures:
        xs = operands(operand, blocks.operand_count(name))
        if name in ("sin", "cos"):  # where the argument's reduction cancels most
            turns = np.random.default_rng(0).integers(700_000, size=SAMPLES)
            xs = [np.concatenate([xs[0], (turns * np.arccos(LONG(0))).astype(operand)])]
        got, true = blocks(name, result, *xs), true_values(blocks, name, *xs)

        nearest = true.astype(result)
        ordinary = np.isfinite(nearest) & (true != 0)
        rest = [x[~ordinary] for x in (got, nearest, *xs)]
        assert_same(*rest[:2], (name, operand), *rest[2:])
        assert (np.signbit(got) == np.signbit(true))[ordinary].all()

        limits = np.finfo(result)
        last_place = np.maximum(np.frexp(true)[1] - 1, limits.minexp) - limits.nmant
        errors = np.where(ordinary, np.ldexp(abs(got - true), -last_place), 0)
        worst = errors.argmax()
        print(f"{name} {operand}: {errors[worst]:.2f} ULPs at {[x[worst].item() for x in xs]}")
        assert errors[worst] <= BOUNDS[name][result.itemsize]


@pytest.mark.parametrize(("dtype", "most"), [(np.dtype("f4"), 10), (np.dtype("f8"), 22)])
def test_whole_logarithms_and_powers_are_exact(blocks, dtype, most):
    limits = np.finfo(dtype)
    n = np.arange(limits.minexp - limits.nmant, limits.maxexp)
    twos = np.ldexp(dtype.type(1), n)
    assert_same(blocks("exp2", dtype, n.astype(dtype)), twos, "exp2")
    assert_same(blocks("log2", dtype, twos), n.astype(dtype), "log2")
    n = np.arange(most + 1, dtype=dtype)
    tens = np.array([10**k for k in range(most + 1)], dtype)
    assert_same(blocks("log10", dtype, tens), n, "log10")
    assert_same(blocks("power", dtype, np.full_like(n, 10), n), tens, "power")


def test_results_do_not_depend_on_length_place_or_aliasing(blocks):
    rng = np.random.default_rng(0)
    for name in blocks.operations:
        for operand, result in blocks.signatures(name):
            types = [operand] * blocks.operand_count(name)
            if name == "where":
                types[0] = np.dtype(bool)
            xs = [rng.permutation(random_values(dtype, rng, 320)) for dtype in types]
            whole = blocks(name, result, *xs)
            for count in (0, 1, 67, 601):
                part, label = [x[1 : 1 + count].copy() for x in xs], (name, operand, result, count)
                assert_same(blocks(name, result, *part), whole[1 : 1 + count], label)
                if operand.itemsize == result.itemsize:
                    y = part[-1].view(result)
                    blocks.into(name, y, *part)
                    assert_same(y, whole[1 : 1 + count], label)

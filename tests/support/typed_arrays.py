"""Typed arrays in guarded memory on any back end, and the oracles for pyck's numbers."""

import ml_dtypes
import numpy as np

import pyck
from pyck._arrays import device_array
from pyck._ext import Operand
from support.backends import Layout, assert_same_bits, fenced_copy, random_bytes


def dtypes(names):
    return tuple(np.dtype(getattr(ml_dtypes, name, name)) for name in names.split())


BOOL, FLOAT16, BFLOAT16, FLOAT32, FLOAT64 = dtypes("bool float16 bfloat16 float32 float64")
INTEGERS = dtypes("int8 int16 int32 int64 uint8 uint16 uint32 uint64")
FLOAT8S = dtypes("float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz")
NARROW = (*FLOAT8S, FLOAT16, BFLOAT16)
FLOATS = (*NARROW, FLOAT32, FLOAT64)
COMPLEX = dtypes("complex64 complex128")
DTYPES = (BOOL, *INTEGERS, *FLOATS, *COMPLEX)
E4M3FN = FLOAT8S[0]

# Numbers


def working_dtype(dtype):
    """The type in which pyck holds a value between operations."""
    return FLOAT32 if dtype in NARROW else dtype


def random_bits(count, dtype, seed=0):
    bits = random_bytes(count * dtype.itemsize, seed)
    return (bits & 1 if dtype == BOOL else bits).view(dtype)


def moderate_values(count, dtype, seed=0):
    """Values so close in size that any one of them, misplaced, would change a sum."""
    if dtype == BOOL or dtype in INTEGERS:
        return random_bits(count, dtype, seed)
    values = np.random.default_rng(seed).uniform(-30, 30, count * (1 + (dtype in COMPLEX)))
    return (values.view(np.complex128) if dtype in COMPLEX else values).astype(dtype)


def special_values(dtype):
    if dtype == BOOL:
        return np.array([False, True])
    if dtype in INTEGERS:
        low, high, bits = np.iinfo(dtype).min, np.iinfo(dtype).max, 8 * dtype.itemsize
        values = {low, low + 1, high // 2, high // 2 + 1, high - 1, high, bits - 1, bits, bits + 1}
        return np.array(sorted(values | {n for n in (*range(-3, 4), -7, 7) if n >= low}), dtype)
    if dtype in COMPLEX:
        parts = [0.0, -0.0, 1, -2.5, np.inf, np.nan]
        return np.array([complex(real, imag) for real in parts for imag in parts], dtype)
    info = ml_dtypes.finfo(dtype)
    limits = [float(n) for n in (info.smallest_subnormal, info.smallest_normal, info.eps, info.max)]
    whole = 1 / float(info.eps)  # From here on, every float is an integer.
    values = [0, 0.5, 1, 1.5, 2, 2.5, 3, np.pi / 2, 100, whole - 0.5, whole + 1, np.inf, np.nan]
    return cast(np.array([sign * n for n in values + limits for sign in (1.0, -1.0)]), dtype)


@np.errstate(all="ignore")
def cast(values, dtype, *, saturate=False):
    """As astype, but floats saturate on the way to integers, and nothing is rounded twice."""
    if values.dtype in NARROW:
        values = values.astype(FLOAT32)
    if dtype == BOOL:
        return np.asarray(values != 0)
    if dtype in COMPLEX:
        result = np.empty(values.shape, dtype)
        parts = (cast(p, result.real.dtype, saturate=saturate) for p in (values.real, values.imag))
        result.real, result.imag = parts
        return result
    values = values.real
    is_float = values.dtype.kind == "f"
    if not saturate and dtype not in NARROW and not (is_float and dtype in INTEGERS):
        return values.astype(dtype)
    # A long double holds every 64-bit integer.
    is_long = values.dtype in INTEGERS[3::4] or dtype in INTEGERS[3::4]
    exact = values.astype(np.longdouble if is_long else np.float64)
    if dtype in INTEGERS:
        limits = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype).astype(exact.dtype)
        return np.asarray(np.where(np.isnan(exact), 0, exact).clip(*limits)).astype(dtype)
    if saturate:
        largest = float(ml_dtypes.finfo(dtype).max)
        exact = np.asarray(exact.clip(-largest, largest))
    return (_sticky_float32(exact) if dtype in NARROW else exact).astype(dtype)


def _sticky_float32(exact):
    """Rounds to the neighbour whose last bit is set, which a later rounding cannot take for a tie.

    Some versions of ml_dtypes round twice from anything wider than float32.
    """
    nearest = exact.astype(FLOAT32)
    other = np.nextafter(nearest, np.where(exact > nearest, np.inf, -np.inf).astype(FLOAT32))
    return np.where((nearest != exact) & (nearest.view(np.uint32) % 2 == 0), other, nearest)


@np.errstate(all="ignore")
def with_nans_of(actual, expected):
    """`expected`, with the bits of `actual` wherever both are NaN."""
    expected = np.array(expected, order="C")
    if expected.dtype in COMPLEX:
        expected.real = with_nans_of(actual.real, expected.real)
        expected.imag = with_nans_of(actual.imag, expected.imag)
    elif expected.dtype in FLOATS:
        both = np.isnan(actual) & np.isnan(expected)
        bits = f"u{expected.itemsize}"
        np.copyto(expected.view(bits), actual.view(bits), where=both)
    return expected


def assert_same_values(actual, expected, what="the result", operands=()):
    """Bit for bit, but for the signs and payloads of NaNs."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), what
    item = f"V{actual.itemsize}"
    wrong = actual.view(item) != with_nans_of(actual, expected).view(item)
    assert_none_wrong(wrong, actual, expected, what, operands)


def assert_none_wrong(wrong, actual, expected, what, operands=()):
    if wrong.any():
        lines = [
            f"  at {index}: {actual[index]!r}, not {expected[index]!r}"
            + "".join(f", from {operand[index]!r}" for operand in operands)
            for index in (tuple(row) for row in np.argwhere(wrong)[:6].tolist())
        ]
        raise AssertionError("\n".join([f"{wrong.sum()} of {wrong.size} wrong in {what}", *lines]))


# Memory


class Guarded:
    """An array among random bytes in a back end's memory. Without `values`, it holds poison."""

    def __init__(self, backend, shape, dtype, layout=None, values=None):
        self._layout, self._shape, self._dtype = layout or Layout(), shape, dtype
        count = self._layout.buffer_bytes(shape, dtype.itemsize)
        self._bytes = random_bytes(count, seed=count)
        if values is not None:
            self._within(self._bytes)[...] = values
        self._memory = fenced_copy(backend, self._bytes, flush_with_end=self._layout.after == 0)
        if backend.is_device:
            self.array = _device_window(self._memory, self._bytes, self._within(self._bytes))
        else:
            self.array = self._within(self._memory)

    @classmethod
    def holding(cls, backend, values, layout=None):
        return cls(backend, values.shape, values.dtype, layout, values)

    def initial(self):
        return self._within(self._bytes).copy()

    def host_twin(self):
        """An ndarray of its first values, with its strides."""
        return self._within(self._bytes.copy())

    def read(self, what="the array"):
        """Its values now. No byte around or between them may have changed."""
        now = self._all_bytes()
        values = self._within(now).copy()
        self._within(now)[...] = self._within(self._bytes)
        assert_same_bits(now, self._bytes, f"the bytes around {what}")
        return values

    def assert_unchanged(self, what="the array"):
        assert_same_bits(self._all_bytes(), self._bytes, f"the memory of {what}")

    def _within(self, buffer):
        return self._layout.view(buffer, self._shape, self._dtype)

    def _all_bytes(self):
        memory = self._memory
        return memory.copy() if isinstance(memory, np.ndarray) else pyck.to_numpy(memory)


def _device_window(device_bytes, host_bytes, like):
    """No exchange protocol can describe both a narrow float and strides of odd bytes."""
    whole = device_array.unwrap(device_bytes)
    address = whole.data + like.ctypes.data - host_bytes.ctypes.data
    item = like.itemsize, like.dtype
    home = whole.device, whole.stream, whole.owner
    return device_array.wrap(Operand(address, like.shape, like.strides, 1, *item, *home))


def evaluate_guarded(backend, views, layout_of=lambda shape, dtype: None):
    """The values of the views, written in one call over poison and between guards."""
    outs = [Guarded(backend, v.shape, v.dtype, layout_of(v.shape, v.dtype)) for v in views]
    pyck.evaluate(*views, out=tuple(out.array for out in outs))
    return [out.read(f"result {index}") for index, out in enumerate(outs)]

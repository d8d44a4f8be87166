"""Casts between every pair of types: all values of the small ones, all ties of the large ones."""

import functools
import itertools

import ml_dtypes
import numpy as np
import pytest

import pyck
from support.backends import EMULATION, fetch, place
from support.typed_arrays import (
    BFLOAT16,
    BOOL,
    DTYPES,
    E4M3FN,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INTEGERS,
    NARROW,
    Guarded,
    assert_same_values,
    cast,
    evaluate_guarded,
    moderate_values,
    random_bits,
    special_values,
)

pytestmark = pytest.mark.filterwarnings(
    "ignore::RuntimeWarning", "ignore::numpy.exceptions.ComplexWarning"
)


def every_value(dtype):
    return np.arange(2 if dtype == BOOL else 256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(
        dtype
    )


def midpoints(narrow):
    """Between each two neighbours, and past the largest where the next would be, in both signs."""
    values = every_value(narrow).astype(FLOAT64)
    values = np.unique(abs(values[np.isfinite(values)]))
    values = np.append(values, 2 * values[-1] - values[-2])
    middles = (values[:-1] + values[1:]) / 2
    return np.concatenate([middles, -middles])


def with_neighbours(values):
    return np.concatenate([np.nextafter(values, -np.inf), values, np.nextafter(values, np.inf)])


def integer_ties(dtype):
    """Numbers of two set bits, and their neighbours: where rounding twice or truncating shows."""
    bits = range(8 * dtype.itemsize)
    sums = {
        2**high + k * 2**low + d
        for high in bits
        for low in bits
        for k in (1, 3)
        for d in (-1, 0, 1)
    }
    limits = np.iinfo(dtype)
    return np.array(
        [n for m in sorted(sums) for n in (m, -m) if limits.min <= n <= limits.max], dtype
    )


@functools.cache
def samples_of(dtype):
    if dtype.itemsize <= 2:
        return np.resize(every_value(dtype), max(256**dtype.itemsize, 1024) + 7)
    parts = [special_values(dtype), random_bits(2001, dtype), moderate_values(1000, dtype)]
    if dtype in INTEGERS:
        parts.append(integer_ties(dtype))
    elif dtype in FLOATS:
        limits = [
            n + d for t in INTEGERS for n in (np.iinfo(t).min, np.iinfo(t).max) for d in (-1, 0, 1)
        ]
        ties = [np.array(limits, FLOAT64), *(midpoints(narrow)[::37] for narrow in NARROW)]
        parts.append(with_neighbours(np.concatenate(ties).astype(dtype)))
    return np.concatenate(parts)


def check_casts(backend, values, targets, *, in_one_call):
    """One call is one compilation, but only a cast on its own gets the widest vectors."""
    view = pyck.view(Guarded.holding(backend, values).array)
    casts = list(itertools.product(targets, (False, True)))
    terms = [view.astype(target, saturate=saturate) for target, saturate in casts]
    calls = [terms] if in_one_call else [[term] for term in terms]
    results = [result for call in calls for result in evaluate_guarded(backend, call)]
    for (target, saturate), actual in zip(casts, results, strict=True):
        expected = cast(values, target, saturate=saturate)
        assert_same_values(actual, expected, f"the cast to {target}, {saturate=}", [values])


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_every_pair_of_types(backend, source):
    if backend.name == EMULATION and source not in (INTEGERS[3], E4M3FN, FLOAT16, FLOAT32):
        pytest.skip("left to the CPU levels and the GPU")
    check_casts(backend, samples_of(source), DTYPES, in_one_call=backend.is_device)


@pytest.mark.parametrize("source", NARROW, ids=str)
def test_every_narrow_value_widens_exactly(native_backend, source):
    values = every_value(source)
    result = pyck.copy(place(native_backend, values), dtype=FLOAT32)
    assert_same_values(fetch(result), values.astype(FLOAT32))


@pytest.mark.parametrize("source", [FLOAT32, FLOAT64], ids=str)
def test_every_midpoint_and_its_neighbours(backend, source):
    ties = np.concatenate([midpoints(narrow) for narrow in NARROW]).astype(source)
    check_casts(backend, with_neighbours(ties), NARROW, in_one_call=backend.name == EMULATION)


@pytest.mark.parametrize("narrow", NARROW, ids=str)
def test_the_oracle_is_ml_dtypes_and_rounds_to_the_nearer_neighbour(narrow):
    singles = with_neighbours(midpoints(narrow).astype(FLOAT32))
    assert_same_values(cast(singles, narrow), singles.astype(narrow))
    # The doubles beside a midpoint belong wherever the singles beside it do.
    assert_same_values(cast(with_neighbours(midpoints(narrow)), narrow), singles.astype(narrow))


def test_float64_midpoints_round_to_even_in_float32(best_backend):
    singles = random_bits(20_000, FLOAT32)
    middles = (singles.astype(FLOAT64) + np.nextafter(singles, np.inf)) / 2
    values = with_neighbours(middles)
    result = pyck.copy(place(best_backend, values), dtype=FLOAT32)
    assert_same_values(fetch(result), values.astype(FLOAT32), operands=[values])


@pytest.mark.parametrize("target", [FLOAT16, BFLOAT16, FLOAT32, FLOAT64], ids=str)
@pytest.mark.parametrize("source", [FLOAT16, BFLOAT16, FLOAT32, FLOAT64], ids=str)
def test_permute_and_copy_cast_among_the_common_floats(native_backend, source, target):
    for shape in [(3, 5), (256, 272), (259, 263)]:
        values = np.resize(samples_of(source), shape)
        x, expected = Guarded.holding(native_backend, values).array, cast(values, target)
        out = Guarded(native_backend, shape[::-1], target)

        pyck.permute(x, out=out.array)

        assert_same_values(out.read(), expected.T, operands=[values.T])
        assert_same_values(fetch(pyck.permute(x, dtype=target)), expected.T)
        assert_same_values(fetch(pyck.copy(x, dtype=target)), expected)


NAN, INF = np.nan, np.inf


@pytest.mark.parametrize(
    ("source", "values", "target", "expected"),
    [
        ("f4", [NAN, INF, 300.7, -1.5], np.uint8, [0, 255, 255, 0]),
        ("f4", [2049, 2051, 65519, 65520], np.float16, [2048, 2052, 65504, INF]),
        ("f4", [257, 259, 2**-134, 1.01 * 2**-134], BFLOAT16, [256, 260, 0, 2**-133]),
        ("f4", [17, 19, 464, 465, INF, NAN], E4M3FN, [16, 20, 448, NAN, NAN, NAN]),
        ("f4", [9, 11, 61439, 61440], ml_dtypes.float8_e5m2, [8, 12, 57344, INF]),
        ("f4", [-0.0, -1e-7, 247, 248, INF], ml_dtypes.float8_e4m3fnuz, [0, 0, 240, NAN, NAN]),
        ("f4", [-0.0, -1e-7, 61439, 61440], ml_dtypes.float8_e5m2fnuz, [0, 0, 57344, NAN]),
        (E4M3FN, [1, 0.5], ml_dtypes.float8_e4m3fnuz, [1, 0.5]),
        ("f8", [1 + 2**-8 + 2**-40], BFLOAT16, [1.0078125]),
        ("f8", [1 + 2**-11 + 2**-40], np.float16, [1.0009765625]),
        ("f8", [1 + 2**-4 + 2**-40], E4M3FN, [1.125]),
    ],
)
def test_known_values(native_backend, source, values, target, expected):
    result = pyck.copy(place(native_backend, np.array(values, source)), dtype=target)
    assert_same_values(fetch(result), np.array(expected, FLOAT64).astype(target))


def test_saturation_stops_at_the_largest_value_and_keeps_nan(native_backend):
    x = place(native_backend, np.array([464, 465, INF, -INF, NAN], FLOAT32))
    result = pyck.view(x).astype(E4M3FN, saturate=True).evaluate()
    assert_same_values(fetch(result), np.array([448, 448, 448, -448, NAN], FLOAT32).astype(E4M3FN))


def test_bfloat16_keeps_every_nan_and_overflows_at_the_midpoint(native_backend):
    bits = np.array([0x7F800001, 0x7FFFFFFF, 0xFFFFFFFF, 0x7F7F8000, 0x7F7F7FFF], np.uint32)
    result = pyck.copy(place(native_backend, bits.view(FLOAT32)), dtype=BFLOAT16)
    expected = [NAN, NAN, NAN, INF, float(ml_dtypes.finfo(BFLOAT16).max)]
    assert_same_values(fetch(result), np.array(expected, FLOAT32).astype(BFLOAT16))

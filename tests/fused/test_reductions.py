"""Reductions: their dtypes, accuracy and special cases, in every schedule."""

import math
import warnings

import numpy as np
import pytest

import pyck
from support.backends import EMULATION, assert_same_bits, cuda_sources, fetch, place
from support.basics import needs_emulation
from support.typed_arrays import (
    BFLOAT16,
    COMPLEX,
    DTYPES,
    FLOAT8S,
    INTEGERS,
    NARROW,
    Guarded,
    evaluate_guarded,
    moderate_values,
    random_bits,
)

# A shape and its axes for each schedule: within a thread, within a tile, and through a workspace.
SCHEDULES = {
    "few": ((50, 3), 1),
    "window": ((9, 3, 11, 5), (1, 3)),
    "short rows": ((300, 10), 1),
    "rows": ((7, 1001), 1),
    "columns": ((70, 333), 0),
    "both sides": ((6, 20, 36), (0, 2)),
    "long rows": ((2, 150_001), 1),
    "long columns": ((9001, 130), 0),
    "channels": ((400_003, 3), 0),
}


def reduced(backend, x, function):
    view = function(pyck.view(Guarded.holding(backend, x).array))
    return evaluate_guarded(backend, view if isinstance(view, list) else [view])


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_statistics_of_one_input_match_float64(best_backend, schedule):
    shape, axis = SCHEDULES[schedule]
    x = np.random.default_rng(0).normal(1000, 1, shape).astype(np.float32)
    names = ["sum", "mean", "var", "max", "argmin"]
    results = reduced(
        best_backend,
        x,
        lambda v: [getattr(v, name)(axis) for name in names[: 4 + isinstance(axis, int)]],
    )
    for name, result in zip(names, results, strict=False):
        expected = getattr(x.astype(np.float64), name)(axis)
        assert result.dtype == getattr(x[:2], name)(axis).dtype
        np.testing.assert_allclose(
            result, expected, {"var": 1e-3, "argmin": 0, "max": 0}.get(name, 1e-6), err_msg=name
        )


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_softmax_matches_float64(best_backend, schedule):
    def softmax(x):
        powers = np.exp(x - x.max(axis, keepdims=True))
        return powers / powers.sum(axis, keepdims=True)

    shape, axis = SCHEDULES[schedule]
    x = np.random.default_rng(1).normal(0, 3, shape).astype(np.float32)
    x.flat[::7] = -200  # Such a tiny quotient leaves the GPU's quick division.
    (result,) = reduced(best_backend, x, softmax)
    np.testing.assert_allclose(result, softmax(x.astype(np.float64)), 1e-5, 1e-38)


@pytest.mark.parametrize("dtype", [each for each in DTYPES if each not in FLOAT8S], ids=str)
@pytest.mark.parametrize("axis", [0, 1, None])
def test_every_dtype_gives_what_numpy_does(cpu_backend, dtype, axis):
    x = moderate_values(37 * 141, dtype).reshape(37, 141)
    names = "sum mean var std any all nansum nanmean nanstd count_nonzero"
    names += "" if dtype in COMPLEX else " max min argmax argmin nanmax nanmin"
    for name in names.split():
        (result,) = reduced(cpu_backend, x, lambda v, name=name: getattr(np, name)(v, axis))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            expected = np.asarray(getattr(np, name)(x, axis))
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape), name
        if expected.dtype.kind in "biu" or "m" in name.replace("sum", "").replace("mean", ""):
            assert_same_bits(result, expected, name)
            continue
        exact = getattr(np, name)(x.astype(np.complex128 if dtype in COMPLEX else np.float64), axis)
        slack = 2**-7 if dtype in NARROW else 1e-5
        scale = float(abs(x.astype(exact.dtype) if dtype not in COMPLEX else x).max())
        np.testing.assert_allclose(
            result.astype(exact.dtype), exact, slack, 1e-5 * scale, err_msg=name
        )


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
@pytest.mark.parametrize("wanted", [None, "i1", "u2", "i4", "?"])
def test_integer_sums_and_products_wrap_as_numpys(cpu_backend, dtype, wanted):
    x = (random_bits(5 * 70_001, dtype) | 1).reshape(5, -1)
    for name in ("sum", "prod"):
        (result,) = reduced(cpu_backend, x, lambda v, name=name: getattr(v, name)(1, wanted))
        assert_same_bits(result, getattr(x, name)(1, wanted), name)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "i4"])
def test_a_sum_of_the_largest_integers_does_not_overflow(best_backend, dtype):
    count = 70_000 if best_backend.name == EMULATION else 9_000_001
    x = np.full(count, np.iinfo(dtype).min or np.iinfo(dtype).max, dtype)
    assert fetch(pyck.view(place(best_backend, x)).sum().evaluate()) == count * int(x[0])


def test_a_long_mean_along_an_outer_axis_loses_nothing(best_native_backend):
    ones = pyck.view(place(best_native_backend, np.ones((1, 2), np.float32)))
    assert fetch(ones.broadcast_to((2**25, 2)).mean(0).evaluate()).tolist() == [1, 1]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("shape", "axis"), [((2**22,), 0), ((2**20, 4), 0), ((2**14, 256), 0)])
def test_the_error_of_a_sum_does_not_grow_with_its_length(native_backend, dtype, shape, axis):
    x = np.full(shape, 0.1, dtype)  # Every addition then rounds the same way.
    result = fetch(pyck.view(place(native_backend, x)).sum(axis).evaluate())
    np.testing.assert_allclose(result, float(x.flat[0]) * shape[axis], 64 * np.finfo(dtype).eps)


def test_narrow_floats_are_summed_in_float32(cpu_backend):
    assert pyck.view(np.ones(5000, BFLOAT16)).mean().evaluate() == 1
    assert pyck.view(np.full(100, 60_000, np.float16)).mean().evaluate() == 60_000


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_sum_has_the_same_bits_on_any_number_of_threads(cpu_backend, schedule):
    shape, axis = SCHEDULES[schedule]
    x, results = np.random.default_rng(2).standard_normal(shape, np.float32), []
    for threads in (1, 2, 7):
        pyck.set_num_threads(threads)
        results.append(pyck.view(x).var(axis).evaluate())
        assert_same_bits(results[-1], results[0])


@pytest.mark.parametrize("length", [5, 11, 100])
@pytest.mark.parametrize("transposed", [False, True])
def test_one_nan_in_any_place_is_the_extreme(backend, length, transposed):
    x = np.where(np.eye(length), np.nan, 1).astype(np.float32)
    x = np.tile(x, (40, 1))
    x, axis = (x.T.copy(), 0) if transposed else (x, 1)
    high, low, first = reduced(backend, x, lambda v: [v.max(axis), v.min(axis), v.argmin(axis)])
    assert np.isnan(high).all()
    assert np.isnan(low).all()
    assert first.tolist() == list(range(length)) * 40


@pytest.mark.parametrize("length", [2, 9, 300, 70_000])
def test_argmax_takes_the_first_of_equals(cpu_backend, length):
    x = np.full((4, length), -np.inf)
    x[1, length // 2 :], x[2, length // 2 :], x[3, -1] = 3, np.nan, -0.0
    for array, axis in [(x, 1), (x.T.copy(), 0), (x[:, ::-1], 1), (x.T, None)]:
        assert_same_bits(pyck.view(array).argmax(axis).evaluate(), np.asarray(array.argmax(axis)))
    assert pyck.view(x[0]).max().evaluate() == -np.inf


def test_any_true_byte_counts_once(cpu_backend):
    mask = np.array([[0, 2, 128, 255, 1, 7]] * 3, np.uint8).view(bool)
    v = pyck.view(mask)
    results = pyck.evaluate(v.sum(1), v.any(1), v.all(0), v.argmax(1))
    assert [each.view(f"u{each.itemsize}").tolist() for each in results] == [
        [5] * 3,
        [1] * 3,
        [0] + [1] * 5,
        [1] * 3,
    ]


def test_reductions_of_nothing(best_backend):
    v = pyck.view(place(best_backend, np.zeros((0, 3), np.float32)))
    for name in ("max", "min", "argmax"):
        with pytest.raises(ValueError, match=r"no items.*\(0, 3\)"):
            getattr(v, name)(0)
    assert v.max(1).evaluate().shape == (0,)
    results = [
        fetch(each.evaluate()).tolist() for each in (v.sum(0), v.prod(0), v.any(0), v.all(0))
    ]
    assert results == [[0] * 3, [1] * 3, [False] * 3, [True] * 3]
    assert np.isnan(fetch(v.mean(0).evaluate())).all()


def test_padding_counts_once(best_backend):
    x = np.ones((67, 131), np.int32)
    (sums,) = reduced(best_backend, x, lambda v: v.pad(5, constant_values=1000).sum(1))
    assert_same_bits(sums, np.pad(x, 5, constant_values=1000).sum(1))


@pytest.mark.parametrize("schedule", ["rows", "columns", "long rows"])
def test_rows_may_be_centred_in_place(best_backend, schedule):
    shape, axis = SCHEDULES[schedule]
    values = random_bits(math.prod(shape), np.dtype("i4")).reshape(shape)
    x = Guarded.holding(best_backend, values)
    v = pyck.view(x.array)
    (v - v.max(axis, keepdims=True)).evaluate(out=x.array)
    assert_same_bits(x.read(), values - values.max(axis, keepdims=True))


def test_a_result_may_overlap_the_rows_that_it_is_of(cpu_backend):
    x = np.arange(400_000).reshape(-1, 20)
    expected = x.sum(1)
    pyck.view(x).sum(1).evaluate(out=x.reshape(-1)[-len(x) :])
    assert_same_bits(x.reshape(-1)[-len(x) :], expected)


def test_a_norm_with_its_statistics_is_one_launch(best_backend):
    @pyck.jit
    def group_norm(x, weight):
        groups = x.reshape(8, 4, -1)
        mean, scale = (
            groups.mean(2, keepdims=True),
            1 / np.sqrt(groups.var(2, keepdims=True) + 1e-5),
        )
        return ((groups - mean) * scale).reshape(x.shape) * weight[:, None], mean, scale

    arrays = (place(best_backend, np.zeros(shape, np.float32)) for shape in [(8, 32, 400), (32,)])
    assert pyck.explain(group_norm, *arrays).count("launch ") == 1


@needs_emulation
def test_a_new_batch_size_reuses_the_source(device_backend):
    def source(batch):
        x = pyck.view(pyck.to_device(np.zeros((batch, 769), "f4")))
        return cuda_sources(x / x.sum(1, keepdims=True))

    assert all(source(batch) == source(2) for batch in (3, 16, 33, 5000))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda v: v.sum(2), np.exceptions.AxisError, "axis 2"),
        (lambda v: v.max((0, 0)), ValueError, "repeated"),
        (lambda v: v.sum([0]), TypeError, r"\[0\]"),
        (lambda v: v.sum(1.0), TypeError, "1.0"),
        (lambda v: v.argmax((0, 1)), TypeError, "tuple"),
        (lambda v: np.sum(v, 0, None, np.zeros(3)), TypeError, "Give out by its name"),
        (lambda v: (v * 1j).max(), TypeError, "abs"),
        (lambda v: np.linalg.norm(v, 2), TypeError, "matrix norm"),
        (lambda v: np.cumsum(v), TypeError, "no cumsum"),
        (lambda v: np.subtract.reduce(v), TypeError, "subtract.reduce"),
        (lambda v: v.broadcast_to((2**45, 2, 3)).sum().evaluate(), ValueError, r"2\*\*42 items"),
    ],
)
def test_bad_reductions_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(pyck.view(np.zeros((2, 3))))


@pytest.mark.parametrize("shape", [(2, 17, 1024), (2, 17, 5000), (1, 64, 700)])
def test_a_part_that_only_repeats_a_reduction_along_long_rows(best_backend, shape):
    def centred(x):
        y = np.pad(x, ((1, 0), (0, 0), (0, 0)), constant_values=2)
        return y - y.sum(1, keepdims=True)

    x = np.random.default_rng(0).integers(-9, 9, shape).astype("f8")
    (result,) = reduced(best_backend, x, centred)
    assert_same_bits(result, centred(x))


def test_a_result_shares_the_reads_of_a_reduction_that_another_needs_first(best_backend):
    def both(x):
        centred = x - x.max(1, keepdims=True)
        return centred, (centred * x).sum(0)

    x = np.random.default_rng(3).integers(-9, 10, (300, 200)).astype("f4")
    placed = place(best_backend, x)
    for result, expected in zip(pyck.jit(both)(placed), both(x), strict=True):
        assert_same_bits(fetch(result), expected)
    assert pyck.explain(pyck.jit(both), placed).count("reads x") == 2

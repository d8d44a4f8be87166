"""Joins of few and of many arrays, and reads at indices."""

import numpy as np
import pytest

import pyck
from support.backends import EMULATION, assert_same_bits, fetch, place
from support.basics import random_array
from support.typed_arrays import Guarded, evaluate_guarded


def test_a_thousand_images_become_one_batch(best_backend):
    def normalised(images):
        return (np.stack(images).astype(np.float32) / 255 - 0.5).transpose(0, 3, 1, 2)

    images = [random_array((9, 12, 3), "u1", seed) for seed in range(1000)]
    expected = np.ascontiguousarray(normalised(images))
    out = Guarded(best_backend, expected.shape, expected.dtype)
    pyck.jit(normalised)([place(best_backend, each) for each in images], out=out.array)
    assert_same_bits(out.read(), expected)


@pytest.mark.parametrize("axis", [0, 1])
def test_many_parts_of_different_lengths_and_crops(best_backend, axis):
    parts = [random_array((40, 40), "u2", seed) for seed in range(70)]

    def joined(arrays):
        cuts = [np.s_[k % 7 : k % 7 + 1 + k % 20, 3:35][:: 1 - 2 * axis] for k in range(70)]
        return np.concatenate([each[cut] for each, cut in zip(arrays, cuts, strict=True)], axis)

    views = [pyck.view(place(best_backend, each)) for each in parts]
    (result,) = evaluate_guarded(best_backend, [joined(views)])
    assert_same_bits(result, joined(parts))


def test_a_reduction_across_many_parts(best_backend):
    parts = [random_array((300,), "i2", seed) for seed in range(100)]
    stack = np.stack([pyck.view(place(best_backend, each)) for each in parts])
    across, along = evaluate_guarded(best_backend, [stack.sum(0), stack.max(1)])
    assert_same_bits(across, np.sum(parts, 0))
    assert_same_bits(along, np.max(parts, 1))


def test_a_join_past_the_limit_is_refused_as_it_is_made():
    with pytest.raises(ValueError, match="limit of 8192 arrays"):
        np.stack([pyck.view(np.zeros(1)) for _ in range(8192)])


@pytest.mark.parametrize("length", [2, 50_000])
@pytest.mark.parametrize("count", [2, 20])
def test_parts_are_read_before_their_array_is_written(best_backend, length, count):
    values = np.arange(count * (min(length, 500) if best_backend.name == EMULATION else length))
    a = Guarded.holding(best_backend, values)
    np.concatenate(np.split(pyck.view(a.array), count)[::-1], out=a.array)
    assert_same_bits(a.read(), np.concatenate(np.split(values, count)[::-1]))


@pytest.mark.parametrize("dtype", ["u1", "f2", "u4", "c16"])
@pytest.mark.parametrize("row", [1, 7, 64, 1001])
def test_rows_are_taken_with_all_their_bits(best_backend, dtype, row):
    if best_backend.name == EMULATION and (dtype, row) not in [("u1", 64), ("f2", 7), ("c16", 1)]:
        pytest.skip("the emulation compiles slowly")
    table = random_array((90, row), dtype)
    indices = np.random.default_rng(0).integers(-90, 90, (5, 41))
    v = pyck.view(Guarded.holding(best_backend, table).array)
    (result,) = evaluate_guarded(best_backend, [v[place(best_backend, indices)]])
    assert_same_bits(result, table[indices])


@pytest.mark.parametrize("index", ["u1", "i1", "u2", "i4", ">i4", "u8"])
@pytest.mark.parametrize("length", [100, 256, 70_000])
def test_a_table_is_looked_up(cpu_backend, index, length):
    table, limits = random_array((length,), "u4"), np.iinfo(index)
    low, high = max(-length, limits.min), min(length - 1, limits.max)
    indices = np.random.default_rng(0).integers(low, high, 5001, endpoint=True).astype(index)
    for each in (table, table[::-1]):
        assert_same_bits(pyck.view(each)[indices].evaluate(), each[indices])


@pytest.mark.parametrize(
    ("indices", "shown"),
    [
        ([0, 3], 3),
        ([-4], -4),
        (np.uint64([2**64 - 1]), 2**64 - 1),
        (np.int64([0] * 9000 + [-(2**63)]), -(2**63)),
    ],
    ids=["high", "low", "unsigned", "last of many"],
)
def test_an_index_out_of_bounds_writes_nothing(best_backend, indices, shown):
    v = pyck.view(place(best_backend, np.int64([5, 6, 7])))
    out = Guarded(best_backend, (len(indices),), v.dtype)
    with pytest.raises(IndexError, match=f"index {shown} is out of bounds for axis 0 with size 3"):
        v[place(best_backend, np.asarray(indices))].evaluate(out=out.array)
    out.assert_unchanged()


def test_indices_are_checked_at_every_call_and_when_nothing_uses_them():
    take = pyck.jit(lambda x, k: x[k][:0])
    assert take(np.arange(3), np.array([2])).shape == (0,)
    with pytest.raises(IndexError, match="index 3"):
        take(np.arange(3), np.array([3]))


@pytest.mark.parametrize("mode", ["raise", "clip", "wrap"])
def test_an_empty_axis_has_no_index(mode):
    with pytest.raises(IndexError, match="axis 1 is empty"):
        np.take(pyck.view(np.zeros((2, 0))), [0], 1, mode=mode)


def test_extreme_indices_are_clipped_and_wrapped(best_backend):
    v = pyck.view(place(best_backend, np.int64([5, 6, 7])))
    numbers = [-(2**63), -1, 3, 2**63 - 1]
    indices = place(best_backend, np.int64(numbers))
    assert fetch(np.take(v, indices, mode="clip").evaluate()).tolist() == [5, 5, 7, 7]
    assert fetch(np.take(v, indices, mode="wrap").evaluate()).tolist() == [
        5 + n % 3 for n in numbers
    ]


def test_lists_and_small_ndarrays_serve_beside_a_device(device_backend):
    x, mean = random_array((6, 5, 3), "u1"), np.float32([1, 2, 3])
    v = pyck.view(pyck.to_device(x))
    centred = pyck.jit(lambda x: x - mean)
    assert_same_bits(fetch(centred(pyck.to_device(x))), x - mean)
    mean[1] = 50
    assert_same_bits(fetch(centred(pyck.to_device(x))), x - mean)
    assert_same_bits(fetch(v[..., [2, 0]].evaluate()), np.ascontiguousarray(x[..., [2, 0]]))
    framed = fetch(v.pad([(1, 1), (0, 0), (0, 0)], fill=[9, 8, 7]).evaluate())
    assert (framed[[0, -1]] == [9, 8, 7]).all()
    assert_same_bits(framed[1:-1], x)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda v: np.concatenate([v, v.T]), ValueError, r"\(2, 3\) and \(3, 2\)"),
        (lambda v: np.concatenate([v, v[0]]), ValueError, r"\(2, 3\) and \(3,\)"),
        (lambda v: np.concatenate([v, v], 2), np.exceptions.AxisError, "axis 2"),
        (lambda v: np.concatenate([v[0, 0], v[0, 0]]), ValueError, "np.stack"),
        (lambda v: np.concatenate([v, v], dtype=int), TypeError, "same_kind"),
        (lambda v: np.stack([v, v[:1]]), ValueError, r"\(2, 3\) and \(1, 3\)"),
        (lambda v: np.split(v, 2, 1), ValueError, "2 equal sections"),
        (lambda v: np.repeat(v, [1, 2], 0), TypeError, "np.take"),
        (lambda v: np.tile(v, -1), ValueError, "negative"),
        (lambda v: v[[0.5]], IndexError, "must be integers"),
        (lambda v: v[v > 0], TypeError, "np.where"),
        (lambda v: v[[0, 1], [0, 1, 2]], IndexError, "broadcast"),
        (lambda v: v[0, 0, [0]], IndexError, "too many"),
        (lambda v: np.take(v, [0], mode="nearest"), ValueError, "nearest"),
        (lambda v: np.take_along_axis(v, np.zeros(3, int), 0), ValueError, "as many axes"),
        (lambda v: np.stack([pyck.view(np.array(["a"]))] * 2), TypeError, "only moves"),
    ],
)
def test_bad_joins_and_gathers_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(pyck.view(np.zeros((2, 3))))


def test_a_host_scalar_fills_an_array_that_is_joined_moved_or_reduced(best_backend):
    def function(x, fill):
        full = np.full_like(x, fill * 2)
        return np.concatenate([x, full]), full.T + x.T, full.sum(0)

    x, fill = np.arange(6, dtype="f4").reshape(2, 3), np.array(1.5, "f4")
    results = pyck.jit(function)(place(best_backend, x), fill)
    for result, expected in zip(results, function(x, fill), strict=True):
        assert_same_bits(fetch(result), expected)


def rotated(x, weights):
    a, b = np.split(x, 2, -1)
    return np.concatenate([a * weights - b, b * weights + a], -1)


def exchanged(x, weights):
    a, b = np.split(x, 2, -1)
    return np.concatenate([b * weights, a + b], -1)


def mixed(x, weights):
    a, b = np.split(x, 2, -1)
    return np.stack([a + b, a - weights, b, a * b], 1).transpose(2, 0, 1, 3)[::-1] + 1


@pytest.mark.parametrize("function", [rotated, exchanged, mixed])
@pytest.mark.parametrize(("dtype", "half"), [("u1", 64), ("i2", 37), ("u4", 16), ("i8", 150)])
def test_parts_that_share_their_reads_are_one_pass(device_backend, function, dtype, half):
    x, weights = random_array((41, 13, 2 * half), dtype), random_array((41, 1, half), dtype, 1)
    placed, expected = place(device_backend, x.copy()), np.ascontiguousarray(function(x, weights))
    lazy = function(pyck.view(placed), pyck.view(place(device_backend, weights)))
    assert pyck.explain(lazy).count("  reads a ") == 2
    assert_same_bits(evaluate_guarded(device_backend, [lazy])[0], expected)
    if function is not mixed:
        assert_same_bits(fetch(lazy.evaluate(out=placed)), expected)

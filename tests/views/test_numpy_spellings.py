"""NumPy's functions and ndarray's methods give NumPy's answers under jit, unchanged."""

import warnings

import numpy as np
import pytest

import pyck
from support.backends import EMULATION, fetch, place
from support.tutorials import TUTORIALS
from support.typed_arrays import assert_same_values

# Of `x`, which has shape (4, 6, 5), and whole numbers as its items. They are exact in any order.
EXACT = """
x.transpose(1, 0, 2); x.transpose(); x.swapaxes(0, -1); x.ravel(); x.ravel("F"); x.flatten()
x.copy()
x[:1].squeeze(); x.reshape(6, 20, order="F"); x.clip(2, 9); x.clip(max=3)
x + x.size + x.nbytes % 100
x.view(np.uint8); x.view(f"i{x.itemsize}"); x[..., :4].copy().view(np.uint32)
x[..., :4].copy().view("u2").view(x.dtype)
np.rot90(x); np.rot90(x, 2, (1, 2)); np.rot90(x, -1); np.rot90(x, 4); np.fliplr(x); np.flipud(x)
x.diagonal(); x.diagonal(2, 1, 2); np.diagonal(x, -1, 2, 0); np.diagonal(x, 9); np.trace(x, 1)
np.tril(x); np.triu(x, 1); np.tril(x[0, 0], -2); np.select([x > 5, x > 2], [x, x * 2], 7)
np.zeros_like(x); np.ones_like(x, "f2"); np.full_like(x, 2.7); np.full_like(x, x[0, 0])
np.zeros_like(x, shape=(2, 0))
np.pad(x, (2, 4), "symmetric"); np.pad(x, (9, 14), "symmetric"); np.pad(x[0, 0, :1], 3, "symmetric")
np.roll(x, 2); np.roll(x, (1, -7), (0, 2)); np.roll(x, 3, (1, 1)); np.roll(x[:0], 1, 0)
np.fft.fftshift(x); np.fft.ifftshift(x, -1); np.fft.fftshift(x, (0, 2))
np.tile(x, 2); np.tile(x, (2, 1, 1, 3)); np.tile(x, (0, 2)); np.repeat(x, 3); x.repeat(2, 1)
x.repeat(0, 0)
np.diff(x); np.diff(x, 2, 0); np.diff(x, prepend=x[..., :2], append=x[0, 0, 0]); np.diff(x > 4)
np.diff(x, 0)
np.hstack([x, x]); np.hstack([x[0, 0], x[0, 1]]); np.vstack([x[0, 0], x[1]])
np.dstack([x[0], x[1]])
np.column_stack([x[0, :, 0], x[1]]); np.append(x, x[0]); np.append(x, x[:1], 0); np.stack(x, -1)
np.concatenate([x, x > 3, x.astype("f2")], 1); np.concatenate([x, x], None)
np.concatenate(x, dtype="f8")
np.concatenate([x[0, 0], [1, 2]]); np.concatenate([x[:0], x[:0]]); np.stack([x.min(), x.max()])
np.split(x, 3, 1); np.array_split(x, 4, 2); np.split(x, [1, 9, 2]); np.hsplit(x, 2)
np.vsplit(x, [3]); np.dsplit(x, 5)
np.atleast_2d(x[0, 0]); np.atleast_3d(x[0, 0], x[0]); np.broadcast_arrays(x[0], x[:, :1])
x[[3, -1]]; x[:, [[0], [5]], [1, 2]]; x[[1], :, [2]]; x[0, :, [1, 2]]; x[..., [4], None]; x[[]]
x[:, range(3)]
x.take([7, 100]); x.take(2, 1); np.take(x, [[-9, 9]], 2, mode="wrap"); x[x.argmax(0)[0] % 4]
x[x[0, 0].argmin() % 4]
np.take_along_axis(x, x.argmin(1, keepdims=True), 1); np.take_along_axis(x, np.array([3, 2]), None)
x.sum(where=x > 3); x.sum(1, initial=5); x.max(0, initial=8); x.min(2, where=x > 4, initial=99)
x[:0].max(0, initial=3)
np.nanmax(np.where(x > 5, np.nan, x), 1, where=x > 2, initial=1); np.nanmin(x, 0, initial=2)
x.sum(()); x[0, 0, 0].sum(); x.all(1, where=x != 4); np.ptp(x, 1); x.argmax(keepdims=True)
np.count_nonzero(x, (0, 1))
np.add.reduce(x); np.maximum.reduce(x, (0, 1), keepdims=True); np.logical_or.reduce(x > 8, None)
np.subtract.outer(x[0], x[1, 1]); np.outer(x[0], x[1, 1]); np.isclose(x, 3)
np.heaviside(x - 3.0, 0.5)
x.round(); np.round(x / 7, 2); np.around(x * 9, -1); (x / 2).round(); x**0; x**1
np.nan_to_num(x / (x - 3.0)); np.nan_to_num((x - 3.0) / (x - 3.0), nan=5)
np.nan_to_num(-x / (x - 3.0), posinf=1, neginf=2)
"""

# Of `x`, with some NaNs in `y`.
CLOSE = """
x.var(ddof=1); x.std((0, 2), keepdims=True); x.mean(1, np.float64); x.mean(where=x > 2)
x.var(1, where=x > 1)
np.nanmean(y, 1); np.nanvar(y, 2, ddof=1); np.nanstd(y); np.nanprod(y, 0); np.nanmax(y, 2)
np.nanmin(y, 2)
np.linalg.norm(x); np.linalg.norm(x, axis=(1, 2)); np.linalg.norm(x[0], "fro")
np.linalg.norm(x * 1j, axis=0)
np.linalg.norm(x, 1, 2); np.linalg.norm(x, np.inf, 1); np.linalg.norm(x, -np.inf, 1)
np.linalg.norm(x, 0, 0, True)
np.linalg.norm(x, 3, -1); np.linalg.vector_norm(x, axis=(0, 1)); np.average(x, 1, x[0, :, 0] + 1)
np.average(x, weights=x + 1)
np.logaddexp(x, y); np.logaddexp(x - np.inf, -np.inf); np.logaddexp2(x, 3); np.gradient(x)
np.gradient(x, 0.5, axis=1)
x[:, :1].var(1); x[:, :1].std(1, ddof=1); (x * (1 + 2j)).var(0); (x * 1j).mean(2)
(x[:, :, :4] * 0.3j + 1).prod(1)
"""


def spellings(text):
    return [each.strip() for line in text.strip().splitlines() for each in line.split(";")]


def both_ways(spelling, dtype):
    x = np.random.default_rng(0).integers(0, 12, (4, 6, 5)).astype(dtype)
    y = np.where(x < 3, np.nan, x)
    y[0, 0] = np.nan
    function = eval(f"lambda x, y: {spelling}", {"np": np})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = function(x, y)
    results = pyck.jit(function)(x, y)
    if isinstance(expected, (list, tuple)):
        return zip(results, expected, strict=True)
    return [(results, np.asarray(expected))]


@pytest.mark.parametrize("dtype", ["f4", "i2", "u8"])
@pytest.mark.parametrize("spelling", spellings(EXACT))
def test_an_exact_spelling(spelling, dtype):
    for result, expected in both_ways(spelling, dtype):
        assert_same_values(result, np.array(expected, order="C"))


@pytest.mark.parametrize("dtype", ["f4", "i2"])
@pytest.mark.parametrize("spelling", spellings(CLOSE))
def test_a_spelling_that_rounds(spelling, dtype):
    for result, expected in both_ways(spelling, dtype):
        np.testing.assert_allclose(result, expected, 1e-5, strict=True)


def test_a_signalling_nan_to_the_power_of_zero_is_one():
    assert (
        pyck.view(np.full(40, 0x7FF0000000000001, "u8").view("f8")) ** 0
    ).evaluate().tolist() == [1] * 40


LACKING = {
    "to_grey": "no dot",
    "gamma_correct": r"pyck.view\(table\)\[v\]",
    "moving_average": "no cumsum",
}
# They make arrays of more than a few items on the host, which a device does not take.
ONLY_ON_THE_HOST = {"cross_entropy", "one_hot", "causal_attention_weights"}


@pytest.mark.parametrize("name", TUTORIALS)
def test_a_function_from_a_tutorial(best_backend, name):
    if best_backend.name == EMULATION:
        pytest.skip("the emulation compiles slowly")
    function, makers = TUTORIALS[name]
    arrays = [make(np.random.default_rng(k), 200) for k, make in enumerate(makers)]
    placed = [place(best_backend, each.copy()) for each in arrays]
    if name in LACKING or (best_backend.is_device and name in ONLY_ON_THE_HOST):
        with pytest.raises((TypeError, ValueError), match=LACKING.get(name, "pyck.to_device")):
            pyck.jit(function)(*placed)
        return
    results, expected = pyck.jit(function)(*placed), function(*arrays)
    if not isinstance(expected, tuple):
        results, expected = (results,), (expected,)
    for result, wanted in zip([*results, *placed], [*expected, *arrays], strict=True):
        np.testing.assert_allclose(fetch(result), wanted, 1e-4, 1e-5, strict=True)


def test_einops_takes_views():
    import einops.array_api

    x = np.random.default_rng(0).integers(0, 99, (4, 6, 8)).astype("f4")
    for library in (einops, einops.array_api):

        def function(x, library=library):
            x = library.rearrange([x, x + 1], "n b (h i) w -> (n b) h (w i)", i=2)
            x = library.repeat(library.reduce(x, "b h (w 4) -> w b", "max"), "w b -> b (3 w)")
            return library.unpack(*library.pack([x, x[:, 0]], "b *"), "b *")[0]

        assert_same_values(pyck.jit(function)(x), function(x))


def test_the_namespace_has_only_what_views_have():
    v = pyck.view(np.arange(4.0))
    xp = v.__array_namespace__()
    assert xp.sum(xp.concat([xp.astype(xp.asarray(v), xp.int32), v])).evaluate() == 12
    assert not hasattr(xp, "matmul")
    assert not hasattr(xp, "sort")

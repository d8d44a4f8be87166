"""`pyck.repeat`, `pyck.reduce` and lists, against einops."""

import einops
import numpy as np
import pytest

import pyck
from support.backends import assert_same_bits, fetch, place
from support.basics import random_array

REPEATS = [
    ("a b c -> a b c 3", {}),
    ("a b c -> (a r) c (s b)", {"r": 2, "s": 3}),
    ("... -> 2 ...", {}),
]
REDUCES = [
    ("a b c -> c a", {}),
    ("a (b i) (c j) -> a b c", {"i": 2, "j": 4}),
    ("a ... -> a 1", {}),
    ("... ->", {}),
]


def numbers(dtype="f4"):
    return np.random.default_rng(0).integers(-2, 3, (4, 6, 8)).astype(dtype)


@pytest.mark.parametrize(("pattern", "lengths"), REPEATS)
def test_repeat(best_native_backend, pattern, lengths):
    x = random_array((4, 6, 8), "V6")
    for _ in range(2):
        result = fetch(pyck.repeat(place(best_native_backend, x), pattern, **lengths))
        assert_same_bits(result, einops.repeat(x, pattern, **lengths))


@pytest.mark.parametrize("reduction", ["min", "max", "sum", "mean", "any", "all"])
@pytest.mark.parametrize(("pattern", "lengths"), REDUCES)
def test_reduce(pattern, lengths, reduction):
    expected = np.asarray(einops.reduce(numbers(), pattern, reduction, **lengths))
    assert_same_bits(pyck.reduce(numbers(), pattern, reduction, **lengths), expected)
    out = np.empty(expected.shape)
    assert pyck.reduce(list(numbers()), pattern, reduction, out=out, **lengths) is out
    np.testing.assert_allclose(out, expected, 1e-6)


def test_a_list_is_read_where_it_lies(best_backend):
    images = [random_array((40, 50, 3), "u1", seed) for seed in range(12)]
    for given in (images, images[::-1]):
        result = pyck.rearrange(
            [place(best_backend, each) for each in given], "(y x) h w c -> c (y h) (x w)", y=3
        )
        assert_same_bits(
            fetch(result), einops.rearrange(given, "(y x) h w c -> c (y h) (x w)", y=3)
        )


def test_the_verbs_stay_in_the_pass_under_jit():
    @pyck.jit
    def pooled(x):
        return pyck.repeat(pyck.reduce([x, x * 2], "n a b c -> a c", "sum"), "a c -> a (c 2)")

    assert_same_bits(pooled(numbers()), (numbers().sum(1) * 3).repeat(2, 1) + 0)


@pytest.mark.parametrize("chunks", [(1, 4, 3), (4, 6, 8)])
def test_dask_arrays_stay_lazy(chunks):
    dask_array = pytest.importorskip("dask.array")
    for dtype in ("f2", "i1"):
        x = numbers(dtype)
        lazy = dask_array.from_array(x, chunks)
        pairs = [(pyck.repeat(lazy, p, **k), einops.repeat(x, p, **k)) for p, k in REPEATS]
        pairs += [
            (pyck.reduce(lazy, p, name, **k), pyck.reduce(x, p, name, **k))
            for p, k in REDUCES
            for name in ("max", "sum", "mean", "any")
        ]
        pairs += [(pyck.rearrange([lazy, lazy], "n a b c -> a (n b) c"), np.concatenate([x, x], 1))]
        for result, expected in pairs:
            assert isinstance(result, dask_array.Array)
            assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
            assert_same_bits(np.asarray(result.compute()), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: pyck.reduce(x, "a b c -> a", "median"), "not 'median'"),
        (lambda x: pyck.reduce(x, "a b c -> a d", "sum"), r"cannot reduce shape \(4, 6, 8\)"),
        (lambda x: pyck.repeat(x, "a b c -> a b c d"), "Specify sizes"),
        (lambda x: pyck.repeat(x, "a b c -> a b c d", d=-1), "negative"),
        (lambda x: pyck.repeat(x, "a b c -> a b"), "cannot repeat"),
    ],
)
def test_bad_patterns_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(numbers())

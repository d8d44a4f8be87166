"""Fails each C++ allocation of some calls in turn. Requires: cpp/failing_new.cpp is preloaded."""

import contextlib
import ctypes
import faulthandler
import itertools

import numpy as np

import pyck
from pyck import ck, ck_tile
from pyck._runtime import loader
from pyck._runtime.jit import host_compiler
from support.backends import EMULATION, assert_same_bits, fetch

fail_after = ctypes.CDLL(None).fail_after
fail_after.argtypes, fail_after.restype = [ctypes.c_long], ctypes.c_long

# Each takes a matrix, and gives a result, and a function from the matrix's values to the result's.


def permute(x):
    return pyck.permute(x), np.transpose


def permute_in_place(x):
    return pyck.copy(pyck.view(x)[::-1], out=x), np.flipud


def pad(x):
    return pyck.view(x).T.pad(1).evaluate(), lambda a: np.pad(a.T, 1)


def scale(x):
    return (pyck.view(x).T * 2).evaluate(), lambda a: a.T * 2


def explain(x):
    return np.array("launch" in pyck.explain(pyck.view(x) + 1)), lambda _: np.array(True)


def descriptor(x):
    d = ck.make_naive_tensor_descriptor(x.shape[::-1], [1, x.shape[1]])
    merge = ck.make_merge_transform(d.lengths)
    d = ck.transform_tensor_descriptor(d, [merge], [[0, 1]], [[0]])
    assert d.offset([1]) == d.offsets()[1] == merge.lower_index([1])[1] * x.shape[1]
    assert d.is_valid([1])
    assert merge.is_valid([1])
    return pyck.view(x, d).evaluate(), lambda a: a.T.ravel()


def curve(x):
    index = ck.SpaceFillingCurve([x.shape[0], 2], [0, 1], [1, 1]).index(2)
    return np.asarray(index, int), lambda _: np.array([1, 1])


def distribution(x):
    rows = x.shape[0]
    encoding = ck_tile.tile_distribution_encoding([], [[rows, 2]], [[1]], [[0]], [1], [1])
    assert ck_tile.DefaultTranspose("float16").QuadInputEncoding(16) != encoding
    indices = ck_tile.make_static_tile_distribution(encoding).indices()
    return indices.ravel().astype(int), lambda _: np.arange(2 * rows)


def fail_each_allocation(call, place):
    """Returns how many failed. Each call has a shape of its own, so that it is planned afresh."""
    for count in itertools.count():
        values = np.arange((count + 2) * 3, dtype=np.float32).reshape(-1, 3)
        x = place(values.copy())
        fail_after(count)
        try:
            result, expected = call(x)
        except MemoryError:
            assert fail_after(-1) < 0
            assert_same_bits(fetch(x), values, "the input, after an error")
            result, expected = call(x)
        has_failed = fail_after(-1) < 0
        assert_same_bits(fetch(result), expected(values), call.__name__)
        if not has_failed:
            break
    return count


def fail_to_start_threads():
    pyck.set_num_threads(3)
    x = np.arange(1024 * 1024, dtype=np.float32).reshape(1024, -1)
    pyck.explain(x.T)
    for count in range(12):
        fail_after(count)
        with contextlib.suppress(MemoryError):
            assert_same_bits(pyck.permute(x), x.T)
        fail_after(-1)
        assert_same_bits(pyck.permute(x), x.T)


if __name__ == "__main__":
    faulthandler.enable()
    fail_to_start_threads()
    for call in (permute, permute_in_place, pad, scale, explain, descriptor, curve, distribution):
        print(call.__name__, fail_each_allocation(call, np.asarray), flush=True)
    if loader.is_built(EMULATION):
        host_compiler.find = lambda _: []  # The fixed instances serve.
        with loader.using(EMULATION):
            for call in (permute, permute_in_place, pad, scale, explain):
                print(call.__name__, fail_each_allocation(call, pyck.to_device), flush=True)

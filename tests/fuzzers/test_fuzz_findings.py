"""Faults that the fuzzers found. Those of single fields are with their protocol's tests."""

import random
from functools import partial

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import pyck
from fuzzers.shared import any_cpu
from support.backends import assert_same_bits
from support.protocols import DLPackProducer, InterfaceProducer

X = np.arange(6, dtype=np.float32).reshape(2, 3)

READERS = {
    "copy": pyck.copy,
    "to_numpy": pyck.to_numpy,
    "last row": lambda x: pyck.view(x)[-1].evaluate(),
    "arithmetic": lambda x: (pyck.view(x) * 2).evaluate(),
}


@pytest.mark.parametrize("stride", [-(2**63), 2**63 - 1])
def test_an_axis_of_one_item_may_have_any_stride(stride):
    out = np.zeros((3, 1, 2), np.float32)
    odd_x = as_strided(X, (2, 1, 3), (12, stride, 4))
    pyck.permute(odd_x, out=as_strided(out, strides=(8, stride, 4)))
    assert_same_bits(out[:, 0], X.T)


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("stride", [2**57, -(2**60)])
def test_strides_beyond_any_address_space_are_refused_however_they_are_read(
    device_backend, reader, stride
):
    for producer in (
        DLPackProducer(X, X.shape, strides=(stride // 4, 1)),
        InterfaceProducer(pyck.to_device(X), strides=(stride, 4)),
    ):
        with pytest.raises(ValueError, match=f"{stride}.*beyond any address space"):
            READERS[reader](producer)


@pytest.mark.parametrize("location", [None, 1, (), (1, 0, 0), ("cpu", 0), (2, 0.5)], ids=repr)
def test_a_dlpack_device_that_is_no_pair_of_numbers_is_shown(location):
    producer = DLPackProducer(X, X.shape)
    producer.device = location
    with pytest.raises(BufferError, match="__dlpack_device__ returned") as raised:
        pyck.copy(producer)
    assert repr(location) in str(raised.value)


@pytest.mark.parametrize("text", ["f4,,", "(2,f4"])
def test_a_dtype_that_numpy_fails_to_read_as_python_is_a_type_error(text):
    with pytest.raises(TypeError, match="f4"):
        pyck.copy(X, dtype=text)


def test_the_gpus_tiles_are_planned_for_indices_near_63_bits(device_backend):
    row = pyck.view(pyck.to_device(np.arange(6, dtype=np.int8)))
    repeated = row.broadcast_to((2**56, 6)).reshape(-1)[1 :: 6 * 2**53 + 1]
    assert pyck.to_numpy((repeated + 1).evaluate()).tolist() == [2, 3, 4, 5, 6, 1, 2, 3]


@pytest.mark.parametrize("seed", range(8))
def test_a_reduction_that_is_streamed_as_it_is_has_room_before_it(seed, request):
    def centred_and_summed(x):
        y = np.pad(x, (1, 2))
        return y - y.min(-1, keepdims=True), np.pad(np.zeros_like(x), (1, 2)).sum(0)

    x = np.random.default_rng(seed).integers(0, 99, (200, 51, 52), np.int32)
    request.addfinalizer(partial(pyck.set_num_threads, pyck.get_num_threads()))
    with any_cpu(random.Random(seed)):
        results = pyck.jit(centred_and_summed)(x)
    for result, expected in zip(results, centred_and_summed(x), strict=True):
        assert_same_bits(result, expected)

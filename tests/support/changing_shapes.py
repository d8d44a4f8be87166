"""Makes calls on shapes that do not repeat, and prints the memory in use from time to time.

The columns are calls made, and bytes: of the heap, resident, and used and reserved on the device.
The heap holds Python's objects too, given PYTHONMALLOC=malloc.
"""

import ctypes
import gc
import itertools
import math
import resource
import threading
from pathlib import Path

import numpy as np

import pyck
from pyck import _ext, ck
from pyck._runtime import loader

SAMPLES = 6
SETTLING_CALLS = 1500  # Before each sample, the same calls put the same plans in the caches.


def shape_number(number, longest=32):
    """Each of the first million is new, and any stretch of them is like any other."""
    scrambled = number * 648_391 % longest**4
    return tuple(scrambled // longest**k % longest + 1 for k in range(4))


@pyck.fuse
def scaled(x, factor):
    return (x * factor).permute(0, 3, 1, 2).astype("float16")


def through_descriptor(x, _):
    lengths, strides = x.shape[::-1], np.cumprod((1, *x.shape[:0:-1]))
    return pyck.view(x, ck.make_naive_tensor_descriptor(lengths, strides)).evaluate()


def refused(x, _):
    try:
        pyck.view(x).reshape(math.prod(x.shape) + 1)
    except ValueError:
        pyck.copy(x, out=x)


CALLS = (
    lambda x, _: pyck.permute(x, (0, 2, 3, 1)),
    lambda x, _: pyck.permute(x),
    lambda x, _: pyck.rearrange(x, "a b c d -> (c a) d b"),
    lambda x, _: pyck.copy(pyck.view(x)[::-1], out=x),
    lambda x, number: scaled(x, number + 0.5),
    lambda x, _: pyck.view(x).pad([(1, 0), (0, 0), (0, 0), (0, 0)]).windows(2, 0).evaluate(),
    through_descriptor,
    refused,
    lambda x, _: pyck.copy(x, order="F"),
)


class _HeapCounts(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def host_bytes():
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = _HeapCounts
    counts = mallinfo().counts
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    return counts[4] + counts[7], resident  # Mapped blocks, and the rest that are in use.


def pool_bytes(array):
    """Of the pool that the DeviceArray came from, which no other process can disturb."""
    pool_handle, used_now, reserved_now = 17, 7, 5
    driver, pool = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    address = ctypes.c_uint64(array.__cuda_array_interface__["data"][0])
    assert driver.cuCtxSynchronize() == 0
    assert driver.cuPointerGetAttribute(ctypes.byref(pool), pool_handle, address) == 0
    values = ctypes.c_uint64(), ctypes.c_uint64()
    for attribute, value in zip((used_now, reserved_now), values, strict=True):
        assert driver.cuMemPoolGetAttribute(pool, attribute, ctypes.byref(value)) == 0
    return tuple(value.value for value in values)


class Window:
    """The start of a DeviceArray, which pyck must borrow as it does another library's."""

    def __init__(self, array, shape):
        self.shape = shape
        self.__cuda_array_interface__ = {**array.__cuda_array_interface__, "shape": shape}


def main(calls, on_device):
    buffer = np.zeros(32**4, np.float32)
    buffer = pyck.to_device(buffer) if on_device else buffer

    def call(number):
        shape = shape_number(number)
        x = Window(buffer, shape) if on_device else buffer[: math.prod(shape)].reshape(shape)
        CALLS[number % len(CALLS)](x, number)

    ends = [calls * k // SAMPLES for k in range(SAMPLES + 1)]
    for start, stop in itertools.pairwise(ends):
        for number in itertools.chain(range(start, stop), range(-SETTLING_CALLS, 0)):
            call(number)
        if on_device:  # Borrowed arrays are let go in turn, once the work is done.
            done, device = threading.Event(), loader.cuda().device(0)
            _ext.when_done(device, _ext.LEGACY_DEFAULT, done.set)
            done.wait()
        gc.collect()
        print(stop, *host_bytes(), *pool_bytes(buffer) if on_device else (0, 0), flush=True)

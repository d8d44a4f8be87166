"""Puts arrays in any back end's memory, and checks a move there against NumPy, byte for byte.

To see which move crashed a run, repeat it with `--log-cli-level=DEBUG`.
"""

import ctypes
import logging
import math
import mmap
import os
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

import pyck
from pyck import _ext
from pyck._arrays import device_array
from pyck._explain import unrunnable_program
from pyck._ext import LEGACY_DEFAULT, Operand
from pyck._runtime import loader
from pyck._runtime.jit import host_compiler

CUDA = "cuda"
EMULATION = "cuda-emulation"

# A multiple of every vector and cache line, so that `GUARD_BYTES + k` is misaligned by k.
GUARD_BYTES = 256

IS_SANITIZED = hasattr(ctypes.CDLL(None), "__asan_init")
if IS_SANITIZED:  # The kernels that the emulation compiles are checked too.
    host_compiler.OPTIONS += ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")

_PROT_NONE = 0
_mprotect = ctypes.CDLL(None, use_errno=True).mprotect
_mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


def _sanitizers(name):
    if not IS_SANITIZED:
        return lambda start, count: None
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t)((name, ctypes.CDLL(None)))


_poison = _sanitizers("__asan_poison_memory_region")
_unpoison = _sanitizers("__asan_unpoison_memory_region")


@dataclass(frozen=True)
class Backend:
    name: str

    @property
    def is_device(self):
        return self.name in (CUDA, EMULATION)

    @property
    def max_bytes(self):
        """The largest array that a test of many moves can afford."""
        return 300_000 if self.name == EMULATION else 4_000_000


def random_bytes(count, seed=0):
    return np.random.SFC64(seed).random_raw(count // 8 + 1).view(np.uint8)[:count]


class _Fenced:
    """Zeros between two pages that fault on any access; they touch the first, or else the last.

    AddressSanitizer, if it is there, guards what is left on the other side.
    """

    def __init__(self, count, flush_with_end, emulated):
        page = mmap.PAGESIZE
        self._inner = -(-count // page) * page
        size = self._inner + 3 * page
        if emulated:  # Its device memory is the host's.
            self._room = pyck.to_device(np.zeros(size, np.uint8))
            room = device_array.unwrap(self._room).data
        else:
            self._room = np.frombuffer(mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE), np.uint8)
            room = self._room.ctypes.data
        self._first = room + -room % page + page
        start = self._first + (self._inner - count if flush_with_end else 0)
        self._protect(_PROT_NONE, _poison)
        _unpoison(start, count)
        self.__array_interface__ = {"shape": (count,), "typestr": "|u1", "data": (start, False)}

    def __del__(self):
        self._protect(mmap.PROT_READ | mmap.PROT_WRITE, _unpoison)

    def _protect(self, access, mark):
        for fence in (self._first - mmap.PAGESIZE, self._first + self._inner):
            if _mprotect(fence, mmap.PAGESIZE, access) != 0:
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        mark(self._first, self._inner)


def fenced_bytes(count, *, flush_with_end=False):
    return np.asarray(_Fenced(count, flush_with_end, emulated=False))


def fenced_copy(backend, data, *, flush_with_end=False):
    """The bytes `data` in the back end's memory. Only a real GPU has no fences around them."""
    if backend.name == CUDA:
        return pyck.to_device(data)
    copy = np.asarray(_Fenced(data.size, flush_with_end, backend.is_device))
    copy[:] = data
    return as_emulated(copy) if backend.is_device else copy


def as_emulated(array):
    """A DeviceArray over the memory of an ndarray, which the emulation can use as its own."""
    item = array.itemsize, array.dtype
    home = loader.cuda().device(0), LEGACY_DEFAULT, SimpleNamespace(array=array, readers=None)
    return device_array.wrap(
        Operand(array.ctypes.data, array.shape, array.strides, 1, *item, *home)
    )


class DeviceWindow:
    """Lies in the DeviceArray `owner` as the view `like` lies in the ndarray `host`."""

    def __init__(self, owner, host, like):
        self.owner = owner
        address = owner.__cuda_array_interface__["data"][0] + like.ctypes.data - host.ctypes.data
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": like.shape,
            "typestr": like.dtype.str,
            "strides": like.strides,
            "data": (address if like.size else 0, not like.flags.writeable),
        }


class Memory:
    """A C-contiguous array as a back end holds it: itself on the CPU, a copy on a device."""

    def __init__(self, backend, array):
        self._host = array
        self._device = None
        if backend.is_device:
            self._device = pyck.to_device(array.reshape(-1).view(np.uint8))

    def mirror(self, view):
        """The back end's counterpart of a NumPy view of the array."""
        return view if self._device is None else DeviceWindow(self._device, self._host, view)

    def read(self):
        if self._device is None:
            return self._host
        return pyck.to_numpy(self._device).view(self._host.dtype).reshape(self._host.shape)


def place(backend, array):
    """A C-contiguous array as an input for the back end."""
    return pyck.to_device(array) if backend.is_device else array


def fetch(result):
    return result if isinstance(result, np.ndarray) else pyck.to_numpy(result)


def _bytes_of(array):
    if array.dtype.names or not array.itemsize:  # NumPy copies records without their padding.
        return np.frombuffer(array.tobytes(), np.uint8)
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def assert_same_bits(actual, expected, what="the result"):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), what
    got, wanted = _bytes_of(actual), _bytes_of(expected)
    if not np.array_equal(got, wanted):
        wrong = np.flatnonzero(got != wanted)
        raise AssertionError(
            f"{wrong.size} of {got.size} bytes are wrong, at {wrong[:12].tolist()} and up to "
            f"{wrong[-1]}, in {what}"
        )


def dense_strides(shape, itemsize):
    strides = []
    for length in reversed(shape):
        strides.append(itemsize)
        itemsize *= max(length, 1)
    return tuple(reversed(strides))


@dataclass(frozen=True)
class Layout:
    """Where an array lies in its buffer, in bytes. A side with no guard faults, but on a GPU."""

    strides: tuple[int, ...] | None = None  # None: C-contiguous
    before: int = GUARD_BYTES
    after: int = GUARD_BYTES

    def buffer_bytes(self, shape, itemsize):
        return self.before + sum(map(abs, self._reaches(shape, itemsize))) + itemsize + self.after

    def view(self, buffer, shape, dtype):
        first = self.before - sum(min(reach, 0) for reach in self._reaches(shape, dtype.itemsize))
        return np.ndarray(shape, dtype, buffer, first, self.strides or None)

    def _reaches(self, shape, itemsize):
        strides = self.strides or dense_strides(shape, itemsize)
        return [max(length - 1, 0) * stride for length, stride in zip(shape, strides, strict=True)]


@dataclass(frozen=True)
class Move:
    """One call of permute. Its repr is the code that repeats it."""

    shape: tuple[int, ...]
    axes: tuple[int, ...]
    itemsize: int
    source: Layout = Layout()
    out: Layout | None = Layout()  # None: pyck allocates the result
    shared_buffer: bool = False
    threads: int = 1

    @property
    def out_shape(self):
        return tuple(self.shape[axis] for axis in self.axes)

    @property
    def nbytes(self):
        return math.prod(self.shape) * self.itemsize

    @property
    def dtype(self):
        return np.dtype(f"{'u' if self.itemsize in (1, 2, 4, 8) else 'V'}{self.itemsize}")


class _RandomBuffer:
    """Random bytes in a back end's memory, beside the bytes that they ought to be."""

    def __init__(self, backend, count, layout, seed):
        self.expected = random_bytes(count, seed)
        self._memory = fenced_copy(backend, self.expected, flush_with_end=layout.after == 0)

    def array(self, layout, shape, dtype):
        if isinstance(self._memory, np.ndarray):
            return layout.view(self._memory, shape, dtype)
        return DeviceWindow(self._memory, self.expected, layout.view(self.expected, shape, dtype))

    def read(self):
        return fetch(self._memory)


def check_move(backend, move):
    """Runs a move on random bits. Every byte of both buffers must end as NumPy would leave it."""
    logging.getLogger(__name__).debug("%s", move)
    source_bytes = move.source.buffer_bytes(move.shape, move.itemsize)
    out_bytes = move.out.buffer_bytes(move.out_shape, move.itemsize) if move.out else 0
    if move.shared_buffer:
        source_bytes = max(source_bytes, out_bytes)
    source = _RandomBuffer(backend, source_bytes, move.source, seed=1)
    x = source.array(move.source, move.shape, move.dtype)
    expected = move.source.view(source.expected, move.shape, move.dtype).transpose(move.axes)
    pyck.set_num_threads(move.threads)

    if move.out is None:
        result = fetch(pyck.permute(x, move.axes))
        assert result.flags.c_contiguous, move
        assert_same_bits(result, expected, f"the result of {move}")
    else:
        target = source
        if move.shared_buffer:
            expected = expected.copy()
        else:
            target = _RandomBuffer(backend, out_bytes, move.out, seed=2)
        out = target.array(move.out, move.out_shape, move.dtype)
        assert pyck.permute(x, move.axes, out=out) is out, move
        move.out.view(target.expected, move.out_shape, move.dtype)[...] = expected
        assert_same_bits(target.read(), target.expected, f"the out buffer of {move}")
    assert_same_bits(source.read(), source.expected, f"the input buffer of {move}")


def cuda_sources(*views):
    """What evaluating these views of device arrays would compile."""
    graph, call = _ext.Graph([view._node for view in views]), _ext.Call()
    graph.bind(call)
    plans = unrunnable_program(graph, call, [None] * len(views)).plans
    return [source for plan in plans for source, _ in plan.kernel_requests()]

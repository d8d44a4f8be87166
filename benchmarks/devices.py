"""What measuring needs of a device: two large buffers, a plain copy, a wait and a check."""

import abc
import ctypes
import importlib.util
import os
import platform
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import pyck
from cases import Case

_POISON = 0xFF  # No valid result is made of these bytes: see _random_bytes.


def _random_bytes(count: int) -> np.ndarray:
    """Random bits that are finite in every float type, since a compiled peer may alter a NaN."""
    words = np.random.SFC64(0).random_raw(count // 8 + 1)
    words &= np.uint64(0xBFFF_BFFF_BFFF_BFFF)
    return words.view(np.uint8)[:count]


def _as_integers(case: Case) -> tuple[np.dtype, tuple[int, ...], tuple[int, ...], tuple[int, ...]]:
    """The case as a move of integers, which compare bit for bit: dtype, shape, axes, out shape."""
    if case.dtype.itemsize <= 8:
        return np.dtype(f"i{case.dtype.itemsize}"), case.shape, case.axes, case.out_shape
    words, last = case.dtype.itemsize // 8, len(case.axes)
    return np.dtype("i8"), (*case.shape, words), (*case.axes, last), (*case.out_shape, words)


class Device(abc.ABC):
    """Every case reads the start of one random buffer, and writes the start of another."""

    name: str
    hardware: str
    launches: int  # How many calls are queued and timed together.

    def __init__(self, nbytes: int) -> None:
        self._host_source = _random_bytes(nbytes)
        self._cores = len(os.sched_getaffinity(0))
        self._pool = ThreadPoolExecutor(self._cores)

    def host_input(self, case: Case) -> np.ndarray:
        return np.ndarray(case.shape, case.dtype, self._host_source)

    @abc.abstractmethod
    def arrays(self, case: Case) -> tuple[Any, Any]:
        """The case's input and its output, which holds poison."""

    @abc.abstractmethod
    def plain_copy(self, nbytes: int) -> Callable[[], None]:
        """The baseline: a function that copies that many bytes from one buffer to the other."""

    def allocating_copy(self, nbytes: int) -> Callable[[], Any]:
        """The baseline for jobs that allocate their result, where that costs anything."""
        return self.plain_copy(nbytes)

    @abc.abstractmethod
    def synchronize(self) -> None:
        """Returns once all queued work is done."""

    def is_right(self, case: Case, result: Any) -> bool:
        """Whether a C-contiguous result has the right bits, by an oracle other than pyck."""
        dtype, shape, axes, out_shape = _as_integers(case)
        expected = np.ndarray(shape, dtype, self._host_source).transpose(axes)
        actual = np.ndarray(out_shape, dtype, np.asarray(result))
        parts = (np.array_split(array, self._cores) for array in (actual, expected))
        return all(self._pool.map(np.array_equal, *parts))


class Cpu(Device):
    name = "cpu"
    launches = 1

    def __init__(self, nbytes: int) -> None:
        super().__init__(nbytes)
        self._destination = np.full(nbytes, _POISON, np.uint8)
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        self.hardware = (
            f"{model[1] if model else platform.machine()}, {self._cores} cores "
            f"(pyck on {pyck.get_num_threads()} threads)"
        )

    def arrays(self, case: Case) -> tuple[np.ndarray, np.ndarray]:
        self._destination[: case.nbytes] = _POISON
        return self.host_input(case), np.ndarray(case.out_shape, case.dtype, self._destination)

    def plain_copy(self, nbytes: int) -> Callable[[], None]:
        destinations = np.array_split(self._destination[:nbytes], self._cores)
        sources = np.array_split(self._host_source[:nbytes], self._cores)

        def copy() -> None:
            list(self._pool.map(np.copyto, destinations, sources))

        return copy

    def allocating_copy(self, nbytes: int) -> Callable[[], Any]:
        import torch

        return torch.from_numpy(self._host_source[:nbytes]).clone

    def synchronize(self) -> None:
        """Calls on the CPU return when they are done."""


def _address(array: Any) -> int:
    return int(array.__cuda_array_interface__["data"][0])


class _DeviceView:
    """The start of a device array's memory under another shape and dtype, for any library."""

    def __init__(self, owner: Any, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self._owner = owner
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": shape,
            "typestr": dtype.str,
            "strides": None,
            "data": (_address(owner), False),
        }


class Cuda(Device):
    """The first GPU. The baseline comes from the driver, so no other GPU library is needed."""

    name = "cuda"
    launches = 100  # The host's time to start a queue, and to wake after it, is then under 1%.

    def __init__(self, nbytes: int) -> None:
        super().__init__(nbytes)
        self._source = pyck.to_device(self._host_source)
        self._destination = pyck.to_device(self._host_source)
        self._driver = ctypes.CDLL("libcuda.so.1")
        device, context, name = ctypes.c_int(), ctypes.c_void_p(), ctypes.create_string_buffer(256)
        self._call("cuInit", 0)
        self._call("cuDeviceGet", ctypes.byref(device), 0)
        # The primary context is the one that pyck and every peer work in.
        self._call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
        self._call("cuCtxSetCurrent", context)
        self._call("cuDeviceGetName", name, len(name), device)
        self.hardware = name.value.decode()
        self._context = context

    def _call(self, function: str, *arguments: object) -> None:
        if status := getattr(self._driver, function)(*arguments):
            raise RuntimeError(f"{function} failed with CUDA driver error {status}")

    def arrays(self, case: Case) -> tuple[_DeviceView, _DeviceView]:
        self.synchronize()
        destination = ctypes.c_uint64(_address(self._destination))
        self._call("cuMemsetD8_v2", destination, _POISON, ctypes.c_size_t(case.nbytes))
        self.synchronize()
        return (
            _DeviceView(self._source, case.shape, case.dtype),
            _DeviceView(self._destination, case.out_shape, case.dtype),
        )

    def plain_copy(self, nbytes: int) -> Callable[[], None]:
        pointers = [ctypes.c_uint64(_address(array)) for array in (self._destination, self._source)]
        return lambda: self._call("cuMemcpyDtoDAsync_v2", *pointers, ctypes.c_size_t(nbytes), None)

    def synchronize(self) -> None:
        self._call("cuCtxSetCurrent", self._context)  # A peer may have unbound it.
        self._call("cuCtxSynchronize")

    def is_right(self, case: Case, result: Any) -> bool:
        dtype, shape, axes, out_shape = _as_integers(case)
        source = _DeviceView(self._source, shape, dtype)
        actual = _DeviceView(result, out_shape, dtype)
        if importlib.util.find_spec("torch"):
            import torch

            if torch.cuda.is_available():
                source, actual = (torch.as_tensor(view, device="cuda") for view in (source, actual))
                return torch.equal(source.permute(axes), actual)
        if importlib.util.find_spec("cupy"):
            import cupy

            return bool((cupy.asarray(source).transpose(axes) == cupy.asarray(actual)).all())
        host = np.empty(case.nbytes, np.uint8)
        arguments = ctypes.c_void_p(host.ctypes.data), ctypes.c_uint64(_address(result))
        self._call("cuMemcpyDtoH_v2", *arguments, ctypes.c_size_t(host.nbytes))
        return super().is_right(case, host)


DEVICES = {device.name: device for device in (Cpu, Cuda)}

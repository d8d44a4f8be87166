"""What measuring needs of a device: two large buffers, a plain copy, a wait and a check."""

import abc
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
from pyck._runtime import loader

_POISON = 0xFF
_FINITE = 0xBF  # Bytes under this mask are finite in every float type. A peer may alter a NaN.

_THREADED_COPY_FROM = 2**22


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
    rounds: int  # How many queues are timed, by default.

    @abc.abstractmethod
    def arrays(self, case: Case) -> tuple[Any, Any]:
        """The case's input and its output, which holds poison."""

    @abc.abstractmethod
    def plain_copy(self, nbytes: int) -> Callable[[], Any]:
        """The baseline: a function that copies that many bytes from one buffer to the other."""

    def allocating_copy(self, nbytes: int) -> Callable[[], Any]:
        """The baseline for jobs that allocate their result, where that costs anything."""
        return self.plain_copy(nbytes)

    @abc.abstractmethod
    def synchronize(self) -> None:
        """Returns once all queued work is done."""

    @abc.abstractmethod
    def is_right(self, case: Case, result: Any) -> bool:
        """Whether a C-contiguous result has the right bits, by an oracle other than pyck."""


class Cpu(Device):
    name = "cpu"
    launches = 1
    rounds = 5

    def __init__(self, nbytes: int) -> None:
        self._source = np.random.SFC64(0).random_raw(nbytes // 8 + 1).view(np.uint8)
        self._source &= _FINITE
        self._destination = np.full(nbytes, _POISON, np.uint8)
        self._expected = np.empty(nbytes, np.uint8)
        self._expected_case: Case | None = None
        self._cores = len(os.sched_getaffinity(0))
        self._pool = ThreadPoolExecutor(self._cores)
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        threads = pyck.get_num_threads()
        self.hardware = (
            f"{model[1] if model else platform.machine()}, {self._cores} cores, "
            f"{loader.cpu().backend.name}"
            + (f", pyck on {threads} threads" if threads != self._cores else "")
        )

    def host_input(self, case: Case) -> np.ndarray:
        return np.ndarray(case.shape, case.dtype, self._source)

    def arrays(self, case: Case) -> tuple[np.ndarray, np.ndarray]:
        self._destination[: case.nbytes] = _POISON
        return self.host_input(case), np.ndarray(case.out_shape, case.dtype, self._destination)

    def plain_copy(self, nbytes: int) -> Callable[[], Any]:
        arrays = self._destination[:nbytes], self._source[:nbytes]
        if nbytes < _THREADED_COPY_FROM:
            return lambda: np.copyto(*arrays)
        parts = [np.array_split(array, self._cores) for array in arrays]
        return lambda: list(self._pool.map(np.copyto, *parts))

    def allocating_copy(self, nbytes: int) -> Callable[[], Any]:
        import torch

        return torch.from_numpy(self._source[:nbytes]).clone

    def synchronize(self) -> None:
        """Calls on the CPU return when they are done."""

    def is_right(self, case: Case, result: Any) -> bool:
        dtype, shape, axes, out_shape = _as_integers(case)
        expected = np.ndarray(out_shape, dtype, self._expected)
        if case != self._expected_case:
            moved = np.ndarray(shape, dtype, self._source).transpose(axes)
            self._on_each_core(np.copyto, expected, moved)
            self._expected_case = case
        actual = np.ndarray(out_shape, dtype, np.asarray(result))
        return all(self._on_each_core(np.array_equal, actual.reshape(-1), expected.reshape(-1)))

    def _on_each_core(self, function: Callable[..., Any], *arrays: np.ndarray) -> list[Any]:
        return list(self._pool.map(function, *(np.array_split(a, self._cores) for a in arrays)))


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
    """The first GPU. Its arrays are torch's."""

    name = "cuda"
    launches = 100  # The host's time to start a queue, and to wake after it, is then under 1%.
    rounds = 3

    def __init__(self, nbytes: int) -> None:
        import torch

        self._torch = torch
        torch.manual_seed(0)
        words = torch.empty(nbytes // 8 + 1, dtype=torch.int64, device=self.name)
        self._source = words.random_(-(2**63), None).view(torch.uint8).bitwise_and_(_FINITE)
        self._destination = torch.empty_like(self._source)
        self.hardware = torch.cuda.get_device_name()

    def arrays(self, case: Case) -> tuple[Any, Any]:
        self.synchronize()
        self._destination[: case.nbytes] = _POISON
        self.synchronize()
        return (
            self._tensor(self._source, case.shape, case.dtype),
            self._tensor(self._destination, case.out_shape, case.dtype),
        )

    def plain_copy(self, nbytes: int) -> Callable[[], Any]:
        destination, source = self._destination[:nbytes], self._source[:nbytes]
        return lambda: destination.copy_(source)

    def synchronize(self) -> None:
        self._torch.cuda.synchronize()

    def is_right(self, case: Case, result: Any) -> bool:
        dtype, shape, axes, out_shape = _as_integers(case)
        expected = self._tensor(self._source, shape, dtype).permute(axes)
        return self._torch.equal(self._tensor(result, out_shape, dtype), expected)

    def _tensor(self, owner: Any, shape: tuple[int, ...], dtype: np.dtype) -> Any:
        return self._torch.as_tensor(_DeviceView(owner, shape, dtype), device=self.name)


DEVICES = {device.name: device for device in (Cpu, Cuda)}

"""The peers that are libraries for permutes alone: HPTT and cuTENSOR, called through ctypes.

Both compute `out = 1 * x` on floats, so a case's items pose as floats of their size.
"""

import ctypes
import functools
import importlib.metadata
import os
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from cases import Case
from devices import Device

HPTT_VARIABLE = "PYCK_HPTT_LIBRARY"
CUTENSOR_WHEEL = "cutensor-cu13"

_HPTT_FUNCTIONS = {
    4: ("sTensorTranspose", ctypes.c_float),
    8: ("dTensorTranspose", ctypes.c_double),
}

# By item size: a cudaDataType_t, the bits to compute in, and the type of the factor's two parts.
_CUTENSOR_TYPES = {
    2: (2, 32, ctypes.c_float),
    4: (0, 32, ctypes.c_float),
    8: (1, 64, ctypes.c_double),
    16: (5, 64, ctypes.c_double),
}
_IDENTITY, _DEFAULT_ALGORITHM, _NO_JIT = 1, -1, 0
_ALIGNMENT = 256  # Of every allocation on a GPU.


def _array(kind: Any, values: Sequence[int]) -> Any:
    return (kind * len(values))(*values)


def hptt_is_missing() -> str | None:
    return None if os.environ.get(HPTT_VARIABLE) else f"{HPTT_VARIABLE} names no library"


def hptt(device: Device, case: Case) -> Callable[[], Any]:
    """On every core, with the plan that HPTT estimates."""
    if case.dtype.itemsize not in _HPTT_FUNCTIONS:
        raise NotImplementedError("HPTT is run on items of 4 and 8 bytes")
    name, real = _HPTT_FUNCTIONS[case.dtype.itemsize]
    function = getattr(ctypes.CDLL(os.environ[HPTT_VARIABLE]), name)
    x, out = device.arrays(case)
    axes, shape = _array(ctypes.c_int, case.axes), _array(ctypes.c_int, case.shape)
    source, target = (ctypes.c_void_p(each.ctypes.data) for each in (x, out))
    threads, row_major = len(os.sched_getaffinity(0)), 1

    def job() -> Any:
        function(
            axes, len(axes), real(1), source, shape, None, real(0), target, None, threads, row_major
        )
        return out

    return job


def cutensor_is_missing() -> str | None:
    found = any(importlib.metadata.distributions(name=CUTENSOR_WHEEL))
    return None if found else f"{CUTENSOR_WHEEL} is not installed"


@functools.cache
def _cutensor_library() -> ctypes.CDLL:
    wheel = importlib.metadata.distribution(CUTENSOR_WHEEL)
    library = ctypes.CDLL(str(wheel.locate_file("cutensor/lib/libcutensor.so.2")))
    library.cutensorGetErrorString.restype = ctypes.c_char_p
    return library


def _call(name: str, *arguments: Any) -> None:
    library = _cutensor_library()
    if status := getattr(library, f"cutensor{name}")(*arguments):
        raise RuntimeError(f"cutensor{name}: {library.cutensorGetErrorString(status).decode()}")


@functools.cache
def _cutensor_handle() -> ctypes.c_void_p:
    _call("Create", ctypes.byref(handle := ctypes.c_void_p()))
    return handle


def _create(kind: str, *arguments: Any) -> ctypes.c_void_p:
    _call(f"Create{kind}", _cutensor_handle(), ctypes.byref(made := ctypes.c_void_p()), *arguments)
    return made


def cutensor(device: Device, case: Case) -> Callable[[], Any]:
    """With its default plan, which is made beforehand, on the default stream."""
    if case.dtype.itemsize not in _CUTENSOR_TYPES:
        raise NotImplementedError("cuTENSOR has no type for single bytes")
    data_type, bits, real = _CUTENSOR_TYPES[case.dtype.itemsize]
    x, out = device.arrays(case)

    def described(modes: Sequence[int]) -> tuple[Any, Any]:
        modes = modes[::-1]  # Without strides, its first mode is the fastest.
        lengths = _array(ctypes.c_int64, [case.shape[mode] for mode in modes])
        tensor = _create("TensorDescriptor", len(modes), lengths, None, data_type, _ALIGNMENT)
        return tensor, _array(ctypes.c_int32, modes)

    compute = ctypes.c_void_p.in_dll(_cutensor_library(), f"CUTENSOR_COMPUTE_DESC_{bits}F")
    source, target = described(range(len(case.shape))), described(case.axes)
    operation = _create("Permutation", *source, _IDENTITY, *target, compute)
    preference = _create("PlanPreference", _DEFAULT_ALGORITHM, _NO_JIT)
    plan = _create("Plan", operation, preference, ctypes.c_uint64(0))
    one, addresses = _array(real, [1, 0]), [ctypes.c_void_p(each.data_ptr()) for each in (x, out)]

    def job() -> Any:
        _call("Permute", _cutensor_handle(), plan, one, *addresses, None)
        return out

    weakref.finalize(job, _call, "DestroyPlan", plan).atexit = False
    return job

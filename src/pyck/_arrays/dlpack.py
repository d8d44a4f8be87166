"""DLPack 1.x, as consumer and as producer."""

import operator
from typing import Any

from pyck import _ext
from pyck._arrays.dtypes import as_numpy_dtype
from pyck._ext import LEGACY_DEFAULT, Device, Operand, refuse_legacy_in_capture
from pyck._runtime import loader
from pyck._runtime.streams import current_streams

CPU, CUDA, PINNED_HOST, MANAGED = 1, 2, 3, 13
NO_SYNCHRONIZATION = -1
NO_AMD = "pyck does not support AMD GPUs, only the CPU and CUDA"
_ROCM = 10

# (code, bits, lanes) by the name that NumPy or ml_dtypes gives the type.
_ITEM_TYPES = {
    **{f"int{bits}": (0, bits, 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits, 1) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (2, bits, 1) for bits in (16, 32, 64)},
    "bfloat16": (4, 16, 1),
    "complex64": (5, 64, 1),
    "complex128": (5, 128, 1),
    "bool": (6, 8, 1),
    "float8_e3m4": (7, 8, 1),
    "float8_e4m3": (8, 8, 1),
    "float8_e4m3b11fnuz": (9, 8, 1),
    "float8_e4m3fn": (10, 8, 1),
    "float8_e4m3fnuz": (11, 8, 1),
    "float8_e5m2": (12, 8, 1),
    "float8_e5m2fnuz": (13, 8, 1),
    "float8_e8m0fnu": (14, 8, 1),
}
_NAMES = {item_type: name for name, item_type in _ITEM_TYPES.items()}


def consume(producer: Any, stream: int, *, writing: bool, in_capture: int | None) -> Operand:
    """The producer's memory, ready for use on `stream` or, without one, the legacy default.

    `in_capture` is the stream argument that keeps the producer out of a stream that is capturing.
    """
    device = device_at(producer.__dlpack_device__())
    if device is None:
        stream, argument = 0, None
    elif stream == NO_SYNCHRONIZATION:  # The caller will not use the memory.
        stream, argument = 0, NO_SYNCHRONIZATION
    else:
        stream = stream or LEGACY_DEFAULT
        if stream == LEGACY_DEFAULT and in_capture is not None:
            # The producer may have it wait for torch's or CuPy's current stream.
            refuse_legacy_in_capture(device, current_streams(device))
        argument = in_capture if device.is_capturing(stream) else stream
    try:
        capsule = _capsule_of(producer, argument)
    except Exception:
        if argument is None:
            raise
        # Some producers, such as TensorFlow, take no stream. None means the legacy default one.
        capsule, stream = _capsule_of(producer, None), stream and LEGACY_DEFAULT
    tensor = _ext.ConsumedCapsule(capsule)
    if device_at(tensor.device) is not device:
        raise BufferError(f"__dlpack_device__ disagrees with the capsule's device {tensor.device}")
    if tensor.item_type not in _NAMES:
        raise BufferError(f"unsupported DLPack type: (code, bits, lanes) is {tensor.item_type}")
    if writing and tensor.copied:
        raise ValueError("out exported a copy of its memory, so the result would be lost")
    dtype = as_numpy_dtype(_NAMES[tensor.item_type])
    size = dtype.itemsize
    operand = Operand(
        tensor.data, tensor.shape, tensor.strides, size, size, dtype, device, stream, tensor
    )
    operand.read_only = tensor.read_only
    operand.borrowed = True
    return operand


def _capsule_of(producer: Any, stream: int | None) -> object:
    try:
        return producer.__dlpack__(stream=stream, max_version=_ext.DLPACK_VERSION)
    except TypeError:
        return producer.__dlpack__(stream=stream)


def item_type_of(operand: Operand) -> tuple[int, int, int]:
    dtype = as_numpy_dtype(operand.dtype)
    if not dtype.isnative or dtype.name not in _ITEM_TYPES:
        raise BufferError(f"DLPack has no type for dtype {dtype}")
    return _ITEM_TYPES[dtype.name]


def produce(operand: Operand, max_version: tuple[int, int] | None, *, copied: bool) -> object:
    """A capsule that keeps `operand` alive. The caller has dealt with streams."""
    location = (CPU, 0) if operand.device is None else (CUDA, operand.device.index)
    versioned = max_version is not None and max_version[0] >= _ext.DLPACK_VERSION[0]
    return _ext.make_capsule(operand, location, item_type_of(operand), versioned, copied)


def device_at(location: Any) -> Device | None:
    try:
        kind, index = location
        kind, index = operator.index(kind), operator.index(index or 0)
    except (TypeError, ValueError):
        raise BufferError(
            f"__dlpack_device__ returned {location!r}, not a device type and a number"
        ) from None
    if kind in (CPU, PINNED_HOST):
        return None
    if kind in (CUDA, MANAGED):
        return loader.cuda().device(index)
    if kind == _ROCM:
        raise BufferError(f"the array is on DLPack device type {kind}, which is ROCm: {NO_AMD}")
    raise BufferError(
        f"the array is on DLPack device type {kind}, but pyck serves only the CPU and CUDA"
    )

"""Copies between the host and a device."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from pyck import _ext
from pyck._arrays.dtypes import as_numpy_dtype
from pyck._ext import LEGACY_DEFAULT, Device, Operand
from pyck._runtime import loader

# Only contiguous bytes cross the bus, so strided arrays are packed in slabs of at most this size.
SLAB_BYTES = 16 << 20


def upload(source: Operand, device: Device) -> Operand:
    """A C-contiguous copy of a host operand, complete on return."""
    as_numpy_dtype(source.dtype)  # Refuses items that a DeviceArray cannot name.
    result = device.allocate(source, False, LEGACY_DEFAULT)
    position = result.data
    for slab in _slabs(source):
        packed = slab
        if not slab.is_c_contiguous:
            packed = host_array_like(slab)
            move_on_host(slab, packed)
        device.transfer(packed.data, position, slab.nbytes, LEGACY_DEFAULT)
        position += slab.nbytes
    return result


def download(source: Operand, device: Device) -> Operand:
    """A C-contiguous copy of an operand on `device`, complete on return. An ndarray owns it."""
    stream = source.stream or LEGACY_DEFAULT
    if device.is_capturing(stream):
        raise ValueError(f"cannot copy to the host while stream {stream:#x} captures a CUDA graph")
    result = host_array_like(source)
    position = result.data
    for slab in _slabs(source):
        packed = slab
        if not slab.is_c_contiguous:
            packed = device.allocate(slab, False, stream)
            _ext.move_operand(slab, packed, stream)
        device.transfer(packed.data, position, slab.nbytes, stream)
        position += slab.nbytes
    return result


def move_on_host(source: Operand, destination: Operand) -> None:
    if _ext.get_cpu() is None:
        loader.cpu()
    _ext.move_operand(source, destination, _ext.NO_STREAM)


def host_array_like(operand: Operand) -> Operand:
    return _ext.making_room(_ext.allocate_ndarray, operand, as_numpy_dtype(operand.dtype), False)


def _slabs(operand: Operand) -> Iterator[Operand]:
    """Pieces that follow each other in C order, each of them contiguous or small."""
    if operand.nbytes == 0:
        return
    if operand.is_c_contiguous or operand.nbytes <= SLAB_BYTES:
        yield operand
        return
    axis, length = next((axis, n) for axis, n in enumerate(operand.shape) if n > 1)
    step = max(1, SLAB_BYTES // (operand.nbytes // length))
    for start in range(0, length, step):
        yield from _slabs(operand.narrowed(axis, start, min(step, length - start)))


def on_host(source: Operand) -> NDArray[Any]:
    """A C-contiguous copy. Waits for the work queued on its stream."""
    if source.device is None:
        result = host_array_like(source)
        move_on_host(source, result)
    else:
        result = download(source, source.device)
    array: NDArray[Any] = result.owner
    return array

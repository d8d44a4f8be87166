"""A buffer on a CUDA device, for programs with no other GPU library."""

import math
from typing import Any, NoReturn, final

import numpy as np

from pyck._arrays import cuda_array_interface, dlpack
from pyck._arrays.dtypes import as_numpy_dtype
from pyck._arrays.readers import Readers
from pyck._arrays.transfer import download
from pyck._ext import LEGACY_DEFAULT, Device, Operand, checked_handle, move_operand


@final
class DeviceArray:
    """A contiguous array in the memory of a CUDA device.

    `pyck.to_device` makes one and `pyck.to_numpy` reads one. Other libraries share its memory
    through DLPack or `__cuda_array_interface__`. Its stream is the legacy default stream.
    """

    __module__ = "pyck"
    __slots__ = ("__weakref__", "_device", "_dtype", "_operand")
    _device: Device
    _dtype: np.dtype[Any]
    _operand: Operand

    def __init__(self, *args: NoReturn, **kwargs: NoReturn) -> None:
        raise TypeError("a DeviceArray cannot be constructed directly: use pyck.to_device")

    @property
    def shape(self) -> tuple[int, ...]:
        return self._operand.shape

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes."""
        return self._operand.strides

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def ndim(self) -> int:
        return self._operand.rank

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self._operand.nbytes

    @property
    def device(self) -> int:
        """The number of its CUDA device."""
        return self._device.index

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self.device})"

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError("a DeviceArray does not move to the host implicitly: use pyck.to_numpy")

    def __reduce__(self) -> NoReturn:
        raise TypeError("a DeviceArray cannot be pickled or copied: use pyck.to_numpy or pyck.copy")

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        _note_readers(self._operand, self._device)
        return cuda_array_interface.produce(self._operand)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (dlpack.CUDA, self.device)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        operand, device = self._operand, self._device
        dlpack.item_type_of(operand)  # Refuses before anything is copied.
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if tuple(dl_device) != (dlpack.CPU, 0):
                raise BufferError(f"cannot export {self} to DLPack device {dl_device}")
            if copy is not None and not copy:
                raise BufferError(f"cannot export {self} to the CPU without a copy")
            if stream is not None:
                raise ValueError(f"an export to the CPU takes stream=None, not {stream!r}")
            return dlpack.produce(download(operand, device), max_version, copied=True)
        if stream == 0:
            raise ValueError("DLPack forbids stream 0: the default stream is 1")
        unordered = stream is None or stream == dlpack.NO_SYNCHRONIZATION
        consumer = LEGACY_DEFAULT if unordered else checked_handle(stream)
        if copy:
            operand = device.allocate(self._operand, False, LEGACY_DEFAULT)
            move_operand(self._operand, operand, LEGACY_DEFAULT)
        if consumer != LEGACY_DEFAULT and not device.is_capturing(consumer):
            device.order_streams(LEGACY_DEFAULT, consumer)
        _note_readers(operand, device)
        return dlpack.produce(operand, max_version, copied=bool(copy))


def _note_readers(operand: Operand, device: Device) -> None:
    memory = operand.owner
    memory.readers = memory.readers or Readers(device)
    memory.readers.add_current()


def wrap(operand: Operand) -> DeviceArray:
    """Requires: `Device.allocate` made the operand, on the legacy default stream."""
    assert operand.device is not None
    array = object.__new__(DeviceArray)
    array._operand = operand
    array._device = operand.device
    array._dtype = as_numpy_dtype(operand.dtype)
    return array


def unwrap(array: DeviceArray) -> Operand:
    return array._operand.clone()

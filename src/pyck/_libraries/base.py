"""What pyck needs to know of an array library."""

from abc import ABC, abstractmethod
from typing import Any

from pyck import _device_array, _ext
from pyck._dtypes import as_numpy_dtype
from pyck._ext import Operand
from pyck._streams import LEGACY_DEFAULT, NO_STREAM, refuse_allocation_in_capture


class Library(ABC):
    """Reads one library's arrays and makes its results: by default, ndarrays and DeviceArrays.

    `stream` is the stream that the call will run on, or 0 while that is not known.
    """

    @abstractmethod
    def unpack(self, array: Any, stream: int) -> Operand:
        """The memory of an input, as an operand that the caller may change."""

    def inspect(self, array: Any) -> Operand:
        """The shape, dtype and device of an array whose memory will not be used yet."""
        return self.unpack(array, NO_STREAM)

    def unpack_out(self, array: Any, stream: int) -> Operand:
        return self.unpack(array, stream)

    def mark_written(self, array: Any) -> None:  # noqa: B027
        """Tells the library that pyck has written to this `out`."""

    def allocate(self, first: Any, like: Operand, fortran: bool, stream: int) -> Operand:
        """Room for a result with the shape and dtype of `like`, beside the array `first`."""
        if like.device is None:
            return _ext.allocate_ndarray(like, as_numpy_dtype(like.dtype), fortran)
        refuse_allocation_in_capture(like.device, stream)
        return like.device.allocate(like, fortran, LEGACY_DEFAULT)

    def wrap(self, first: Any, result: Operand) -> Any:
        """The array for what `allocate` returned, once the move into it is queued."""
        return result.owner if result.device is None else _device_array.wrap(result)

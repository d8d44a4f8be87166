"""The arrays whose results are ndarrays or DeviceArrays."""

from typing import Any

from pyck import _cuda_array_interface, _device_array, _dlpack, _ext
from pyck._ext import Operand
from pyck._libraries.base import Library
from pyck._plain import as_ndarray, require_plain


class NdarraySubclasses(Library):
    def unpack(self, array: Any, stream: int) -> Operand:
        require_plain(array)
        return _ext.unpack_ndarray(array)

    def unpack_out(self, array: Any, stream: int) -> Operand:
        require_plain(array)
        return _ext.unpack_ndarray_out(array)


class DeviceArrays(Library):
    def unpack(self, array: Any, stream: int) -> Operand:
        return _device_array.unwrap(array)


class AnyProducer(Library):
    """DLPack, the CUDA array interface, or whatever np.asarray accepts, in that order."""

    def unpack(self, array: Any, stream: int) -> Operand:
        shared = _shared_memory(array, stream, writing=False)
        return shared or _ext.unpack_ndarray(as_ndarray(array))

    def inspect(self, array: Any) -> Operand:
        return self.unpack(array, _dlpack.NO_SYNCHRONIZATION)

    def unpack_out(self, array: Any, stream: int) -> Operand:
        if shared := _shared_memory(array, stream, writing=True):
            return shared
        raise TypeError(
            "out must be an ndarray, or offer DLPack or the CUDA array interface, "
            f"but it is a {type(array).__name__}"
        )


def _shared_memory(array: Any, stream: int, *, writing: bool) -> Operand | None:
    require_plain(array)
    if hasattr(array, "__dlpack__") and hasattr(array, "__dlpack_device__"):
        try:
            return _dlpack.consume(
                array, stream, writing=writing, in_capture=_dlpack.NO_SYNCHRONIZATION
            )
        except BufferError:
            # The other interface can describe more, such as records and strides of odd bytes.
            if not hasattr(array, "__cuda_array_interface__"):
                raise
    if hasattr(array, "__cuda_array_interface__"):
        return _cuda_array_interface.consume(array)
    return None

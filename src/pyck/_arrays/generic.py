"""The arrays whose results are ndarrays or DeviceArrays."""

from typing import Any

from pyck import _ext
from pyck._arrays import cuda_array_interface, device_array, dlpack
from pyck._arrays.adapter import Library
from pyck._arrays.array_likes import as_ndarray, require_plain
from pyck._ext import Operand


class NdarraySubclasses(Library):
    def unpack(self, array: Any, stream: int) -> Operand:
        require_plain(array)
        return _ext.unpack_ndarray(array)

    def unpack_out(self, array: Any, stream: int) -> Operand:
        require_plain(array)
        return _ext.unpack_ndarray_out(array)


class Operands(Library):
    """Memory that pyck has unpacked or allocated already."""

    def unpack(self, array: Any, stream: int) -> Operand:
        operand: Operand = array
        return operand.clone()


class DeviceArrays(Library):
    def unpack(self, array: Any, stream: int) -> Operand:
        return device_array.unwrap(array)


class AnyProducer(Library):
    """DLPack, the CUDA array interface, or whatever np.asarray accepts, in that order."""

    def unpack(self, array: Any, stream: int) -> Operand:
        try:
            shared = _shared_memory(array, stream, writing=False)
        except (TypeError, BufferError):
            if not _converts_on_the_host(array):
                raise
            shared = None
        return shared or _ext.unpack_ndarray(as_ndarray(array))

    def inspect(self, array: Any) -> Operand:
        return self.unpack(array, dlpack.NO_SYNCHRONIZATION)

    def unpack_out(self, array: Any, stream: int) -> Operand:
        if shared := _shared_memory(array, stream, writing=True):
            return shared
        raise TypeError(
            "out must be one array: an ndarray, or one with DLPack or the CUDA array interface; "
            f"but it is a {type(array).__name__}"
        )


def _converts_on_the_host(array: Any) -> bool:
    """Whether `np.asarray` serves where DLPack has no type, as for pyarrow's bools and times."""
    if not hasattr(array, "__array__") or hasattr(array, "__cuda_array_interface__"):
        return False
    if getattr(array, "null_count", 0):
        raise TypeError(
            f"the nulls of this {type(array).__name__} would be lost: pass its .fill_null(value)"
        )
    try:
        return bool(array.__dlpack_device__()[0] == dlpack.CPU)
    except TypeError:  # pyarrow names no device for a type that it cannot export.
        return bool(getattr(array, "is_cpu", True))
    except AttributeError:
        return False


def _shared_memory(array: Any, stream: int, *, writing: bool) -> Operand | None:
    require_plain(array)
    if hasattr(array, "__dlpack__") and hasattr(array, "__dlpack_device__"):
        try:
            return dlpack.consume(
                array, stream, writing=writing, in_capture=dlpack.NO_SYNCHRONIZATION
            )
        except BufferError:
            # The other interface can describe more, such as records and strides of odd bytes.
            if not hasattr(array, "__cuda_array_interface__"):
                raise
    if hasattr(array, "__cuda_array_interface__"):
        return cuda_array_interface.consume(array)
    return None

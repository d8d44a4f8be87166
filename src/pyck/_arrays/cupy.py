"""CuPy arrays, read through their attributes, which costs a fraction of a DLPack exchange."""

from typing import Any

from pyck._arrays.adapter import Library, require_version
from pyck._arrays.dlpack import NO_AMD
from pyck._ext import LEGACY_DEFAULT, Operand, refuse_allocation_in_capture
from pyck._runtime import loader


class CuPy(Library):
    def __init__(self, cupy: Any) -> None:
        if cupy.cuda.runtime.is_hip:
            raise ValueError(f"the array is on a GPU of CuPy's ROCm build: {NO_AMD}")
        require_version(cupy, "13")
        self._cupy = cupy

    def unpack(self, array: Any, stream: int) -> Operand:
        index = array.device.id
        device = loader.cuda().device(index)
        current = self._cupy.cuda.get_current_stream(index).ptr or LEGACY_DEFAULT
        dtype = array.dtype
        return Operand(
            array.data.ptr,
            array.shape,
            array.strides,
            1,
            dtype.itemsize,
            dtype,
            device,
            current,
            array,
        )

    def allocate(self, first: Any, like: Operand, fortran: bool, stream: int) -> Operand:
        assert like.device is not None
        if stream != like.stream:
            refuse_allocation_in_capture(like.device, stream)
        with self._cupy.cuda.Device(like.device.index):
            result = self._cupy.empty(like.shape, like.dtype, "F" if fortran else "C")
        return like.packed(result.data.ptr, fortran, like.device, like.stream, result)

    def wrap(self, first: Any, result: Operand) -> Any:
        return result.owner

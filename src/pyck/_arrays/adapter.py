"""What the adapters that are written in Python share."""

import re
from typing import Any

from pyck import _ext
from pyck._arrays import device_array
from pyck._arrays.dtypes import as_numpy_dtype
from pyck._ext import LEGACY_DEFAULT, Adapter, Operand, refuse_allocation_in_capture


def has_version(library: Any, least: str) -> bool:
    def numbers(version: str) -> list[int]:
        return [int(each) for each in re.findall(r"\d+", version)]

    return numbers(library.__version__) >= numbers(least)


def require_version(library: Any, least: str) -> None:
    if not has_version(library, least):
        raise RuntimeError(
            f"pyck needs {library.__name__} {least} or later, but this is {library.__version__}"
        )


class Library(Adapter):
    """An adapter whose results are, by default, ndarrays and DeviceArrays."""

    def allocate(self, first: Any, like: Operand, fortran: bool, stream: int) -> Operand:
        if like.device is None:
            return _ext.allocate_ndarray(like, as_numpy_dtype(like.dtype), fortran)
        refuse_allocation_in_capture(like.device, stream)
        return like.device.allocate(like, fortran, LEGACY_DEFAULT)

    def wrap(self, first: Any, result: Operand) -> Any:
        return result.owner if result.device is None else device_array.wrap(result)

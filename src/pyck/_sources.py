"""The leaves of an expression: arrays of any library."""

from typing import Any

import numpy as np

from pyck import _ext
from pyck._dtypes import as_numpy_dtype
from pyck._ext import Node, Operand, Source
from pyck._forms import input_step
from pyck._libraries import library_of
from pyck._libraries.base import Library
from pyck._plain import as_ndarray

_NUMPY = library_of(np.empty(0))


class _Unpacked(Library):
    """Memory that pyck has unpacked or allocated already."""

    def unpack(self, array: Any, stream: int) -> Operand:
        operand: Operand = array
        return operand


_UNPACKED = _Unpacked()


def read_array(array: Any) -> Node:
    if type(array) is np.ndarray:
        source = Source(array, _NUMPY, _ext.unpack_ndarray(array))
        return _ext.input_node(input_step(array.shape, array.dtype), source)
    if not is_array(array):
        array = as_ndarray(array)
    library = library_of(array)
    return _read(Source(array, library, library.inspect(array)))


def read_operand(operand: Operand) -> Node:
    return _read(Source(operand, _UNPACKED, operand))


def is_array(value: Any) -> bool:
    """Whether it shares memory with pyck, unlike a number or a list."""
    return not isinstance(value, (type, np.generic)) and (
        hasattr(value, "__dlpack__") or hasattr(value, "__cuda_array_interface__")
    )


def _read(source: Source) -> Node:
    step = input_step(source.seen.shape, as_numpy_dtype(source.seen.dtype))
    return _ext.input_node(step, source)

"""The leaves of an expression: arrays of any library."""

from typing import Any

import numpy as np

from pyck import _ext
from pyck._ext import Node, Operand
from pyck._forms import input_step
from pyck._libraries import ADAPTERS, library_of
from pyck._libraries.base import Library
from pyck._plain import as_ndarray


class _Unpacked(Library):
    """Memory that pyck has unpacked or allocated already."""

    def unpack(self, array: Any, stream: int) -> Operand:
        operand: Operand = array
        return operand


_UNPACKED = _Unpacked()


def read_array(array: Any) -> Node:
    if (library := ADAPTERS.get(type(array))) is None:
        if not is_array(array):
            array = as_ndarray(array)
        library = library_of(array)
    return _ext.input_node(input_step, array, library)


def read_operand(operand: Operand) -> Node:
    return _ext.input_node(input_step, operand, _UNPACKED)


def is_array(value: Any) -> bool:
    """Whether it shares memory with pyck, unlike a number or a list."""
    return not isinstance(value, (type, np.generic)) and (
        hasattr(value, "__dlpack__") or hasattr(value, "__cuda_array_interface__")
    )

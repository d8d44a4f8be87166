"""The leaves of an expression: arrays of any library."""

from typing import Any

from pyck import _ext
from pyck._ext import Node
from pyck._forms import input_step
from pyck._libraries import ADAPTERS, library_of, stacks
from pyck._plain import as_ndarray, is_array


def read_array(array: Any) -> Node:
    if (library := ADAPTERS.get(type(array))) is None:
        if not is_array(array):
            array = stacks.stack(array) if stacks.is_stack(array) else as_ndarray(array)
        library = library_of(array)
    return _ext.input_node(input_step, array, library)

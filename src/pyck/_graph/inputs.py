"""The leaves of an expression: arrays of any library."""

from typing import Any

from pyck import _ext
from pyck._arrays import stacks
from pyck._arrays.array_likes import as_ndarray, is_array
from pyck._arrays.libraries import ADAPTERS, library_of
from pyck._ext import Node
from pyck._graph.node_types import input_step


def read_array(array: Any) -> Node:
    if (library := ADAPTERS.get(type(array))) is None:
        if not is_array(array):
            array = stacks.stack(array) if stacks.is_stack(array) else as_ndarray(array)
        library = library_of(array)
    return _ext.input_node(input_step, array, library)

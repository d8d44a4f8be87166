"""The leaves of an expression: arrays of any library."""

from typing import Any

from pyck import _ext
from pyck._arrays.dtypes import as_numpy_dtype
from pyck._arrays.libraries import library_of
from pyck._ext import ADAPTERS, Node, Source
from pyck._graph import watching
from pyck._graph.node_types import node_type_of, step_of
from pyck._runtime.caches import remember


def read_array(array: Any) -> Node:
    library = ADAPTERS.get(type(array)) or library_of(array)
    try:
        source = Source(array, library)
    except _ext.SymbolicShape:
        list(map(int, array.shape))  # torch then fixes the lengths, by a guard.
        source = Source(array, library)
    if (reads := watching.reads.get()) is not None:
        reads.append((array, watching.state_of(array)))
    return _ext.input_node(source) or read_source(source)


def read_source(source: Source) -> Node:
    node = _ext.input_node(source)
    if node is None:
        shape, dtype = source.seen.shape, as_numpy_dtype(source.seen.dtype)
        step = step_of("input", node_type_of(shape, dtype, dtype, False), None)
        remember(_ext.INPUT_STEPS, (shape, source.seen.dtype), step)
        node = _ext.input_node(source, step)
        assert node is not None
    return node

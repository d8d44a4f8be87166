"""Lists of the arrays of any library but NumPy, which stand for those arrays stacked."""

import functools
from typing import Any

import numpy as np

from pyck import _ext
from pyck._arrays.array_likes import as_ndarray, is_array
from pyck._compile.evaluation import evaluate
from pyck._compile.untyped_items import is_misaligned
from pyck._ext import ADAPTERS, MAX_RANK, Node, ViewBase
from pyck._graph import joins, reindexing
from pyck._graph.inputs import read_array
from pyck._graph.node_types import DType, Shape, node_type_of

_MOST_PARTS = _ext.MAX_JOINED_ARRAYS // 2
_LEAST_PART_BYTES = 4096  # NumPy stacks smaller arrays in less time than it takes to plan for each.


class Stack(ViewBase):
    """For arrays that torch or JAX has to see being stacked."""


def read_value(value: Any) -> Node:
    """The node of a view, or one for anything that stands for an array."""
    if type(value) not in ADAPTERS:
        if isinstance(value, ViewBase):
            return value._node
        if not is_array(value):
            value = _stack(value, None) if _is_stack(value) else as_ndarray(value)
    return value._node if type(value) is Stack else read_array(value)


def stacked(value: Any, stream: Any) -> Any:
    """One array for a list of them, and any other value as it is."""
    return _stack(value, stream) if _is_stack(value) else value


def joins_in_one_pass(value: Any) -> bool:
    """Whether it is a flat list of arrays or views that are worth reading where they lie."""
    if type(value) not in (list, tuple) or not 0 < len(value) <= _MOST_PARTS:
        return False
    first = value[0]
    if type(first) is np.ndarray and first.nbytes < _LEAST_PART_BYTES:
        return False
    return all(kind in ADAPTERS or issubclass(kind, ViewBase) for kind in set(map(type, value)))


def can_join(parts: Any) -> bool:
    """For such a list: whether the engine can read its items, and keeps their dtype."""
    nodes = list(map(read_value, parts))
    return all(node.type.engine_type and node.type.dtype.isnative for node in nodes) and not any(
        is_misaligned(node.first.seen) for node in nodes
    )


def _is_stack(value: Any) -> bool:
    """np.asarray serves the other lists."""
    if not isinstance(value, (list, tuple)):
        return False
    for _ in range(MAX_RANK):
        if isinstance(value, (list, tuple)) and value:
            value = value[0]
    if isinstance(value, ViewBase):
        if value._node.first.library is None:
            return True
        value = value._node.first.array
    return is_array(value) and not isinstance(value, np.ndarray)


def _stack(items: Any, stream: Any) -> Any:
    """As np.stack, at every level of nesting. The result has the library of the first array."""
    lengths, parts = _flattened(items)
    nodes = [read_value(part) for part in parts]
    shapes = list(dict.fromkeys(node.type.shape for node in nodes))
    if len(shapes) > 1:
        raise ValueError(f"cannot stack arrays of shapes {shapes[0]} and {shapes[1]}")
    dtype = functools.reduce(np.promote_types, {node.type.dtype for node in nodes})
    shape = node_type_of((*lengths, *shapes[0]), dtype, dtype, False).shape  # Checks the limits.

    try:
        if not any(node.first.library is None for node in nodes):
            return _copied_together(parts, nodes, shape, dtype, stream)
    except _ext.NeedsFramework:
        pass
    return Stack(reindexing.reshape(joins.stack(nodes, 0, dtype), shape))


def _copied_together(
    parts: list[Any], nodes: list[Node], shape: Shape, dtype: DType, stream: Any
) -> Any:
    call = _ext.Call(stream)
    home = call.take(nodes[0].first, False)
    call.require_stream_used()
    whole = call.allocate(home, _ext.blank_operand(shape, dtype, call.device, 0), False)
    rows = whole.with_shape((len(parts), *nodes[0].type.shape))
    stream = call.stream or None
    for k, (part, node) in enumerate(zip(parts, nodes, strict=True)):
        row = rows.narrowed(0, k, 1)
        if _ext.copy(part, False, row, stream) is None:
            evaluate(_ext.Graph([node]), [row], stream, broadcast=True)
    return call.wrap(home, whole)


def _flattened(items: Any) -> tuple[Shape, list[Any]]:
    """The lengths of the levels that hold only sequences, and the items of the last."""
    lengths, parts = [], [items]
    while all(isinstance(part, (list, tuple)) for part in parts):
        counts = list(dict.fromkeys(map(len, parts)))
        if len(counts) > 1:
            raise ValueError(f"cannot stack lists of {counts[0]} and {counts[1]} items")
        lengths += counts
        parts = [item for part in parts for item in part]
    return tuple(lengths), parts

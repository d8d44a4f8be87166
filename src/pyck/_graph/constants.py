"""Nodes that read no array: one number everywhere, or each position's own."""

from typing import Any

import numpy as np

from pyck import _ext
from pyck._ext import Node
from pyck._graph import casts, reindexing
from pyck._graph.inputs import read_source
from pyck._graph.node_types import (
    DType,
    Shape,
    native,
    node_type_of,
    require_numbers,
    scalar,
    step_of,
)

INDEX = np.dtype(np.intp)


def full(beside: Node, shape: Shape, value: Any, dtype: DType) -> Node:
    """`value` is a constant node, or a number that is stored as NumPy would store it."""
    require_numbers("a fill", node_type_of((), dtype, dtype, True))
    if not isinstance(value, Node):
        item = _ext.in_standard_float_mode(np.array, value, native(dtype))
        value = scalar(item[()])
    item = casts.astype(value, dtype)
    step = step_of("like", node_type_of(shape, dtype, dtype, False), None)
    return _ext.combine(step, ((), ()), (item, read_source(beside.first)))


def spread(value: Any, beside: Node, shape: Shape, dtype: DType) -> Node:
    """A number or a node, cast and broadcast as by an assignment."""
    is_node = isinstance(value, Node) and not value.type.constant
    # A host array with no axes is a scalar on a device, too.
    if not is_node or (beside.first.seen.device and not value.anchored and not value.type.shape):
        return full(beside, shape, value, dtype)
    return reindexing.broadcast_into(casts.astype(value, dtype), shape)


def positions(beside: Node, shape: Shape, axis: int) -> Node:
    """Each index along `axis`, ready to broadcast to the shape."""
    step = step_of("count", node_type_of((shape[axis],), INDEX, INDEX, False), None)
    numbers = read_source(beside.first).then((step,))
    return reindexing.reshape(numbers, [n if k == axis else 1 for k, n in enumerate(shape)])

"""Lists of the arrays of any library but NumPy, which stand for those arrays stacked."""

import functools
from typing import Any

import numpy as np

import pyck
from pyck import _ext
from pyck._arrays.array_likes import is_array
from pyck._ext import MAX_RANK, Adapter, Node, Operand
from pyck._graph.node_types import Shape, node_type_of
from pyck._runtime.streams import LEGACY_DEFAULT


class Stacks(Adapter):
    """Results belong to the library of the first array."""

    def unpack(self, array: Any, stream: int) -> Operand:
        return _stacked(array, stream)

    def unpack_out(self, array: Any, stream: int) -> Operand:
        raise TypeError(f"out must be one array, but it is a {type(array).__name__}")

    def allocate(self, first: Any, like: Operand, fortran: bool, stream: int) -> Operand:
        home = _node_of(_first_item(first)).first
        return home.library.allocate(home.array, like, fortran, stream)

    def wrap(self, first: Any, result: Operand) -> Any:
        home = _node_of(_first_item(first)).first
        return home.library.wrap(home.array, result)


def is_stack(value: Any) -> bool:
    """np.asarray serves the other lists."""
    if not isinstance(value, (list, tuple)):
        return False
    first = _first_item(value)
    if isinstance(first, _ext.ViewBase):
        first = first._node.first.array
    return is_array(first) and not isinstance(first, np.ndarray)


def stack(items: Any) -> Any:
    """As np.stack, at every level of nesting."""
    return Stacks().wrap(items, _stacked(items, 0))


def _first_item(items: Any) -> Any:
    for _ in range(MAX_RANK):
        if isinstance(items, (list, tuple)) and items:
            items = items[0]
    return items


def _node_of(item: Any) -> Node:
    return pyck.view(item)._node


def _stacked(items: Any, stream: int) -> Operand:
    lengths, parts = _flattened(items)
    nodes = [_node_of(part) for part in parts]
    shapes = list(dict.fromkeys(node.type.shape for node in nodes))
    if len(shapes) > 1:
        raise ValueError(f"cannot stack arrays of shapes {shapes[0]} and {shapes[1]}")
    dtype = functools.reduce(np.promote_types, {node.type.dtype for node in nodes})
    shape = node_type_of((*lengths, *shapes[0]), dtype, dtype, False).shape  # Checks the limits.

    home = nodes[0].first
    beside = home.unpack(stream, False)
    like = _ext.blank_operand(shape, dtype, beside.device, beside.stream)
    stream = 0 if beside.device is None else stream or beside.stream or LEGACY_DEFAULT
    whole = _ext.making_room(home.library.allocate, home.array, like, False, stream)
    rows = whole.with_shape((len(parts), *shapes[0]))
    for k, part in enumerate(parts):
        pyck.copy(part, out=rows.narrowed(0, k, 1), stream=stream or None)
    return whole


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

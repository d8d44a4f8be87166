"""Nodes for whatever a caller may give where a view could stand."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyck._arrays import device_array, transfer
from pyck._arrays.array_likes import as_ndarray, is_array, require_plain_arithmetic
from pyck._compile.stacks import read_value
from pyck._ext import ADAPTERS, Node, ViewBase
from pyck._graph import constants, joins
from pyck._graph.arithmetic import Value
from pyck._graph.inputs import read_array
from pyck._graph.missing import missing
from pyck._graph.node_types import scalar


def node_of(x: Any) -> Node:
    if isinstance(x, ViewBase):
        return x._node
    return read_array(x) if type(x) in ADAPTERS else read_value(x)


def operand_of(x: Any) -> Node:
    """As `node_of`, for arithmetic."""
    if isinstance(x, ViewBase):
        return x._node
    require_plain_arithmetic(x)
    return read_value(x)


def value_of(x: Any) -> Value:
    """An operand of arithmetic."""
    kind = type(x)
    if isinstance(x, ViewBase):
        return x._node
    if kind is int or kind is float or kind is complex:
        return x  # type: ignore[no-any-return]
    if kind is bool:
        return scalar(np.bool_(x))
    if isinstance(x, np.generic):
        return scalar(x)
    return operand_of(x)


def values_of(operands: Sequence[Any]) -> list[Value]:
    """Operands of arithmetic, of which at least one is an array."""
    values = [value_of(each) for each in operands]
    if values and not any(isinstance(each, Node) and not each.type.constant for each in values):
        # A NumPy scalar is as strong as an array, so it goes before any Python number.
        position = next((k for k, each in enumerate(values) if isinstance(each, Node)), 0)
        values[position] = read_value(operands[position])
    return values


def indices_of(value: Any, beside: Node) -> Node:
    is_empty = isinstance(value, (list, tuple, range)) and not np.size(value)
    node = node_beside(value, beside, constants.INDEX if is_empty else None)
    if node.type.dtype == bool:
        raise missing("indexing by a mask")
    return node


def node_beside(value: Any, beside: Node, dtype: np.dtype[Any] | None = None) -> Node:
    """An operand. Numbers and lists of them are taken in `dtype`, to the device of `beside`."""
    if isinstance(value, ViewBase) or is_array(value):
        return operand_of(value)
    if isinstance(value, (list, tuple)) and any(isinstance(each, ViewBase) for each in value):
        return joins.stack([node_beside(each, beside, dtype) for each in value], 0)
    node = operand_of(value if dtype is None else np.array(as_ndarray(value).tolist(), dtype))
    device, seen = beside.first.seen.device, node.first.seen
    if device is None or seen.device is not None:
        return node
    return read_array(device_array.wrap(transfer.upload(seen, device)))

"""Lets a few numbers in an ndarray, such as the means of three channels, meet a device's arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyck import _ext
from pyck._ext import Node
from pyck._graph import constants, reindexing
from pyck._graph.inputs import read_array
from pyck._graph.node_types import step_of

_MOST_ITEMS = 32


def on_one_device(operands: Sequence[Any]) -> tuple[Any, ...] | None:
    """With each small ndarray beside the first operand on a device; or None, for no change."""
    nodes = [each for each in operands if isinstance(each, Node) and each.anchored]
    home = next((node for node in nodes if node.first.seen.device is not None), None)
    if home is None or not any(map(_is_small, nodes)):
        return None
    return tuple(
        _as_scalars(each, home) if each in nodes and _is_small(each) else each for each in operands
    )


def _is_small(node: Node) -> bool:
    array = node.first.array
    return node.step.kind == "input" and type(array) is np.ndarray and 0 < array.size <= _MOST_ITEMS


def _as_scalars(node: Node, home: Node) -> Node:
    """Each item is a 0-d array on the same memory, and so is read at each call."""
    array = node.first.array
    items = [read_array(array[(*index, ...)]) for index in np.ndindex(array.shape)]
    parts = tuple(constants.full(home, (1,), item, array.dtype) for item in items)
    step = step_of("concatenate", parts[0].type.with_shape((len(parts),)), (0, *(1,) * len(parts)))
    return reindexing.reshape(_ext.combine(step, ((),) * len(parts), parts), array.shape)

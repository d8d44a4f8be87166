"""Nodes that read another at the positions which arrays of indices give."""

import math
from typing import Any

import numpy as np

from pyck import _ext
from pyck._ext import Node
from pyck._graph import constants, reindexing, ufuncs
from pyck._graph.arithmetic import converted, where
from pyck._graph.node_types import Shape, native, node_type_of, require_engine_type, step_of
from pyck._graph.ufuncs import RULES

_MODES = ("raise", "wrap", "clip")
_SUMMED = ("float32", "float64")

# Indices that each serve this many items are worth converting first: see materialising.py.
OF_ROWS = "of rows"
_LEAST_ROW = 8


def take(
    x: Node, indices: Node, axis: int, mode: str = "raise", named_axis: int | None = None
) -> Node:
    """As np.take. An error calls the axis `named_axis`, if that is given."""
    old, own = x.type.shape, indices.type.shape
    shape = (*old[:axis], *own, *old[axis + 1 :])
    indices = _in_range(indices, old[axis], axis if named_axis is None else named_axis, mode)
    return _take(x, indices, (*own, *(1 for _ in old[axis + 1 :])), shape, axis)


def take_along_axis(x: Node, indices: Node, axis: int, named_axis: int | None = None) -> Node:
    old, own = x.type.shape, indices.type.shape
    if len(old) != len(own):
        raise ValueError(
            f"indices of shape {own} must have as many axes as the array, of shape {old}"
        )
    try:
        shape = reindexing.common_shape([(*old[:axis], 1, *old[axis + 1 :]), own])
    except ValueError:
        raise IndexError(
            f"indices of shape {own} do not fit shape {old} beside axis {axis}"
        ) from None
    x = reindexing.broadcast_to(x, (*shape[:axis], old[axis], *shape[axis + 1 :]))
    indices = _in_range(indices, old[axis], axis if named_axis is None else named_axis, "raise")
    return _take(x, indices, own, shape, axis)


def take_within(x: Node, indices: Node, axis: int) -> Node:
    """Requires: the indices have the result's shape, and are in range."""
    return _take(x, indices, indices.type.shape, indices.type.shape, axis)


def scatter_add(values: Node, indices: Node, length: int) -> Node:
    """The sums of `values[o, i, c]` at `[o, indices[o, i, c], c]`. The indices may broadcast."""
    outer, _, columns = reindexing.common_shape([values.type.shape, indices.type.shape])
    shape = outer, length, columns
    if length < 0 or indices.type.held != constants.INDEX or values.type.held.name not in _SUMMED:
        raise ValueError(f"cannot scatter {values.type.held} by {indices.type.held} into {shape}")
    if 0 in shape or 0 in values.type.shape:
        return constants.full(values, shape, 0, values.type.held)
    step = step_of(
        "scatter", node_type_of(shape, values.type.held, values.type.held, False), length
    )
    return _ext.combine(step, ((), ()), (values, indices))


def _take(x: Node, indices: Node, aligned: Shape, shape: Shape, axis: int) -> Node:
    """The indices have the shape `aligned` among the result's last axes."""
    require_engine_type("take", x.type)
    if x.type.shape[axis] == 0:  # Then there are no indices.
        return constants.full(x, shape, 0, x.type.dtype)
    if indices.anchored and 0 < _LEAST_ROW * math.prod(aligned) <= math.prod(shape):
        indices = converted(indices, constants.INDEX)
        indices = indices.then((step_of("relabel", indices.type, OF_ROWS),))
    if indices.type.shape:  # One host number must stay fit for any device.
        indices = reindexing.reshape(indices, aligned)
    indices = indices.then(reindexing.broadcast_steps(indices.type, shape, "broadcast"))
    return _ext.combine(step_of("take", x.type.with_shape(shape), axis), ((), ()), (x, indices))


def _in_range(indices: Node, length: int, axis: int, mode: str) -> Node:
    """From 0 up to `length`, by NumPy's rule for the mode."""
    if not isinstance(mode, str) or mode not in _MODES:
        raise ValueError(f"mode must be one of {', '.join(map(repr, _MODES))}, not {mode!r}")
    dtype, shape = native(indices.type.dtype), indices.type.shape
    if dtype.kind not in "iu":
        raise IndexError(f"indices must be integers, but these are {dtype} of shape {shape}")
    if length == 0 and 0 not in shape:
        raise IndexError(
            f"axis {axis} is empty, so none of the indices of shape {shape} is in bounds"
        )
    indices, limits = converted(indices, dtype), np.iinfo(dtype)
    if 0 in shape or (limits.min == 0 and limits.max < length) or _is_position(indices, length):
        return indices
    if mode == "clip":
        return ufuncs.clip(indices, 0, length - 1)
    if mode == "raise" and limits.max >= length:
        indices = indices.then((step_of("checked", indices.type, (length, axis)),))
    if length > limits.max:
        indices = converted(indices, constants.INDEX)
    if mode == "wrap":
        return RULES[np.remainder](indices, length)
    return (
        indices
        if limits.min == 0
        else where(RULES[np.less](indices, 0), RULES[np.add](indices, length), indices)
    )


def _is_position(indices: Node, length: int) -> bool:
    """Whether they come of an argmin or an argmax over no more items than that."""
    while indices.step.kind in ("reindex", "broadcast") and len(indices.operands) == 1:
        indices = indices.operands[0]
    if indices.step.kind != "reduce" or indices.step.detail[1] != "position":
        return False
    return (
        math.prod(indices.operands[0].type.shape[axis] for axis in indices.step.detail[2]) <= length
    )


def index(x: Node, items: list[Any]) -> Node:
    """NumPy's indexing, where some items are nodes of integers."""
    is_basic = [item is None or item is ... or isinstance(item, slice) for item in items]
    arrays = [item for item in items if isinstance(item, Node)]
    try:
        shape = reindexing.common_shape([each.type.shape for each in arrays])
    except ValueError as error:
        raise IndexError(f"the arrays of an index must broadcast: {error}") from None

    # The basic part comes first, and leaves the arrays' axes whole.
    basic = reindexing.index(
        x, tuple(slice(None) if isinstance(each, Node) else each for each in items)
    )
    skipped = len(x.type.shape) - sum(item is not None and item is not ... for item in items)
    axes, named, starts, axis, old_axis = [], [], [], 0, 0
    for item, plain in zip(items, is_basic, strict=True):
        starts += [] if plain else [axis]
        if isinstance(item, Node):
            axes.append(axis)
            named.append(old_axis)
        axis += skipped if item is ... else plain or isinstance(item, Node)
        old_axis += skipped if item is ... else item is not None

    # The new axes stand where the arrays and integers did, if those were together, and else first.
    advanced = [k for k, plain in enumerate(is_basic) if not plain]
    place = starts[0] if advanced[-1] - advanced[0] < len(advanced) else 0
    others = [k for k in range(len(basic.type.shape)) if k not in axes]
    x = reindexing.permute(basic, [*others[:place], *axes, *others[place:]])
    x = take(x, reindexing.broadcast_to(arrays[0], shape), place, named_axis=named[0])
    for array, name in zip(arrays[1:], named[1:], strict=True):
        axis = place + len(shape)
        own = (
            (1,) * (axis - len(array.type.shape))
            + array.type.shape
            + (1,) * (len(x.type.shape) - axis)
        )
        x = reindexing.sliced(
            take_along_axis(x, reindexing.reshape(array, own), axis, name), axis, 0
        )
    return x

"""Fits the tensors of a problem to the box of three strided dimensions that its kernel takes."""

import functools
import math
from typing import NamedTuple

import numpy as np

from pyck._ext import Call, Operand
from pyck._graph.reindexing import common_shape
from pyck._runtime.caches import memoised

# These mirror elementwise_instances.hpp.
_RANK = 3
MOST_TENSORS = 6
BOX_BYTES = 4 * (1 + _RANK) * (1 + MOST_TENSORS)
_LIMIT = 2**31 - 2**12  # Edge tiles count past the last element.

_Axis = tuple[int, tuple[int, ...]]  # a length, and each tensor's stride in elements
_Layout = tuple[tuple[int, ...], tuple[int, ...], int]  # a shape, byte strides and an item size


class Box(NamedTuple):
    packed: bytes
    run_length: int  # of the last axis, if every tensor has stride 1 there; otherwise 1


@functools.partial(memoised, size=256)
def broadcast(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    return common_shape(list(shapes))


def box_of(tensors: list[Operand], batched: bool) -> Box | None:
    """The output comes first. None if no instance can index the tensors where they lie."""
    for x in tensors:
        if x.data % x.item_bytes:
            return None
    layouts = [(x.shape, x.strides, x.item_bytes) for x in tensors]
    box = _find_box(batched, *layouts)
    if batched and tensors[0].device is None and math.prod(tensors[0].shape) <= _LIMIT:
        # A CPU's tiles are large, and are best cut from all the batches as one.
        return _find_box(False, *layouts) or box
    return box


def box_by_copying(call: Call, tensors: list[Operand], batched: bool) -> Box:
    """Swaps the tensors for packed temporaries, one at a time, until an instance can index them."""
    shape = tensors[0].shape
    _find_box(batched, *[(x.shape, x.strides, x.item_bytes) for x in tensors])  # Checks the shapes.
    for k in reversed(range(len(tensors))):
        x = tensors[k]
        if x.is_c_contiguous and x.shape == shape and x.data % x.item_bytes == 0:
            continue
        strides = _broadcast_strides(x.shape, x.strides, shape)
        whole = Operand(
            x.data, shape, strides, 1, x.item_bytes, x.dtype, x.device, x.stream, x.owner
        )
        tensors[k] = call.copied(whole) if k else call.temporary(whole)
        if box := box_of(tensors, batched):
            return box
    raise AssertionError("packed tensors always make a box")


def _broadcast_strides(
    shape: tuple[int, ...], strides: tuple[int, ...], to: tuple[int, ...]
) -> list[int]:
    kept = [0 if length == 1 else stride for length, stride in zip(shape, strides, strict=True)]
    return [0] * (len(to) - len(shape)) + kept


@functools.partial(memoised, size=256)
def _find_box(batched: bool, *layouts: _Layout) -> Box | None:
    """The lengths and strides for the kernel, or None if it cannot index tensors laid out so."""
    shapes = [layout[0] for layout in layouts]
    shape = shapes[0]
    if broadcast(*shapes) != shape:
        raise ValueError(f"cannot broadcast {broadcast(*shapes[1:])} into out, of shape {shape}")
    if batched and not shape:
        raise ValueError("the batched kernel needs an axis 0 for its batches, but the shape is ()")
    batches, size = (shape[0], math.prod(shape[1:])) if batched else (1, math.prod(shape))
    if batches * size == 0:
        return Box(bytes(BOX_BYTES), 0)
    if size > _LIMIT or batches * -(-size // 256) > _LIMIT:
        raise ValueError(
            f"no instance supports shape {shape}: a problem, or a batch, has at most {_LIMIT} "
            "elements, and a launch as many blocks. pyck.elementwise takes any size."
        )

    columns = []
    for own_shape, byte_strides, item in layouts:
        strides = _broadcast_strides(own_shape, byte_strides, shape)
        if any(stride < 0 or stride % item for stride in strides):
            return None
        columns.append([stride // item for stride in strides])
    axes: list[_Axis] = list(zip(shape, zip(*columns, strict=True), strict=True))
    unit: _Axis = (1, (0,) * len(layouts))
    batch = axes.pop(0) if batched else unit
    axes = _merged(axes)
    reaches = [sum((n - 1) * strides[k] for n, strides in axes) for k in range(len(layouts))]
    if len(axes) > _RANK or max(*reaches, *batch[1]) > _LIMIT:
        return None
    axes = [batch, *[unit] * (_RANK - len(axes)), *axes]
    table = np.zeros((1 + MOST_TENSORS, 1 + _RANK), np.int32)
    table[: 1 + len(layouts)] = np.transpose([(length, *strides) for length, strides in axes])
    return Box(table.tobytes(), axes[-1][0] if set(axes[-1][1]) == {1} else 1)


def _merged(axes: list[_Axis]) -> list[_Axis]:
    """In the order of the output's memory, with the axes that step as one joined."""
    merged: list[_Axis] = []
    for length, strides in sorted(axes, key=lambda axis: -axis[1][0]):
        if merged and merged[-1][1] == tuple(length * stride for stride in strides):
            merged[-1] = (merged[-1][0] * length, strides)
        elif length > 1:
            merged.append((length, strides))
    return merged

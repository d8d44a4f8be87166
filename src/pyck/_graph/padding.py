"""np.pad, as stages of CK transforms."""

import cmath
import operator
from typing import Any

import numpy as np

from pyck._arrays.array_likes import require_plain
from pyck._ext import Node, in_standard_float_mode
from pyck._graph.casts import astype
from pyck._graph.constants import spread
from pyck._graph.joins import concatenate, replaced
from pyck._graph.node_types import DType, NodeType, Shape, engine_type_of, is_only_cast, native
from pyck._graph.reindexing import is_sequence, sliced
from pyck._graph.stages import Stage, along, stage_steps, through
from pyck._runtime.caches import memoised_by_text

_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")

Widths = dict[int, tuple[int, int]]


def pad(node: Node, pad_width: Any, mode: str, constant_values: Any) -> Node:
    node_type = node.type
    if not isinstance(mode, str) or mode not in _MODES:
        raise ValueError(f"mode must be one of {', '.join(map(repr, _MODES))}, not {mode!r}")
    widths, pads = _checked_pads(node_type, pad_width)
    if mode == "constant":
        return in_standard_float_mode(_pad_with_constants, node, widths, pads, constant_values)
    if type(constant_values) is not int or constant_values != 0:
        raise ValueError(f"constant_values={constant_values!r} has no use with mode {mode!r}")
    for axis in widths:
        if node_type.shape[axis] == 0:
            raise ValueError(
                f"cannot extend the empty axis {axis} of shape {node_type.shape} with mode {mode!r}"
            )
    if mode == "wrap":
        return wrap(node, widths)
    if mode == "symmetric":
        for axis, (before, after) in widths.items():
            node = _mirror(node, axis, before, after)
        return node
    kind = "clamp" if mode == "edge" else "reflect"
    transforms = {axis: (kind, (node_type.shape[axis], *pair)) for axis, pair in widths.items()}
    return node.then(stage_steps(node_type, [along(node_type.shape, transforms)]))


@memoised_by_text
def _checked_pads(node_type: NodeType, pad_width: Any) -> tuple[Widths, Stage]:
    """The widths, and the stage that pads by them with one constant."""
    shape = node_type.shape
    widths = _widths_by_axis(pad_width, shape)
    # Refuses a shape that is past the limits.
    node_type.with_shape(tuple(n + sum(widths.get(axis, ())) for axis, n in enumerate(shape)))
    pads = {axis: ("pad", (shape[axis], *pair)) for axis, pair in widths.items()}
    return widths, along(shape, pads)


def pad_with(node: Node, pad_width: Any, fill: Node) -> Node:
    """With the items of `fill`, broadcast to the padded shape."""
    widths, _ = _checked_pads(node.type, pad_width)
    pairs = [widths.get(axis, (0, 0)) for axis in range(len(node.type.shape))]
    inside = [
        range(before, before + n) for n, (before, _) in zip(node.type.shape, pairs, strict=True)
    ]
    shape = tuple(pick.stop + after for pick, (_, after) in zip(inside, pairs, strict=True))
    dtype = node.type.dtype
    return replaced(spread(fill, node, shape, dtype), inside, astype(node, dtype))


def _mirror(node: Node, axis: int, before: int, after: int) -> Node:
    length, dtype = node.type.shape[axis], node.type.dtype
    flipped = sliced(node, axis, slice(None, None, -1))
    if max(before, after) <= length:
        head, tail = (
            sliced(flipped, axis, each) for each in (slice(length - before, None), slice(after))
        )
        mirrored = concatenate([head, node, tail], axis)
    else:
        periodic = wrap(concatenate([node, flipped], axis), {axis: (before, after)})
        mirrored = sliced(periodic, axis, slice(before + length + after))
    return mirrored if dtype.isnative else astype(mirrored, dtype)


def wrap(node: Node, widths: Widths) -> Node:
    shape = node.type.shape
    repeated, repeats, cuts = list(shape), {}, {}
    for axis, (before, after) in widths.items():
        begin = -before % shape[axis]
        end = repeated[axis] = begin + before + shape[axis] + after
        repeats[axis] = ("modulo", (shape[axis], end))
        cuts[axis] = ("slice", (end, begin, end))
    return node.then(stage_steps(node.type, [along(shape, repeats), along(tuple(repeated), cuts)]))


def _pad_with_constants(node: Node, widths: Widths, pads: Stage, values: Any) -> Node:
    node_type, shape = node.type, node.type.shape
    if not is_sequence(values):
        fill = _fill_bytes(values, node_type)
        return through(node, pads, fill) if widths else node
    # As in NumPy, the corners take the value of the later axis.
    for axis, pair in enumerate(_pairs(values, shape, "constant_values")):
        for side, kind in enumerate(("left_pad", "right_pad")):
            fill = _fill_bytes(pair[side], node_type)
            if width := widths.get(axis, (0, 0))[side]:
                shape = node.type.shape
                node = through(node, along(shape, {axis: (kind, (shape[axis], width))}), fill)
    return node


def _widths_by_axis(pad_width: Any, shape: Shape) -> Widths:
    """Only of the axes that grow."""
    if isinstance(pad_width, dict):
        pairs = [(0, 0)] * len(shape)
        for axis, given in pad_width.items():
            position = np.lib.array_utils.normalize_axis_index(axis, len(shape))
            (pairs[position],) = _pairs(given, shape[:1], "pad_width")
    else:
        pairs = _pairs(pad_width, shape, "pad_width")
    if not all(isinstance(n, int | np.integer) and type(n) is not bool for p in pairs for n in p):
        raise TypeError(f"pad_width must hold integers, not {pad_width!r}")
    if any(n < 0 for pair in pairs for n in pair):
        raise ValueError(f"pad_width {pad_width!r} has a negative width")
    return {
        axis: (operator.index(before), operator.index(after))
        for axis, (before, after) in enumerate(pairs)
        if before or after
    }


def _pairs(given: Any, shape: Shape, what: str) -> list[tuple[Any, Any]]:
    """A value for before and after each axis. As objects, no integer is rounded or wrapped."""
    if type(given) is int:
        return [(given, given)] * len(shape)
    if type(given) in (tuple, list) and len(given) == len(shape) and all(map(_is_int_pair, given)):
        return list(given)
    require_plain(given)
    table = given if isinstance(given, np.ndarray) else np.array(given, object)
    try:
        return [(row[0], row[1]) for row in np.broadcast_to(table, (len(shape), 2))]
    except ValueError:
        raise ValueError(
            f"{what} must be one value, a pair, or a pair for each axis of shape {shape}, "
            f"not {given!r}"
        ) from None


def _is_int_pair(row: Any) -> bool:
    return type(row) is tuple and len(row) == 2 and type(row[0]) is type(row[1]) is int


def _fill_bytes(value: Any, node_type: NodeType) -> bytes:
    if type(value) is int and value == 0 and node_type.engine_type:
        return bytes(node_type.held.itemsize)
    dtype = node_type.dtype
    if isinstance(value, np.ndarray):
        value = value[()]
    if engine_type_of(dtype) is None or is_only_cast(dtype):
        item = _as_item(value, dtype)
    else:
        item = _as_number(value, native(dtype)).astype(node_type.held)
    return item.tobytes()


def _as_item(value: Any, dtype: DType) -> np.ndarray[Any, Any]:
    item = np.zeros((), dtype)
    if dtype.kind == "V" and dtype.names is None and type(value) is int and value == 0:
        return item
    try:
        item[...] = value
    except (OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"dtype {dtype} cannot hold the fill value {value!r}: {error}") from None
    if dtype.kind in "SU" and isinstance(value, str | bytes) and len(item.item()) < len(value):
        raise ValueError(f"dtype {dtype} cannot hold the fill value {value!r}: it is too long")
    return item


def _as_number(value: Any, dtype: DType) -> np.ndarray[Any, Any]:
    """A float may be rounded, but nothing else may be lost."""
    if isinstance(value, np.generic) and engine_type_of(value.dtype):
        value = value.item()
    if not isinstance(value, int | float | complex):
        raise TypeError(f"a fill value for dtype {dtype} must be a host number, not {value!r}")
    try:
        with np.errstate(all="ignore"):
            if dtype.kind in "biu":
                item = np.array(int(value.real), dtype)
                fits = item.item() == value
            else:
                item = np.array(complex(value) if dtype.kind == "c" else float(value.real))
                item = item.astype(dtype)
                fits = (dtype.kind == "c" or value.imag == 0) and all(
                    test(item.item()) == test(value) for test in (cmath.isinf, cmath.isnan)
                )
    except (OverflowError, ValueError):
        fits = False
    if not fits:
        raise ValueError(f"dtype {dtype} cannot hold the fill value {value!r}")
    return item

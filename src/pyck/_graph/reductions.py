"""NumPy's reductions on nodes. Each keeps its axes, with a length of 1."""

import functools
import math
from typing import Any

import numpy as np

from pyck._ext import Node
from pyck._graph import casts, constants, ufuncs
from pyck._graph.arithmetic import converted, truth, where
from pyck._graph.node_types import BOOL, DType, NodeType, native, require_numbers, step_of
from pyck._graph.ufuncs import RULES

Axes = tuple[int, ...]

_FLOAT64 = np.dtype(np.float64)


def count_of(x: Node, axes: Axes) -> int:
    return math.prod(x.type.shape[axis] for axis in axes)


def _reduced_type(x: Node, axes: Axes) -> NodeType:
    return x.type.with_shape(tuple(1 if k in axes else n for k, n in enumerate(x.type.shape)))


def _constant(x: Node, axes: Axes, value: Any, dtype: DType) -> Node:
    return constants.full(x, _reduced_type(x, axes).shape, value, dtype)


def reduce(x: Node, axes: Axes, operation: str, statistic: str = "fold") -> Node:
    """Requires: the engine folds items of that type."""
    count = count_of(x, axes)
    if count == 0 and operation in ("minimum", "maximum"):
        raise ValueError(f"there is no {operation} of no items, as in shape {x.type.shape}")
    if count == 1 and statistic != "position":
        return x if statistic == "fold" else RULES[np.subtract](x, x)
    if count < 2:
        dtype = constants.INDEX if statistic == "position" else x.type.held
        return _constant(x, axes, int(operation == "multiply"), dtype)
    node_type = _reduced_type(x, axes)
    if statistic == "position":
        node_type = node_type.with_dtype(constants.INDEX)
    long_axes = tuple(sorted(axis for axis in axes if x.type.shape[axis] > 1))
    return x.then((step_of("reduce", node_type, (operation, statistic, long_axes)),))


def _held(name: str, x: Node) -> Node:
    require_numbers(name, x.type)
    return converted(x, native(x.type.dtype))


def fold(ufunc: np.ufunc, x: Node, axes: Axes, dtype: DType | None = None) -> Node:
    """A sum or a product. `dtype` is that of the result, and the items are cast to it."""
    x = _held("sum" if ufunc is np.add else "prod", x)
    own = x.type.dtype
    if dtype is None:
        dtype = np.dtype({"b": "i8", "i": "i8", "u": "u8"}.get(own.kind, own))
    if dtype == BOOL:
        return (any_of if ufunc is np.add else all_of)(x, axes)
    if count_of(x, axes) == 0:
        return _constant(x, axes, ufunc.identity, dtype)
    dtype = native(dtype)
    is_narrow_integer = dtype.kind in "iu" and dtype.itemsize < 4
    x = converted(
        x if own == dtype else casts.astype(x, dtype),
        np.dtype("i4") if is_narrow_integer else dtype,
    )
    x = reduce(x, axes, ufunc.__name__)
    if is_narrow_integer:
        return casts.astype(x, dtype)
    # NumPy's sum starts from 0, so it is never -0.
    return RULES[np.add](x, 0) if ufunc is np.add and dtype.kind not in "iu" else x


def extreme(ufunc: np.ufunc, x: Node, axes: Axes) -> Node:
    """`ufunc` is np.minimum or np.maximum."""
    x = _comparable(ufunc.__name__, x, axes)
    found = reduce(x, axes, ufunc.__name__)
    # The engine may give any true byte of its input.
    return RULES[np.logical_or](found, found) if found.type.dtype == BOOL else found


def position(ufunc: np.ufunc, x: Node, axes: Axes) -> Node:
    """Of the first extreme, or the first NaN."""
    x = _comparable(f"arg{ufunc.__name__[:3]}", x, axes)
    return reduce(x, axes, ufunc.__name__, "position")


def _comparable(name: str, x: Node, axes: Axes) -> Node:
    x = _held(name, x)
    if x.type.dtype.kind == "c":
        raise TypeError(f"pyck has no {name} for {x.type.dtype}: take abs(v) or v.real first")
    if count_of(x, axes) == 0:
        raise ValueError(
            f"there is no {name} of no items, as over axes {axes} of shape {x.type.shape}"
        )
    return x


def any_of(x: Node, axes: Axes) -> Node:
    return (
        extreme(np.maximum, truth(x), axes)
        if count_of(x, axes)
        else _constant(x, axes, False, BOOL)
    )


def all_of(x: Node, axes: Axes) -> Node:
    return (
        extreme(np.minimum, truth(x), axes) if count_of(x, axes) else _constant(x, axes, True, BOOL)
    )


def inexact(name: str, x: Node, dtype: DType | None = None) -> Node:
    """In the type in which NumPy averages it."""
    x = _held(name, x)
    if dtype is not None and dtype != x.type.dtype:
        return _held(name, casts.astype(x, dtype))
    return converted(x, _FLOAT64) if dtype is None and x.type.dtype.kind in "biu" else x


def divided(total: Node, count: Node | float) -> Node:
    """In the type of `total`."""
    dtype = total.type.dtype
    if dtype.kind in "biu":
        return casts.astype(RULES[np.divide](total, count), dtype)
    return RULES[np.divide](total, converted(count, dtype))


def mean(x: Node, axes: Axes, dtype: DType | None = None) -> Node:
    count, own = count_of(x, axes), x.type.dtype
    if dtype is None and own.kind in "biu" and count << 8 * own.itemsize < 2**63:
        return divided(converted(fold(np.add, x, axes), _FLOAT64), count)  # It is exact, and quick.
    x = inexact("mean", x, dtype)
    return divided(fold(np.add, x, axes, x.type.dtype), count)


def variance(x: Node, axes: Axes, dtype: DType | None, ddof: float) -> Node:
    x = _fractional(x, dtype)
    parts = [ufuncs.real(x), ufuncs.imag(x)] if x.type.dtype.kind == "c" else [x]
    if (count := count_of(x, axes)) == 0:
        return _constant(x, axes, np.nan, parts[0].type.dtype)
    total, *others = (reduce(part, axes, "add", "deviations") for part in parts)
    return divided(RULES[np.add](total, *others) if others else total, max(count - ddof, 0))


def _fractional(x: Node, dtype: DType | None) -> Node:
    if dtype is not None and dtype.kind in "biu":
        raise TypeError(f"a variance needs a float or complex dtype, not {dtype}")
    return inexact("var", x, dtype)


def square_of_magnitude(x: Node) -> Node:
    if x.type.dtype.kind != "c":
        return RULES[np.square](x)
    return RULES[np.add](RULES[np.square](ufuncs.real(x)), RULES[np.square](ufuncs.imag(x)))


def count_true(mask: Node, axes: Axes) -> Node:
    return fold(np.add, truth(mask), axes)


def mean_where(mask: Node, x: Node, axes: Axes, dtype: DType | None) -> Node:
    x = inexact("mean", x, dtype)
    return divided(fold(np.add, where(mask, x, 0), axes, x.type.dtype), count_true(mask, axes))


def variance_where(
    mask: Node, x: Node, axes: Axes, dtype: DType | None, ddof: float, if_few: float
) -> Node:
    """`if_few` is the divisor where there are no more than `ddof` items."""
    x = _fractional(x, dtype)
    deviations = where(mask, RULES[np.subtract](x, mean_where(mask, x, axes, None)), 0)
    spare = RULES[np.subtract](count_true(mask, axes), float(ddof))
    divisor = where(RULES[np.greater](spare, 0), spare, if_few)
    return divided(fold(np.add, square_of_magnitude(deviations), axes), divisor)


def is_number(x: Node) -> Node:
    return RULES[np.logical_not](RULES[np.isnan](x))


def beyond(ufunc: np.ufunc) -> float:
    """What leaves an extreme as it is."""
    return -np.inf if ufunc is np.maximum else np.inf


def extreme_of_numbers(ufunc: np.ufunc, x: Node, axes: Axes) -> Node:
    """NaN only if all are."""
    x = _comparable(f"nan{ufunc.__name__[:3]}", x, axes)
    if x.type.dtype.kind in "biu":
        return extreme(ufunc, x, axes)
    mask = is_number(x)
    return where(any_of(mask, axes), extreme(ufunc, where(mask, x, beyond(ufunc)), axes), np.nan)


def norm(x: Node, axes: Axes, order: Any) -> Node:
    """Of vectors."""
    x = inexact("norm", x)
    total = functools.partial(fold, np.add, axes=axes)
    if order is None or order == 2:
        return RULES[np.sqrt](total(square_of_magnitude(x)))
    if isinstance(order, str):
        raise ValueError(f"there is no norm of order {order!r} for vectors")
    sizes = RULES[np.absolute](x)
    if order == np.inf and count_of(x, axes) == 0:
        return total(sizes)
    if abs(order) == np.inf:
        return extreme(np.maximum if order > 0 else np.minimum, sizes, axes)
    if order == 0:
        return converted(count_true(x, axes), sizes.type.dtype)
    return RULES[np.power](total(RULES[np.power](sizes, float(order))), 1 / float(order))

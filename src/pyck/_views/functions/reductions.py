"""NumPy's reductions on views."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from pyck._arrays.dtypes import parse_dtype
from pyck._ext import Node
from pyck._graph import arithmetic, constants, reductions, reindexing
from pyck._graph.missing import missing
from pyck._graph.node_types import DType
from pyck._graph.reductions import Axes
from pyck._graph.ufuncs import RULES
from pyck._views.dispatch import NUMPY_FUNCTIONS
from pyck._views.operands import node_beside, node_of, value_of
from pyck._views.view import View


def _over(a: Any, axis: Any, keepdims: Any, reduce: Callable[[Node, Axes], Node]) -> View:
    if keepdims is not None and not isinstance(keepdims, (int, np.bool_)):
        raise TypeError(f"keepdims must be a bool, not {keepdims!r}. Give out by its name.")
    node = node_of(a)
    rank = len(node.type.shape)
    if axis is None or (rank == 0 and axis in (0, -1)):
        axes = tuple(range(rank))
    elif isinstance(axis, list):
        raise TypeError(f"axis must be an integer or a tuple, not {axis!r}")
    else:
        axes = normalize_axis_tuple(reindexing.as_integers(axis, "axis"), rank)
    result = reduce(node, axes)
    kept = [n for k, n in enumerate(result.type.shape) if keepdims or k not in axes]
    return View(reindexing.reshape(result, kept))


def _dtype(dtype: Any) -> DType | None:
    return None if dtype is None else parse_dtype(dtype)


def _mask(x: Node, where: Any, skips_nan: bool) -> Node | None:
    """None if every item counts."""
    masks = (
        []
        if where is True
        else [constants.spread(value_of(where), x, x.type.shape, np.dtype(bool))]
    )
    masks += [reductions.is_number(x)] if skips_nan and x.type.dtype.kind not in "biu" else []
    return functools.reduce(RULES[np.logical_and], masks) if masks else None


def _masked(x: Node, mask: Node | None, otherwise: Any) -> Node:
    return (
        x
        if mask is None
        else arithmetic.where(mask, x, constants.spread(otherwise, x, (), x.type.dtype))
    )


def _fold(ufunc: np.ufunc, skips_nan: bool = False) -> Callable[..., View]:
    def fold(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        keepdims: Any = False,
        *,
        initial: Any = None,
        where: Any = True,
    ) -> View:
        def reduce(x: Node, axes: Axes) -> Node:
            x = _masked(x, _mask(x, where, skips_nan), ufunc.identity)
            folded = reductions.fold(ufunc, x, axes, _dtype(dtype))
            if initial is None:
                return folded
            return RULES[ufunc](
                folded, constants.spread(value_of(initial), x, (), folded.type.dtype)
            )

        return _over(a, axis, keepdims, reduce)

    return fold


def _extreme(ufunc: np.ufunc, skipping_nan: np.ufunc | None = None) -> Callable[..., View]:
    find = reductions.extreme if skipping_nan is None else reductions.extreme_of_numbers

    def extreme(
        a: Any, axis: Any = None, keepdims: Any = False, *, initial: Any = None, where: Any = True
    ) -> View:
        if initial is None and where is not True:
            raise ValueError(f"{ufunc.__name__} has no identity, so where= needs initial= too")

        def reduce(x: Node, axes: Axes) -> Node:
            if initial is None:
                return find(ufunc, x, axes)
            shape = tuple(1 if k in axes else n for k, n in enumerate(x.type.shape))
            start = constants.spread(value_of(initial), x, shape, x.type.dtype)
            if reductions.count_of(x, axes) == 0:
                return start
            masked = _masked(x, _mask(x, where, False), value_of(initial))
            return RULES[skipping_nan or ufunc](start, find(ufunc, masked, axes))

        return _over(a, axis, keepdims, reduce)

    return extreme


def _count_nonzero(a: Any, axis: Any = None, keepdims: Any = False) -> View:
    return _over(a, axis, keepdims, reductions.count_true)


def _position(ufunc: np.ufunc) -> Callable[..., View]:
    def position(a: Any, axis: Any = None, keepdims: Any = False) -> View:
        one = axis if axis is None or isinstance(axis, bool) else operator.index(axis)
        return _over(a, one, keepdims, functools.partial(reductions.position, ufunc))

    return position


def _logical(reduce: Callable[[Node, Axes], Node], identity: bool) -> Callable[..., View]:
    def logical(a: Any, axis: Any = None, keepdims: Any = False, *, where: Any = True) -> View:
        return _over(
            a,
            axis,
            keepdims,
            lambda x, axes: reduce(_masked(x, _mask(x, where, False), identity), axes),
        )

    return logical


def _mean(skips_nan: bool) -> Callable[..., View]:
    def mean(
        a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = False, *, where: Any = True
    ) -> View:
        def reduce(x: Node, axes: Axes) -> Node:
            if (mask := _mask(x, where, skips_nan)) is None:
                return reductions.mean(x, axes, _dtype(dtype))
            return reductions.mean_where(mask, x, axes, _dtype(dtype))

        return _over(a, axis, keepdims, reduce)

    return mean


def _spread(skips_nan: bool, is_root: bool) -> Callable[..., View]:
    """The variance, or its root."""

    def spread(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        keepdims: Any = False,
        *,
        ddof: float = 0,
        correction: float | None = None,
        where: Any = True,
    ) -> View:
        lost = float(ddof if correction is None else correction)

        def reduce(x: Node, axes: Axes) -> Node:
            if (mask := _mask(x, where, skips_nan)) is None:
                variance = reductions.variance(x, axes, _dtype(dtype), lost)
            else:
                variance = reductions.variance_where(
                    mask, x, axes, _dtype(dtype), lost, np.nan if skips_nan else 0.0
                )
            return RULES[np.sqrt](variance) if is_root else variance

        return _over(a, axis, keepdims, reduce)

    return spread


def _norm(x: View, ord: Any = None, axis: Any = None, keepdims: Any = False) -> View:
    count = x.ndim if axis is None else np.size(axis)
    if count == 2 and ord in ("fro", "f"):
        ord = None
    if count == 2 and ord is not None:
        raise TypeError(f"pyck has no matrix norm of order {ord!r}: write it with abs, sum and max")
    if count not in (1, 2) and (axis is not None or ord is not None):
        raise ValueError(f"a norm is of one axis or two, not axis={axis} of shape {x.shape}")
    return _vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)


def _vector_norm(x: View, /, *, axis: Any = None, keepdims: Any = False, ord: Any = 2) -> View:
    return _over(x, axis, keepdims, functools.partial(reductions.norm, order=ord))


def _average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: Any = False) -> Any:
    """Weights that sum to zero give NaN or an infinity, where NumPy raises."""
    if weights is None:
        return np.mean(a, axis, keepdims=keepdims)
    a = View(node_of(a))
    w = View(node_beside(weights, a._node))
    if w.shape != a.shape:
        axes = () if axis is None else normalize_axis_tuple(axis, a.ndim)
        if axis is None or w.shape != tuple(a.shape[k] for k in axes):
            raise ValueError(
                f"weights of shape {w.shape} do not fit axis {axis} of shape {a.shape}"
            )
        w = w.permute(np.argsort(axes)).reshape(
            [n if k in axes else 1 for k, n in enumerate(a.shape)]
        )
    w = w.astype(np.result_type(a.dtype, w.dtype, *["f8"] * (a.dtype.kind in "biu")))
    return (a * w).sum(axis, keepdims=keepdims) / w.sum(axis, keepdims=keepdims)


def _trace(a: View, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> View:
    return a.diagonal(offset, axis1, axis2).sum(-1, dtype)


def _reduce_by(
    ufunc: np.ufunc, array: Any, axis: Any = 0, dtype: Any = None, **options: Any
) -> Any:
    if ufunc not in _OF_UFUNCS:
        raise missing(f"{ufunc.__name__}.reduce")
    return _OF_UFUNCS[ufunc](array, axis, **options, **({} if dtype is None else {"dtype": dtype}))


_OF_UFUNCS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: np.sum, np.multiply: np.prod, np.maximum: np.max, np.minimum: np.min,
    np.fmax: np.nanmax, np.fmin: np.nanmin, np.logical_or: np.any, np.logical_and: np.all,
}  # fmt: skip

_RULES: dict[Any, Callable[..., Any]] = {
    np.all: _logical(reductions.all_of, True),
    np.any: _logical(reductions.any_of, False),
    np.argmax: _position(np.maximum),
    np.argmin: _position(np.minimum),
    np.average: _average,
    np.count_nonzero: _count_nonzero,
    np.linalg.norm: _norm,
    np.linalg.vector_norm: _vector_norm,
    **dict.fromkeys((np.max, np.amax), _extreme(np.maximum)),
    **dict.fromkeys((np.min, np.amin), _extreme(np.minimum)),
    np.mean: _mean(skips_nan=False),
    np.nanmax: _extreme(np.maximum, skipping_nan=np.fmax),
    np.nanmean: _mean(skips_nan=True),
    np.nanmin: _extreme(np.minimum, skipping_nan=np.fmin),
    np.nanprod: _fold(np.multiply, skips_nan=True),
    np.nanstd: _spread(skips_nan=True, is_root=True),
    np.nansum: _fold(np.add, skips_nan=True),
    np.nanvar: _spread(skips_nan=True, is_root=False),
    np.prod: _fold(np.multiply),
    np.ptp: lambda a, axis=None, keepdims=False: a.max(axis, keepdims) - a.min(axis, keepdims),
    np.std: _spread(skips_nan=False, is_root=True),
    np.sum: _fold(np.add),
    np.trace: _trace,
    np.ufunc.reduce: _reduce_by,
    np.var: _spread(skips_nan=False, is_root=False),
}
NUMPY_FUNCTIONS.update(_RULES)

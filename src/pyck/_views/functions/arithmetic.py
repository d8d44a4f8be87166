"""NumPy's functions that work item by item on views, and those that make views of constants."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from pyck._arrays.dtypes import float_limits, parse_dtype
from pyck._graph import arithmetic, constants, ufuncs
from pyck._graph.missing import missing
from pyck._graph.node_types import is_narrow_float, native
from pyck._graph.reindexing import as_integers
from pyck._views import sharing
from pyck._views.dispatch import NUMPY_FUNCTIONS
from pyck._views.operands import node_beside, node_of, value_of
from pyck._views.view import View

_MISSING: Any = object()


def _where(condition: Any, x: Any = _MISSING, y: Any = _MISSING, /) -> View:
    if x is _MISSING:
        raise missing("nonzero")
    if y is _MISSING:
        raise ValueError("where takes both x and y")
    return View(arithmetic.where(*map(value_of, (condition, x, y))))


def _clip(
    a: Any, a_min: Any = _MISSING, a_max: Any = _MISSING, *, min: Any = None, max: Any = None
) -> View:
    if a_min is not _MISSING or a_max is not _MISSING:
        if a_min is _MISSING or a_max is _MISSING or min is not None or max is not None:
            raise TypeError("clip takes both a_min and a_max, or else min and max")
        min, max = a_min, a_max
    low, high = (None if bound is None else value_of(bound) for bound in (min, max))
    return View(ufuncs.clip(value_of(a), low, high))


def _select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> View:
    if not 0 < len(condlist) == len(choicelist):
        raise ValueError(f"select got {len(condlist)} conditions and {len(choicelist)} choices")
    result, *choices = (value_of(each) for each in (default, *choicelist))
    dtype = arithmetic.common_dtype("select", *map(arithmetic.typing_of, (result, *choices)))
    for condition, choice in zip(condlist[::-1], choices[::-1], strict=True):
        if (given := node_of(condition).type.dtype).kind != "b":
            raise TypeError(f"the conditions of select must be bool, not {given}")
        result = arithmetic.where(
            value_of(condition), *(arithmetic.converted(each, dtype) for each in (choice, result))
        )
    return View(result)  # type: ignore[arg-type]


def _is_real_float(name: str, x: View) -> bool:
    if x.dtype.kind == "c":
        raise TypeError(f"pyck has no {name} for {x.dtype}: apply it to v.real and v.imag")
    return x.dtype.kind not in "biu"


def _round(a: View, decimals: int = 0) -> View:
    """By NumPy's own steps, which give its bits."""
    digits = operator.index(decimals)
    if not _is_real_float("round", a) and digits >= 0 and a.dtype != bool:
        return a.copy()
    factor = 10.0 ** min(abs(digits), 308)
    rounded: Any = (
        np.rint(a * factor) / factor
        if digits > 0
        else np.rint(a / factor) * factor
        if digits
        else np.rint(a)
    )
    return rounded.astype(a.dtype) if a.dtype.kind in "iu" else rounded  # type: ignore[no-any-return]


def _nan_to_num(
    x: View, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> View:
    result = x.copy()
    if _is_real_float("nan_to_num", x):
        largest = float(float_limits(native(x.dtype)).max)
        stored = x.astype(x.dtype) if is_narrow_float(x.dtype) else x  # Rounding may overflow.
        high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
        result = _select(
            [np.isnan(stored), np.isinf(stored) & (stored > 0), np.isinf(stored)],
            [
                View(constants.spread(value_of(each), x._node, x.shape, x.dtype))
                for each in (nan, high, low)
            ],
            stored,
        )
    if copy:
        return result
    x[...] = result
    return x


def _is_close(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> Any:
    b = b if isinstance(b, (int, float, complex)) else View(node_of(b)) * 1.0
    close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
    return close | np.isnan(a) & np.isnan(b) if equal_nan else close


def _full_like(
    a: View, fill_value: Any, dtype: Any = None, order: str = "K", *, shape: Any = None
) -> View:
    wanted = a.dtype if dtype is None else parse_dtype(dtype)
    lengths = a.shape if shape is None else as_integers(shape, "a shape")
    if min(lengths, default=0) < 0:
        raise ValueError(f"shape {lengths} has a negative length")
    is_listed = isinstance(fill_value, (list, tuple))
    value = node_beside(fill_value, a._node, wanted) if is_listed else value_of(fill_value)
    result = View(constants.spread(value, a._node, lengths, wanted))
    if sharing.tracing.get() and (order == "C" or (order != "F" and sharing.is_row_major(a))):
        sharing.mark_contiguous(result)
    return result


def _like(value: int) -> Any:
    return lambda a, dtype=None, order="K", *, shape=None: _full_like(
        a, value, dtype, order, shape=shape
    )


def _triangle(keeps: np.ufunc, m: View, k: int) -> View:
    shape = m.shape[-2:] if m.ndim > 1 else m.shape * 2
    if not shape:
        raise ValueError("a triangle needs an axis or more, but the view has shape ()")
    rows, columns = (View(constants.positions(m._node, shape, axis)) for axis in (0, 1))
    return _where(keeps(columns - rows, operator.index(k)), m, _full_like(m, 0, shape=()))


def _copy_to(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    if not isinstance(src, (int, float)) and not np.can_cast(
        node_of(src).type.dtype, node_of(dst).type.dtype, casting
    ):
        raise TypeError(f"cannot cast {node_of(src).type.dtype} to {dst.dtype} by {casting!r}")
    old = node_of(dst)
    new = View(constants.spread(value_of(src), old, old.type.shape, old.type.dtype))
    (new if where is True else _where(where, new, dst)).evaluate(out=dst)


def _flat(x: Any) -> View:
    return View(node_of(x)).reshape(-1)


NUMPY_FUNCTIONS.update(
    {
        np.around: _round,
        np.astype: lambda x, dtype, /, *, copy=True: x.astype(dtype, copy=copy),
        np.clip: _clip,
        np.copyto: _copy_to,
        np.empty_like: _like(0),
        np.full_like: _full_like,
        np.imag: lambda val: val.imag,
        np.isclose: _is_close,
        np.iscomplexobj: lambda x: x.dtype.kind == "c",
        np.nan_to_num: _nan_to_num,
        np.ones_like: _like(1),
        np.outer: lambda a, b: _flat(a)[:, None] * _flat(b),
        np.real: lambda val: val.real,
        np.result_type: lambda *given: np.result_type(
            *(each.dtype if type(each) is View else each for each in given)
        ),
        np.round: _round,
        np.select: _select,
        np.tril: lambda m, k=0: _triangle(np.less_equal, m, k),
        np.triu: lambda m, k=0: _triangle(np.greater_equal, m, k),
        np.ufunc.outer: lambda ufunc, a, b: ufunc(
            View(node_of(a))[(..., *(None,) * np.ndim(b))], b
        ),
        np.where: _where,
        np.zeros_like: _like(0),
    }
)

"""NumPy's functions that join views, split them, or take the differences of neighbours."""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from pyck._arrays.dtypes import parse_dtype
from pyck._ext import Node
from pyck._graph import joins, reindexing
from pyck._views.dispatch import NUMPY_FUNCTIONS
from pyck._views.operands import node_beside
from pyck._views.view import View


def _nodes(arrays: Any) -> list[Node]:
    parts = list(arrays)
    beside = next(each for each in (arrays, *parts) if type(each) is View)._node
    return [node_beside(each, beside) for each in parts]


def _checked_dtype(parts: list[Node], dtype: Any, casting: Any) -> np.dtype[Any] | None:
    if dtype is None:
        return None
    wanted = parse_dtype(dtype)
    for given in {part.type.dtype for part in parts}:
        if not np.can_cast(given, wanted, casting):
            raise TypeError(f"cannot cast {given} to {wanted} by the rule {casting!r}")
    return wanted


def _concatenate(
    arrays: Any, /, axis: Any = 0, *, dtype: Any = None, casting: Any = "same_kind"
) -> View:
    parts = _nodes(arrays)
    if axis is None:
        parts, axis = [reindexing.reshape(part, -1) for part in parts], 0
    return View(joins.concatenate(parts, axis, _checked_dtype(parts, dtype, casting)))


def _stack(arrays: Any, axis: int = 0, *, dtype: Any = None, casting: Any = "same_kind") -> View:
    parts = _nodes(arrays)
    return View(joins.stack(parts, axis, _checked_dtype(parts, dtype, casting)))


def _stacker(widen: Any, axis: int) -> Any:
    def stack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> View:
        parts = [widen(View(node)) for node in _nodes(tup)]
        return _concatenate(parts, min(axis, parts[0].ndim - 1), dtype=dtype, casting=casting)

    return stack


def _along(a: View, axis: int, pick: int | slice) -> View:
    return a[(*(slice(None),) * normalize_axis_index(axis, a.ndim), pick)]


def _array_split(ary: View, indices_or_sections: Any, axis: int = 0) -> list[View]:
    length = ary.shape[normalize_axis_index(axis, ary.ndim)]
    if reindexing.is_sequence(indices_or_sections):
        cuts: Sequence[int] = reindexing.as_integers(indices_or_sections, "the indices of a split")
    elif (count := operator.index(indices_or_sections)) <= 0:
        raise ValueError(f"cannot split shape {ary.shape} into {count} sections")
    else:
        cuts = [k * (length // count) + min(k, length % count) for k in range(1, count)]
    return [_along(ary, axis, slice(*ends)) for ends in itertools.pairwise([0, *cuts, length])]


def _split(ary: View, indices_or_sections: Any, axis: int = 0) -> list[View]:
    parts = _array_split(ary, indices_or_sections, axis)
    if not reindexing.is_sequence(indices_or_sections) and parts[0].shape != parts[-1].shape:
        raise ValueError(
            f"cannot split axis {axis} of shape {ary.shape} into {len(parts)} equal sections"
        )
    return parts


def _splitter(axis: int, least_rank: int) -> Any:
    def split(ary: View, indices_or_sections: Any) -> list[View]:
        if ary.ndim < least_rank:
            raise ValueError(
                f"this split needs {least_rank} axes or more, but the view has shape {ary.shape}"
            )
        return _split(ary, indices_or_sections, min(axis, ary.ndim - 1))

    return split


def _unstack(x: View, /, *, axis: int = 0) -> tuple[View, ...]:
    return tuple(_along(x, axis, k) for k in range(x.shape[normalize_axis_index(axis, x.ndim)]))


def _diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> View:
    if n < 0:
        raise ValueError(f"the order of diff must not be negative, but it is {n}")
    given = [each for each in ((prepend, a, append) if n else (a,)) if each is not None]
    if len(given) > 1:
        shape = list(np.shape(a))
        shape[normalize_axis_index(axis, len(shape))] = 1
        parts = map(View, _nodes(given))
        a = _concatenate([each if each.ndim else each.broadcast_to(shape) for each in parts], axis)
    for _ in range(n):
        later, earlier = _along(a, axis, slice(1, None)), _along(a, axis, slice(-1))
        a = later != earlier if a.dtype == bool else later - earlier
    return a  # type: ignore[no-any-return]


def _gradient(f: View, *varargs: Any, axis: Any = None) -> View | tuple[View, ...]:
    """With a number for each spacing, and one-sided differences at the ends."""
    axes = range(f.ndim) if axis is None else normalize_axis_tuple(axis, f.ndim)
    if any(map(np.ndim, varargs)) or len(varargs) not in (0, 1, len(axes)):
        raise TypeError(
            f"gradient of a view takes one spacing, or one for each axis, not {varargs}"
        )
    f = f.astype(np.float64) if f.dtype.kind in "iu" else f
    results = []
    for each, spacing in zip(axes, itertools.cycle(varargs or (1.0,))):
        if f.shape[each] < 2:
            raise ValueError(
                f"a gradient needs two items or more along axis {each} of shape {f.shape}"
            )
        first, last = (
            _diff(_along(f, each, end), axis=each) / spacing for end in (slice(2), slice(-2, None))
        )
        middle = (_along(f, each, slice(2, None)) - _along(f, each, slice(-2))) / (2.0 * spacing)
        results.append(_concatenate([first, middle, last], each, dtype=f.dtype))
    return results[0] if len(results) == 1 else tuple(results)


_RULES: dict[Any, Callable[..., Any]] = {
    np.append: lambda arr, values, axis=None: _concatenate((arr, values), axis),
    np.array_split: _array_split,
    np.column_stack: _stacker(lambda v: v.reshape(-1, 1) if v.ndim < 2 else v, 1),
    np.concatenate: _concatenate,
    np.diff: _diff,
    np.dsplit: _splitter(2, 3),
    np.dstack: _stacker(np.atleast_3d, 2),
    np.gradient: _gradient,
    np.hsplit: _splitter(1, 1),
    np.hstack: _stacker(np.atleast_1d, 1),
    np.split: _split,
    np.stack: _stack,
    np.vsplit: _splitter(0, 2),
    np.vstack: _stacker(np.atleast_2d, 0),
    # It came in NumPy 2.1.
    **({np.unstack: _unstack} if hasattr(np, "unstack") else {}),
}
NUMPY_FUNCTIONS.update(_RULES)

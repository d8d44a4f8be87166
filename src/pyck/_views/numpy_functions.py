"""The NumPy functions that take views, and give views."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from pyck._graph import arithmetic, ufuncs
from pyck._views.view import NUMPY_FUNCTIONS, View, value_of

_MISSING: Any = object()


def _where(condition: Any, x: Any, y: Any, /) -> View:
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


def _swapaxes(a: View, axis1: int, axis2: int) -> View:
    axes = list(range(a.ndim))
    first, second = normalize_axis_index(axis1, a.ndim), normalize_axis_index(axis2, a.ndim)
    axes[first], axes[second] = second, first
    return a.permute(axes)


def _moveaxis(a: View, source: Any, destination: Any) -> View:
    old, new = normalize_axis_tuple(source, a.ndim), normalize_axis_tuple(destination, a.ndim)
    if len(old) != len(new):
        raise ValueError(f"source {source} and destination {destination} differ in length")
    moved = dict(zip(new, old, strict=True))
    others = (axis for axis in range(a.ndim) if axis not in old)
    return a.permute([moved[axis] if axis in moved else next(others) for axis in range(a.ndim)])


def _flip(m: View, axis: Any = None) -> View:
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if each in axes else 1) for each in range(m.ndim))]


def _expand_dims(a: View, axis: Any) -> View:
    rank = a.ndim + np.size(axis)
    axes = normalize_axis_tuple(axis, rank)
    return a[tuple(None if each in axes else slice(None) for each in range(rank))]


def _squeeze(a: View, axis: Any = None) -> View:
    units = [each for each, length in enumerate(a.shape) if length == 1]
    axes = units if axis is None else normalize_axis_tuple(axis, a.ndim)
    if not set(axes) <= set(units):
        raise ValueError(f"cannot squeeze axis {axis} of shape {a.shape}: its length is not 1")
    return a[tuple(0 if each in axes else slice(None) for each in range(a.ndim))]


def _pad(array: View, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> View:
    return array.pad(pad_width, mode, constant_values=constant_values)


NUMPY_FUNCTIONS.update(
    {
        np.astype: lambda x, dtype, /: x.astype(dtype),
        np.broadcast_to: lambda array, shape: array.broadcast_to(shape),
        np.clip: _clip,
        np.expand_dims: _expand_dims,
        np.flip: _flip,
        np.imag: lambda val: val.imag,
        np.matrix_transpose: lambda x, /: x.mT,
        np.moveaxis: _moveaxis,
        np.ndim: lambda a: a.ndim,
        np.pad: _pad,
        np.ravel: lambda a: a.reshape(-1),
        np.real: lambda val: val.real,
        np.reshape: lambda a, /, shape: a.reshape(shape),
        np.shape: lambda a: a.shape,
        np.squeeze: _squeeze,
        np.swapaxes: _swapaxes,
        np.transpose: lambda a, axes=None: a.permute(axes),
        np.where: _where,
        sliding_window_view: lambda x, window_shape, axis=None: x.windows(window_shape, axis),
    }
)

"""NumPy's functions that move, repeat or pick the items of one view."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from pyck._graph import gathers, padding, reindexing
from pyck._graph.missing import missing
from pyck._graph.reindexing import as_integers
from pyck._views import sharing
from pyck._views.dispatch import NUMPY_FUNCTIONS
from pyck._views.operands import indices_of, node_of
from pyck._views.view import View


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
    return m[(*(slice(None, None, -1 if each in axes else 1) for each in range(m.ndim)), ...)]


def _expand_dims(a: View, axis: Any) -> View:
    rank = a.ndim + np.size(axis)
    axes = normalize_axis_tuple(axis, rank)
    return a[tuple(None if each in axes else slice(None) for each in range(rank))]


def _squeeze(a: View, axis: Any = None) -> View:
    units = [each for each, length in enumerate(a.shape) if length == 1]
    axes = units if axis is None else normalize_axis_tuple(axis, a.ndim)
    if not set(axes) <= set(units):
        raise ValueError(f"cannot squeeze axis {axis} of shape {a.shape}: its length is not 1")
    return a[(*(0 if each in axes else slice(None) for each in range(a.ndim)), ...)]


def _pad(array: View, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> View:
    return array.pad(pad_width, mode, constant_values=constant_values)


def _ravel(a: View, order: Any = "C") -> View:
    if order == "C":
        return sharing.reshaped(a, reindexing.reshape(a._node, -1), only_if_contiguous=True)
    return _ravel(a.T) if order == "F" else a.reshape(-1, order=order)


def _rot90(m: View, k: int = 1, axes: Any = (0, 1)) -> View:
    if len(pair := normalize_axis_tuple(axes, m.ndim)) != 2:
        raise ValueError(f"rot90 takes two axes, not {axes}")
    turns = operator.index(k) % 4
    flipped = _flip(m, ((), pair[1], pair, pair[0])[turns])
    return _swapaxes(flipped, *pair) if turns % 2 else flipped


def _diagonal(a: View, offset: int = 0, axis1: int = 0, axis2: int = 1) -> View:
    if a.ndim < 2:
        raise ValueError(f"a diagonal needs two axes or more, but the view has shape {a.shape}")
    matrices = _moveaxis(a, (axis1, axis2), (-2, -1))
    *batch, rows, columns = matrices.shape
    count = max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)
    flat = reindexing.reshape(matrices._node, (*batch, rows * columns))
    first = offset if offset >= 0 else -offset * columns
    pick = slice(first, first + count * (columns + 1), columns + 1)
    return sharing.perhaps_sharing(a, reindexing.index(flat, (..., pick)))


def _roll(a: View, shift: Any, axis: Any = None) -> View:
    if axis is None:
        return _roll(a.copy().reshape(-1), sum(as_integers(shift, "shift")), 0).reshape(a.shape)
    axes = normalize_axis_tuple(axis, a.ndim, allow_duplicate=True)
    shifts = [0] * a.ndim
    for distance, each in np.broadcast(
        np.array(as_integers(shift, "shift"), object), np.array(axes, int)
    ):
        shifts[each] += distance
    widths = {k: (shifts[k] % n, 0) for k, n in enumerate(a.shape) if n and shifts[k] % n}
    return View(reindexing.index(padding.wrap(a._node, widths), tuple(map(slice, a.shape))))


def _centred(sign: int, x: View, axes: Any = None) -> View:
    chosen = (
        range(x.ndim) if axes is None else normalize_axis_tuple(axes, x.ndim, allow_duplicate=True)
    )
    return _roll(x, [sign * (x.shape[axis] // 2) for axis in chosen], tuple(chosen))


def _repeated(a: View, counts: tuple[int, ...], whole: bool) -> View:
    """Each axis is repeated as a whole, or else item by item."""
    if min(counts, default=0) < 0:
        raise ValueError(f"cannot repeat shape {a.shape} a negative number of times: {counts}")
    split: list[int] = []
    spread: list[int] = []
    for length, count in zip(a.shape, counts, strict=True):
        split += [length] if count == 1 else [1, length] if whole else [length, 1]
        spread += [length] if count == 1 else [count, length] if whole else [length, count]
    node = reindexing.broadcast_to(reindexing.reshape(a._node, split), spread)
    return View(reindexing.reshape(node, [n * c for n, c in zip(a.shape, counts, strict=True)]))


def _tile(A: View, reps: Any) -> View:  # noqa: N803
    counts = as_integers(reps, "reps")
    wide = A[(*(None,) * (len(counts) - A.ndim), ...)]
    return _repeated(wide, (1,) * (A.ndim - len(counts)) + counts, whole=True)


def _repeat(a: View, repeats: Any, axis: Any = None) -> View:
    if type(repeats) is View or len(counts := as_integers(repeats, "repeats")) != 1:
        raise missing("repeat by an array")
    a, axis = _flat_without(a, axis)
    return _repeated(a, tuple(counts[0] if k == axis else 1 for k in range(a.ndim)), whole=False)


def _flat_without(a: Any, axis: Any) -> tuple[View, int]:
    """The view and its axis; or, for an axis of None, the view made flat."""
    node = node_of(a)
    if axis is None or not node.type.shape:
        return View(reindexing.reshape(node, -1)), normalize_axis_index(axis or 0, 1)
    return View(node), normalize_axis_index(axis, len(node.type.shape))


def _take(a: Any, indices: Any, axis: Any = None, *, mode: str = "raise") -> View:
    a, axis = _flat_without(a, axis)
    return View(gathers.take(a._node, indices_of(indices, a._node), axis, mode))


def _take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> View:
    a, axis = _flat_without(arr, axis)
    return View(gathers.take_along_axis(a._node, indices_of(indices, a._node), axis))


def _at_least(rank: int, *arrays: Any) -> Any:
    keys = {
        (1, 0): None,
        (2, 0): (None, None),
        (2, 1): None,
        (3, 0): (None,) * 3,
        (3, 1): (None, ..., None),
        (3, 2): (..., None),
    }
    views = [each if type(each) is View else View(node_of(each)) for each in arrays]
    results = tuple(each[keys[rank, each.ndim]] if each.ndim < rank else each for each in views)
    return results[0] if len(results) == 1 else results


def _broadcast_arrays(*args: Any) -> tuple[View, ...]:
    views = [each if type(each) is View else View(node_of(each)) for each in args]
    shape = reindexing.common_shape([each.shape for each in views])
    return tuple(each.broadcast_to(shape) for each in views)


NUMPY_FUNCTIONS.update(
    {
        np.atleast_1d: lambda *arrays: _at_least(1, *arrays),
        np.atleast_2d: lambda *arrays: _at_least(2, *arrays),
        np.atleast_3d: lambda *arrays: _at_least(3, *arrays),
        np.broadcast_arrays: _broadcast_arrays,
        np.broadcast_to: lambda array, shape: array.broadcast_to(shape),
        np.copy: lambda a, order="K": a.copy(order),
        np.diagonal: _diagonal,
        np.fft.fftshift: lambda x, axes=None: _centred(1, x, axes),
        np.fft.ifftshift: lambda x, axes=None: _centred(-1, x, axes),
        np.fliplr: lambda m: _flip(m, 1),
        np.flipud: lambda m: _flip(m, 0),
        np.expand_dims: _expand_dims,
        np.flip: _flip,
        np.matrix_transpose: lambda x, /: x.mT,
        np.moveaxis: _moveaxis,
        np.ndim: lambda a: a.ndim,
        np.pad: _pad,
        np.ravel: _ravel,
        np.repeat: _repeat,
        np.reshape: lambda a, /, shape, order="C": a.reshape(shape, order=order),
        np.roll: _roll,
        np.rot90: _rot90,
        np.size: lambda a, axis=None: a.size if axis is None else a.shape[axis],
        np.take: _take,
        np.take_along_axis: _take_along_axis,
        np.tile: _tile,
        np.shape: lambda a: a.shape,
        np.squeeze: _squeeze,
        np.swapaxes: _swapaxes,
        np.transpose: lambda a, axes=None: a.permute(axes),
        sliding_window_view: lambda x, window_shape, axis=None: x.windows(window_shape, axis),
    }
)

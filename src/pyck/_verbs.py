"""The functions that move arrays."""

import operator
from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from pyck import _dask, _ext
from pyck._arrays import device_array, transfer
from pyck._arrays.array_likes import is_dask
from pyck._arrays.device_array import DeviceArray
from pyck._arrays.dtypes import parse_dtype
from pyck._arrays.libraries import ADAPTERS, library_of
from pyck._ext import Adapter
from pyck._graph import patterns, reindexing
from pyck._graph.patterns import rearrangement_for
from pyck._runtime import loader
from pyck._runtime.streams import (
    LEGACY_DEFAULT,
    NO_STREAM,
    handle_of,
    move_in_order,
    refuse_allocation_in_capture,
)
from pyck._views.view import View, evaluate_node, node_of

Axes = Sequence[SupportsIndex] | NDArray[Any] | SupportsIndex | None


def _adapter_of(array: Any) -> Adapter | None:
    """None for what has no memory yet."""
    return None if type(array) is View or is_dask(array) else library_of(array)


_mover = _ext.Mover(
    adapters=ADAPTERS,
    adapter_of=_adapter_of,
    cpu=loader.cpu,
    handle_of=handle_of,
    move_in_order=move_in_order,
    rearrangement_for=rearrangement_for,
)


def permute(
    x: Any, axes: Axes = None, *, out: Any = None, dtype: Any = None, stream: Any = None
) -> Any:
    """`np.transpose(x, axes)`, materialised: axis `i` of the result is axis `axes[i]` of `x`.

    Args:
        x: A NumPy, torch, CuPy or JAX array, a DLPack or CUDA-array-interface producer, a view,
            or anything that `np.asarray` accepts.
        axes: Each axis of `x` once. The default reverses them.
        out: An array or a view to write to, with the result's shape and device. It may have any
            strides, and may overlap `x`. Another dtype than that of `x` casts.
        dtype: The dtype to cast the result to, as `astype` does.
        stream: The CUDA stream to run on. The default is the current stream of `x`'s library.

    Returns:
        `out`, or else a new C-contiguous array of `x`'s library, on `x`'s device.
    """
    result = _mover.permute(x, axes, out, stream) if dtype is None else None
    if result is None:
        if is_dask(x):
            return _dask.permute(x, axes, out, dtype, stream)
        return evaluate_node(reindexing.permute(node_of(x), axes), out, stream, dtype)
    return result


def copy(
    x: Any,
    *,
    out: Any = None,
    dtype: Any = None,
    order: Literal["C", "F"] = "C",
    stream: Any = None,
) -> Any:
    """A contiguous copy of `x`; or, given `out`, `np.copyto(out, x, casting="unsafe")`.

    Args:
        x: As for `permute`. It is broadcast to the shape of `out`.
        out: As for `permute`.
        dtype: As for `permute`.
        order: The layout of a new result: "C" for row-major, "F" for column-major.
        stream: As for `permute`.

    Returns:
        `out`, or else a new array of `x`'s library, on `x`'s device.
    """
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    result = _mover.copy(x, order == "F", out, stream) if dtype is None else None
    if result is None:
        if is_dask(x):
            return _dask.copy(x, out, dtype, order, stream)
        if type(x) is int:
            x = _fitting(x, out, dtype)
        return evaluate_node(node_of(x), out, stream, dtype, broadcast=True, fortran=order == "F")
    return result


def _fitting(number: int, out: Any, dtype: Any) -> Any:
    """As in NumPy, a Python integer raises OverflowError where an array's item would wrap."""
    if dtype is None and out is None:
        return number
    stored = node_of(out).type.dtype if dtype is None else parse_dtype(dtype)
    return np.array(number, stored) if stored.kind in "iu" else number


def rearrange(
    x: Any,
    pattern: str,
    /,
    *,
    out: Any = None,
    dtype: Any = None,
    stream: Any = None,
    **lengths: Any,
) -> Any:
    """`einops.rearrange(x, pattern, **lengths)`, materialised in one pass.

    `x`, `out`, `dtype`, `stream` and the result are as for `permute`.
    """
    result = _mover.rearrange(x, pattern, lengths, out, stream) if dtype is None else None
    if result is None:
        if is_dask(x):
            return _dask.rearrange(x, pattern, lengths, out, dtype, stream)
        return evaluate_node(patterns.rearrange(node_of(x), pattern, lengths), out, stream, dtype)
    return result


def to_device(x: Any, device: int = 0) -> DeviceArray:
    """A C-contiguous copy of `x` on the CUDA device with that number."""
    index = operator.index(device)
    if type(x) is View:
        x = x.evaluate()
    source = library_of(x).unpack(x, NO_STREAM)
    target = loader.cuda().device(index)
    if source.device is target:
        stream = source.stream or LEGACY_DEFAULT
        refuse_allocation_in_capture(target, stream)
        result = target.allocate(source, False, LEGACY_DEFAULT)
        move_in_order(target, source, result, stream)
        return device_array.wrap(result)
    if source.device is not None:
        source = transfer.download(source, source.device)
    return device_array.wrap(transfer.upload(source, target))


def to_numpy(d: Any) -> NDArray[Any]:
    """A C-contiguous copy of `d` on the host. Waits for the work queued on its stream."""
    if type(d) is View:
        d = d.evaluate()
    source = library_of(d).unpack(d, NO_STREAM)
    if source.device is None:
        result = transfer.host_array_like(source)
        loader.cpu().move(source, result, NO_STREAM)
    else:
        result = transfer.download(source, source.device)
    array: NDArray[Any] = result.owner
    return array

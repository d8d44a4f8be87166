"""The functions that move arrays."""

import operator
from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex

from numpy import ndarray
from numpy.typing import NDArray

from pyck import _device_array, _ext, _loader, _transfer
from pyck._device_array import DeviceArray
from pyck._dtypes import as_numpy_dtype
from pyck._libraries import library_of
from pyck._streams import (
    LEGACY_DEFAULT,
    NO_STREAM,
    handle_of,
    move_in_order,
    refuse_allocation_in_capture,
)

Axes = Sequence[SupportsIndex] | NDArray[Any] | SupportsIndex | None


def permute(x: Any, axes: Axes = None, *, out: Any = None, stream: Any = None) -> Any:
    """`np.transpose(x, axes)`, materialised: axis `i` of the result is axis `axes[i]` of `x`.

    Args:
        x: A NumPy, torch, CuPy or JAX array, a DLPack or CUDA-array-interface producer, or
            anything that `np.asarray` accepts.
        axes: Each axis of `x` once. The default reverses them.
        out: Where to write, with the result's shape, dtype and device. It may have any strides,
            and may overlap `x`.
        stream: The CUDA stream to run on. The default is the current stream of `x`'s library.

    Returns:
        `out`, or else a new C-contiguous array of `x`'s library, on `x`'s device.
    """
    if type(x) is ndarray and stream is None and (out is None or type(out) is ndarray):
        return _ext.move_ndarray(_loader.cpu(), x, axes, out, True, False)
    return _move(x, axes, out, stream, permuting=True, fortran=False)


def copy(x: Any, *, out: Any = None, order: Literal["C", "F"] = "C", stream: Any = None) -> Any:
    """A contiguous copy of `x`; or, given `out`, `np.copyto(out, x)`.

    Args:
        x: As for `permute`. It is broadcast to the shape of `out`.
        out: Where to write, with `x`'s dtype and device. It may have any strides, and may
            overlap `x`.
        order: The layout of a new result: "C" for row-major, "F" for column-major.
        stream: As for `permute`.

    Returns:
        `out`, or else a new array of `x`'s library, on `x`'s device.
    """
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    if type(x) is ndarray and stream is None and (out is None or type(out) is ndarray):
        return _ext.move_ndarray(_loader.cpu(), x, None, out, False, order == "F")
    return _move(x, None, out, stream, permuting=False, fortran=order == "F")


def to_device(x: Any, device: int = 0) -> DeviceArray:
    """A C-contiguous copy of `x` on the CUDA device with that number."""
    index = operator.index(device)
    source = library_of(x).unpack(x, NO_STREAM)
    target = _loader.cuda().device(index)
    if source.device is target:
        stream = source.stream or LEGACY_DEFAULT
        refuse_allocation_in_capture(target, stream)
        result = target.allocate(source, False, LEGACY_DEFAULT)
        move_in_order(target, source, result, stream)
        return _device_array.wrap(result)
    if source.device is not None:
        source = _transfer.download(source, source.device)
    return _device_array.wrap(_transfer.upload(source, target))


def to_numpy(d: Any) -> NDArray[Any]:
    """A C-contiguous copy of `d` on the host. Waits for the work queued on its stream."""
    source = library_of(d).unpack(d, NO_STREAM)
    if source.device is None:
        result = _ext.allocate_ndarray(source, as_numpy_dtype(source.dtype), False)
        _loader.cpu().move(source, result, NO_STREAM)
    else:
        result = _transfer.download(source, source.device)
    array: NDArray[Any] = result.owner
    return array


def _move(x: Any, axes: Axes, out: Any, stream: Any, *, permuting: bool, fortran: bool) -> Any:
    handle = NO_STREAM if stream is None else handle_of(stream)
    library = library_of(x)
    source = library.unpack(x, handle)
    device = source.device
    if device is not None:
        handle = handle or source.stream or LEGACY_DEFAULT
    elif stream is not None:
        raise ValueError(f"stream={stream!r} was given, but the input is on the host")
    if permuting:
        source.permute(axes)

    if out is None:
        destination = library.allocate(x, source, fortran, handle)
    else:
        library = library_of(out)
        destination = library.unpack_out(out, handle)
        source.fit(destination, not permuting)

    if device is None:
        _loader.cpu().move(source, destination, NO_STREAM)
    else:
        move_in_order(device, source, destination, handle)

    if out is None:
        return library.wrap(x, destination)
    library.mark_written(out)
    return out

"""Keeps what an array means beyond its memory, such as a mask or a unit, from being dropped."""

import functools
import math
import sys
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyck._arrays.torch import adapter_for
from pyck._ext import ADAPTERS, MAX_RANK, NO_STREAM, Bundle, in_standard_float_mode

_LABELLED_LIBRARIES = ("xarray", "pandas")
_NUMBERS = (int, float, complex, np.generic)
_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")
# What arrays in files have: those of h5py and Zarr, of netCDF4, and of TensorStore.
_STORAGE_ATTRIBUTES = ("chunks", "chunking", "chunk_layout")
_LARGE_READ_BYTES = 64_000_000


def is_dask(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("dask.array"), "Array", ()))


def is_array(value: Any) -> bool:
    """Whether it shares memory with pyck, unlike a number or a list."""
    return not isinstance(value, (type, np.generic)) and (
        hasattr(value, "__dlpack__") or hasattr(value, "__cuda_array_interface__")
    )


def as_ndarray(value: Any) -> NDArray[Any]:
    """`np.asarray(value)`, unless that would lose its meaning or compute a Dask array."""
    if isinstance(value, Bundle):
        raise TypeError(f"{value!r} is not one array: pass one of its parts, or dequantize it")
    if _holds_objects(value):
        _require_plain_items(value, {}, MAX_RANK)
    else:
        require_plain(value)
    return in_standard_float_mode(np.asarray, value)


def warn_of_whole_read(value: Any, stacklevel: int) -> None:
    """For the argument of a view, which the caller may expect to stay lazy."""
    kind: Any = type(value)
    if _library_name(kind) == "xarray":
        is_stored = not getattr(value, "_in_memory", True) and value.chunks is None
    else:
        is_stored = not is_dask(value) and any(hasattr(value, name) for name in _STORAGE_ATTRIBUTES)
    if not (is_stored and hasattr(value, "shape") and hasattr(value, "dtype")):
        return
    nbytes = math.prod(value.shape or ()) * getattr(value.dtype, "itemsize", 1)
    if nbytes >= _LARGE_READ_BYTES:
        warnings.warn(
            f"pyck reads the whole of this {kind.__name__} of shape {value.shape}, "
            f"{nbytes / 1e6:,.0f} MB, whatever part the view uses. Slice it first, or wrap it with "
            "dask.array.from_array to work on it chunk by chunk.",
            stacklevel=stacklevel,
        )


def require_plain(value: Any) -> None:
    kind: Any = type(value)
    if kind is np.ndarray or not hasattr(kind, "__array_ufunc__"):
        return
    if isinstance(value, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        raise TypeError("the mask of a masked array would be lost: pass its .data or .filled()")
    if is_dask(value):
        raise TypeError(
            f"this would compute a whole Dask array, of shape {value.shape}. pyck.permute, copy, "
            "rearrange, repeat, reduce and elementwise take one as an input; for the rest, use "
            "map_blocks."
        )
    if isinstance(value, np.ndarray):
        plain = kind.__array_ufunc__ is np.ndarray.__array_ufunc__
    elif (library := _library_name(kind)) == "xarray" and hasattr(kind, "data"):
        _require_in_memory(value)
        require_plain(value.data)
        return
    else:
        # A wrapper may forward the exchange protocols to its array, so only its type can tell.
        shares = hasattr(kind, "__dlpack__") or hasattr(kind, "__cuda_array_interface__")
        plain = shares or library in ("pandas", "pyck")
    if not plain:
        raise TypeError(
            f"what a {kind.__name__} adds to its values would be lost: pass np.asarray of it"
        )


def require_plain_arithmetic(value: Any) -> None:
    """Refuses an operand whose own arithmetic would give other values than an ndarray's."""
    kind: Any = type(value)
    if kind is np.ndarray:
        return
    if isinstance(value, np.matrix):
        raise TypeError(
            "pyck's arithmetic is element by element, but * and ** of an np.matrix are not: "
            "pass np.asarray of it"
        )
    if _library_name(kind) in _LABELLED_LIBRARIES:
        raise TypeError(
            f"pyck's arithmetic pairs elements by position, not by the labels of a "
            f"{kind.__name__}: pass its .values, or call through xarray.apply_ufunc"
        )


@functools.lru_cache(64)
def _library_name(kind: type) -> str:
    """The package that a type comes from. A subclass of a labelled array counts as one."""
    names = [base.__module__.partition(".")[0] for base in kind.__mro__]
    return next((name for name in names if name in _LABELLED_LIBRARIES), names[0])


def _require_in_memory(labelled: Any) -> None:
    if labelled.chunks is not None:
        raise TypeError(
            f"this would compute the whole of a chunked {type(labelled).__name__}, of shape "
            f"{labelled.shape}: pass its .data, or call through xarray.apply_ufunc"
        )


def _holds_objects(value: Any) -> bool:
    """Whether `np.asarray` would ask it for its items, and those could be arrays."""
    kind = type(value)
    if kind is list or kind is tuple:
        return True
    if (
        not (hasattr(kind, "__len__") and hasattr(kind, "__getitem__"))
        or isinstance(value, (str, range, Mapping))
        or any(hasattr(value, name) for name in _ARRAY_PROTOCOLS)
    ):
        return False
    try:
        memoryview(value).release()
    except TypeError:
        return True
    return False


def _require_plain_items(items: Any, seen: dict[int, Any], levels: int) -> None:
    """NumPy refuses what is nested more deeply than `levels`."""
    if levels == 0 or id(items) in seen:
        return
    if all(issubclass(kind, _NUMBERS) for kind in set(map(type, items))):
        return
    seen[id(items)] = items  # Or an item that is made on demand could reuse its id.
    torch = sys.modules.get("torch")
    for item in items:
        if _holds_objects(item):
            _require_plain_items(item, seen, levels - 1)
        elif isinstance(item, getattr(torch, "Tensor", ())):
            (ADAPTERS.get(type(item)) or adapter_for(torch)).unpack(item, NO_STREAM)
        else:
            require_plain(item)

"""Other libraries' dtypes as NumPy's, which knows some of them only through ml_dtypes."""

import functools
import importlib
from typing import Any

import numpy as np

# torch's other names for its dtypes. NumPy lacks some, and gives others a different meaning.
_TORCH_ALIASES = {"torch.float": "float32", "torch.int": "int32", "torch.cfloat": "complex64"}


def as_numpy_dtype(dtype: np.dtype[Any] | str) -> np.dtype[Any]:
    """Resolves the name of a NumPy or an ml_dtypes type."""
    return _named(dtype) if isinstance(dtype, str) else dtype


def parse_dtype(dtype: Any) -> np.dtype[Any]:
    """A caller's dtype: what np.dtype accepts (so JAX's too), an ml_dtypes name, or torch's."""
    is_name = isinstance(dtype, str) or type(dtype).__module__ == "torch"
    return _parse_name(dtype) if is_name else np.dtype(dtype)


def float_limits(dtype: np.dtype[Any]) -> Any:
    """As `np.finfo`. Importing ml_dtypes is slow, so only its own types lead to that."""
    is_numpys = issubclass(dtype.type, np.inexact)
    return (np if is_numpys else importlib.import_module("ml_dtypes")).finfo(dtype)


@functools.lru_cache(256)
def _parse_name(dtype: Any) -> np.dtype[Any]:
    try:
        parsed: np.dtype[Any] = np.dtype(dtype)
    except (TypeError, SyntaxError):  # NumPy reads some strings as Python.
        return _named(_TORCH_ALIASES.get(str(dtype)) or str(dtype).removeprefix("torch."))
    return parsed


@functools.cache
def _named(dtype: str) -> np.dtype[Any]:
    try:
        library = np if hasattr(np, dtype) else importlib.import_module("ml_dtypes")
        resolved: np.dtype[Any] = np.dtype(getattr(library, dtype))
    except AttributeError:
        raise TypeError(f"neither NumPy nor ml_dtypes has a dtype {dtype}") from None
    return resolved

"""Item types that NumPy knows only through ml_dtypes."""

import importlib
from typing import Any

import numpy as np


def as_numpy_dtype(dtype: np.dtype[Any] | str) -> np.dtype[Any]:
    """Resolves the name of a NumPy or an ml_dtypes type."""
    if not isinstance(dtype, str):
        return dtype
    try:
        library = np if hasattr(np, dtype) else importlib.import_module("ml_dtypes")
        resolved: np.dtype[Any] = np.dtype(getattr(library, dtype))
    except ImportError:
        raise TypeError(f"NumPy has no dtype {dtype}; install ml_dtypes to add it") from None
    except AttributeError:
        raise TypeError(f"neither NumPy nor ml_dtypes has a dtype {dtype}") from None
    return resolved

"""Notices an array that is changed between an expression's use of it and the expression's pass."""

import contextvars
import zlib
from typing import Any

import numpy as np

_MOST_BYTES = 16 << 20  # Of a larger ndarray, only an even sample is compared.
_SAMPLE_ITEMS = 1 << 12

# While pyck.jit traces a function: each array that it has read from elsewhere, with its state then.
reads: contextvars.ContextVar[list[tuple[Any, int | None]] | None] = contextvars.ContextVar(
    "pyck.jit reads", default=None
)


def state_of(array: Any) -> int | None:
    """A number that changes with the items of an ndarray or a torch tensor."""
    if isinstance(array, np.ndarray):
        array = np.asarray(array)
        is_small = array.nbytes <= _MOST_BYTES
        sample = array if is_small else array.flat[:: array.size // _SAMPLE_ITEMS | 1]
        return zlib.crc32(sample.tobytes())
    is_counted = hasattr(array, "is_inference") and not array.is_inference()
    return array._version if is_counted else None

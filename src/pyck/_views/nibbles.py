"""Four-bit values, two to a byte: value `2i` of the last axis is the low half of byte `i`."""

from typing import Any

import numpy as np

from pyck._graph.node_types import DType
from pyck._views.view import View

_DTYPES = ("float4_e2m1fn", "int4", "uint4")


def pack(values: View) -> View:
    _require_four_bits(values.dtype)
    if not values.shape or values.shape[-1] % 2:
        raise ValueError(
            f"cannot pack shape {values.shape} two to a byte: its last length must be even"
        )
    is_clean = values._node.step.detail in ("astype", "astype_saturating")
    # Only a cast is sure to leave the high half clear.
    return as_bytes(*even_and_odd(values if is_clean else values.view("uint8") & 15))


def unpack(packed: View, dtype: DType) -> View:
    _require_four_bits(dtype)
    if packed.dtype.kind not in "iu" or packed.itemsize != 1:
        raise TypeError(f"packed values must be uint8, but they have dtype {packed.dtype}")
    if not packed.shape:
        raise ValueError("packed values must have an axis to unpack along, but have shape ()")
    both = packed.view("uint8")
    pairs: Any = np.stack([both & 15, both >> 4], -1)
    return View.reshape(pairs, *packed.shape[:-1], 2 * packed.shape[-1]).view(dtype)


def even_and_odd(x: View) -> tuple[View, View]:
    pairs = x.reshape(*x.shape[:-1], x.shape[-1] // 2, 2)
    return pairs[..., 0], pairs[..., 1]


def as_bytes(low: View, high: View) -> View:
    """Requires: the high half of each byte of `low` is clear."""
    return low.view("uint8") | high.view("uint8") << 4


def _require_four_bits(dtype: DType) -> None:
    if dtype.name not in _DTYPES:
        raise TypeError(f"two values fit a byte in {', '.join(_DTYPES)}, but not in {dtype}")

"""What each format computes. Every step rounds in float32, in the order written.

NaNs are replaced by one NaN wherever they are stored, so that all back ends give the same bytes.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from pyck._quantisation import blocks
from pyck._quantisation.formats import Block, Format
from pyck._views import nibbles
from pyck._views.view import View

Axes = tuple[int, ...]

ROUNDINGS = ("floor", "rceil", "ceil", "even")

# For each type of element: its largest value, that value's exponent, and its bits of mantissa.
_LIMITS = {
    "float8_e4m3fn": (448, 8, 3),
    "float8_e5m2": (57344, 15, 2),
    "float4_e2m1fn": (6, 2, 1),
}
_LEAST_MAGNITUDE = 1e-4  # that a float32 scale is made for
_FRACTION_BITS = 23  # of a float32

_np: Any = np  # Its functions give views for views, which its annotations do not say.


def encode(
    x: View, format: Format, block: Block, element: str, rounding: str, tensor_scale: View | None
) -> tuple[View, View]:
    """The data and the scales."""

    def of_blocks(axes: Axes, values: View) -> tuple[View, View]:
        # With even and odd values apart, all the work has one item for each byte, and is one pass.
        parts = nibbles.even_and_odd(values) if format.is_packed else (values,)
        largest = _largest_magnitude(parts, axes)
        if format.scales == "float32":
            limit = 127 if element == "int8" else _LIMITS[element][0]
            scales = _with_one_nan(_np.maximum(largest, _LEAST_MAGNITUDE) / limit)
            scaled = [part / scales for part in parts]
        elif tensor_scale is None:
            exponents = _shared_exponents(largest, element, rounding)
            scales = exponents.view(format.scales)
            # 254 - 255 wraps to 255, so a NaN scale makes NaN of every value.
            factors = (254 - exponents).view(format.scales).astype("float32")
            scaled = [part * factors for part in parts]
        else:
            scales = _np.maximum(largest / 6 / tensor_scale, 2.0**-6)
            scales = scales.astype(format.scales, saturate=True)
            factors = 1 / tensor_scale / scales.astype("float32")
            scaled = [part * factors for part in parts]
        rounded = map(_np.rint, scaled) if element == "int8" else scaled
        codes = [part.astype(element, saturate=True) for part in rounded]
        return nibbles.as_bytes(*codes) if format.is_packed else codes[0], scales

    lengths = blocks.lengths_for(block, x.shape)
    data, scales = blocks.by_blocks(of_blocks, lengths, x.astype("float32"))
    return data, scales.reshape(blocks.grid_of(block, x.shape))


def decode(
    data: View, scales: View, format: Format, block: Block, tensor_scale: View | None
) -> View:
    """In float32. Requires: the scales have the shape of the blocks' grid."""

    def of_blocks(_: Axes, values: View, own: View) -> tuple[View]:
        product = values.astype("float32") * own.astype("float32")
        return (product if tensor_scale is None else product * tensor_scale,)

    if block is None:
        return of_blocks((), data, scales)[0]
    return blocks.by_blocks(of_blocks, blocks.lengths_for(block, data.shape), data, scales)[0]


def tensor_scale_for(x: View) -> View:
    """NVFP4's, which lets the largest block's scale be the largest that e4m3 holds."""
    largest = _largest_magnitude([x.astype("float32")], tuple(range(x.ndim)))
    scale = largest.reshape(()) / (6 * 448)
    return _with_one_nan(_np.where(scale == 0, 1, scale))


def _largest_magnitude(parts: Sequence[View], axes: Axes) -> View:
    magnitudes: View = functools.reduce(_np.maximum, map(abs, parts))
    largest = functools.partial(magnitudes.max, axes, keepdims=True)
    return largest() if magnitudes.size else largest(initial=0)


def _shared_exponents(largest: View, element: str, rounding: str) -> View:
    """The bytes of MX scales."""
    limit, top_exponent, mantissa_bits = _LIMITS[element]
    one = 1 << _FRACTION_BITS
    if rounding == "rceil":
        bits = (largest * (1 / limit)).view("int32")
        # The least scale, 2**-127, is a subnormal float.
        exponents = _np.where(bits > one // 2, (bits + one - 1) >> _FRACTION_BITS, 0)
    else:
        carry = {"floor": 0, "ceil": one - 1, "even": one >> mantissa_bits + 1}[rounding]
        exponents = ((largest.view("int32") + carry) >> _FRACTION_BITS) - top_exponent
    bounded: View = _np.where(_np.isfinite(largest), _np.maximum(exponents, 0), 255)
    return bounded.astype("uint8")


def _with_one_nan(scales: View) -> View:
    chosen: View = _np.where(_np.isnan(scales), np.nan, scales)
    return chosen

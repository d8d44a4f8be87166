"""`pyck.quantize` and `pyck.dequantize`."""

from typing import Any

import numpy as np

from pyck._arrays.dtypes import parse_dtype
from pyck._fusion import is_lazy, view
from pyck._graph.node_types import DType, is_float
from pyck._jit import Jitted
from pyck._quantisation import blocks, codecs
from pyck._quantisation.formats import FORMATS, Block, Format, checked_block, format_named
from pyck._quantisation.quantized import Quantized
from pyck._verbs import copy
from pyck._views import nibbles
from pyck._views.view import View


def quantize(
    x: Any,
    format: str,
    /,
    *,
    block: Any = None,
    dtype: Any = None,
    rounding: str | None = None,
    tensor_scale: Any = None,
    out: Quantized | None = None,
    stream: Any = None,
) -> Quantized:
    """`x` in a block-scaled format: arrays for an array, and views for a view.

    Args:
        x: Floats.
        format: "fp8", "int8", "mxfp8", "mxfp4" or "nvfp4".
        block: For "fp8" and "int8", its length along each of the last axes, such as (1, 128).
            None as a length is the whole axis, and `block=None` is the whole tensor.
        dtype: For "fp8" and "mxfp8", float8_e4m3fn (the default) or float8_e5m2.
        rounding: Of MX scales: "floor" (the default), "rceil", "ceil" or "even".
        tensor_scale: For "nvfp4". Without it, an earlier pass over `x` finds the best.
        out: A `Quantized` to write to.
        stream: As for `pyck.permute`.
    """
    known = format_named(format)
    if tensor_scale is not None:
        tensor_scale = known.checked_tensor_scale(tensor_scale)
    options = checked_block(known, block), _element(known, dtype), _rounding(known, rounding)
    if type(x) is View and out is None and stream is None:
        return _quantize_view(x, tensor_scale, format, *options)
    quantized: Quantized = _QUANTIZE(
        _as_one_array(x), tensor_scale, format, *options, out=out, stream=stream
    )
    return quantized


def dequantize(q: Quantized, /, *, dtype: Any = None, out: Any = None, stream: Any = None) -> Any:
    """The values of `q`, each times its scale: an array for arrays, and a view for views.

    They are computed in float32, and cast to `dtype`, or to that of `out`, if either is given.
    """
    if not isinstance(q, Quantized):
        raise TypeError(
            f"dequantize takes a pyck.Quantized, not a {type(q).__name__}: "
            "make one with pyck.Quantized(format, data, scales, block)"
        )
    wanted = None if dtype is None else parse_dtype(dtype)
    if out is not None and wanted is not None and (held := view(out).dtype) != wanted:
        raise TypeError(f"dtype={wanted} was given, but out has dtype {held}")
    if is_lazy(q) and out is None and stream is None:
        return _dequantize_views(q, wanted)
    return _DEQUANTIZE(q, wanted, out=out, stream=stream)


def _as_one_array(x: Any) -> Any:
    """A traced function would take a list for a container, and a number for a constant."""
    return x if hasattr(x, "shape") and not isinstance(x, np.generic) else copy(x)


def _element(format: Format, dtype: Any) -> str:
    name = format.elements[0] if dtype is None else parse_dtype(dtype).name
    if name not in format.elements:
        raise TypeError(f"{format.name} holds {' or '.join(format.elements)}, not dtype={name}")
    return name


def _rounding(format: Format, rounding: Any) -> str:
    if rounding is None:
        return codecs.ROUNDINGS[0]
    if format.scales != "float8_e8m0fnu":
        raise ValueError(f"rounding={rounding!r} is for MX scales, and has no use in {format.name}")
    if not isinstance(rounding, str) or rounding not in codecs.ROUNDINGS:
        choices = ", ".join(map(repr, codecs.ROUNDINGS))
        raise ValueError(f"rounding must be one of {choices}, not {rounding!r}")
    return rounding


def _quantize_view(
    x: View, tensor_scale: Any, name: str, block: Block, element: str, rounding: str
) -> Quantized:
    format = FORMATS[name]
    if not is_float(x.dtype):
        raise TypeError(f"quantize takes floats, not dtype {x.dtype}: cast them first")
    if format.is_packed and x.shape and x.shape[-1] % 2:
        raise ValueError(
            f"{name} packs two values to a byte along the last axis, but shape {x.shape} has an "
            "odd number there: pad it first"
        )
    if tensor_scale is not None:
        tensor_scale = _one_float32(tensor_scale)
    elif format.has_tensor_scale:
        tensor_scale = codecs.tensor_scale_for(x)
    data, scales = codecs.encode(x, format, block, element, rounding, tensor_scale)
    return Quantized(name, data, scales, block, tensor_scale)


def _dequantize_views(q: Quantized, dtype: DType | None) -> View:
    format = FORMATS[q.format]
    data = view(q.data)
    if format.is_packed:
        data = nibbles.unpack(data, parse_dtype(format.elements[0]))
    elif data.dtype.name not in format.elements:
        raise TypeError(
            f"the data of {q.format} must be {' or '.join(format.elements)}, not {data.dtype}: "
            "view its bytes as the dtype that they hold"
        )
    scales = _scales_for(view(q.scales), format, q.block, data.shape)
    tensor_scale = _one_float32(q.tensor_scale) if format.has_tensor_scale else None
    values = codecs.decode(data, scales, format, q.block, tensor_scale)
    return values if dtype is None else values.astype(dtype)


def _scales_for(scales: View, format: Format, block: Block, shape: tuple[int, ...]) -> View:
    """Checkpoints keep one-byte scales as uint8, and float32 ones in any float type."""
    if format.scales != "float32" and scales.dtype.name in (format.scales, "uint8"):
        scales = scales.view(format.scales)
    elif format.scales != "float32" or not is_float(scales.dtype):
        raise TypeError(f"the scales of {format.name} must be {format.scales}, not {scales.dtype}")
    grid = blocks.grid_of(block, shape)
    if [n for n in scales.shape if n != 1] != [n for n in grid if n != 1]:
        raise ValueError(
            f"values of shape {shape} with block={block} need scales of shape {grid}, "
            f"not {scales.shape}"
        )
    return scales.reshape(grid)


def _one_float32(tensor_scale: Any) -> View:
    scale = view(tensor_scale)
    if scale.size != 1 or not is_float(scale.dtype):
        raise ValueError(
            f"tensor_scale must be one float, but has shape {scale.shape} and dtype {scale.dtype}"
        )
    return scale.reshape(()).astype("float32")


_QUANTIZE, _DEQUANTIZE = Jitted(_quantize_view), Jitted(_dequantize_views)

"""The jobs of the `reductions` suite that quantise or dequantise, drawn from a seed.

The peers compute the same formulas, and every result must have eager torch's bytes.
"""

import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

import pyck
import spellings
from drawn_jobs import LEAST_BYTES, MOST_BYTES, DrawnJob
from fused_jobs import Input, numpy_dtype, torch

_E4M3 = "float8_e4m3fn"
_TENSOR_SCALE = 2.0**-9  # NVFP4's is given, as a calibrated one would be.


class _Scheme(NamedTuple):
    name: str
    format: str
    block: tuple[int | None, int | None]


_SCHEMES = [
    _Scheme("fp8_1x128", "fp8", (1, 128)),
    _Scheme("fp8_128x128", "fp8", (128, 128)),
    _Scheme("fp8_row", "fp8", (1, None)),
    _Scheme("fp8_tensor", "fp8", (None, None)),
    _Scheme("int8_row", "int8", (1, None)),
    _Scheme("mxfp8", "mxfp8", (1, 32)),
    _Scheme("mxfp4", "mxfp4", (1, 32)),
    _Scheme("nvfp4", "nvfp4", (1, 16)),
]


class _NumPy(spellings.NumPy):
    clip, rint = staticmethod(np.clip), staticmethod(np.rint)

    def view(self, x: Any, dtype: str) -> Any:
        return x.view(numpy_dtype(dtype))

    def to_e2m1(self, x: Any) -> Any:
        return x.astype(ml_dtypes.float4_e2m1fn).view(np.uint8)

    def from_e2m1(self, codes: Any) -> Any:
        return codes.view(ml_dtypes.float4_e2m1fn).astype(np.float32)

    def divide(self, x: Any, number: float) -> Any:
        return x / number


class _Torch(spellings.Torch):
    """It has no casts for e2m1, so those are written out."""

    def view(self, x: Any, dtype: str) -> Any:
        return x.view(getattr(torch, dtype))

    def rint(self, x: Any) -> Any:
        return x.round()

    def to_e2m1(self, x: Any) -> Any:
        size = x.abs()
        code = torch.where(size < 2, (2 * size).round(), size.round() + 2)
        code = torch.where(size < 4, code, (size / 2).round().clamp(max=3) + 4)
        return code.to(torch.uint8) | (x.view(torch.int32) >> 28 & 8).to(torch.uint8)

    def from_e2m1(self, codes: Any) -> Any:
        codes = codes.to(torch.int32)
        return ((codes & 7) << 22 | (codes & 8) << 28).view(torch.float32) * 2.0**126

    def divide(self, x: Any, number: float) -> Any:
        """On a GPU, it would multiply by the reciprocal of a Python number."""
        return x / x.new_full((), number)


def _in_blocks(xp: Any, x: Any, block: Sequence[int | None]) -> Any:
    rows, columns = (length or n for length, n in zip(block, x.shape, strict=True))
    widths = [(0, -x.shape[0] % rows), (0, -x.shape[1] % columns)]
    x = xp.pad(x, widths, "constant") if any(map(any, widths)) else x
    return x.reshape(-1, rows, x.shape[1] // columns, columns)


def _as_matrix(blocks: Any, shape: Sequence[int]) -> Any:
    return blocks.reshape(-1, blocks.shape[2] * blocks.shape[3])[: shape[0], : shape[1]]


def _powers_of_two(xp: Any, exponents: Any) -> Any:
    return xp.view(xp.astype(exponents, "int32") << 23, "float32")


def _quantise(xp: Any, scheme: _Scheme, x: Any) -> tuple[Any, Any]:
    format, blocks = scheme.format, _in_blocks(xp, xp.astype(x, "float32"), scheme.block)
    largest = xp.reduce("max", abs(blocks), (1, 3), True)
    if format in ("fp8", "int8"):
        scales = xp.divide(xp.clip(largest, 1e-4, None), 448 if format == "fp8" else 127)
        scaled, kept = blocks / scales, "float32"
    elif format == "nvfp4":
        scales = xp.astype(xp.clip(xp.divide(largest, 6) / _TENSOR_SCALE, 2.0**-6, 448), _E4M3)
        scaled, kept = blocks * (1 / xp.astype(scales, "float32") / _TENSOR_SCALE), _E4M3
    else:
        exponents = (xp.view(largest, "int32") >> 23) - (8 if format == "mxfp8" else 2)
        scales = xp.clip(exponents, 0, 254)
        scaled, kept = blocks * _powers_of_two(xp, 254 - scales), "uint8"
    scaled, scales = _as_matrix(scaled, x.shape), xp.finish(scales[:, 0, :, 0], kept)
    if format.endswith("4"):
        codes = xp.to_e2m1(scaled)
        return xp.finish(codes[:, ::2] | codes[:, 1::2] << 4, "uint8"), scales
    if format == "int8":
        return xp.finish(xp.rint(scaled), "int8"), scales
    return xp.finish(xp.clip(scaled, -448, 448), _E4M3), scales


def _dequantise(xp: Any, scheme: _Scheme, dtype: str, data: Any, scales: Any) -> Any:
    if scheme.format.endswith("4"):
        values = xp.from_e2m1(xp.stack([data & 15, data >> 4], -1).reshape(len(data), -1))
    else:
        values = xp.astype(data, "float32")
    is_mx = scheme.format.startswith("mx")
    scales = _powers_of_two(xp, scales) if is_mx else xp.astype(scales, "float32")
    blocks = _in_blocks(xp, values, scheme.block) * scales[:, None, :, None]
    blocks = blocks * _TENSOR_SCALE if scheme.format == "nvfp4" else blocks
    return xp.finish(_as_matrix(blocks, values.shape), dtype)


def _options(scheme: _Scheme) -> dict[str, Any]:
    given = _TENSOR_SCALE if scheme.format == "nvfp4" else None
    return {"block": scheme.block, "tensor_scale": given}


def _quantising(scheme: _Scheme, shape: tuple[int, int], dtype: str, transposes: bool) -> DrawnJob:
    def turned(x: Any) -> Any:
        return x.T if transposes else x

    def with_pyck(x: Any) -> tuple[Any, Any]:
        q = pyck.quantize(turned(x), scheme.format, **_options(scheme))
        return q.data, q.scales.view("uint8") if scheme.format.startswith("mx") else q.scales

    return DrawnJob(
        f"quantize_{scheme.name}{'_transposed' * transposes}",
        (Input(dtype, shape[::-1] if transposes else shape),),
        pyck=pyck.jit(with_pyck),
        torch=lambda x: _quantise(_Torch(), scheme, turned(x)),
        numpy=lambda x: _quantise(_NumPy(), scheme, turned(x)),
    )


def _dequantising(scheme: _Scheme, shape: tuple[int, int], dtype: str) -> DrawnJob:
    grid = tuple(-(-n // (length or n)) for n, length in zip(shape, scheme.block, strict=True))
    if scheme.format.endswith("4"):
        data = Input("uint8", (shape[0], shape[1] // 2), 0, 256)
    else:
        data = Input("int8" if scheme.format == "int8" else _E4M3, shape, -127, 127)
    if scheme.format.startswith("mx"):
        scales = Input("uint8", grid, 117, 130)
    else:
        scales = Input(_E4M3 if scheme.format == "nvfp4" else "float32", grid, 0.5, 2)

    def with_pyck(*arrays: Any) -> Any:
        q = pyck.Quantized(scheme.format, *arrays, **_options(scheme))
        return pyck.dequantize(q, dtype=dtype)

    return DrawnJob(
        f"dequantize_{scheme.name}",
        (data, scales),
        pyck=pyck.jit(with_pyck),
        torch=partial(_dequantise, _Torch(), scheme, dtype),
        numpy=partial(_dequantise, _NumPy(), scheme, dtype),
    )


def _draw_shape(rng: random.Random, scheme: _Scheme, items: float) -> tuple[int, int]:
    """One in three has odd lengths, but for whole blocks of a format that fixes them."""
    columns = round(1024 * 16 ** rng.random())
    unit = 128 if rng.random() < 2 / 3 else 1
    columns -= columns % max(unit, 1 if scheme.format in ("fp8", "int8") else 32)
    return max(round(items / columns / unit), 1) * unit | (unit == 1), columns


def draw_jobs(rng: random.Random, scale: float) -> list[DrawnJob]:
    makers: list[tuple[_Scheme, Callable[..., DrawnJob]]] = [
        *((each, partial(_quantising, transposes=False)) for each in _SCHEMES),
        *((each, partial(_quantising, transposes=True)) for each in _SCHEMES if each.block[0]),
        *((each, _dequantising) for each in _SCHEMES),
    ]
    jobs = []
    for scheme, make in makers:
        dtype = rng.choice(["bfloat16", "bfloat16", "bfloat16", "float16", "float32"])
        item_bytes = np.dtype(numpy_dtype(dtype)).itemsize + (
            0.5 if scheme.format.endswith("4") else 1
        )
        items = scale * rng.uniform(LEAST_BYTES, MOST_BYTES) / item_bytes
        jobs.append(make(scheme, _draw_shape(rng, scheme, items), dtype))
    return jobs

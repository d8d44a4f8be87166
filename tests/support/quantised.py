"""The block-scaled formats in plain NumPy, a block at a time, as docs/quantisation.md has them."""

import itertools

import ml_dtypes
import numpy as np

F32 = np.float32
E4M3, E5M2, E2M1 = ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.float4_e2m1fn
E8M0 = ml_dtypes.float8_e8m0fnu
FIXED_BLOCKS = {"mxfp8": (1, 32), "mxfp4": (1, 32), "nvfp4": (1, 16)}


def blocks_of(shape, block):
    """Each block's place among the scales, and its slices."""
    if block is None:
        yield (), ...
        return
    lengths = [
        n or whole for n, whole in zip((1,) * (len(shape) - len(block)) + block, shape, strict=True)
    ]
    counts = [-(-whole // n) for n, whole in zip(lengths, shape, strict=True)]
    for at in itertools.product(*map(range, counts)):
        yield at, tuple(slice(k * n, k * n + n) for k, n in zip(at, lengths, strict=True))


def packed(codes):
    codes = codes.view(np.uint8)
    return codes[..., ::2] | codes[..., 1::2] << 4


def unpacked(data):
    return np.stack([data & 15, data >> 4], -1).reshape(*data.shape[:-1], -1).view(E2M1)


def _cast(values, element):
    if element == np.int8:
        return np.nan_to_num(np.rint(values)).clip(-128, 127).astype(np.int8)
    largest = F32(ml_dtypes.finfo(element).max)
    codes = values.clip(-largest, largest).astype(element).view(np.uint8)
    return (
        np.where(np.isnan(values), 0 if element == E2M1 else 0x7F, codes)
        .astype(np.uint8)
        .view(element)
    )


def _shared_exponent(largest, element, rounding):
    if not np.isfinite(largest):
        return 255
    info = ml_dtypes.finfo(element)
    bits = int(
        (largest * F32(1 / float(info.max)) if rounding == "rceil" else largest).view(np.uint32)
    )
    exponent, fraction = divmod(bits, 2**23)
    if rounding == "rceil":
        return exponent + (fraction > (0 if exponent else 0x400000))
    carries = {
        "floor": False,
        "ceil": fraction > 0,
        "even": fraction + 2 ** (22 - info.nmant) >= 2**23,
    }
    return max(exponent + carries[rounding] - (info.maxexp - 1), 0)


@np.errstate(all="ignore")
def quantise(x, format, block=None, dtype=None, rounding="floor", tensor_scale=None):
    """The data, the scales and NVFP4's scale of the tensor."""
    x = x.astype(F32)
    element = np.dtype(dtype or {"int8": np.int8, "mxfp4": E2M1, "nvfp4": E2M1}.get(format, E4M3))
    if format == "nvfp4":
        tensor_scale = F32(tensor_scale or abs(x).max() / F32(2688) or 1)
    data, scales = np.empty(x.shape, element), {}
    for at, part in blocks_of(x.shape, FIXED_BLOCKS.get(format, block)):
        values = x[part]
        largest = abs(values).max()
        if format == "nvfp4":
            scale = _cast(np.maximum(largest / F32(6) / tensor_scale, F32(2**-6)), E4M3)
            scaled = values * (F32(1) / tensor_scale / scale.astype(F32))
        elif format in FIXED_BLOCKS:
            exponent = _shared_exponent(largest, element, rounding)
            scale = np.uint8(exponent).view(E8M0)
            scaled = values * F32(np.nan if exponent == 255 else 2.0 ** (127 - exponent))
        else:
            limit = F32(127 if format == "int8" else ml_dtypes.finfo(element).max)
            scale = F32(np.nan) if np.isnan(largest) else np.maximum(largest, F32(1e-4)) / limit
            scaled = values / scale
        data[part], scales[at] = _cast(scaled, element), scale
    grid = np.stack(list(scales.values())).reshape([k + 1 for k in max(scales)])
    return packed(data) if element == E2M1 else data, grid, tensor_scale


@np.errstate(all="ignore")
def dequantise(format, data, scales, block=None, tensor_scale=None):
    values = (unpacked(data) if format.endswith("4") else data).astype(F32)
    for at, part in blocks_of(values.shape, FIXED_BLOCKS.get(format, block)):
        values[part] *= scales[at].astype(F32)
    return values if tensor_scale is None else values * F32(tensor_scale)


def weights(shape, dtype=F32, seed=0):
    """Their size changes every few values, so that a misplaced scale shows."""
    rng = np.random.default_rng(seed)
    count = int(np.prod(shape))
    sizes = np.repeat(2 ** rng.uniform(-6, 6, count // 24 + 1), 24)[:count]
    return (rng.standard_normal(count) * sizes).reshape(shape).astype(dtype)

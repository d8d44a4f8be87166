"""The bytes of each format, against worked examples, plain NumPy, torchao and gfloat."""

import random

import numpy as np
import pytest

import pyck
from support import quantised
from support.backends import EMULATION, assert_same_bits, fetch, place
from support.quantised import E2M1, E4M3, E5M2, weights
from support.typed_arrays import BFLOAT16, Guarded, assert_same_values, evaluate_guarded

ROUNDINGS = ("floor", "rceil", "ceil", "even")
MX = [("mxfp8", E4M3), ("mxfp8", E5M2), ("mxfp4", E2M1)]
SCHEMES = [
    *(("fp8", {"block": block}) for block in ((1, 128), (128, 128), (1, None), (None, 1), None)),
    ("fp8", {"block": (3, 20), "dtype": E5M2}),
    ("int8", {"block": (1, None)}),
    ("int8", {"block": (1, 64)}),
    ("mxfp8", {}),
    ("mxfp8", {"dtype": E5M2, "rounding": "rceil"}),
    ("mxfp4", {}),
    ("mxfp4", {"rounding": "even"}),
    ("nvfp4", {}),
    ("nvfp4", {"tensor_scale": 0.03}),
]
each_scheme = pytest.mark.parametrize(("format", "options"), SCHEMES, ids=str)


def padded(*rows, length=32):
    return np.array([[*row, *[0] * (length - len(row))] for row in rows], np.float32)


def hexadecimal(array):
    return np.asarray(fetch(array)).tobytes().hex(" ").upper()


def check(backend, x, format, options, prepare=lambda x: x):
    """Both ways, over poison and between guards."""
    q = pyck.quantize(prepare(pyck.view(Guarded.holding(backend, x).array)), format, **options)
    expected = quantised.quantise(prepare(x), format, **options)
    views = [each for each in (q.data, q.scales, q.tensor_scale) if each is not None]
    parts = evaluate_guarded(backend, views)
    for name, actual, wanted in zip(("data", "scales"), parts, expected, strict=False):
        assert_same_bits(actual, wanted, name)
    np.testing.assert_array_equal(parts[2:], [expected[2]] * (format == "nvfp4"))

    data, scales, *rest = (pyck.view(Guarded.holding(backend, each).array) for each in parts)
    values = pyck.dequantize(pyck.Quantized(format, data, scales, q.block, *rest))
    wanted = quantised.dequantise(format, *expected[:2], q.block, expected[2])
    assert_same_values(evaluate_guarded(backend, [values])[0], wanted)


@pytest.mark.parametrize(
    ("values", "roundings", "expected"),
    [
        ((7.5, -1, 0.3, 2.5), "floor", ("79 7E E8 5A 72", "72 7B F0 69 75", "7F A7 41")),
        ((7.5, -1, 0.3, 2.5), "rceil ceil", ("7A 77 E0 52 6A", "73 78 EC 65 71", "80 96 20")),
        ((7.5, -1, 0.3, 2.5), "even", ("79 7E E8 5A 72", "73 78 EC 65 71", "80 96 20")),
        ((5, -1, 0.3, 2.5), "floor rceil even", ("79 7A E8 5A 72", "72 79 F0 69 75", "7F A6 41")),
        ((5, -1, 0.3, 2.5), "ceil", ("7A 72 E0 52 6A", "73 75 EC 65 71", "80 94 20")),
        ((0.0, -0.0), "floor rceil", ("00 00 80", "00 00 80", "00 80")),
        ((2**-127, 2**-130), "floor rceil", ("00 38 20", "00 3C 30", "00 02")),
        ((1, np.nan), "floor rceil", ("FF 7F 7F 7F", "FF 7F 7F 7F", "FF 00 00")),
        ((1, -np.inf), "ceil even", ("FF 7F 7F 7F", "FF 7F 7F 7F", "FF 00 00")),
    ],
)
def test_worked_mx_blocks(best_backend, values, roundings, expected):
    x = place(best_backend, padded(values))
    for rounding in roundings.split():
        for (format, dtype), start in zip(MX, expected, strict=True):
            q = pyck.quantize(x, format, dtype=dtype, rounding=rounding)
            assert f"{hexadecimal(q.scales)} {hexadecimal(q.data)}".startswith(start)


def test_worked_nvfp4_blocks(best_backend):
    x = padded((10.5, -3, 1, 0.4), (1, 0.5, -0.26, 0.1), (), length=16)
    q = pyck.quantize(place(best_backend, x), "nvfp4")
    assert (fetch(q.tensor_scale), hexadecimal(q.scales)) == (2**-8, "7E 63 08")
    assert hexadecimal(fetch(q.data)[:, :2]) == "B7 01 57 1B 00 00"
    assert fetch(pyck.quantize(place(best_backend, 0 * x), "nvfp4").tensor_scale) == 1
    special = place(best_backend, padded([np.nan], [np.inf], length=16))
    assert hexadecimal(pyck.quantize(special, "nvfp4", tensor_scale=1).scales) == "7F 7E"


def test_worked_fp8_blocks(best_backend):
    x = place(best_backend, np.float32([[3, -1, 0.1, 0], [0, 0, 0, 0]]))
    q = pyck.quantize(x, "fp8", block=(1, 128))
    assert fetch(q.scales).view(np.uint32).tolist() == [[0x3BDB6DB7], [0x346FACAD]]
    assert hexadecimal(q.data) == "7E F1 57 00 00 00 00 00"


def test_a_ragged_block_is_never_stretched():
    q = pyck.Quantized("fp8", np.ones((130, 128), E4M3), np.float32([[1], [2]]), (128, 128))
    assert pyck.dequantize(q)[:, 0].tolist() == [1] * 128 + [2] * 2


@each_scheme
@pytest.mark.parametrize(("shape", "dtype"), [((256, 512), BFLOAT16), ((131, 278), np.float32)])
def test_each_format_has_numpys_bytes(backend, format, options, shape, dtype):
    if backend.name == EMULATION and dtype != BFLOAT16 and format != "nvfp4":
        shape = (131, 128)  # Each ragged edge is compiled apart.
    check(backend, weights(shape, dtype), format, options)


@each_scheme
def test_transposed_input(best_native_backend, format, options):
    check(best_native_backend, weights((288, 300), np.float16), format, options, np.transpose)


@each_scheme
def test_any_bits(native_backend, format, options):
    x = weights((64, 256))
    bits = np.random.default_rng(1).integers(2**32, size=(24, 256), dtype=np.uint32)
    x[:24] = bits.view(np.float32)
    x[24:32] = (bits[:8] & 0x81FFFFFF).view(np.float32)  # Subnormal, or nearly.
    x[32:36], x[36, 5], x[37, 200] = 0, np.inf, -np.inf
    for rows in (x, x[24:36]):
        check(native_backend, rows, format, options)


@pytest.mark.parametrize("seed", range(40))
def test_random_shapes_and_blocks(best_native_backend, seed):
    rng = random.Random(seed)
    format = rng.choice(["fp8", "fp8", "int8", "mxfp8", "mxfp4", "nvfp4"])
    shape = (*(rng.randint(1, 12) for _ in range(rng.randint(1, 2))), 2 * rng.randint(1, 300))
    block = tuple(rng.choice([1, 2, 5, 8, 16, 64, None]) for _ in range(rng.randint(1, len(shape))))
    options = {"block": block} if format in ("fp8", "int8") else {}
    check(
        best_native_backend, weights(shape, rng.choice(["f2", "f4", "f8"]), seed), format, options
    )


@pytest.mark.parametrize(("format", "options"), [SCHEMES[0], SCHEMES[1], *SCHEMES[8::2]], ids=str)
def test_an_activation_fuses_into_one_pass(format, options):
    def quantise(x):
        return pyck.quantize(np.maximum(x, 0) * 2, format, **options)

    x = weights((1024, 2048))
    q = pyck.jit(quantise)(x)
    assert_same_bits(q.data, quantise(x).data)
    plan = pyck.explain(pyck.jit(quantise), x)
    assert plan.count("writes result 1") == 1
    assert sum("reads x" in each for each in plan.split("launch ")) == 1 + (format == "nvfp4")


def as_tensor(torch, array):
    return torch.from_numpy(array.view(f"u{array.itemsize}")).view(getattr(torch, array.dtype.name))


def bytes_of(torch, tensor):
    return tensor.contiguous().view(torch.uint8).flatten().tolist()


@pytest.fixture
def torch():
    pytest.importorskip("torchao")
    return pytest.importorskip("torch")


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize(("format", "dtype"), MX)
def test_mx_has_torchaos_bytes(torch, format, dtype, rounding):
    from torchao.prototype.mx_formats import config, mx_tensor, utils

    x = as_tensor(torch, weights((130, 1056), BFLOAT16))
    element = getattr(torch, np.dtype(dtype).name + "_x2" * (format == "mxfp4"))
    scales, data = mx_tensor.to_mx(x, element, 32, config.ScaleCalculationMode(rounding))
    q = pyck.quantize(x, format, dtype=dtype, rounding=rounding)
    assert bytes_of(torch, q.data) == bytes_of(torch, data)
    assert bytes_of(torch, q.scales) == bytes_of(torch, scales)
    assert bytes_of(torch, q.swizzled_scales()) == bytes_of(torch, utils.to_blocked(scales))
    theirs = pyck.Quantized(format, data.view(element), scales)
    assert torch.equal(pyck.dequantize(theirs), pyck.dequantize(q))


def test_nvfp4_has_torchaos_bytes(torch):
    from torchao.prototype.mx_formats import nvfp4_tensor

    x = as_tensor(torch, weights((130, 1040), BFLOAT16))
    tensor_scale = x.abs().max().float() / 2688
    scales, data = nvfp4_tensor.nvfp4_quantize(x, 16, tensor_scale)
    q = pyck.quantize(x, "nvfp4")
    assert q.tensor_scale == tensor_scale
    assert bytes_of(torch, q.data) == bytes_of(torch, data)
    assert bytes_of(torch, q.scales) == bytes_of(torch, scales)


@pytest.mark.parametrize("block", [(1, 128), (128, 128), (1, 512), (256, 512)])
def test_fp8_has_torchaos_bytes(torch, block):
    from torchao.quantization import quant_primitives

    x = torch.from_numpy(weights((256, 512)))
    scales = quant_primitives._choose_scale_float8(x, list(block), hp_value_lb=1e-4)
    q = pyck.quantize(x, "fp8", block=block)
    assert bytes_of(torch, q.scales) == bytes_of(torch, scales)
    assert bytes_of(torch, q.data) == bytes_of(
        torch, quant_primitives._quantize_affine_float8(x, scales)
    )


@pytest.mark.parametrize(("format", "dtype"), MX)
@pytest.mark.parametrize("size", [1, 2**-130])
def test_mx_has_gfloats_codes(format, dtype, size):
    gfloat = pytest.importorskip("gfloat")
    from gfloat import formats

    info = getattr(formats, f"format_info_{format}_{np.dtype(dtype).name[7:11]}")
    x = weights((20, 32)) * np.float32(size)
    q = pyck.quantize(x, format, dtype=dtype)
    codes = quantised.unpacked(q.data) if format == "mxfp4" else q.data
    for row, scale, own in zip(x.astype("f8"), q.scales.view("u1"), codes.view("u1"), strict=True):
        factor = gfloat.compute_scale_amax(info.etype.emax, row)
        assert [*scale, *own] == list(gfloat.encode_block(info, factor, row / factor))

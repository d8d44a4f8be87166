"""`Quantized` as a value, the layouts of its scales, and bad calls."""

import pickle

import numpy as np
import pytest

import pyck
from support.backends import assert_same_bits, fetch, place
from support.basics import ON_A_GPU
from support.quantised import E4M3, E5M2, E8M0, dequantise, quantise, weights
from support.typed_arrays import BFLOAT16

X = weights((130, 160))


@pytest.mark.parametrize("decorator", [pyck.jit, pyck.fuse])
def test_it_passes_into_and_out_of_fused_functions(decorator):
    @decorator
    def transposed(q):
        return pyck.quantize(pyck.dequantize(q).T, "nvfp4")

    q = pyck.quantize(X, "fp8", block=(128, 128))
    data, scales, tensor_scale = quantise(dequantise("fp8", q.data, q.scales, q.block).T, "nvfp4")
    out = pyck.Quantized("nvfp4", 0 * data, 0 * scales, tensor_scale=np.empty((), "f4"))
    for result in (transposed(q), transposed(q), transposed(q, out=out), out):
        assert (result.format, result.block, result.tensor_scale) == (
            "nvfp4",
            (1, 16),
            tensor_scale,
        )
        assert_same_bits(result.data, data)
        assert_same_bits(result.scales, scales)


@pytest.mark.parametrize("format", ["mxfp8", "mxfp4", "nvfp4"])
@pytest.mark.parametrize("way", ["verb", "jit", "fuse"])
def test_an_out_of_bytes_gets_the_codes_and_no_other_dtype_is_cast_to(format, way):
    def function(x, **options):
        return pyck.quantize(x, format, **options)

    function = function if way == "verb" else getattr(pyck, way)(function)
    data, scales, tensor_scale = quantise(X, format)
    whole = None if tensor_scale is None else np.empty((), "f4")
    out = pyck.Quantized(format, 0 * data, np.zeros(scales.shape, "u1"), tensor_scale=whole)
    function(X, out=out)
    assert_same_bits(out.data, data)
    assert_same_bits(out.scales, scales.view("u1"))

    for parts in ((data.astype(E5M2), scales), (data, scales.astype("f2"))):
        with pytest.raises(TypeError, match=r"out has dtype float(8_e5m2|16)"):
            function(X, out=pyck.Quantized(format, *parts, tensor_scale=whole))


def test_a_trace_is_not_shared_between_blocks():
    data, scales = np.ones((4, 6), E4M3), np.float32([[1, 2], [3, 4]])
    for block in ((2, 3), (3, 4)):
        values = pyck.dequantize(pyck.Quantized("fp8", data, scales, block))
        assert_same_bits(values, dequantise("fp8", data, scales, block))


def test_dequantize_casts_to_a_dtype_or_to_its_out():
    q = pyck.quantize(X, "mxfp8")
    expected = dequantise("mxfp8", q.data, q.scales).astype(BFLOAT16)
    assert_same_bits(pyck.dequantize(q, dtype="bfloat16"), expected)
    assert_same_bits(pyck.dequantize(q, out=np.empty_like(expected)), expected)


def test_pickle_and_repr():
    q = pickle.loads(pickle.dumps(pyck.quantize(X, "nvfp4")))
    assert_same_bits(pyck.dequantize(q), pyck.dequantize(pyck.quantize(X, "nvfp4")))
    assert "Quantized('nvfp4', data=<uint8 (130, 80)>" in repr(q)


@pytest.mark.parametrize("format", ["fp8", "mxfp4", "nvfp4"])
@pytest.mark.parametrize("shape", [(0, 32), (3, 0)])
def test_empty_arrays(format, shape):
    assert pyck.dequantize(pyck.quantize(np.zeros(shape, "f4"), format)).shape == shape


def test_swizzled_scales_lie_in_tiles_of_128_by_4(best_backend):
    scales = np.random.default_rng(0).integers(1, 255, (130, 5), np.uint8)
    r, c = np.indices(scales.shape)
    expected = np.zeros(2048, np.uint8)
    expected[512 * (r // 128 * 2 + c // 4) + 16 * (r % 32) + 4 * (r % 128 // 32) + c % 4] = scales
    parts = (place(best_backend, each) for each in (X.astype(E4M3), scales.view(E8M0)))
    assert_same_bits(fetch(pyck.Quantized("mxfp8", *parts).swizzled_scales()), expected.view(E8M0))


def test_column_major_scales():
    q = pyck.quantize(X, "fp8", block=(1, 128))
    assert q.column_major_scales().strides == (4, 4 * 130)
    assert_same_bits(q.column_major_scales(), q.scales)
    q = pyck.quantize(weights((300, 600)), "fp8", block=(128, 128))
    assert q.column_major_scales().strides == (4, 4 * 8)
    assert_same_bits(q.column_major_scales(), np.vstack([q.scales.T, np.ones((3, 3), "f4")]))


@pytest.mark.parametrize("block", [pytest.param(each, marks=ON_A_GPU) for each in (1, 128)])
def test_torch_multiplies_our_operands(block):
    torch = pytest.importorskip("torch")
    kinds = torch.nn.functional.ScalingType
    a, b = (
        pyck.quantize(torch.from_numpy(weights((n, 640), seed=n)).cuda(), "fp8", block=(rows, 128))
        for n, rows in ((256, 1), (384, block))
    )
    product = torch.nn.functional.scaled_mm(
        a.data,
        b.data.T,
        a.column_major_scales(),
        kinds.BlockWise1x128,
        b.column_major_scales(),
        getattr(kinds, f"BlockWise{block}x128"),
        output_dtype=torch.bfloat16,
    )
    expected = pyck.dequantize(a).double() @ pyck.dequantize(b).double().T
    assert (product - expected).norm() < 0.01 * expected.norm()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("quantize(x, 'fp4')", ValueError, "'nvfp4', not 'fp4'"),
        ("quantize(x.astype(int), 'fp8')", TypeError, "floats, not dtype int64"),
        ("quantize(x, 'fp8', block=(0, 128))", ValueError, r"\(0, 128\)"),
        ("quantize(x, 'fp8', block='128x128')", ValueError, "'128x128'"),
        ("quantize(x, 'fp8', block=(2, 2, 2))", ValueError, r"more axes than shape \(130, 160\)"),
        ("quantize(x, 'mxfp4', block=(1, 16))", ValueError, r"blocks of \(1, 32\), not \(1, 16\)"),
        ("quantize(x[:, :33], 'mxfp4')", ValueError, r"\(130, 33\).*odd"),
        ("quantize(x, 'fp8', rounding='ceil')", ValueError, "no use in fp8"),
        ("quantize(x, 'mxfp8', rounding='up')", ValueError, "'even', not 'up'"),
        ("quantize(x, 'int8', dtype='uint8')", TypeError, "not dtype=uint8"),
        ("quantize(x, 'fp8', tensor_scale=1)", ValueError, "has no tensor_scale"),
        ("quantize(x, 'nvfp4', tensor_scale=0)", ValueError, "positive"),
        ("quantize(x, 'nvfp4', tensor_scale=x)", ValueError, r"one float.*\(130, 160\)"),
        ("quantize(x, 'mxfp8', out=q)", ValueError, "but out is"),
        ("dequantize((q.data, q.scales))", TypeError, "not a tuple"),
        ("dequantize(q, dtype='f2', out=x)", TypeError, "float16.*float32"),
        ("dequantize(Quantized('fp8', q.data, q.scales))", ValueError, r"\(\), not \(130, 2\)"),
        ("dequantize(Quantized('fp8', q.data, q.scales.T, (1, 128)))", ValueError, r"\(2, 130\)"),
        ("dequantize(Quantized('fp8', q.data.view('u1'), q.scales))", TypeError, "not uint8"),
        ("Quantized('nvfp4', q.data, q.scales)", ValueError, "needs its tensor_scale"),
        ("evaluate(q)", TypeError, "is not one array"),
        ("q.swizzled_scales()", ValueError, "not for fp8"),
        ("quantize(x, 'fp8', block=(1, 64)).column_major_scales()", ValueError, r"\(1, 64\)"),
    ],
)
def test_bad_calls(call, error, message):
    with pytest.raises(error, match=message):
        eval(call, {**vars(pyck), "x": X.copy(), "q": pyck.quantize(X, "fp8", block=(1, 128))})

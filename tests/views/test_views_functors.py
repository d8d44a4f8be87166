"""`elementwise` with the functors of pyck.ck, against CK's own C++ functors."""

import inspect

import numpy as np
import pytest

import pyck
from pyck import ck
from pyck.ck._functors import Functor
from support.backends import assert_same_bits, fetch, place, random_bytes
from support.typed_arrays import BFLOAT16

VALUES = [0, -0.0, 0.3, -0.7, 1, -1, 2.5, -4.25, 11, -30, np.inf, -np.inf, np.nan]
COMBINED = [
    ck.UnaryCombinedOp(ck.Scale(0.3), ck.Neg(), ck.Relu()),
    ck.BinaryWithUnaryCombinedOp(ck.Subtract(), ck.Scale(0.3), ck.UnaryAbs()),
    ck.TrinaryWithUnaryCombinedOp(ck.Subtract(), ck.Max(), ck.Scale(0.3), ck.Relu(), ck.Neg()),
]


def every_simple_functor():
    for kind in (getattr(ck, name) for name in ck.__all__):
        is_functor = isinstance(kind, type) and issubclass(kind, Functor)
        # The CK kernel takes ConvertBF16RTN only with a bfloat16 out.
        if is_functor and "Combined" not in kind.__name__ and kind is not ck.ConvertBF16RTN:
            count = len(inspect.signature(kind).parameters)
            yield kind(*([3] if kind is ck.UnaryDivide else [0.75, 1.5, 3][:count]))


@pytest.mark.parametrize("op", [*every_simple_functor(), *COMBINED], ids=repr)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_functor_gives_what_the_ck_kernel_gives(op):
    rng = np.random.default_rng(0)
    inputs = [rng.choice(np.float32(VALUES), 2000) for _ in range(op._inputs)]
    expected = ck.kernel_elementwise(op, *inputs)
    np.testing.assert_allclose(pyck.elementwise(op, *inputs), expected, 2e-6, 1e-6, strict=True)


def test_relu_of_nan_is_zero(best_backend):
    x = place(best_backend, np.float16([np.nan, -1, 2]))
    assert_same_bits(fetch(pyck.elementwise(ck.Relu(), x)), np.float16([0, 0, 2]))


def test_bfloat16_is_truncated_unless_the_functor_rounds():
    edges = [0x00000001, 0x8000FFFF, 0x0001FFFF, 0x007FFFFF, 0x3F7FFFFF, 0x7F7FFFFF, 0xFF800000]
    bits = np.concatenate([np.uint32(edges), random_bytes(400_000).view(np.uint32)])
    x = bits.view(np.float32)[~np.isnan(bits.view(np.float32))]
    truncated = (x.view(np.uint32) >> 16).astype(np.uint16).view(BFLOAT16)
    assert_same_bits(pyck.elementwise(ck.PassThrough(), x, dtype=BFLOAT16), truncated)
    assert_same_bits(pyck.elementwise(ck.Scale(1), x, out=np.empty_like(truncated)), truncated)
    assert_same_bits(pyck.elementwise(ck.ConvertBF16RTN(), x, dtype=BFLOAT16), x.astype(BFLOAT16))
    assert np.isnan(pyck.elementwise(ck.PassThrough(), np.float32(np.nan), dtype=BFLOAT16))


def test_integers_are_exact_and_divide_towards_zero():
    big = np.int64([2**62 + 1, -7, 7, -6])
    assert_same_bits(pyck.elementwise(ck.Add(), big, 1), big + 1)
    assert pyck.elementwise(ck.UnaryDivide(-2), big).tolist() == [-(2**61), 3, -3, 3]
    assert pyck.elementwise(ck.Scale(0.5), np.uint8([3]), dtype="f4").tolist() == [1.5]


def test_functors_take_views_scalars_and_broadcasting():
    x = np.arange(6, dtype=np.float64).reshape(2, 3)
    result = pyck.elementwise(ck.MultiplyAdd(), pyck.view(x).T, x[:, 0], 0.1)
    assert_same_bits(result, x.T * x[:, 0] + 0.1)


def test_functor_mistakes():
    x = np.ones(2, np.float32)
    with pytest.raises(TypeError, match=r"Add\(\) takes 2"):
        pyck.elementwise(ck.Add(), x)
    with pytest.raises(TypeError, match=r"instance.*Relu"):
        pyck.elementwise(ck.Relu, x)
    with pytest.raises(TypeError, match="complex"):
        pyck.elementwise(ck.Relu(), x * 1j)

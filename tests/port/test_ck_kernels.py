"""pyck.ck's functors and element-wise kernels, against NumPy."""

import math
import pickle

import ml_dtypes
import numpy as np
import pytest

import pyck
from pyck import ck
from support.backends import Memory, assert_same_bits, fetch, place
from support.basics import ON_A_GPU

erf = np.vectorize(math.erf)


def relu(x):
    return np.where(x > 0, x, 0)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def fast_gelu(x):
    return x * sigmoid(2 * x * (0.035677 * x**2 + 0.797885))


def hardswish(x):
    return 0.166667 * x * np.clip(x + 3, 0, 6)


def normalize(x, mean, variance, gamma, beta):
    return gamma * (x - mean) / np.sqrt(variance + 9) + beta


SAME_NAME = "Exp Log Ceil Floor Sin Cos Tan ASin ACos ATan SinH CosH TanH ASinH ACosH ATanH"
MODELS = {
    **{getattr(ck, name)(): getattr(np, name.lower()) for name in SAME_NAME.split()},
    ck.PassThrough(): lambda x: x,
    ck.UnaryConvert(): lambda x: x,
    ck.Scale(0.3): lambda x: 0.3 * x,
    ck.ScaleAndResetNaNToMinusInfinity(2): lambda x: np.where(np.isnan(x), -np.inf, 2 * x),
    ck.UnaryDivide(-3): lambda x: x / -3,
    ck.UnarySquare(): np.square,
    ck.UnaryAbs(): np.abs,
    ck.UnarySqrt(): np.sqrt,
    ck.Neg(): np.negative,
    ck.Rcp(): np.reciprocal,
    ck.Relu(): relu,
    ck.LeakyRelu(): lambda x: np.where(x >= 0, x, 0.01 * x),
    ck.Elu(2): lambda x: np.where(x > 0, x, 2 * np.expm1(x)),
    ck.ClippedRelu(-1, 0.5): lambda x: np.clip(x, -1, 0.5),
    ck.SoftRelu(2): lambda x: np.log(1 + np.exp(2 * x)) / 2,
    ck.Power(4, 0.5, 1.5): lambda x: (4 + 0.5 * x) ** 1.5,
    ck.Sigmoid(): sigmoid,
    ck.Silu(): lambda x: x * sigmoid(x),
    ck.Swish(3): lambda x: x * sigmoid(3 * x),
    ck.Logistic(3): lambda x: 3 / (1 + 3 * np.exp(-x)),
    ck.Gelu(): lambda x: x * (1 + erf(x / 2**0.5)) / 2,
    ck.FastGelu(): fast_gelu,
    ck.Add(): np.add,
    ck.Subtract(): np.subtract,
    ck.Multiply(): np.multiply,
    ck.Max(): lambda a, b: np.where(a > b, a, b),
    ck.Min(): lambda a, b: np.where(a < b, a, b),
    ck.ScaleAdd(3): lambda a, b: 3 * a + b,
    ck.Bilinear(2, -3): lambda a, b: 2 * a - 3 * b,
    ck.AddRelu(): lambda a, b: relu(a + b),
    ck.AddSilu(): lambda a, b: (a + b) * sigmoid(a + b),
    ck.AddFastGelu(): lambda a, b: fast_gelu(a + b),
    ck.MultiplyFastGelu(): lambda a, b: fast_gelu(a * b),
    ck.AddHardswish(): lambda a, b: hardswish(a + b),
    ck.AddAdd(): lambda a, b, c: a + b + c,
    ck.AddMultiply(): lambda a, b, c: (a + b) * c,
    ck.MultiplyAdd(): lambda a, b, c: a * b + c,
    ck.MultiplyMultiply(): lambda a, b, c: a * b * c,
    ck.AddReluAdd(): lambda a, b, c: relu(a + b) + c,
    ck.AddHardswishAdd(): lambda a, b, c: hardswish(a + b) + c,
    ck.AddAddFastGelu(): lambda a, b, c: fast_gelu(a + b + c),
    ck.MultiplyAddFastGelu(): lambda a, b, c: fast_gelu(a * b + c),
    ck.ScaleAddScaleAddRelu(2, 3): lambda a, b, c: relu(2 * a + 3 * b + c),
    ck.NormalizeInInfer(9): normalize,
    ck.Normalize(18): lambda x, mean, square, *rest: normalize(
        x, mean, square - mean**2 + 9, *rest
    ),
    ck.ScaleScalePass(ck.Scale(2), ck.Scale(3)): lambda x: 6 * x,
    ck.UnaryCombinedOp(ck.ScaleScaleRelu(ck.Scale(-2)), ck.Exp()): lambda x: np.exp(relu(-2 * x)),
    ck.BinaryWithUnaryCombinedOp(ck.Subtract(), ck.Exp(), ck.Relu()): lambda a, b: (
        np.exp(a) - relu(b)
    ),
    ck.TrinaryWithUnaryCombinedOp(
        ck.Subtract(), ck.Bilinear(2, 3), ck.Neg(), ck.Relu(), ck.Sin()
    ): (lambda a, b, c: 2 * (-a - relu(b)) + 3 * np.sin(c)),
}
KERNELS = [ck.kernel_elementwise, ck.kernel_batched_elementwise]


def values(shape, seed=0, dtype=np.float32):
    return np.random.default_rng(seed).uniform(-3, 3, shape).astype(dtype)


def test_every_functor_has_a_model():
    classes = {n for n in ck.__all__ if hasattr(getattr(ck, n), "_inputs")}
    assert classes == {op._name for op in MODELS} | {"ConvertBF16RTN"}


def test_functors_compute_their_formulas(best_backend):
    inputs = [values(300, seed) for seed in range(5)]
    inputs[0][7] = inputs[1][9] = np.nan
    placed = [place(best_backend, x) for x in inputs]
    for op, model in MODELS.items():
        with np.errstate(all="ignore"):
            expected = model(*(x.astype(float) for x in inputs[: op._inputs]))
        actual = fetch(ck.kernel_elementwise(op, *placed[: op._inputs]))
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5, err_msg=repr(op))


def test_functors_are_immutable_values():
    for op in MODELS:
        assert pickle.loads(pickle.dumps(op)) == op == eval(repr(op), vars(ck))
    assert ck.Scale(0.0) != ck.Scale(-0.0)
    with pytest.raises(AttributeError, match="immutable"):
        ck.Scale(2).scale = 3


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_pass_through_keeps_every_bit(best_backend, dtype):
    x = np.random.default_rng(0).integers(256, size=40_000, dtype=np.uint8).view(dtype)
    assert_same_bits(fetch(ck.kernel_elementwise(ck.PassThrough(), place(best_backend, x))), x)


def test_float16_computes_in_float32(best_backend):
    for size in (4096, 4099):
        x = values(size, dtype=np.float16)
        actual = fetch(ck.kernel_elementwise(ck.Scale(0.3), place(best_backend, x)))
        assert_same_bits(actual, (x * np.float32(0.3)).astype(np.float16))


def test_a_combinator_rounds_to_the_output_between_its_parts(best_backend):
    a, b = values(999, 0, np.float16), values(999, 1, np.float16)
    op = ck.BinaryWithUnaryCombinedOp(ck.Add(), ck.UnarySquare(), ck.Scale(3))
    actual = ck.kernel_elementwise(op, place(best_backend, a), place(best_backend, b))
    assert_same_bits(fetch(actual), a * a + b * 3)


def test_casts_round_but_bfloat16_is_truncated_unless_rounding_is_asked_for(best_backend):
    x = values(999)
    truncated = (x.view(np.uint32) >> 16).astype(np.uint16).view(ml_dtypes.bfloat16)
    for op, expected in [
        (ck.PassThrough(), truncated),
        (ck.UnaryConvert(), x.astype(np.float16)),
        (ck.ConvertBF16RTN(), x.astype(truncated.dtype)),
    ]:
        out = place(best_backend, np.zeros_like(expected))
        assert_same_bits(
            fetch(ck.kernel_elementwise(op, place(best_backend, x), out=out)), expected
        )


def random_view(rng, pool, shape, *, broadcast):
    """A view of the flat `pool`, with its axes in any order, and perhaps gaps or reversals."""
    if broadcast:
        shape = [1 if rng.random() < 0.2 else n for n in shape][rng.random() < 0.2 :]
    plain = rng.random() < 0.5
    order = np.arange(len(shape)) if plain else rng.permutation(len(shape))
    steps = [1 if plain else rng.choice([1, 1, 1, 1, 2, -1]) for _ in order]
    room = [shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    block = pool[rng.choice([0, 4, 5]) :][: math.prod(room)].reshape(room)
    return block[(..., *(slice(None, None, step) for step in steps))].transpose(np.argsort(order))


class Problem:
    """out = a - b, all three in one buffer of random numbers, where they may overlap."""

    def __init__(self, rng, pool):
        rank = rng.integers(1, 6)
        shape = list(rng.choice([1, 2, 3, 4, 4, 8][: 8 - rank], rank))
        if rank < 3:
            shape[-1] = rng.choice([0, 1, 255, 1024, 1028, 1301])
        parts = [pool[rng.integers(6) * 45_000 :] for _ in range(3)]
        self.out = random_view(rng, parts[0], shape, broadcast=False)
        self.inputs = [random_view(rng, part, shape, broadcast=True) for part in parts[1:]]
        if rng.random() < 0.1:
            self.inputs[0] = self.out


@pytest.mark.parametrize("kernel", [*KERNELS, ck.kernel_elementwise_dual])
def test_kernels_write_their_results_and_nothing_else(best_backend, kernel):
    rng, original = np.random.default_rng(1), values(270_000)
    for _ in range(120):
        pool = original.copy()
        problems = [Problem(rng, pool) for _ in range(1 if kernel in KERNELS else 2)]
        memory = Memory(best_backend, pool)
        inputs = [[memory.mirror(x) for x in p.inputs] for p in problems]
        outs = [memory.mirror(p.out) for p in problems]
        if len(problems) == 2 and np.shares_memory(problems[0].out, problems[1].out):
            with pytest.raises(ValueError, match="overlap each other"):
                kernel(ck.Subtract(), *inputs, out=outs)
            continue
        for problem, result in [(p, np.subtract(*p.inputs)) for p in problems]:
            problem.out[...] = result
        expected, pool[:] = pool.copy(), original

        if kernel in KERNELS:
            assert kernel(ck.Subtract(), *inputs[0], out=outs[0]) is outs[0]
        else:
            kernel(ck.Subtract(), *inputs, out=outs)
        assert_same_bits(memory.read(), expected)


def strided(rng, shape, dtype):
    """Finite values in a drawn layout: the array that owns them, and a permuted, stepped view."""
    order, steps = rng.permutation(len(shape)), rng.choice([1, 1, 1, 2], len(shape))
    whole = rng.uniform(-9, 9, [shape[axis] * steps[axis] for axis in order]).astype(dtype)
    return whole, whole.transpose(np.argsort(order))[tuple(np.s_[::step] for step in steps)]


@pytest.mark.parametrize("seed", range(4))
def test_kernels_on_drawn_layouts_of_many_tiles(native_backend, seed):
    rng = np.random.default_rng(seed)
    pyck.set_num_threads(3)
    op = ck.BinaryWithUnaryCombinedOp(ck.Subtract(), ck.Scale(3), ck.UnarySquare())
    for turn in range(16):
        dtype = np.dtype(["f4", "f2"][turn % 2])
        shares = rng.dirichlet(np.full(rng.integers(1, 5), 0.7))
        shape = tuple(round((2 ** rng.uniform(12, 18)) ** share) for share in shares)
        (a_base, a), (b_base, b), (out_base, out) = (strided(rng, shape, dtype) for _ in range(3))
        b = b[tuple(np.s_[: 1 if rng.random() < 0.3 else None] for _ in shape)]
        bases = [base.reshape(-1).view("u1") for base in (a_base, b_base, out_base)]
        if turn % 4 == 3:
            bases[0], a = bases[2], out
        expected = (3 * a) - b * b
        memories = [Memory(native_backend, base) for base in bases]
        if a is out:
            memories[0] = memories[2]
        before = bases[2].copy()
        wanted = np.ndarray(shape, dtype, before, 0, out.strides)
        wanted[...] = expected
        x, y, result = (
            memory.mirror(each) for memory, each in zip(memories, (a, b, out), strict=True)
        )

        kernel = ck.kernel_batched_elementwise if turn % 3 == 0 else ck.kernel_elementwise
        kernel(op, x, y, out=result)

        assert_same_bits(
            memories[2].read(), before, f"{shape} {a.strides} {b.strides} {out.strides}"
        )


def test_every_float16_gets_the_float32_result_rounded_once(backend):
    x = np.arange(2**16 if backend.name != "cuda-emulation" else 2**10, dtype="u2").view("f2")[3:]
    for functor in (each for each in MODELS if each._inputs == 1):
        wide = fetch(ck.kernel_elementwise(functor, place(backend, x.astype("f4"))))
        with np.errstate(over="ignore"):
            expected = wide.astype("f2")
        np.testing.assert_array_equal(
            fetch(ck.kernel_elementwise(functor, place(backend, x))), expected
        )


def test_sines_of_huge_angles_among_ordinary_ones(best_backend):
    x = np.linspace(-9, 9, 3000, dtype="f4")
    x[[5, 2000]] = 1e9, -3e30
    for functor, function in ((ck.Sin(), np.sin), (ck.Cos(), np.cos)):
        result = fetch(ck.kernel_elementwise(functor, place(best_backend, x)))
        np.testing.assert_allclose(result, function(x.astype("f8")), rtol=1e-6, atol=1e-7)


def test_kernels_allocate_their_results(best_backend):
    a, b, c = values((5, 7, 300)), values((7, 1), 1), values((2, 1028), 2)
    x, y, z = (place(best_backend, each) for each in (a, b, c))
    for kernel in KERNELS:
        assert_same_bits(fetch(kernel(ck.Multiply(), y, x)), b * a)
        assert_same_bits(fetch(kernel(ck.AddMultiply(), x, y, x)), (a + b) * a)
    for first, second in [(a, c), (b, c), (c[:0], b), (np.array(np.float32(2)), a)]:
        pair = [place(best_backend, each) for each in (first, second)]
        results = ck.kernel_elementwise_dual(ck.Scale(2), *pair)
        assert_same_bits(fetch(results[0]), np.asarray(2 * first))
        assert_same_bits(fetch(results[1]), 2 * second)
    results = ck.kernel_elementwise_dual(ck.Add(), (x, y), [z, z])
    assert_same_bits(fetch(results[0]), a + b)
    assert_same_bits(fetch(results[1]), c + c)


def test_misaligned_items_are_read_and_written(best_backend):
    raw = np.zeros(100, np.uint8)
    x, out = raw[1:41].view(np.float32), raw[50:90].view(np.float32)
    x[:] = values(10)
    memory = Memory(best_backend, raw)
    ck.kernel_elementwise(ck.Neg(), memory.mirror(x), out=memory.mirror(out))
    assert_same_bits(memory.read()[50:90].view(np.float32), -x)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=ON_A_GPU)])
def test_torch_in_gives_torch_out(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("torch has no GPU")
    a, b = (torch.from_numpy(values(shape)).to(device) for shape in [(30, 40), (5,)])
    for result, x in zip(ck.kernel_elementwise_dual(ck.Neg(), a.T, b), (a.T, b), strict=True):
        assert torch.equal(result, -x)


X = np.ones((2, 3), np.float32)
REPEATED = np.lib.stride_tricks.as_strided(X, (5,), (0,))
LONG = ck.UnaryCombinedOp(*[ck.Neg()] * 5)


@pytest.mark.parametrize(
    ("arguments", "out", "error", "message"),
    [
        ((ck.Neg(), X.astype(int)), None, TypeError, "int64.*Supported: 1 x float32 to float32"),
        ((ck.Neg(), X.astype(">f4")), None, TypeError, "Supported"),
        ((ck.Add(), X, X.astype("f2")), None, TypeError, "float32, float16 .*Supported"),
        ((ck.Add(), X), None, TypeError, r"takes 2 input\(s\), but was given 1"),
        ((np.add, X, X), None, TypeError, "must be a pyck.ck functor"),
        ((ck.ConvertBF16RTN(), X), None, TypeError, "bfloat16"),
        ((LONG, X), None, ValueError, "support up to 4 unary functors"),
        ((ck.Add(), X, X.T), None, ValueError, r"broadcast shapes \(2, 3\) and \(3, 2\)"),
        ((ck.Neg(), X), X[:1].copy(), ValueError, r"into out, of shape \(1, 3\)"),
        ((ck.Neg(), X), np.broadcast_to(X, X.shape), ValueError, "read-only"),
        ((ck.Neg(), X[0, 0]), REPEATED, ValueError, "overlaps itself"),
    ],
)
def test_an_unsupported_call_says_what_is_supported(arguments, out, error, message):
    for kernel in KERNELS:
        with pytest.raises(error, match=message):
            kernel(*arguments, out=out)
    assert (X == 1).all()


def test_a_problem_too_large_for_32_bits_is_refused():
    with pytest.raises(ValueError, match="at most 2147479552 elements"):
        ck.kernel_elementwise(ck.Neg(), np.broadcast_to(np.float16(1), 2**31))


def test_data_never_changes_device(best_backend):
    if best_backend.is_device:
        with pytest.raises(ValueError, match="another input is on the host"):
            ck.kernel_elementwise_dual(ck.Neg(), place(best_backend, X), X)
    else:
        with pytest.raises(ValueError, match="on the host"):
            ck.kernel_elementwise(ck.Neg(), X, stream=1)

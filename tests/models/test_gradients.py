"""Derivatives under torch's autograd, against finite differences and torch's own operators."""

import os
import weakref

import numpy as np
import pytest

import pyck
from pyck._formulas.formula import formula_of, placeholders
from pyck._frameworks import running
from support import differentiable
from support.backends import assert_same_bits, fetch, place

torch = pytest.importorskip("torch")

SEED = os.environ.get("PYCK_TEST_SEED", "0")
REPEAT = int(os.environ.get("PYCK_TEST_REPEAT", "1"))


def tensors(arrays, device="cpu"):
    return [torch.tensor(x, device=device, requires_grad=x.dtype.kind == "f") for x in arrays]


def check_derivatives(function, oracle, arrays, device):
    jitted, inputs = pyck.jit(function), tensors(arrays, device)
    result, tangents = jitted(*inputs), differentiable.directions(arrays)
    change = differentiable.difference(oracle, arrays, tangents)
    upstream = np.random.default_rng(2).normal(size=result.shape)
    found = 0.0
    if result.requires_grad:
        (result * torch.tensor(upstream, device=device)).sum().backward()
        pairs = zip(inputs, tangents, strict=True)
        found = sum((x.grad.cpu().numpy() * t).sum() for x, t in pairs if x.grad is not None)
    assert found == pytest.approx((change * upstream).sum(), rel=1e-5, abs=1e-6), function.__doc__
    if result.requires_grad and result.numel() and device == "cpu":
        assert torch.autograd.gradcheck(jitted, inputs, fast_mode=True, check_forward_ad=True)
        assert torch.autograd.gradgradcheck(jitted, inputs, fast_mode=True, check_fwd_over_rev=True)


@pytest.mark.parametrize("name", differentiable.CASES)
def test_each_rule(name, device):
    check_derivatives(*differentiable.case(name), device)


@pytest.mark.parametrize("number", range(60 * REPEAT))
def test_random_programs(number, device):
    check_derivatives(*differentiable.random_program(f"{SEED} {number}"), device)


@pytest.mark.parametrize("name", differentiable.CASES)
def test_vmap_is_a_loop(name):
    function, _, arrays = differentiable.case(name)
    jitted, (x, y) = pyck.jit(function), map(torch.tensor, arrays)
    xs, ys = torch.stack([x, x.flip(0), 1 - x], 1), torch.stack([y, 1 - y, y.flip(0)])
    gradient = torch.func.grad(lambda x, y: jitted(x, y).sin().sum(), (0, 1))
    for each in (lambda x, y: (jitted(x, y),), gradient):
        for axes, batch in (((1, None), (xs, y)), ((None, 0), (x, ys))):
            rows = [
                each(
                    *(
                        v if axis is None else v.select(axis, k)
                        for v, axis in zip(batch, axes, strict=True)
                    )
                )
                for k in range(3)
            ]
            expected = tuple(map(torch.stack, zip(*rows, strict=True)))
            torch.testing.assert_close(torch.vmap(each, axes)(*batch), expected)


VERBS = {
    "permute": (lambda x: pyck.permute(x, (2, 0, 1)), lambda x: x.permute(2, 0, 1)),
    "copy": (lambda x: pyck.copy(x, order="F"), lambda x: x),
    "cast": (lambda x: pyck.permute(x, dtype="float16"), lambda x: x.permute(2, 1, 0).half()),
    "rearrange": (
        lambda x: pyck.rearrange(x, "a (b c) d -> c (a d) b", b=2),
        lambda x: x.reshape(4, 2, 3, 5).permute(2, 0, 3, 1).reshape(3, 20, 2),
    ),
    "list": (
        lambda x: pyck.rearrange([x, x * x], "n ... -> ... n"),
        lambda x: torch.stack([x, x * x], -1),
    ),
    "nested list": (lambda x: pyck.copy([[x[0]], [x[2]]]), lambda x: x[::2, None]),
    "repeat": (lambda x: pyck.repeat(x, "a b c -> a (b 2) c"), lambda x: x.repeat_interleave(2, 1)),
    "reduce": (lambda x: pyck.reduce(x, "a b c -> c", "max"), lambda x: x.amax((0, 1))),
    "elementwise": (lambda x: pyck.elementwise(np.multiply, x, 0.25), lambda x: x * 0.25),
    "ops": (pyck.ops.silu, torch.nn.functional.silu),
    "view": (lambda x: pyck.view(x)[:, [5, 0, 5]].evaluate(), lambda x: x[:, [5, 0, 5]]),
    "evaluate": (lambda x: pyck.evaluate(pyck.view(x) > 0, pyck.view(x) * x)[1], lambda x: x * x),
    "fuse": (
        pyck.fuse(lambda x: x * np.float32([1, 2, 3, 4, 5])),
        lambda x: x * x.new_tensor([1, 2, 3, 4, 5]),
    ),
    "out": (lambda x: pyck.permute(x, out=x.new_empty(5, 6, 4)), lambda x: x.permute(2, 1, 0)),
}


@pytest.mark.parametrize("name", VERBS)
def test_every_verb(name, device):
    x = torch.randn(4, 6, 5, device=device, requires_grad=True)
    for _ in range(2):  # The second call finds what the first has kept.
        result, expected = (each(x) for each in VERBS[name])
        upstream = torch.randn_like(expected)
        torch.testing.assert_close(result, expected)
        torch.testing.assert_close(
            *(torch.autograd.grad(y, x, upstream) for y in (result, expected))
        )
    assert result.is_contiguous() == (name != "copy")


def test_a_number_that_changes_is_not_remembered():
    x = torch.ones(2, requires_grad=True)
    for factor in (2.0, 3.0):
        for y in (
            pyck.elementwise(np.multiply, x, factor),
            pyck.fuse(lambda x, f: x * f)(x, factor),
        ):
            assert torch.autograd.grad(y.sum(), x)[0].tolist() == [factor] * 2


def test_arrays_of_a_closure_get_gradients(device):
    weight, traced = torch.nn.Parameter(torch.tensor([1.0, 2, 3], device=device)), []
    means = np.float32([1, 0, -1])

    @pyck.jit
    def scale(x):
        traced.append(None)
        return (x - means) * weight

    x = torch.ones(2, 3, device=device)
    for _ in range(4):
        result = scale(x)
    means[:] = 9  # Too late for this result.
    result.sum().backward()
    assert weight.grad.tolist() == [0, 2, 4]
    assert len(traced) == 4
    with torch.no_grad():
        assert scale(x).tolist() == scale(x).tolist() == [[-8, -16, -24]] * 2
    assert len(traced) == 5


def test_a_scalar_on_the_host_gets_its_gradient(device):
    x, gain = torch.ones(3, device=device), torch.tensor(2.0, requires_grad=True)
    pyck.jit(lambda x, gain: np.concatenate([x * gain**2, np.full_like(x, gain)]))(
        x, gain
    ).sum().backward()
    assert gain.grad.item() == 15


def test_an_assigned_argument_has_the_new_history(device):
    def update(x, y):
        x[1:] *= y[:-1]
        return x + y

    found = []
    for function in (pyck.jit(update), update):
        a, b = tensors([np.float32([1, 2, 3]), np.float32([4, 5, 6])], device)
        x = a * 1
        (function(x, b).sum() + (x * x).sum()).backward()
        found.append((x, a.grad, b.grad))
    torch.testing.assert_close(*found)
    with pytest.raises(ValueError, match="leaf tensor"):
        pyck.jit(update)(a, b)
    assert a.tolist() == [1, 2, 3]


def test_a_change_before_the_backward_pass_is_detected():
    x = torch.ones(3, requires_grad=True) * 2
    squares, moved = pyck.jit(lambda x: x * x)(x), pyck.permute(x)
    x.add_(1)
    moved.sum().backward(retain_graph=True)  # It does not read `x`.
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        squares.sum().backward()


def test_a_move_does_not_keep_its_input():
    x = torch.ones(3, 2, requires_grad=True) * 2
    moved, storage = pyck.permute(x), weakref.ref(x.untyped_storage())
    del x
    assert moved.requires_grad
    assert storage() is None


def test_what_has_no_derivative_raises():
    x = torch.rand(2, 32, requires_grad=True)
    for lossy in (
        pyck.jit(lambda x: (x.view("i4") & -256).view("f4") + x),
        lambda x: pyck.dequantize(pyck.quantize(x, "mxfp8")),
    ):
        result = lossy(x)
        with pytest.raises(NotImplementedError, match="no derivative"):
            result.sum().backward()
    assert not pyck.jit(lambda x: x.argmax(1).astype("f4"))(x).requires_grad
    with pytest.raises(ValueError, match="make out a tensor"):
        pyck.copy(x, out=np.zeros((2, 32), "f4"))
    with pytest.raises(ValueError, match="requires grad"):
        pyck.to_numpy(x)


def test_ties_and_corners_are_as_in_torch():
    x = torch.tensor([0.0, 0, 2, 2, -1], requires_grad=True)
    for ours, plain in [
        (pyck.ops.relu, torch.relu),
        (abs, abs),
        (
            lambda v: (v * 4e4).astype("f2", saturate=True).astype("f4"),
            lambda x: (x * 4e4).clamp(-65504, 65504),
        ),
        (lambda v: v.max(), torch.amax),
        (lambda v: np.maximum(v, v[::-1]), lambda x: torch.maximum(x, x.flip(0))),
        (lambda v: np.logaddexp(v, 0), torch.nn.functional.softplus),
        (lambda v: v[1:].prod(), lambda x: x[1:].prod()),
    ]:
        found = [torch.autograd.grad(f(x).sum(), x) for f in (pyck.jit(ours), plain)]
        torch.testing.assert_close(*found)


@pytest.mark.parametrize("length", [4, 70_000])
def test_a_reflection_adds_its_borders(length, device):
    x = torch.zeros(length, device=device, requires_grad=True)
    upstream = torch.arange(1.0, length + 4, device=device)
    pyck.jit(lambda x: np.pad(x, (2, 1), "reflect"))(x).backward(upstream)
    places = np.pad(np.arange(length), (2, 1), "reflect")
    assert x.grad.tolist() == np.bincount(places, np.arange(1, length + 4)).tolist()


def test_narrow_floats_are_summed_widely(device):
    x = torch.zeros(2, dtype=torch.bfloat16, device=device, requires_grad=True)
    index = torch.zeros(1000, dtype=torch.int64, device=device)
    for function in (lambda x, i: x[i], lambda x, i: np.broadcast_to(x[0], 1000)):
        result = pyck.jit(function)(x, index)
        assert torch.autograd.grad(result, x, torch.ones_like(result))[0].tolist() == [1000, 0]


@pytest.mark.parametrize(
    ("shape", "indices", "axis"),
    [
        ((300, 70), (900,), 0),
        ((50,), (3000,), 0),
        ((7, 40, 9), (7, 90, 9), 1),
        ((9, 30), (4, 5), 1),
    ],
)
def test_a_gathers_gradient_is_added_in_order(best_backend, shape, indices, axis):
    """So it is the same from run to run, and for any number of threads."""
    rng, is_along = np.random.default_rng(0), len(indices) == len(shape) > 2
    index = rng.integers(shape[axis], size=indices)
    types = [(shape, np.dtype("f4")), (indices, index.dtype)]
    views = map(pyck.View, placeholders(types, None))
    taken = (np.take_along_axis if is_along else np.take)(*views, axis)
    gradient = formula_of([taken._node], types, lambda source: source.position).gradient(
        (True, False), (True,)
    )
    upstream, expected = rng.normal(size=taken.shape).astype("f4"), np.zeros(shape, "f4")
    key = list(np.indices(indices, sparse=True)) if is_along else [slice(None)] * len(shape)
    key[axis] = index
    np.add.at(expected, tuple(key), upstream)
    for threads in (1, 3):
        pyck.set_num_threads(threads)
        (found,) = running.run(
            gradient, [place(best_backend, x) for x in (expected, index, upstream)]
        )
        assert_same_bits(fetch(found), expected)


def test_function_transforms(device):
    def plain(x):
        return (x.sin() * x.flip(0)).sum(1) ** 2

    ours = pyck.jit(lambda x: (np.sin(x) * x[::-1]).sum(1) ** 2)
    x, t = torch.randn(2, 3, 4, device=device, dtype=torch.float64)
    for transform in (
        lambda f: torch.func.jvp(f, (x,), (t,)),
        lambda f: torch.func.jacrev(f)(x),
        lambda f: torch.func.jacfwd(f)(x),
        lambda f: torch.func.hessian(lambda x: f(x).sum())(x),
        lambda f: torch.func.functionalize(f)(x),
    ):
        torch.testing.assert_close(transform(ours), transform(plain))


def test_autocast_and_checkpointing_leave_results_alone(device):
    layer = torch.nn.Linear(8, 8, device=device)
    x, gate = (
        torch.randn(3, 8, device=device),
        pyck.jit(lambda h: pyck.ops.silu(h[:, :4]) * h[:, 4:]),
    )
    found = []
    for function in (gate, lambda h: torch.nn.functional.silu(h[:, :4]) * h[:, 4:]):
        with torch.autocast(device, torch.bfloat16):
            y = torch.utils.checkpoint.checkpoint(function, layer(x), use_reentrant=False)
        found.append((y, *torch.autograd.grad(y.sum(), layer.weight)))
    torch.testing.assert_close(*found, rtol=0.03, atol=0.03)


def test_a_stream_is_refused_with_gradients():
    with pytest.raises(ValueError, match=r"torch\.cuda\.stream"):
        pyck.copy(torch.ones(2, requires_grad=True), stream=1)


@pytest.mark.parametrize("starts_in_evaluation", [False, True])
@pytest.mark.parametrize("needs_gradient", [False, True])
def test_what_torch_makes_of_a_parameter_is_never_stale(starts_in_evaluation, needs_gradient):
    weight = torch.nn.Parameter(torch.ones(3))
    scale = pyck.jit(lambda x: x * weight.square())
    x = torch.ones(3, requires_grad=needs_gradient)
    with torch.set_grad_enabled(not starts_in_evaluation):
        scale(x)
    for value in (2, 3):
        weight.data.fill_(value)
        assert torch.autograd.grad(scale(x).sum(), weight)[0].tolist() == [2 * value] * 3
        with torch.no_grad():
            assert scale(x).tolist() == [value**2] * 3


def test_a_closure_sees_the_parameters_of_a_functional_call():
    model = torch.nn.Linear(3, 1)
    model.forward = pyck.jit(lambda x: x * model.bias)

    def loss(bias):
        return torch.func.functional_call(model, {"bias": bias}, torch.ones(3)).square().sum()

    assert [torch.func.grad(loss)(torch.tensor([b])).item() for b in (1.0, 2.0)] == [6, 12]


def test_items_that_a_mask_leaves_out_have_no_part_in_a_gradient():
    def roots(x, gain):
        return (np.sqrt(x[x > 0]) * gain).sum() + np.nanvar(x)

    x = torch.tensor([4, -1, 0, np.nan, 1], dtype=torch.float64, requires_grad=True)
    gain = torch.tensor(2.0, dtype=torch.float64, requires_grad=True)
    plain = (gain * x[x > 0].sqrt()).sum() + x[~x.isnan()].var(correction=0)
    torch.testing.assert_close(
        *[torch.autograd.grad(y, (x, gain)) for y in (pyck.jit(roots)(x, gain), plain)]
    )


def test_an_angle_has_a_gradient_at_any_size():
    a = torch.tensor([0, 3e-30, 3e30], requires_grad=True)
    pyck.jit(np.arctan2)(a, torch.tensor([0, 4e-30, 4e30])).sum().backward()
    torch.testing.assert_close(a.grad, torch.tensor([0, 16e28, 16e-32]), atol=0, rtol=1e-5)


@pytest.mark.parametrize("function", [lambda x: x.T * 2, lambda x: x.sum(0), lambda x: x.sum()])
def test_an_empty_batch_stays_in_the_graph(function):
    x = torch.ones(0, 3, requires_grad=True)
    pyck.jit(function)(x).sum().backward()
    assert x.grad.shape == (0, 3)

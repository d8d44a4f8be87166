"""pyck under torch.compile and torch.export, against the same models in plain torch."""

import collections
import json
import random
from pathlib import Path

import numpy as np
import pytest

import pyck
from support import differentiable
from support.basics import run_python

torch = pytest.importorskip("torch")

import pyck.torch  # noqa: E402
from pyck._frameworks.fitting import find_law  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()


@pyck.jit
def norm(x, weight, epsilon=1e-6):
    return x * pyck.ops.rsqrt((x * x).mean(-1, keepdims=True) + epsilon) * weight


@pyck.fuse
def centre(x):
    batch, length, width = x.shape
    return (x - x.mean((0, 1))).reshape(batch * length, width), x[:, ::2].max(-1)


class Block(torch.nn.Module):
    def __init__(self, is_plain=False):
        super().__init__()
        torch.manual_seed(0)
        self.is_plain, self.weight = is_plain, torch.nn.Parameter(torch.rand(12))

    def forward(self, x):
        batch = x.shape[0]
        if self.is_plain:
            y = torch.nn.functional.rms_norm(x, (12,), self.weight, 1e-6)
            heads = y.unflatten(-1, (3, 4)).transpose(1, 2).flatten(0, 1).sin()
            y = heads.unflatten(0, (batch, 3)).transpose(1, 2).flatten(2)
            return (y - y.mean((0, 1))).flatten(0, 1), y[:, ::2].amax(-1)
        heads = pyck.rearrange(norm(x, self.weight), "b s (h d) -> (b h) s d", h=3).sin()
        return centre(pyck.rearrange(heads, "(b h) s d -> b s (h d)", b=batch))


def results_and_gradients(model, x):
    x = x.detach().requires_grad_()
    results = model(x)
    loss = sum(each.cos().sum() for each in results)
    return results, torch.autograd.grad(loss, [x, *model.parameters()])


def assert_like_plain(model, shape, device="cpu"):
    x = torch.randn(shape, device=device)
    found = [results_and_gradients(each, x) for each in (model, Block(is_plain=True).to(device))]
    torch.testing.assert_close(*found, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("backend", "dynamic"), [("inductor", None), ("aot_eager", True)])
def test_one_graph_serves_every_size(device, backend, dynamic):
    model = torch.compile(Block().to(device), fullgraph=True, backend=backend, dynamic=dynamic)
    for shape in [(2, 5, 12), (3, 7, 12)]:
        assert_like_plain(model, shape, device)
    with torch.compiler.set_stance("fail_on_recompile"):
        for shape in [(9, 4, 12), (4, 33, 12), (12, 12, 12)]:
            assert_like_plain(model, shape, device)


def compiled(function, **options):
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


@pyck.jit
def step(state, rate):
    state["value"] -= rate * state["change"]
    return {"size": abs(state["value"]).sum(), "parts": [state["change"].T]}


Pair = collections.namedtuple("Pair", "first second")
swap = pyck.jit(lambda pair: Pair(pair.second * 2, pair.first))

CALLS = {
    "named tuple": lambda x: swap(Pair(x, x[0])).first,
    "permute": lambda x: pyck.permute(x, [1, 0], dtype=torch.float16),
    "copy": lambda x: pyck.copy(x[0], out=x.new_empty(2, *x.shape), dtype="float32"),
    "fortran": lambda x: pyck.copy(x, order="F"),
    "list": lambda x: pyck.rearrange([x, -x], "n a b -> a (b n)"),
    "repeat": lambda x: pyck.repeat(x, "a b -> (a k) b", k=x.shape[1]),
    "reduce": lambda x: pyck.reduce(x, "a (b 2) -> b", "mean", dtype=np.float64),
    "elementwise": lambda x: pyck.elementwise(np.hypot, x, 0.5),
    "ops": lambda x: pyck.ops.gelu(x),
    "assignment": lambda x: (step({"value": (y := x + 1), "change": x}, 0.1), y),
    "keyword": lambda x: norm(x, weight=x[0], epsilon=0.5),
    "vmap": lambda x: torch.vmap(norm, (0, None))(x, x[1]),
}


@pytest.mark.parametrize("name", CALLS)
def test_every_call_compiles_whole(name):
    function = compiled(CALLS[name])
    for shape in [(3, 4), (5, 6), (7, 10)]:
        x = torch.randn(shape, requires_grad=True)
        found = []
        for each in (function, CALLS[name]):
            results = each(x)
            loss = sum(y.sin().sum() for y in pyck._ext.leaves_of(results))
            found.append((results, torch.autograd.grad(loss, x)))
        torch.testing.assert_close(*found, check_stride=True)


def test_a_function_may_branch_on_a_size():
    scale = pyck.jit(lambda x: x * (10 if len(x) == 77 else 2))
    head = pyck.jit(lambda x: x[:100] + 1)  # Its length has no law, so each size is compiled.
    function = compiled(lambda x: (scale(x).sum(), head(x).sum()), dynamic=True)
    for length in (5, 77, 200):
        expected = [length * (10 if length == 77 else 2), 2 * min(length, 100)]
        assert [each.item() for each in function(torch.ones(length))] == expected


def test_a_length_that_breaks_its_law_raises():
    odd = pyck.jit(lambda x: x[: 3 if len(x) == 77 else None] + 1)
    function = compiled(lambda x: odd(x), dynamic=True)
    assert len(function(torch.ones(5))) == 5
    with pytest.raises(ValueError, match="static shapes"):
        function(torch.ones(77))


@pytest.mark.parametrize("decorator", [pyck.jit, pyck.fuse])
def test_closures_of_one_function_are_told_apart(decorator):
    def scaling(factor):
        return lambda x: x * factor

    apply, x = decorator(lambda x, function: function(x)), torch.ones(1)
    directly, as_argument = compiled(lambda f: f(x)), compiled(lambda f: apply(x, f))
    assert [directly(decorator(scaling(k))).item() for k in (2, 3)] == [2, 3]
    if torch.__version__ >= (2, 13):
        assert [as_argument(scaling(k)).item() for k in (2, 3)] == [2, 3]
    else:
        with pytest.raises(Exception, match="cannot tell"):
            as_argument(scaling(2))


class Scale(torch.nn.Module):
    def __init__(self, factor):
        super().__init__()
        self.factor, self.shift = factor, torch.ones(2)

    @pyck.fuse
    def forward(self, x):
        return x * self.factor + self.shift


def test_a_fused_method_still_runs_at_every_call():
    function, x = compiled(lambda module, x: module(x)), torch.ones(2)
    first, second = Scale(2), Scale(3)
    assert [function(each, x)[0].item() for each in (first, second)] == [3, 4]
    first.factor = 5
    assert function(first, x)[0].item() == 6
    third = Scale(torch.ones(2, requires_grad=True))
    with pytest.raises(Exception, match="must be an argument"):
        function(third, x)


@pytest.mark.parametrize("strict", [False, True])
def test_an_export_serves_every_size(device, strict):
    sizes = {"x": {0: torch.export.Dim("batch", max=512), 1: torch.export.Dim.DYNAMIC}}
    example = (torch.randn(2, 5, 12, device=device),)
    program = torch.export.export(Block().to(device), example, dynamic_shapes=sizes, strict=strict)
    for each in (program, program.run_decompositions()):
        for shape in [(2, 5, 12), (1, 3, 12), (4, 3, 12), (70, 8, 12)]:
            assert_like_plain(each.module(), shape, device)


def test_an_export_refuses_a_size_that_changes_the_function():
    class Branch(torch.nn.Module):
        def forward(self, x):
            return pyck.jit(lambda x: x + 1 if len(x) % 2 else x * 2)(x)

    with pytest.raises(Exception, match="batch"):
        torch.export.export(
            Branch(), (torch.ones(6),), dynamic_shapes=[{0: torch.export.Dim("batch")}]
        )


def test_an_export_loads_in_a_new_process(tmp_path):
    x = torch.randn(3, 5, 12)
    torch.export.save(torch.export.export(Block(), (x,)), tmp_path / "block.pt2")
    torch.save((x, Block(is_plain=True)(x)), tmp_path / "values.pt")
    run_python(
        f"""
        import sys
        assert "torch" not in sys.modules
        import torch, pyck.torch
        x, expected = torch.load("{tmp_path}/values.pt")
        torch.testing.assert_close(torch.export.load("{tmp_path}/block.pt2").module()(x), expected)
        """
    )


def operator_call(function, *arguments):
    """The arguments of the first pyck::run in its graph."""
    graph = torch.fx.experimental.proxy_tensor.make_fx(function)(*arguments).graph
    text, _, numbers, shapes = next(n for n in graph.nodes if "pyck" in str(n.target)).args
    return text, list(arguments), list(numbers), list(shapes)


def test_the_operator_passes_opcheck(device):
    x, weight = (torch.randn(shape, device=device, requires_grad=True) for shape in ((3, 4), (4,)))
    torch.library.opcheck(torch.ops.pyck.run, operator_call(lambda x, w: norm(x, w), x, weight))


def test_the_operator_never_gives_a_silent_zero():
    x = torch.arange(3.0)
    text, _, *numbers = operator_call(lambda x: pyck.elementwise(np.square, x), x)

    def square(x):
        return torch.ops.pyck.run(text, [x], *numbers)[0]

    assert torch.vmap(square)(torch.stack([x, 2 * x])).tolist() == [[0, 1, 4], [0, 4, 16]]
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(x, torch.ones(3))
        assert torch.autograd.forward_ad.unpack_dual(square(dual)).tangent.tolist() == [0, 2, 4]
    for transform in (torch.func.jacfwd, torch.func.jacrev):
        with pytest.raises(NotImplementedError, match=r"torch\.func"):
            transform(square)(x)


@pytest.mark.parametrize(
    "line",
    (Path(__file__).parent / "format_1.jsonl").read_text().splitlines(),
    ids=lambda line: json.loads(line)["case"],
)
def test_a_stored_program_keeps_its_meaning(line):
    stored = json.loads(line)
    _, oracle, arrays = differentiable.case(stored["case"])
    expected = np.asarray(oracle(*arrays))
    (result,) = torch.ops.pyck.run(
        json.dumps(stored["program"]), list(map(torch.tensor, arrays)), [], expected.shape
    )
    np.testing.assert_allclose(result, expected, 1e-12, strict=True)


def mutated(data, rng):
    """With one part changed, dropped or repeated."""
    if isinstance(data, (list, dict)) and data and rng.random() < 0.93:
        data, key = (
            data.copy(),
            rng.choice(list(data) if isinstance(data, dict) else range(len(data))),
        )
        key = "formula" if "formula" in data and rng.random() < 0.9 else key
        data[key] = mutated(data[key], rng)
        return data
    if type(data) is int and rng.random() < 0.8:
        return rng.choice([data + 1, data - 1, 0, -data, 2 * data + 7, 2**31, 2**63, 2**70])
    others = [
        None,
        1.5,
        [],
        {},
        "object",
        "uint8",
        "float64",
        "take",
        "embed",
        "add",
        {"number": 0},
    ]
    return rng.choice(
        [data[1:], data + data] if isinstance(data, list) and rng.random() < 0.7 else others
    )


def test_a_damaged_program_is_refused_or_stays_within_its_arrays():
    @pyck.jit
    def function(x, index):
        y = np.pad(x[::-1, 1:], 1).windows(2, 0).sum(-1)[index]
        return np.concatenate([y, np.tril(np.full_like(y, 2))]) - x.max()

    # A read outside the array would find a NaN.
    x = torch.full((300,), torch.nan)[140:160].view(4, 5).fill_(1)
    text, *rest = operator_call(lambda x, index: function(x, index), x, torch.tensor([0, 2]))
    rng, refused = random.Random(0), 0
    for _ in range(1500):
        try:
            results = torch.ops.pyck.run(json.dumps(mutated(json.loads(text), rng)), *rest)
        except (ValueError, IndexError):
            refused += 1
        else:
            assert not results[0].isnan().any()
    assert refused > 1000
    for damaged, shown in [
        (text.replace('"version":1', '"version":2'), "format 2.*upgrade"),
        (text[:-9], "no valid pyck program"),
        ("[" * 10**5, "no valid pyck program"),
    ]:
        with pytest.raises(ValueError, match=shown):
            torch.ops.pyck.run(damaged, *rest)
    with pytest.raises(ValueError, match=r"made for float32 \(4, 5\).*given float32 \(2, 5\)"):
        torch.ops.pyck.run(text, [x[:2], rest[0][1]], *rest[1:])


@pytest.mark.parametrize(
    "law",
    [
        lambda a, b: 3 * a * b,
        lambda a, b: a + 2 * b - 1,
        lambda a, b: (a + 15) // 16,
        lambda a, b: (b - 3) // 2 + 1,
    ],
)
def test_a_law_is_found_from_samples(law):
    samples = [
        *((a, 7) for a in (*range(4, 40), 9001)),
        *((5, b) for b in (*range(4, 40), 9001)),
        (9, 11),
    ]
    found = find_law(samples, [law(*each) for each in samples])
    assert [found((a, b)) for a, b in [(100, 333), (64, 2)]] == [law(100, 333), law(64, 2)]
    assert find_law(samples, [min(a, 30) for a, _ in samples]) is None


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = pyck.jit(function)

    def forward(self, x):
        return self.function(x)


def exported(function, size=8):
    sizes = {"x": {0: torch.export.Dim("n")}}
    example = (torch.ones(size, 2),)
    return torch.export.export(Calling(function), example, dynamic_shapes=sizes).module()


@pytest.mark.parametrize("table", [lambda n: np.arange(n)[:, None], lambda n: np.full(2, n)])
def test_an_export_does_not_freeze_an_array_that_follows_a_size(table):
    with pytest.raises(Exception, match="specialized"):
        exported(lambda x: x + table(len(x)).astype("f4"))


@pytest.mark.parametrize(
    ("function", "unserved"),
    [
        (lambda x: x.T - x.mean(0)[:, None] + np.float32([[1], [2]]), []),
        (lambda x: x * 2 if len(x) == 1 else x + 1, [1]),
        (lambda x: np.roll(x, 3, 0), [1, 2]),
    ],
)
def test_an_export_is_right_at_a_small_size_or_raises(function, unserved):
    model = exported(function)
    for size in range(1, 6):
        x = torch.randn(size, 2)
        if size in unserved:
            with pytest.raises(ValueError, match=f"a dynamic length is {size}"):
                model(x)
        else:
            torch.testing.assert_close(model(x), torch.from_numpy(function(x.numpy())))


def test_a_method_under_jit_compiles_whole():
    class Scale:
        gain = 1

        @pyck.jit
        def of(self, x):
            return x * self.gain

    scale = Scale()
    function = compiled(lambda x: scale.of(x) + 1)
    for scale.gain in (2, 3):
        assert function(torch.ones(2)).tolist() == [scale.gain + 1] * 2


def test_a_compiled_function_may_slice_a_tensor_of_its_closure():
    table = torch.arange(4096.0)
    shift = pyck.jit(lambda x: x + table[: len(x)] * 2)
    function = compiled(lambda x: shift(x), dynamic=True)
    for size in (3, 5):
        assert function(torch.zeros(size)).tolist() == list(range(0, 2 * size, 2))

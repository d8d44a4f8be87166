"""Views of other libraries' arrays: results, dtypes, streams and graph capture."""

import operator

import ml_dtypes
import numpy as np
import pytest

import pyck
from pyck._runtime.jit import kernels
from support.backends import assert_same_bits
from support.basics import ON_A_GPU, STALL_CYCLES, needs_gpu
from support.protocols import DLPackOnly

X = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cuda_torch(torch):
    if not torch.cuda.is_available():
        pytest.skip("needs a torch with CUDA")
    yield torch
    torch.cuda.synchronize()


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=ON_A_GPU)])
def tensor(request, torch):
    if request.param == "cuda":
        request.getfixturevalue("cuda_torch")
    return torch.tensor(X, device=request.param)


def on_gpu(test):
    return needs_gpu(pytest.mark.gpu(test))


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float16", "int64"])
def test_torch_results_take_any_dtype(torch, tensor, name):
    dtype = getattr(torch, name)
    narrow = pyck.permute(tensor, dtype=dtype)
    assert (narrow.dtype, narrow.device, narrow.is_contiguous()) == (dtype, tensor.device, True)
    assert torch.equal(narrow.float(), tensor.T.to(dtype).float())
    v = pyck.view(narrow) * 2
    assert v.dtype == np.dtype(getattr(ml_dtypes, name, name))
    doubled, mask = pyck.evaluate(v, v[0] > 1)
    assert torch.equal(doubled.float(), narrow.float() * 2)
    assert (doubled.dtype, mask.dtype, mask.tolist()) == (dtype, torch.bool, [False, True, True])


def test_torch_rearrange_and_operators(torch, tensor):
    result = pyck.rearrange(tensor.bfloat16(), "a (b c) -> c (a b)", c=2)
    assert torch.equal(result, tensor.bfloat16().reshape(6, 2).T)
    assert torch.equal((tensor - pyck.view(tensor)[0]).evaluate(), tensor - tensor[0])


def test_the_first_array_decides_the_library(torch):
    tensor = torch.tensor(X)
    assert type((pyck.view(tensor) > X).evaluate()) is torch.Tensor
    assert type((pyck.view(X) > tensor).evaluate()) is np.ndarray
    assert type((np.array(2) * pyck.view(tensor)).evaluate()) is torch.Tensor
    assert type(pyck.fuse(lambda a, b: b + a)(tensor, X)) is torch.Tensor


def test_torch_learns_of_a_write_through_a_view(torch):
    tensor = torch.zeros(4, 3)
    pyck.copy(X, out=pyck.view(tensor).T)
    assert tensor._version == 1
    assert_same_bits(tensor.numpy(), X.T)


def test_a_tensor_is_checked_again_when_it_is_read(torch):
    tensor = torch.tensor(X)
    v = pyck.view(tensor) + 1
    tensor.data = torch.ones(3, 4)
    assert v.evaluate().tolist() == [[2] * 4] * 3
    tensor.resize_(2)
    with pytest.raises(ValueError, match=r"is now float32 \(2,\)"):
        v.evaluate()


def test_a_result_that_torch_cannot_hold(torch):
    with pytest.raises(TypeError, match="torch has no dtype >f4"):
        pyck.copy(torch.tensor(X), dtype=">f4")


def test_jax():
    jax = pytest.importorskip("jax")
    x = jax.device_put(X, jax.devices()[0 if "cuda" in pyck.available_backends() else -1])
    result = (pyck.view(x).T * 2).astype(jax.numpy.bfloat16).evaluate()
    assert isinstance(result, jax.Array)
    assert_same_bits(np.asarray(result), (X.T * 2).astype(ml_dtypes.bfloat16))
    assert pyck.rearrange(x, "a b -> (b a)").tolist() == X.T.ravel().tolist()
    with pytest.raises(TypeError, match="immutable"):
        pyck.copy(x, out=pyck.view(x))


def test_other_producers(best_backend):
    x = pyck.to_device(X) if best_backend.is_device else X
    result = pyck.fuse(lambda a: a[::-1])(DLPackOnly(x))
    assert type(result) is type(x)
    assert_same_bits(pyck.to_numpy(result), X[::-1])


def test_lists_are_read_once():
    rows = [[1, 2], [3, 4]]
    v = pyck.view(rows).T + [10, 20]  # noqa: RUF005
    rows.clear()
    assert v.evaluate().tolist() == [[11, 23], [12, 24]]


@on_gpu
def test_cupy():
    cupy = pytest.importorskip("cupy")
    x = cupy.asarray(X)
    result = (x - pyck.view(x)[0]).astype("float16").T.evaluate()
    assert isinstance(result, cupy.ndarray)
    assert_same_bits(result.get(), (X - X[0]).astype("f2").T)


@on_gpu
@pytest.mark.parametrize("explicit", [False, True])
def test_every_operand_is_waited_for(cuda_torch, explicit):
    torch, cupy = cuda_torch, pytest.importorskip("cupy")
    a, b, out = torch.zeros(3, 4, device="cuda"), cupy.zeros((3, 4), "f4"), cupy.zeros((3, 4), "f4")
    v = pyck.view(a) * 2 + b
    v.evaluate(out=out)  # Compiles and loads, which may wait for the device.
    a.fill_(3), b.fill(3), torch.cuda._sleep(1)
    torch.cuda.synchronize()
    torch_stream, cupy_stream = torch.cuda.Stream(), cupy.cuda.Stream(non_blocking=True)
    with torch.cuda.stream(torch.cuda.ExternalStream(cupy_stream.ptr)):
        torch.cuda._sleep(2 * STALL_CYCLES)
    with torch.cuda.stream(torch_stream), cupy_stream:
        torch.cuda._sleep(STALL_CYCLES)
        a.fill_(1), b.fill(5)
        v.evaluate(out=out, stream=torch.cuda.Stream() if explicit else None)
        assert not cupy_stream.done
        a.fill_(0), b.fill(0)
        assert (out.get(cupy_stream) == 7).all()


@on_gpu
@pytest.mark.parametrize("in_place", [False, True])
def test_a_first_call_can_be_captured_and_replayed(cuda_torch, in_place, tmp_path, monkeypatch):
    torch = cuda_torch
    monkeypatch.setenv("PYCK_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(kernels, "_loaded", {})
    side = 72 + 8 * in_place
    x, scale = torch.zeros(side, side, device="cuda"), torch.zeros(1, device="cuda")
    out = x if in_place else torch.zeros_like(x)
    compiled, graph = kernels.counts["compiled"], torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        v = pyck.view(x)
        (abs(v.T * scale - 3) + v).evaluate(out=out)
    assert kernels.counts["compiled"] > compiled
    for factor in (2, 5):
        values = torch.randn_like(x)
        x.copy_(values), scale.fill_(factor)
        graph.replay()
        assert torch.equal(out, abs(values.T * factor - 3) + values)


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "and",
        "or",
        "xor",
        "lshift",
        "rshift",
    ],
)
def test_an_augmented_assignment_writes_to_a_tensor(name):
    torch = pytest.importorskip("torch")
    a, b = (np.array(v, "f4" if name == "truediv" else "i4") for v in ([7, 12, 30], [2, 3, 4]))
    plain, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")
    tensor = torch.tensor(a)
    assert_same_bits(plain(tensor, pyck.view(b)).evaluate().numpy(), plain(a, b))
    assert in_place(tensor, pyck.view(b)) is tensor
    assert_same_bits(tensor.numpy(), plain(a, b))


def test_an_augmented_assignment_that_cannot_write_to_a_tensor_raises():
    torch = pytest.importorskip("torch")
    tensor = torch.zeros(X.shape, dtype=torch.int32)
    with pytest.raises(RuntimeError, match=r"float64.*int32"):
        tensor += pyck.view(X)
    with pytest.raises(TypeError, match="evaluate it first"):
        tensor.copy_(pyck.view(X))
    assert not tensor.any()

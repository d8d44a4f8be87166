"""torch, JAX and CuPy arrays go in, and the same kind comes out."""

import sys
import types

import ml_dtypes
import numpy as np
import pytest

import pyck
from support.backends import assert_same_bits
from support.basics import ON_A_GPU, needs_gpu, random_array
from support.protocols import DLPackOnly


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=ON_A_GPU)])
def where(request, torch):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a torch with CUDA")
    return request.param


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=ON_A_GPU)])
def jax_device(request, jax):
    try:
        return jax.devices(request.param)[0]
    except RuntimeError:
        pytest.skip(f"needs a JAX with a {request.param} back end")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


class TestTorch:
    @pytest.mark.parametrize(
        "name", ["uint8", "int64", "float16", "bfloat16", "float8_e4m3fn", "float32", "complex128"]
    )
    def test_a_strided_tensor_keeps_its_bits_kind_and_device(self, torch, where, name):
        dtype = getattr(torch, name)
        raw = random_array((4, 5, 6, dtype.itemsize), "u1")
        x = torch.from_numpy(raw).to(where).view(dtype)[1:, :, ::2, 0]
        result = pyck.permute(x, (1, 2, 0))
        assert (type(result), result.dtype, result.device) == (torch.Tensor, dtype, x.device)
        assert result.is_contiguous()
        result_bytes = result.unsqueeze(-1).view(torch.uint8).cpu().numpy()
        assert_same_bits(result_bytes, raw[1:, :, ::2].transpose(1, 2, 0, 3))

    @pytest.mark.parametrize("shape", [(), (0, 3), (1,), (2, 3, 4)])
    @pytest.mark.parametrize("order", ["C", "F"])
    def test_copy_in_either_order(self, torch, where, shape, order):
        x = random_array(shape, "i4")
        result = pyck.copy(torch.from_numpy(x).to(where), order=order).cpu().numpy()
        assert result.flags[order]
        assert_same_bits(result, x)

    def test_out_is_written_in_place_and_may_overlap(self, torch, where):
        x = torch.arange(9).reshape(3, 3).to(where)
        assert pyck.permute(x, out=x) is x
        assert x.tolist() == [[0, 3, 6], [1, 4, 7], [2, 5, 8]]
        with pytest.raises(ValueError, match="overlap"):
            pyck.permute(x, out=x[:1].expand(3, 3))

    def test_autograd_notices_a_write_to_a_saved_tensor(self, torch):
        weight, saved = torch.ones(3, requires_grad=True), torch.ones(3)
        loss = (weight * saved).sum()
        pyck.copy(torch.zeros(3), out=saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()

    def test_inference_tensors(self, torch):
        with torch.inference_mode():
            assert pyck.copy(torch.ones(2), out=torch.zeros(2)).tolist() == [1, 1]
            out = torch.zeros(2)
        assert pyck.copy(torch.ones(2), out=out).tolist() == [1, 1]  # torch itself would refuse.

    def test_packed_four_bit_floats_move_in_pairs_as_in_torch(self, torch):
        raw = random_array((4, 6), "u1")
        result = pyck.permute(torch.from_numpy(raw).view(torch.float4_e2m1fn_x2))
        assert result.dtype == torch.float4_e2m1fn_x2
        assert_same_bits(result.view(torch.uint8).numpy(), raw.T)

    def test_a_stream_of_the_cpu_is_refused(self, torch):
        with pytest.raises(ValueError, match="not a CUDA stream"):
            pyck.copy(torch.ones(2), stream=torch.Stream(device="cpu"))

    @pytest.mark.filterwarnings("ignore")
    @pytest.mark.parametrize(
        ("make", "error", "shown"),
        [
            (lambda t: t.tensor([1j]).conj(), ValueError, "resolve_conj"),
            (lambda t: t.tensor([1j]).conj().imag, ValueError, "resolve_neg"),
            (lambda t: t.eye(2).to_sparse(), TypeError, "sparse"),
            (lambda t: t.nested.nested_tensor([t.ones(1), t.ones(2)]), TypeError, "nested"),
            (lambda t: t.quantize_per_tensor(t.ones(2), 0.1, 0, t.qint8), TypeError, "quantized"),
            (lambda t: t.empty(2, device="meta"), ValueError, "meta"),
            (lambda t: t.ones(2).as_subclass(type("Unit", (t.Tensor,), {})), TypeError, "Unit"),
            (lambda t: t.ones([1] * 65), ValueError, "65"),
        ],
    )
    def test_tensors_that_are_not_their_memory_raise(self, torch, make, error, shown):
        with pytest.raises(error, match=shown):
            pyck.copy(make(torch))
        with pytest.raises(error, match=shown):
            pyck.copy(torch.ones(1), out=make(torch))

    def test_a_tensor_whose_storage_was_freed_raises(self, torch):
        x = torch.ones(8)
        tail = x[4:]
        x.untyped_storage().resize_(0)
        for tensor in (x, tail):
            with pytest.raises(ValueError, match="no memory"):
                pyck.copy(tensor)

    def test_a_tensor_whose_storage_shrank_raises(self, torch):
        x = torch.arange(12.0).reshape(3, 4)
        first_row, last_column = x[0], x[:, 3]
        x.untyped_storage().resize_(44)
        with pytest.raises(ValueError, match="needs 48 bytes of a storage that holds 44"):
            pyck.copy(last_column)
        with pytest.raises(ValueError, match="no memory"):
            pyck.copy(torch.zeros(3), out=last_column)
        assert pyck.copy(first_row).tolist() == [0, 1, 2, 3]

    def test_libraries_mix_on_one_device(self, torch):
        x = torch.tensor([[1, 2, 3]], dtype=torch.bfloat16)
        out = np.zeros((3, 1), ml_dtypes.bfloat16)
        assert pyck.permute(x, out=out).tolist() == [[1], [2], [3]]
        assert_same_bits(pyck.to_numpy(x), out.T)
        assert_same_bits(pyck.permute(DLPackOnly(x)), out)
        assert pyck.copy(x, out=np.zeros((1, 3), "f2")).tolist() == [[1, 2, 3]]

    @pytest.mark.gpu
    @needs_gpu
    def test_torch_shares_a_device_arrays_memory(self, torch):
        if not torch.cuda.is_available():
            pytest.skip("needs a torch with CUDA")
        d = pyck.to_device(np.zeros(3, "f4"))
        torch.from_dlpack(d).add_(1)
        torch.as_tensor(d, device="cuda").add_(1)
        assert pyck.copy(d, out=torch.empty(3, device="cuda")).tolist() == [2, 2, 2]


class TestJax:
    @pytest.mark.parametrize("name", ["uint8", "bfloat16", "float8_e4m3fn", "float32", "complex64"])
    def test_an_array_keeps_its_bits_kind_and_device(self, jax, jax_device, name):
        x = random_array((4, 5, 6), getattr(jax.numpy, name))
        result = pyck.permute(jax.device_put(x, jax_device), (1, 2, 0))
        assert isinstance(result, jax.Array)
        assert result.devices() == {jax_device}
        assert_same_bits(np.asarray(result), x.transpose(1, 2, 0))

    @pytest.mark.parametrize("shape", [(), (0, 3), (1, 5)])
    def test_small_shapes(self, jax, jax_device, shape):
        x = random_array(shape, "i4")
        assert_same_bits(np.asarray(pyck.permute(jax.device_put(x, jax_device))), x.T)

    def test_nothing_is_copied_where_xla_cannot_run_the_call(self, jax, jax_device, monkeypatch):
        adapter = type(pyck._arrays.libraries.library_of(jax.device_put(0)))
        wrap, written = adapter.wrap, []

        def spy(self, first, result):
            written.append(result.data)
            return wrap(self, first, result)

        monkeypatch.setattr(adapter, "wrap", spy)
        x = jax.device_put(np.ones((64, 64), "f4"), jax_device)
        monkeypatch.setattr(pyck._arrays.libraries.library_of(x), "runs_calls", False)
        assert adapter(jax).unpack(x, 0).data == x.unsafe_buffer_pointer()
        assert [pyck.permute(x).unsafe_buffer_pointer()] == written

    def test_an_array_is_never_out(self, jax, jax_device):
        x, out = (jax.device_put(np.full(2, value, "f4"), jax_device) for value in (1, 0))
        with pytest.raises(TypeError, match="immutable"):
            pyck.copy(x, out=out)
        assert out.tolist() == [0, 0]

    def test_what_jax_cannot_give_or_take_raises(self, jax):
        with pytest.raises(TypeError, match="dtype key"):
            pyck.copy(jax.random.key(0))
        with pytest.raises(ValueError, match="order"):
            pyck.copy(jax.device_put(np.ones((2, 2), "f4")), order="F")

    def test_the_advice_for_a_wide_result_keeps_one_pass(self, jax, jax_device):
        scaled = pyck.view(jax.device_put(np.uint8([51, 255]), jax_device)) / 255
        with pytest.raises(TypeError, match=r"float64.*one pass: \.astype\('float32'\)"):
            scaled.evaluate()
        assert_same_bits(np.asarray(scaled.astype("float32").evaluate()), np.float32([0.2, 1]))

    def test_64_bit_items_are_never_narrowed(self, jax, jax_device):
        with jax.enable_x64(True):
            x = jax.device_put(np.array([2**40]), jax_device)
            assert pyck.copy(x).tolist() == [2**40]
        with jax.enable_x64(False), pytest.raises(TypeError, match="x64"):
            pyck.copy(x)


@needs_gpu
@pytest.mark.gpu
class TestCuPy:
    @pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "c16"])
    def test_a_strided_array_keeps_its_bits_and_kind(self, cupy, dtype):
        x = random_array((4, 5, 6), dtype)
        result = pyck.permute(cupy.asarray(x)[::-1, 1:, ::2], (1, 2, 0))
        assert type(result) is cupy.ndarray
        assert result.flags.c_contiguous
        assert_same_bits(result.get(), x[::-1, 1:, ::2].transpose(1, 2, 0))

    @pytest.mark.parametrize("shape", [(), (0, 3), (2, 3, 4)])
    def test_copy_in_fortran_order(self, cupy, shape):
        x = random_array(shape, "i4")
        result = pyck.copy(cupy.asarray(x), order="F")
        assert result.flags.f_contiguous
        assert_same_bits(result.get(order="A"), x)

    def test_out_is_written_in_place_and_may_overlap(self, cupy):
        x = cupy.asarray(np.arange(5))
        pyck.copy(x[:-1], out=x[1:])
        assert x.get().tolist() == [0, 0, 1, 2, 3]

    def test_a_cupy_stream_is_accepted(self, cupy):
        x, stream = random_array((2, 3), "i4"), cupy.cuda.Stream(non_blocking=True)
        assert pyck._ext.handle_of(stream) == stream.ptr
        assert_same_bits(pyck.permute(cupy.asarray(x), stream=stream).get(), x.T)

    def test_cupy_shares_a_device_arrays_memory(self, cupy):
        x = random_array((2, 3), "i4")
        d = pyck.to_device(x)
        for shared in (cupy.from_dlpack(d), cupy.asarray(d)):
            assert shared.data.ptr == d.__cuda_array_interface__["data"][0]
            assert_same_bits(shared.get(), x)


def imitation(monkeypatch, name, version, *, is_hip=False):
    """An array of a library that is little more than a name and a version."""
    kind = type("Array", (), {"__dlpack__": None})
    cuda = types.SimpleNamespace(runtime=types.SimpleNamespace(is_hip=is_hip))
    module = types.SimpleNamespace(__name__=name, __version__=version, cuda=cuda)
    module.Tensor = module.ndarray = module.Array = kind
    monkeypatch.setitem(sys.modules, name, module)
    return kind()


@pytest.mark.parametrize(
    ("name", "version", "least"),
    [("torch", "2.0.1+cu118", "2.1"), ("cupy", "12.3.0", "13"), ("jax", "0.4.9", "0.4.26")],
)
def test_a_library_that_is_too_old_is_told_the_least_version(monkeypatch, name, version, least):
    with pytest.raises(RuntimeError, match=f"{name} {least} or later, but this is {version[:5]}"):
        pyck.permute(imitation(monkeypatch, name, version))


def test_cupy_for_rocm_is_refused(monkeypatch):
    with pytest.raises(ValueError, match="does not support AMD GPUs"):
        pyck.permute(imitation(monkeypatch, "cupy", "14.0.0", is_hip=True))

"""Both ways of reading a tensor, and the CUDA branch of each, on the emulated device.

The emulation's memory is the host's, so a CPU tensor can pose as one on the device.
"""

import ctypes

import numpy as np
import pytest

import pyck
from pyck import _ext
from pyck._arrays import libraries
from pyck._arrays.torch import adapter_for
from pyck._runtime import loader
from support.backends import EMULATION, assert_same_bits
from support.basics import needs_emulation
from support.protocols import capsule_pointer, new_capsule

torch = pytest.importorskip("torch")

TABLE = "__dlpack_c_exchange_api__"
STREAM, OTHER_STREAM = 0x10000, 0x20000
X = np.random.default_rng(0).random((4, 5, 6), np.float32)

_NAME = b"dlpack_exchange_api"
_Describe = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
_DESCRIBE_AT = 5  # In words, from the start of the table.


@pytest.fixture(params=["table", "attributes"])
def way(request, monkeypatch):
    if request.param == "attributes":
        monkeypatch.setattr(torch.Tensor, TABLE, None, raising=False)
    elif not hasattr(torch.Tensor, TABLE):
        pytest.skip("this torch has no table of DLPack functions")
    monkeypatch.setitem(libraries.ADAPTERS, torch.Tensor, adapter_for(torch))
    return request.param


def table_that_says_cuda():
    """A capsule, and what must outlive it."""
    start = capsule_pointer(getattr(torch.Tensor, TABLE), _NAME)
    table = (ctypes.c_void_p * 7).from_buffer_copy(ctypes.string_at(start, 7 * 8))
    describe = _Describe(table[_DESCRIBE_AT])

    @_Describe
    def on_cuda(tensor, description):
        status = describe(tensor, description)
        (ctypes.c_int32 * 2).from_address(description + 8)[:] = 2, 0
        return status

    table[_DESCRIBE_AT] = ctypes.cast(on_cuda, ctypes.c_void_p)
    return new_capsule(table, _NAME, None), (table, on_cuda)


@pytest.fixture(params=[0, 1], ids=["current_device", "another_device"])
def posing(request, way, monkeypatch):
    """Every tensor is on device 0, where torch's stream is STREAM."""
    guards = torch._C._dynamo.guards
    capsule, _kept = table_that_says_cuda() if way == "table" else (None, None)
    for owner, name, value in [
        (torch.Tensor, TABLE, capsule),
        (torch.Tensor, "is_cuda", True),
        (torch.Tensor, "get_device", lambda _: 0),
        (torch._C, "_cuda_getDevice", lambda: request.param),
        (torch._C, "_cuda_getCurrentRawStream", {0: STREAM}.__getitem__),
        (
            guards,
            "_empty_strided_cuda",
            pytest.fail if request.param else guards._empty_strided_cpu,
        ),
    ]:
        monkeypatch.setattr(owner, name, value, raising=False)
    libraries.ADAPTERS[torch.Tensor] = adapter_for(torch)
    with loader.using(EMULATION):
        yield


def test_views_of_a_storage_are_read_where_they_lie(way):
    x = torch.from_numpy(X)
    for key in (np.s_[1:, ::2, 3], np.s_[2, 1, 5, ...], np.s_[:, 5:], np.s_[None, 3:, 1]):
        assert_same_bits(pyck.permute(x[key]).numpy(), X[key].T)
    spread = x[1, :, :1].expand(3, 5, 2)
    assert_same_bits((pyck.view(spread) * 2).evaluate().numpy(), spread.numpy() * 2)


@pytest.mark.parametrize(
    ("spoil", "shown"),
    [
        (lambda x: torch._C._set_neg(x, True), "negation"),
        (lambda x: torch._C._set_conj(x, True), "conjugate"),
        (lambda x: x.untyped_storage().resize_(0), "no memory"),
        (lambda x: x.resize_(2), "is now"),
    ],
)
@pytest.mark.parametrize("position", [0, 1])
def test_a_tensor_is_checked_after_the_fused_function_has_run(way, spoil, shown, position):
    tensors = [torch.ones(5, dtype=torch.complex64)[1:] for _ in range(2)]
    out = torch.zeros(4, dtype=torch.complex64)

    @pyck.fuse
    def add(a, b):
        spoil(tensors[position])
        return a + b

    with pytest.raises(ValueError, match=shown):
        add(*tensors, out=out)
    assert not out.any()


def test_a_fused_function_sees_new_values_around_it_and_keywords():
    factor = 2
    scale = pyck.fuse(lambda x, *, shift, times: (x * factor + shift) * times)
    for factor in (2, 3):
        result = scale(torch.from_numpy(X), times=0.5, shift=X[0])
        assert_same_bits(result.numpy(), (X * factor + X[0]) * 0.5)


@needs_emulation
@pytest.mark.usefixtures("posing")
class TestOnTheDevice:
    def test_a_tensor_has_its_device_and_the_current_stream(self):
        x = torch.from_numpy(X)
        operand = libraries.library_of(x).unpack(x, _ext.NO_STREAM)
        assert (operand.device, operand.stream) == (loader.cuda().device(0), STREAM)
        with pytest.raises(ValueError, match="on the host"):
            pyck.copy(x, out=np.empty_like(X))

    def test_a_gpu_of_a_rocm_build_is_refused(self, monkeypatch):
        monkeypatch.setattr(torch.version, "hip", "6.4")
        with pytest.raises(ValueError, match="does not support AMD GPUs"):
            pyck.permute(torch.from_numpy(X))

    @pytest.mark.parametrize("stream", [None, OTHER_STREAM])
    def test_moves_and_casts(self, stream):
        x, out = torch.from_numpy(X), torch.full((6, 5, 4), torch.nan)
        assert_same_bits(pyck.permute(x, (1, 2, 0), stream=stream).numpy(), X.transpose(1, 2, 0))
        assert pyck.copy(x, order="F", stream=stream).stride() == (1, 4, 20)
        assert_same_bits(pyck.permute(x, out=out, stream=stream).numpy(), X.T)
        assert out._version == 1
        half = pyck.permute(x, dtype=torch.float16, stream=stream)
        assert_same_bits(half.numpy(), X.T.astype("f2"))

"""Ordering, lifetimes and graph capture on a real GPU.

torch supplies the streams and a slow kernel. Each test holds a stream up with that kernel, so that
a missing wait gives wrong values instead of going unnoticed.
"""

import contextlib
import gc
import time
import weakref

import numpy as np
import pytest

import pyck
from support.backends import assert_same_bits
from support.basics import STALL_CYCLES, eventually, needs_gpu, random_array
from support.protocols import DLPackOnly, InterfaceProducer

pytestmark = [needs_gpu, pytest.mark.gpu]

SHAPE = (256, 256)
OLD, NEW = (random_array(SHAPE, "i4", seed) for seed in (1, 2))


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a torch with CUDA")
    # Loading a kernel or growing a pool may wait for the device, which would hide a fault.
    for verb in (pyck.permute, pyck.copy):
        verb(pyck.to_device(OLD))
    torch.cuda._sleep(1)
    torch.zeros(SHAPE, dtype=torch.int32, device="cuda").zero_()
    gc.collect()
    torch.cuda.synchronize()
    yield torch
    torch.cuda.synchronize()


@pytest.fixture
def streams(torch):
    """Two streams that do not wait for the default one."""
    return torch.cuda.Stream(), torch.cuda.Stream()


def stall(torch, stream):
    with torch.cuda.stream(stream):
        torch.cuda._sleep(STALL_CYCLES)


def on_gpu(torch, array):
    tensor = torch.from_numpy(array).cuda()
    torch.cuda.synchronize()
    return tensor


class Torch:
    """A library's arrays, and the stream on which it works: `home` while in `active()`."""

    def __init__(self, torch):
        self.torch = torch
        self.home = torch.cuda.Stream()

    def active(self):
        return self.torch.cuda.stream(self.home)

    def empty(self):
        return self.torch.empty(SHAPE, dtype=self.torch.int32, device="cuda")


class CuPy:
    def __init__(self, torch):
        self.cupy = pytest.importorskip("cupy")
        self.stream = self.cupy.cuda.Stream(non_blocking=True)
        self.home = torch.cuda.ExternalStream(self.stream.ptr)

    def active(self):
        return self.stream

    def empty(self):
        return self.cupy.empty(SHAPE, "i4")


class Interface(Torch):
    def empty(self):
        return InterfaceProducer(super().empty(), version=3, stream=self.home.cuda_stream)


class DeviceArrays:
    def __init__(self, torch):
        self.home = torch.cuda.default_stream()

    def active(self):
        return contextlib.nullcontext()

    def empty(self):
        return pyck.to_device(OLD)


@pytest.fixture(params=[Torch, CuPy, Interface, DeviceArrays])
def library(request, torch):
    library = request.param(torch)
    with library.active():
        yield library
    torch.cuda.synchronize()


def alias(torch, array):
    """A tensor on the array's memory that orders nothing and keeps nothing alive."""
    producer = InterfaceProducer(array, without=["stream"], version=2)
    producer.owner = None
    return torch.as_tensor(producer, device="cuda")


def filled(torch, library, values):
    """An array of the library, and an alias of it."""
    array = library.empty()
    tensor = alias(torch, array)
    torch.cuda.synchronize()
    tensor.copy_(torch.from_numpy(values))
    torch.cuda.synchronize()
    return array, tensor


@pytest.mark.parametrize("explicit", [False, True])
def test_a_call_sees_the_work_queued_on_its_input_and_does_not_wait(
    torch, library, streams, explicit
):
    (x, x_alias), (out, _) = filled(torch, library, OLD), filled(torch, library, OLD)
    new = on_gpu(torch, NEW)
    stall(torch, library.home)
    with torch.cuda.stream(library.home):
        x_alias.copy_(new)
    pyck.permute(x, out=out, stream=streams[0] if explicit else None)
    assert not library.home.query()
    assert_same_bits(pyck.to_numpy(out), NEW.T)


def test_later_work_on_the_operands_stream_waits_for_the_call(torch, library, streams):
    x, x_alias = filled(torch, library, NEW)
    stall(torch, streams[0])
    result = pyck.permute(x, stream=streams[0].cuda_stream)
    with torch.cuda.stream(library.home):
        x_alias.zero_()
    assert_same_bits(pyck.to_numpy(result), NEW.T)


def test_the_call_waits_for_the_work_queued_on_out(torch, library, streams):
    out, out_alias = filled(torch, library, OLD)
    new = InterfaceProducer(on_gpu(torch, NEW))
    stall(torch, library.home)
    with torch.cuda.stream(library.home):
        out_alias.zero_()
    pyck.permute(new, out=out, stream=streams[0])
    assert_same_bits(pyck.to_numpy(out), NEW.T)


def test_a_temporary_input_may_be_dropped_and_its_memory_reused(torch, library, streams):
    x = library.empty()
    pyck.copy(on_gpu(torch, NEW), out=x)
    out = InterfaceProducer(on_gpu(torch, OLD))
    zeros = InterfaceProducer(on_gpu(torch, np.zeros(SHAPE, "i4")))
    stall(torch, streams[0])
    pyck.permute(x, out=out, stream=streams[0])
    del x
    for successor in [library.empty() for _ in range(4)]:
        pyck.copy(zeros, out=successor, stream=library.home)
    torch.cuda.synchronize()
    assert_same_bits(out.owner.cpu().numpy(), NEW.T)


def test_the_temporary_for_overlap_is_ordered_on_the_stream(torch, streams):
    first, second = on_gpu(torch, NEW), on_gpu(torch, OLD)
    stall(torch, streams[0])
    for stream, x in zip(streams, (first, second), strict=True):
        with torch.cuda.stream(stream):
            pyck.permute(x, out=x)
    torch.cuda.synchronize()
    assert_same_bits(first.cpu().numpy(), NEW.T)
    assert_same_bits(second.cpu().numpy(), OLD.T)


def test_a_dlpack_producer_is_told_which_stream_to_prepare(torch, streams):
    x, new = on_gpu(torch, OLD), on_gpu(torch, NEW)
    stall(torch, streams[0])
    with torch.cuda.stream(streams[0]):
        x.copy_(new)
        result = pyck.permute(DLPackOnly(x), stream=streams[1])
    assert_same_bits(pyck.to_numpy(result), NEW.T)


def test_a_producer_without_a_stream_lives_until_the_call_is_done(torch, streams):
    x, out = InterfaceProducer(on_gpu(torch, NEW), stream=None), on_gpu(torch, OLD)
    alive = weakref.ref(x)
    stall(torch, streams[0])
    pyck.permute(x, out=out, stream=streams[0])
    del x
    assert alive() is not None
    assert_same_bits(out.cpu().numpy(), NEW.T)
    assert eventually(lambda: alive() is None)


def test_a_consumers_stream_waits_for_a_device_array(torch, streams):
    x, out = pyck.to_device(NEW), pyck.to_device(OLD)
    stall(torch, streams[0])
    pyck.permute(x, out=out, stream=streams[0])
    with torch.cuda.stream(streams[1]):
        assert_same_bits(torch.from_dlpack(out).cpu().numpy(), NEW.T)


def test_an_exported_array_outlasts_the_consumers_queued_work(torch, streams):
    out = on_gpu(torch, OLD)
    stall(torch, streams[0])
    with torch.cuda.stream(streams[0]):
        out.copy_(torch.from_dlpack(pyck.to_device(NEW)))
    successors = [pyck.to_device(OLD) for _ in range(4)]
    torch.cuda.synchronize()
    assert_same_bits(out.cpu().numpy(), NEW)
    assert_same_bits(pyck.to_numpy(successors[0]), OLD)


class TestJax:
    @pytest.fixture
    def jax(self):
        jax = pytest.importorskip("jax")
        if jax.default_backend() != "gpu":
            pytest.skip("needs a JAX with CUDA")
        return jax

    def test_a_call_sees_an_input_that_is_still_being_computed(self, jax, streams):
        def slow(steps):
            return jax.jit(lambda x: jax.lax.fori_loop(0, steps, lambda _, y: y[::-1] + 1, x))

        # Under compute-sanitizer each step takes milliseconds, so a few are slow enough.
        few = slow(200)
        few(NEW).block_until_ready()
        start = time.perf_counter()
        few(NEW).block_until_ready()
        steps = 200 if time.perf_counter() - start > 0.05 else 20_000
        result = pyck.permute(slow(steps)(NEW), stream=streams[0])
        assert_same_bits(np.asarray(result), (NEW + steps).T)

    def test_a_temporary_input_survives_and_jax_waits_for_the_result(self, jax, torch, streams):
        increment = jax.jit(lambda x: x + 1)
        new, old = jax.device_put(NEW), jax.device_put(OLD)
        increment(pyck.permute(increment(old))).block_until_ready()
        stall(torch, streams[0])
        result = pyck.permute(increment(new), stream=streams[0])
        successors = [increment(old) for _ in range(4)]
        assert_same_bits(np.asarray(increment(result)), NEW.T + 2)
        assert_same_bits(np.asarray(successors[0]), OLD + 1)


class TestGraphs:
    """In the global capture mode, an allocation, host wait or default-stream use is an error."""

    @contextlib.contextmanager
    def capture(self, torch, stream, *, current):
        graph, outer = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        with (
            torch.cuda.graph(graph, stream=stream, capture_error_mode="global"),
            torch.cuda.stream(stream if current else outer),
        ):
            yield graph

    def check_replay(self, torch, graph, x_alias, out_alias):
        torch.cuda.synchronize()
        assert_same_bits(out_alias.cpu().numpy(), OLD)  # Capturing ran nothing.
        x_alias.copy_(torch.from_numpy(NEW))
        torch.cuda.synchronize()
        graph.replay()
        torch.cuda.synchronize()
        assert_same_bits(out_alias.cpu().numpy(), NEW.T)

    @pytest.mark.parametrize("current", [False, True])
    def test_a_call_on_an_explicit_stream(self, torch, library, streams, current):
        (x, x_alias), (out, out_alias) = filled(torch, library, OLD), filled(torch, library, OLD)
        with self.capture(torch, streams[0], current=current) as graph:
            pyck.permute(x, out=out, stream=streams[0])
        self.check_replay(torch, graph, x_alias, out_alias)

    @pytest.mark.parametrize("fork", [False, True])
    def test_a_call_on_the_current_stream_or_forked_from_it(self, torch, streams, fork):
        x, out = on_gpu(torch, OLD), on_gpu(torch, OLD)
        with self.capture(torch, streams[0], current=True) as graph:
            pyck.permute(x, out=out, stream=streams[1] if fork else None)
        self.check_replay(torch, graph, x, out)

    def test_dlpack_operands(self, torch, streams):
        x, out = on_gpu(torch, OLD), on_gpu(torch, OLD)
        with self.capture(torch, streams[0], current=False) as graph:
            pyck.permute(DLPackOnly(x), out=DLPackOnly(out), stream=streams[0])
        self.check_replay(torch, graph, x, out)

    def test_a_call_in_place(self, torch, streams):
        x = on_gpu(torch, OLD)
        with self.capture(torch, streams[0], current=True) as graph:
            pyck.permute(x, out=x)
        self.check_replay(torch, graph, x, x)

    def test_a_call_that_would_allocate_raises_and_spares_the_capture(self, torch, streams):
        x, out, d = on_gpu(torch, OLD), on_gpu(torch, OLD), pyck.to_device(OLD)
        with self.capture(torch, streams[0], current=False) as graph:
            for array in (x, d):
                with pytest.raises(ValueError, match="out="):
                    pyck.permute(array, stream=streams[0])
            pyck.permute(x, out=out, stream=streams[0])
        self.check_replay(torch, graph, x, out)

    def test_cupys_own_capture_on_a_blocking_stream(self, torch):
        cupy = pytest.importorskip("cupy")
        x, out, stream = pyck.to_device(NEW), cupy.asarray(OLD), cupy.cuda.Stream()
        torch.cuda.synchronize()
        stream.begin_capture()
        pyck.permute(x, out=out, stream=stream)
        stream.end_capture().launch(stream)
        stream.synchronize()
        assert_same_bits(out.get(), NEW.T)

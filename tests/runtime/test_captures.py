"""Freeing memory, and mixing libraries, leave other people's CUDA graphs and streams alone.

A failed capture can spoil its process, so each case has a process of its own.
"""

import textwrap

import pytest

from support.basics import STALL_CYCLES, needs_gpu, run_python

pytestmark = [needs_gpu, pytest.mark.gpu]

PRELUDE = f"""
import contextlib, gc, threading, time, weakref
import cupy, torch

VALUES = np.arange(256 * 256, dtype="i4").reshape(256, 256)

class Wrapper:
    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__

class DLPackOnly:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

def stall(stream):
    with torch.cuda.stream(stream):
        torch.cuda._sleep({STALL_CYCLES})

def tensor(values=VALUES):
    result = torch.from_numpy(values).cuda()
    torch.cuda.synchronize()
    return result

def pause_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)

@contextlib.contextmanager
def checked_capture(blocking):
    # Not torch.cuda.graph, which first waits for the device.
    stream = cupy.cuda.Stream(non_blocking=not blocking)
    with stream:
        stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
        cupy.add(counter, 1, out=counter)
    yield
    before, graph = expected[0], stream.end_capture()
    graph.launch(stream)
    stream.synchronize()
    expected[0] += 1
    assert int(counter[0]) == before + 1

counter, expected = cupy.zeros(1, "i4"), [0]
cupy.add(counter, 0, out=counter)
# Loading a kernel may wait for the device, which would hide a fault.
pyck.permute(pyck.to_device(VALUES)), pyck.copy(tensor()), torch.cuda._sleep(1)
torch.cuda.synchronize()
"""


def check(code, **environment):
    for library in ("torch", "cupy"):
        pytest.importorskip(library)
    script = f"{PRELUDE}\n{textwrap.dedent(code)}\nprint('passed')"
    assert run_python(script, **environment) == "passed"


def test_results_are_dropped_while_xla_captures_on_another_thread():
    pytest.importorskip("jax")
    code = """
        import jax, jax.numpy as jnp

        @jax.jit
        def chain(a):
            for _ in range(12):
                a = jnp.tanh(a @ a)
            return a

        x, done, drops = jnp.asarray(VALUES), threading.Event(), []

        def drop_results():
            while not done.is_set():
                drops.append(int(pyck.permute(x).block_until_ready().size))

        thread = threading.Thread(target=drop_results)
        thread.start()
        try:
            kept = []  # New addresses make XLA capture again.
            for k in range(600):
                kept.append(jnp.zeros((256, 256)) * k)
                kept.append(chain(kept[-1]))
                assert not np.asarray(kept[-1]).any()
        finally:
            done.set()
            thread.join()
        assert len(drops) > 100
        assert (np.asarray(pyck.permute(x)) == VALUES.T).all()
    """
    check(code, XLA_FLAGS="--xla_gpu_enable_triton_gemm=false")


@pytest.mark.parametrize("blocking", [False, True])
def test_an_input_is_released_during_another_capture(blocking):
    check(f"""
        x, out, busy = Wrapper(pyck.to_device(VALUES)), tensor(), torch.cuda.Stream()
        alive = weakref.ref(x.array)
        stall(busy)
        pyck.permute(x, out=out, stream=busy)
        del x
        with checked_capture({blocking}):
            assert alive() is not None
            pause_until(lambda: alive() is None)
            time.sleep(0.05)
        assert (out.cpu().numpy() == VALUES.T).all()
    """)


@pytest.mark.parametrize("blocking", [False, True])
def test_arrays_are_freed_during_a_capture(blocking):
    check(f"""
        arrays = [pyck.to_device(VALUES) for _ in range(3)]
        arrays += [torch.from_dlpack(arrays[0]), cupy.asarray(arrays[1])]
        with checked_capture({blocking}):
            arrays.clear()
        graph, shared = torch.cuda.CUDAGraph(), torch.from_dlpack(pyck.to_device(VALUES))
        out = tensor()
        with torch.cuda.graph(graph):
            out += 1
            del shared
        graph.replay()
        assert (out.cpu().numpy() == VALUES + 1).all()
    """)


def test_an_allocation_spares_the_capture_of_a_blocking_stream():
    check("""
        with checked_capture(True):
            try:
                pyck.to_device(VALUES)
                raise AssertionError
            except ValueError as error:
                assert "captures" in str(error)
    """)


def test_freeing_a_shared_array_waits_for_nothing():
    check("""
        shared, busy = torch.from_dlpack(pyck.to_device(VALUES)), torch.cuda.Stream()
        stall(busy)
        del shared
        assert not busy.query()
    """)


@pytest.mark.parametrize("library", ["torch", "cupy"])
@pytest.mark.parametrize("protocol", ["from_dlpack", "asarray"])
@pytest.mark.parametrize("current", ["when shared", "when freed"])
def test_a_shared_array_outlasts_the_work_on_its_readers_stream(library, protocol, current):
    check(f"""
        out = {library}.asarray(tensor(0 * VALUES))
        own = cupy.cuda.Stream(non_blocking=True) if {library} is cupy else torch.cuda.Stream()
        busy = torch.cuda.ExternalStream(own.ptr) if {library} is cupy else own
        def reading():
            return own if {library} is cupy else torch.cuda.stream(own)
        out[...] = {library}.asarray(tensor(0 * VALUES))
        d = pyck.to_device(VALUES)
        with reading() if {current == "when shared"} else contextlib.nullcontext():
            shared = {library}.{protocol}(d)
        del d
        torch.cuda.synchronize()
        stall(busy)
        with reading():
            out[...] = shared
            if {current == "when freed"}:
                del shared
        del own  # CuPy destroys a stream that nobody holds.
        shared = None
        successors = [pyck.to_device(-VALUES) for _ in range(4)]
        torch.cuda.synchronize()
        assert (pyck.to_numpy(out) == VALUES).all()
    """)


@pytest.mark.parametrize(
    "source", ["cupy.asarray(VALUES)", "pyck.to_device(VALUES)", "DLPackOnly(tensor())"]
)
def test_a_call_on_the_default_stream_is_refused_with_the_capture_intact(source):
    check(f"""
        from pyck import ck_tile

        x, out, graph = {source}, tensor(0 * VALUES), torch.cuda.CUDAGraph()
        calls = [
            lambda **more: pyck.permute(x, out=out, **more),
            lambda **more: (pyck.view(x).T + 0).evaluate(out=out, **more),
            lambda **more: ck_tile.generic_permute(x, (1, 0), out=out, **more),
        ]
        for call in calls:
            call()
        out.zero_()
        with torch.cuda.graph(graph):
            for call in calls:
                try:
                    call()
                    raise AssertionError
                except ValueError as error:
                    assert "stream=" in str(error)
                call(stream=torch.cuda.current_stream())
        assert not out.any()
        graph.replay()
        assert (out.cpu().numpy() == VALUES.T).all()
    """)


def test_a_call_on_another_librarys_stream_joins_the_capture():
    check("""
        x, d, out = cupy.asarray(VALUES), pyck.to_device(VALUES), tensor(0 * VALUES)
        total, graph = pyck.view(x).T + d, torch.cuda.CUDAGraph()
        total.evaluate(out=out)
        out.zero_()
        own = cupy.cuda.Stream(non_blocking=True)
        with torch.cuda.graph(graph), own:
            total.evaluate(out=out)
        assert not out.any()
        graph.replay()
        assert (out.cpu().numpy() == VALUES.T + VALUES).all()
    """)


@pytest.mark.parametrize("busy", [False, True])
@pytest.mark.parametrize("pieces", [1, 16])
def test_the_pool_keeps_a_sixteenth_of_the_device(busy, pieces):
    check(f"""
        import ctypes

        def reserved():
            size = ctypes.c_uint64()
            assert driver.cuMemPoolGetAttribute(pool, RESERVED, ctypes.byref(size)) == 0
            return size.value

        # The device's free memory would also count what other processes do.
        driver, POOL, RESERVED = ctypes.CDLL("libcuda.so.1"), 17, 5
        one, pool = pyck.to_device(np.uint8([1])), ctypes.c_void_p()
        address = ctypes.c_void_p(one.__cuda_array_interface__["data"][0])
        assert driver.cuPointerGetAttribute(ctypes.byref(pool), POOL, address) == 0
        total = torch.cuda.mem_get_info()[1]
        most = total // 16 + (128 << 20)
        piece = pyck.view(one).broadcast_to(total // 8 // {pieces})
        results = [piece.evaluate() for _ in range({pieces})]
        torch.cuda.synchronize()
        assert reserved() > total // 9
        if {busy}:
            stall(torch.cuda.default_stream())
        del results
        assert not {busy} or not torch.cuda.default_stream().query()
        pause_until(lambda: reserved() <= most)
    """)


def test_a_stream_of_torchs_accelerator_interface():
    check("""
        x, out, own = tensor(), tensor(0 * VALUES), torch.cuda.Stream()
        stall(own)
        with torch.cuda.stream(own):
            stream = torch.accelerator.current_stream()
        pyck.permute(x, out=out, stream=stream)
        assert not torch.cuda.default_stream().query()
        assert (out.cpu().numpy() == VALUES.T).all()
        assert (pyck.permute(x, stream=torch.accelerator.current_stream()) == x.T).all()
    """)


def test_reductions_joins_and_clipped_gathers_are_captured_with_their_workspace():
    code = """
        x, rows = tensor(np.tile(VALUES, (40, 1))), tensor(np.arange(-5, 300))
        out = torch.empty(10, 305, 256, dtype=torch.int64, device="cuda")

        @pyck.jit
        def job(x, rows, mode):
            return np.stack([np.take(x - x.sum(0), rows, 0, mode=mode) + k for k in range(10)])

        job(x, rows, "clip", out=out), job(x, rows, "raise", out=out)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            job(x, rows, "clip", out=out)
            try:
                job(x, rows, "raise", out=out)
            except ValueError as error:
                assert 'mode="clip"' in str(error)
            else:
                raise AssertionError("a check was captured")
        for _ in range(2):
            x += 3
            graph.replay()
            assert (out[9] == (x - x.sum(0))[rows.clamp(0)] + 9).all()
    """
    check(code)

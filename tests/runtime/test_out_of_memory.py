"""Wherever memory runs out, the call raises MemoryError or makes do, and the next call works."""

import os
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest

import pyck
from cpp_support import CXX, HERE, execute, require
from pyck._runtime.jit import disk_cache, kernels
from support.backends import assert_same_bits
from support.basics import ON_A_GPU, needs_emulation, needs_gpu, run_python
from support.protocols import InterfaceProducer, address_of

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def in_torch(where):
    torch = pytest.importorskip("torch")
    if where == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a torch with CUDA")
    return torch.from_numpy(X).to(where)


def in_jax(where):
    jax = pytest.importorskip("jax")
    try:
        return jax.device_put(X, jax.devices(where)[0])
    except RuntimeError:
        pytest.skip(f"needs a JAX with a {where} back end")


@pytest.mark.parametrize(
    ("make", "rows"),
    [
        pytest.param(X.copy, 2**46, id="numpy"),
        pytest.param(lambda: in_torch("cpu"), 2**46, id="torch"),
        pytest.param(lambda: in_jax("cpu"), 2**46, id="jax"),
        pytest.param(lambda: pyck.to_device(X), 2**36, id="DeviceArray", marks=ON_A_GPU),
        pytest.param(lambda: in_torch("cuda"), 2**36, id="torch-cuda", marks=ON_A_GPU),
        pytest.param(lambda: in_jax("gpu"), 2**36, id="jax-cuda", marks=ON_A_GPU),
        pytest.param(
            lambda: pytest.importorskip("cupy").asarray(X), 2**36, id="cupy", marks=ON_A_GPU
        ),
    ],
)
def test_no_room_for_a_result(make, rows):
    x = make()
    vast = pyck.view(x).broadcast_to((rows, *X.shape))
    calls = [vast.evaluate, (vast * 2).evaluate, lambda: pyck.evaluate(pyck.view(x), vast)]
    if hasattr(x, "broadcast_to"):
        calls.append(lambda: pyck.permute(x.broadcast_to(vast.shape)))
    for call in calls:
        with pytest.raises(MemoryError):
            call()
        assert_same_bits(pyck.to_numpy(pyck.permute(x)), X.T)


@needs_gpu
@pytest.mark.gpu
def test_no_room_for_a_temporary_on_a_gpu():
    """The arrays claim 2 TiB, which the call must find no room to copy before it touches them."""
    d = pyck.to_device(X)
    x = InterfaceProducer(d, shape=(2**39,))
    out = InterfaceProducer(d, shape=(2**39,), data=(address_of(d) + 4, False))
    for source in (x, pyck.view(x)):
        with pytest.raises(MemoryError):
            pyck.copy(source, out=out)
        assert_same_bits(pyck.to_numpy(pyck.permute(d)), X.T)


LIMITING = """
    import contextlib, resource

    @contextlib.contextmanager
    def spare(megabytes):
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        before = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (used + int(megabytes * 2**20), before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_AS, before)

    values = np.arange(4096 * 4096, dtype="f4").reshape(4096, 4096)
"""


@pytest.mark.parametrize(
    "place", ["np.array", pytest.param("pyck.to_device", marks=needs_emulation)]
)
def test_no_room_for_a_temporary_loses_nothing(place):
    code = f"""
    with pyck._runtime.loader.using("cuda-emulation") if {place} is pyck.to_device else spare(1000):
        x = {place}(values)
        pyck.explain(x)
        for source in (pyck.view(x).T, pyck.view(x)[::-1] * 2):
            with spare(16), contextlib.suppress(MemoryError):
                pyck.copy(source, out=x)
                print("found room")
        if type(x) is np.ndarray:
            with spare(16), contextlib.suppress(MemoryError):
                pyck.permute(x, out=x)
                print("found room")
        print(np.array_equal(pyck.to_numpy(x), values))
        print(np.array_equal(pyck.to_numpy(pyck.permute(x, out=x)), values.T))
    """
    assert run_python(LIMITING + code, PYCK_NUM_THREADS="1").split() == ["True"] * 2


@needs_emulation
def test_no_room_to_stage_a_transfer():
    """There is room for the result, of 64 MB, but not for a slab as well."""
    code = """
    from pyck._arrays import device_array
    with pyck._runtime.loader.using("cuda-emulation"):
        operand = device_array.unwrap(pyck.to_device(values))
        operand.permute(None)
        pyck.copy([0])
        for call, x in ((pyck.to_device, values.T), (pyck.to_numpy, device_array.wrap(operand))):
            try:
                with spare(68):
                    call(x)
            except MemoryError as error:
                print(str(16 << 20) in str(error) or "16.0 MiB" in str(error))
        print(np.array_equal(pyck.to_numpy(pyck.to_device(values.T)), values.T))
    """
    assert run_python(LIMITING + code, PYCK_NUM_THREADS="1").split() == ["True"] * 3


@pytest.mark.parametrize("megabytes", [0.25, 8.01, 20])
def test_a_call_runs_on_the_threads_that_there_is_room_for(megabytes):
    code = f"""
    import os
    out, doubled = np.zeros_like(values), np.zeros_like(values)
    pyck.set_num_threads(1)
    calls = [lambda: pyck.permute(values, out=out), lambda: pyck.copy(twice, out=doubled)]
    twice = pyck.view(values).T * 2
    for call in calls:
        call()
    out[:] = doubled[:] = 0
    pyck.set_num_threads(64)
    with spare({megabytes}):
        for call in calls:
            call()
    few = len(os.listdir("/proc/self/task"))
    print(np.array_equal(out, values.T), np.array_equal(doubled, 2 * values.T))
    print(np.array_equal(pyck.permute(values), values.T), few < len(os.listdir("/proc/self/task")))
    """
    assert run_python(LIMITING + code).split() == ["True"] * 4


def test_no_address_space_at_the_first_call():
    code = """
    with spare(0.1):
        try:
            pyck.copy([1])
        except MemoryError as error:
            said = str(error)
    print("address space" in said, pyck.copy([1]))
    """
    assert run_python(LIMITING + code) == "True [1]"


def test_any_allocation_of_the_planner_or_the_extension_may_fail(tmp_path):
    library = tmp_path / "failing_new.so"
    execute(
        [require(CXX), "-std=c++17", "-shared", "-fPIC", HERE / "failing_new.cpp", "-o", library]
    )
    command = [sys.executable, "-m", "support.out_of_memory_calls"]
    lines = execute(command, env={**os.environ, "LD_PRELOAD": str(library)}, cwd=HERE.parent)
    failures = [int(line.split()[1]) for line in lines.splitlines()]
    assert len(failures) >= 7
    assert min(failures) > 0


@pytest.fixture
def no_threads(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    return monkeypatch


def test_work_is_awaited_by_the_caller_if_no_thread_can_start():
    code = """
    import _thread, types
    log, here, start = [], _thread.get_ident(), _thread.start_new_thread
    device = types.SimpleNamespace(record_event=lambda stream, _: stream, finish_event=log.append)

    def refuse(*_):
        raise RuntimeError("can't start new thread")

    _thread.start_new_thread = refuse
    pyck._ext.when_done(device, 1, lambda: log.append("here"))
    print(*log)
    _thread.start_new_thread = start
    pyck._ext.when_done(device, 2, lambda: print(_thread.get_ident() != here, *log))
    """
    assert run_python(code).splitlines() == ["1 here", "True 1 here 2"]


def test_kernels_compile_in_turn_if_no_thread_can_start(no_threads):
    no_threads.setattr(disk_cache, "store", lambda key, image: None)
    compiler = SimpleNamespace(OPTIONS=(), compile_source=lambda _, source, *rest: source.encode())
    images = kernels.images_of(compiler, sys.executable, 90, {"a", "b", "c"})
    assert images == {"a": b"a", "b": b"b", "c": b"c"}

"""Threads, the GIL, forks, and the memory that a process is left with."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pyck
from support.backends import assert_same_bits
from support.basics import needs_emulation, random_array, run_python

PLAN_CACHE_CAPACITY = 512


def check_concurrent_calls(place, side):
    def work(seed):
        for step in range(8):
            x = random_array((side + seed, side + step), "u4", seed)
            assert_same_bits(pyck.to_numpy(pyck.permute(place(x))), x.T)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_concurrent_calls_are_right():
    check_concurrent_calls(np.asarray, side=700)


def test_concurrent_calls_on_a_device_are_right(device_backend):
    check_concurrent_calls(pyck.to_device, side=40)


def test_another_thread_runs_during_a_call():
    x, out = np.ones((2048, 2048), "u4"), np.empty((2048, 2048), "u4")
    started, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(started.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # From here the GIL changes hands only when it is released.
    try:
        other.start()
        started.set()
        for _ in range(500):
            if not ran:
                pyck.permute(x, out=out)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_children_forked_during_threaded_calls_finish():
    code = """
        import os, signal, threading
        pyck.set_num_threads(4)
        x = np.arange(1024 * 1024, dtype="u4").reshape(1024, 1024)
        assert np.array_equal(pyck.permute(x), x.T)
        stop = threading.Event()
        def keep_busy():
            while not stop.is_set():
                pyck.permute(x)
        threading.Thread(target=keep_busy).start()
        for _ in range(5):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                os._exit(0 if np.array_equal(pyck.permute(x), x.T) else 1)
            print(os.waitpid(child, 0)[1])
        stop.set()
    """
    assert run_python(code).split() == ["0"] * 5


def test_a_forked_child_is_told_why_it_has_no_device(device_backend):
    code = f"""
        import os
        with pyck._runtime.loader.using({device_backend.name!r}):
            d = pyck.to_device([1, 2])
            if (child := os.fork()) == 0:
                for call in (pyck.copy, pyck.to_numpy, pyck.to_device):
                    try:
                        call(d)
                    except RuntimeError as error:
                        print("spawn" in str(error))
                del d
                print(pyck.available_backends(), pyck.copy([3]), flush=True)
                os._exit(0)
            print(os.waitpid(child, 0)[1], pyck.to_numpy(d))
    """
    assert run_python(code).splitlines() == [*["True"] * 3, "('cpu',) [3]", "0 [1 2]"]


def test_the_plan_cache_is_reused_and_bounded():
    code = f"""
        x = np.zeros((3, {3 * PLAN_CACHE_CAPACITY}), "u1")
        for lengths in ([2], [2, 2], range(2, x.shape[1])):
            for length in lengths:
                pyck.permute(x[:, :length])
            print(pyck._ext.cached_plans())
    """
    assert run_python(code).split() == ["1", "1", str(PLAN_CACHE_CAPACITY)]


@pytest.mark.parametrize("wrap", [np.asarray, np.asmatrix], ids=["fast path", "general path"])
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_calls_leak_no_references(wrap):
    dtype = np.dtype([("a", "u2")])
    x, out = wrap(np.zeros((2, 3), dtype)), wrap(np.zeros((3, 2), dtype))
    before = [sys.getrefcount(each) for each in (x, out, dtype)]
    for _ in range(20):
        pyck.permute(x)
        pyck.permute(x, out=out)
        pyck.permute(x, out=x.T)
        with pytest.raises(ValueError, match="shape"):
            pyck.copy(x, out=out)
    assert [sys.getrefcount(each) for each in (x, out, dtype)] == before


PEAK_GROWTH = """
    def peak_megabytes():
        line = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
        return int(line.split()[1]) // 1024
    x = np.ones((4096, 4096), "u4")
"""


def test_a_move_needs_no_temporary_of_the_arrays_size():
    code = """
    out = np.ones_like(x)
    before = peak_megabytes()
    pyck.permute(x, out=out)
    pyck.copy(x[::-1, ::2], out=out[:, 1::2].view(np.recarray))
    print(peak_megabytes() - before)
    """
    assert int(run_python(PEAK_GROWTH + code, PYCK_NUM_THREADS="2")) < 16  # x has 64


@needs_emulation
def test_a_strided_upload_needs_no_temporary_of_the_arrays_size():
    code = """
    pyck._arrays.transfer.SLAB_BYTES = 1 << 20
    with pyck._runtime.loader.using("cuda-emulation"):
        before = peak_megabytes()
        pyck.to_device(x.T)
        print(peak_megabytes() - before)
    """
    assert int(run_python(PEAK_GROWTH + code, PYCK_NUM_THREADS="2")) < 64 + 16


@needs_emulation
def test_a_shared_device_array_that_outlives_pyck_s_modules_is_freed_in_silence():
    code = """
        import os, sys
        from pyck._runtime import loader
        os.dup2(1, 2)
        with loader.using("cuda-emulation"):
            os.kept = pyck.to_device(np.ones(4))
            os.kept.__cuda_array_interface__
            os.modules = list(sys.modules.values())  # So that they are emptied, and not just freed.
    """
    assert run_python(code) == ""

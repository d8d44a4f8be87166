"""Signal handlers, Ctrl-C's among them, run while a long CPU call is unfinished."""

import contextlib
import ctypes
import mmap
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import pyck
from pyck import ck, ck_tile
from support.backends import assert_same_bits
from support.basics import random_array

_MAP_FIXED = 0x10
_mmap = ctypes.CDLL(None).mmap
_mmap.restype = ctypes.c_void_p
_mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]


@pytest.fixture(params=[1, 2])
def threads(request):
    return request.param


@contextlib.contextmanager
def alarm(handler, threads):
    """Calls `handler` as a signal handler, once the block has done a little work."""
    previous = signal.signal(signal.SIGPROF, lambda *_: handler()), pyck.get_num_threads()
    pyck.set_num_threads(threads)
    signal.setitimer(signal.ITIMER_PROF, 0.05)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous[0])
        pyck.set_num_threads(previous[1])


def press_ctrl_c():
    raise KeyboardInterrupt


def repeated_pages(nbytes, size, pieces):
    """Address space whose k-th `size` bytes are piece `pieces[k]` of a file. The rest faults."""
    file = os.memfd_create("pieces")
    os.ftruncate(file, size * (max(pieces) + 1))
    space = mmap.mmap(-1, nbytes, flags=mmap.MAP_PRIVATE, prot=0)
    start = np.frombuffer(space, np.uint8).ctypes.data
    access, sharing = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | _MAP_FIXED
    for k, piece in enumerate(pieces):
        at = start + k * size
        assert _mmap(at, size, access, sharing, file, piece * size) == at
    os.close(file)
    memory = (ctypes.c_uint8 * nbytes).from_address(start)
    memory.owner = space
    return memory


def vast_zeros(count, side):
    """Matrices of bytes. All but the last are the same memory, so there can be very many."""
    memory = repeated_pages(count * side**2, side**2, [0] * (count - 1) + [1])
    return np.ndarray((count, side, side), np.uint8, memory)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, out: pyck.permute(x, (0, 2, 1), out=out),
        lambda x, out: pyck.copy(x, out=out),
        lambda x, out: pyck.view(x).mT.evaluate(out=out),
        lambda x, out: (pyck.view(x).mT * 1).evaluate(out=out),
    ],
    ids=["permute", "copy", "fused move", "arithmetic"],
)
def test_ctrl_c_ends_a_long_call_and_the_next_works(call, threads):
    out = vast_zeros(8192, 2048)
    x = np.broadcast_to(np.ones(out.shape[1:], np.uint8), out.shape)
    call(x[:1], np.empty_like(x[:1]))  # So that the signal finds no import under way.
    with pytest.raises(KeyboardInterrupt), alarm(press_ctrl_c, threads):
        call(x, out)
    assert out[0].any()
    assert not out[-1].any()
    small = random_array((700, 900), "u4")
    assert_same_bits(pyck.permute(small), small.T)


PORT_CALLS = {
    "generic_permute": lambda x, out: ck_tile.generic_permute(x, (0, 2, 1), out=out),
    "batched_transpose": lambda x, out: ck_tile.batched_transpose(x, out=out),
    "kernel_elementwise": lambda x, out: ck.kernel_elementwise(
        ck.Scale(1), x.view("f4"), out=out.view("f4")
    ),
}


@pytest.mark.usefixtures("cpu_backend")
@pytest.mark.parametrize("call", PORT_CALLS.values(), ids=PORT_CALLS)
def test_ctrl_c_ends_a_kernel_of_the_port_and_the_next_works(call):
    x, out = vast_zeros(500, 2048), vast_zeros(500, 2048)
    x[0] = x[-1] = 1
    small = np.ones((2, 8, 8), np.uint8)

    def call_again():
        assert_same_bits(call(small, np.zeros_like(small)).view("u1"), small)

    call_again()
    pyck.set_num_threads(2)
    with pytest.raises(KeyboardInterrupt), alarm(lambda: (call_again(), press_ctrl_c()), 1):
        call(x, out)
    assert out[0].any()
    assert not out[-1].any()
    call_again()


def test_ctrl_c_during_the_import_is_no_crash():
    code = """
import sys
class Interrupting:
    def find_spec(self, *_):
        if "pyck._ext" in sys.modules:
            raise KeyboardInterrupt
sys.meta_path.insert(0, Interrupting())
try:
    import pyck
except KeyboardInterrupt:
    print("interrupted")
"""
    assert subprocess.check_output([sys.executable, "-c", code]) == b"interrupted\n"


@pytest.mark.parametrize(
    ("shape", "strides"), [((2**42,), (2,)), ((38_482_906_972, 100), (202, 2))], ids=str
)
def test_the_largest_calls_set_to_work(shape, strides):
    """Their tiles must not be too many to count. Only the start of the output has memory."""
    memory = repeated_pages(shape[0] * strides[0], 1 << 22, [0] * 4096)
    out = np.ndarray(shape, np.uint8, memory, strides=strides)
    with pytest.raises(KeyboardInterrupt), alarm(press_ctrl_c, threads=1):
        pyck.copy(np.broadcast_to(np.uint8(7), shape), out=out)
    assert out[(0,) * len(shape)] == 7


@pytest.mark.parametrize("scale", [None, 1])
def test_an_interrupted_write_raises_a_tensors_version(scale, threads):
    torch = pytest.importorskip("torch")
    out = torch.from_numpy(vast_zeros(8192, 2048))
    x = np.broadcast_to(np.ones(out.shape[1:], np.uint8), out.shape)
    source = pyck.view(x) * scale if scale else x
    pyck.copy(source[:1], out=out[:1])
    version = out._version
    with pytest.raises(KeyboardInterrupt), alarm(press_ctrl_c, threads):
        pyck.copy(source, out=out)
    assert out._version > version


def slow_sum(x):
    for _ in range(40):
        x = x + x % 1_000_003 // 7
    return x


@pytest.fixture
def slow_call(threads):
    """A view that takes several periods of the watch, poison to write it over, and a row of it."""
    row = np.arange(1, 4097, dtype=np.int64) * 1_000_000_007
    x = np.tile(row, (2048 * threads, 1))
    return slow_sum(pyck.view(x)), np.zeros_like(x), slow_sum(row)


def test_a_call_goes_on_after_a_handler_that_itself_uses_pyck(slow_call, threads):
    view, out, row = slow_call
    x, unfinished = random_array((1500, 1100), "u4"), []

    def handler():
        unfinished.append(not out.all())
        assert_same_bits(pyck.permute(x), x.T)

    with alarm(handler, threads):
        view.evaluate(out=out)
    assert unfinished == [True]
    assert (out == row).all()


def test_a_signal_leaves_the_call_of_another_thread_alone(slow_call, threads):
    view, out, row = slow_call
    done = threading.Event()
    other = threading.Thread(target=lambda: (view.evaluate(out=out), done.set()))
    other.start()
    with contextlib.suppress(KeyboardInterrupt), alarm(press_ctrl_c, threads):
        while not done.is_set():
            time.sleep(0.001)
    assert not done.is_set()
    other.join()
    assert done.is_set()
    assert (out == row).all()


def test_a_costly_expression_on_many_threads_stops_with_most_of_it_undone():
    """Each thread finishes the piece that it has begun, so pieces must be small."""
    cores = len(os.sched_getaffinity(0))
    out = np.full((512 * cores, 2048), np.nan, np.float32)
    view = pyck.view(np.full_like(out, 1e-3))
    for _ in range(900):
        view = np.tan(view)
    view[:1].evaluate()
    with pytest.raises(KeyboardInterrupt), alarm(press_ctrl_c, min(32 * cores, 1024)):
        view.evaluate(out=out)
    assert np.isnan(out).mean() > 0.5

"""No thread's floating-point mode reaches a result, and the caller's stays as it was."""

import contextlib
import ctypes
import platform
import signal

import numpy as np
import pytest

import pyck
from pyck import ck
from support.backends import assert_same_bits, fetch, place
from support.basics import run_python

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="sets the mode of x86-64")

LIBM = ctypes.CDLL("libm.so.6")
STANDARD, STATUS_FLAGS = 0x1F80, 0x3F
MODES = {
    "flush to zero": STANDARD | 0x8040,
    "round up": STANDARD | 0x4000,
    "round to zero": STANDARD | 0x6000,
}
TRAP_ON_FAULTS = 0x1000  # All but an inexact result, which Python itself cannot do without.
TINY = np.float32(1e-39)


def environment():
    """glibc's fenv_t, whose last word is the MXCSR register."""
    words = (ctypes.c_uint32 * 8)()
    LIBM.fegetenv(words)
    return words


def set_mode(bits):
    words = environment()
    words[7] = bits
    LIBM.fesetenv(words)


@contextlib.contextmanager
def mode(bits):
    set_mode(bits)
    try:
        yield
        assert environment()[7] & ~STATUS_FLAGS == bits
    finally:
        set_mode(STANDARD)


def test_the_pools_threads_do_not_keep_the_mode_of_their_first_caller():
    code = """
        import ctypes
        libm, words = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
        x = np.full(2**22, 1e-39, "f4")
        pyck.set_num_threads(4)
        libm.fegetenv(words)
        for _ in range(2):
            words[7] ^= 0xC040
            libm.fesetenv(words)
            pyck.permute(x.reshape(2048, -1))
        print(all(((pyck.view(x) * 2).evaluate() == x + x).all() for _ in range(10)))
    """
    assert run_python(code) == "True"


X = np.concatenate([np.random.default_rng(0).random(4000, np.float32), np.full(96, TINY)])
WIDE = X.astype("f8") / 3
# Each is pyck's call, given a function that places an array, and NumPy's answer.
CALLS = {
    "product": (lambda put: pyck.view(put(X)) * 3, X * 3),
    "cast": (lambda put: pyck.view(put(WIDE)).astype("f4"), WIDE.astype("f4")),
    "scalar": (lambda put: pyck.view(put(X)) * 0.7 + 1e-39, X * 0.7 + 1e-39),
    "bound": (lambda put: np.clip(pyck.view(put(X)), 2e-39, 0.7), X.clip(2e-39, 0.7)),
    "fill": (
        lambda put: pyck.view(put(X)).pad(1, constant_values=(1e-39, 0.7)),
        np.pad(X, 1, constant_values=(1e-39, 0.7)),
    ),
    "condition": (lambda put: np.where(5e-324, pyck.view(put(X)), 0), X),
    "angle": (lambda put: np.deg2rad(pyck.view(put(X))), np.deg2rad(X)),
    "list": (lambda put: pyck.copy([TINY, 1.0]), np.array([TINY, 1.0])),
    "functor": (lambda put: pyck.elementwise(ck.Scale(1e-39), put(X)), X * TINY),
    "port": (lambda put: ck.kernel_elementwise(ck.Scale(1e-39), put(X)), X * TINY),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_callers_mode_reaches_no_result(best_backend, name):
    call, expected = CALLS[name]
    for bits in MODES.values():
        with mode(bits):
            result = fetch(call(lambda array: place(best_backend, array)))
        assert_same_bits(result, expected, f"mode {bits:#x}")


def test_no_operation_traps(cpu_backend):
    x = np.tile(np.float32([0, np.inf, 1e38, 1e-38, -1]), 100_000)
    view = np.sqrt(pyck.view(x)) / x * x * x
    with np.errstate(all="ignore"):
        expected = np.sqrt(x) / x * x * x
    with mode(TRAP_ON_FAULTS):
        result = view.evaluate()
    np.testing.assert_array_equal(result, expected)


def test_a_signal_handlers_mode_does_not_reach_the_call_that_it_interrupts():
    view, handled = pyck.view(np.full(4096, TINY)).broadcast_to((512, 4096)), []
    for _ in range(60):
        view = np.tan(view)
    previous = signal.signal(signal.SIGPROF, lambda *_: handled.append(set_mode(0x9FC0)))
    signal.setitimer(signal.ITIMER_PROF, 0.1)
    try:
        result = (view * 2).evaluate()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
        set_mode(STANDARD)
    assert handled
    assert (result == 2 * TINY).all()

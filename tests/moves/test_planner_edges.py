"""Valid jobs at the edges of the planner's searches and of its arithmetic on ranges."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import pyck
from support.backends import Memory, assert_same_bits, fetch, place, random_bytes


@pytest.mark.parametrize(("length", "rank"), [(2, 17), (3, 11), (7, 6), (20, 4)])
@pytest.mark.parametrize("stride", [1, -1, 3])
def test_many_overlapping_windows(best_backend, length, rank, stride):
    buffer = random_bytes(512)
    x = as_strided(buffer[256:], (length,) * rank, (stride,) * rank)
    assert_same_bits(fetch(pyck.copy(Memory(best_backend, buffer).mirror(x))), x)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_overlapping_windows_are_planned_in_little_memory():
    script = """
import resource, numpy as np, pyck
x = np.lib.stride_tricks.as_strided(np.zeros(64, np.uint8), (3,) * 21, (1,) * 21)
pyck.explain(x[(0,) * 20])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**26,) * 2)
print(pyck.explain(x))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert f"{3**21} bytes written" in done.stdout, done.stderr


@pytest.mark.parametrize("padded", [False, True])
def test_a_long_chain_of_reshapes_that_do_not_cancel(best_native_backend, padded):
    x = random_bytes(4 * 211 * 157).view(np.int32).reshape(211, 157)
    v = pyck.view(place(best_native_backend, x))
    for _ in range(12):
        v, x = v.T.reshape(x.shape), x.T.reshape(x.shape)
        if padded:
            v, x = v.pad(1, constant_values=7), np.pad(x, 1, constant_values=7)
    assert_same_bits(fetch(v.evaluate()), x)


def test_long_interleaved_outputs_with_different_steps(cpu_backend):
    x = random_bytes(2**19)
    buffer, expected = np.zeros((2, 2**20), np.uint8)
    expected[::4], expected[1::2] = x[::2] + 1, x + 2
    v = pyck.view(x)
    pyck.evaluate(v[::2] + 1, v + 2, out=(buffer[::4], buffer[1::2]))
    assert_same_bits(buffer, expected)
    with pytest.raises(ValueError, match="may overlap another"):
        pyck.evaluate(v[::2] + 1, v + 2, out=(buffer[3::4], buffer[1::2]))
    assert_same_bits(buffer, expected)

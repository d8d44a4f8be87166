"""Calls on ever new shapes leave memory flat, once the caches are full.

PYCK_TEST_CALLS=1000000 makes the full run.
"""

import ctypes
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import pyck
from cpp_support import execute
from pyck._runtime import loader
from support.backends import cuda_sources
from support.basics import ON_A_GPU, needs_emulation
from support.changing_shapes import SAMPLES, Window, scaled, shape_number

CALLS = int(os.environ.get("PYCK_TEST_CALLS", "30000"))

# Fewer calls get smaller caches, which then fill as early in the run. One without a bound stays so.
SCALED_RUN = """
import functools, numpy, ml_dtypes, einops
share, lru_cache = min({calls} / 1e6, 1), functools.lru_cache

def smaller_cache(maxsize=128, typed=False):
    return lru_cache(int(maxsize * share) + 1 if type(maxsize) is int else maxsize, typed)

functools.lru_cache = smaller_cache
import pyck._runtime.caches
from support import changing_shapes
pyck._runtime.caches.CACHE_SIZE *= share
changing_shapes.main({calls}, {on_device})
"""


@pytest.mark.skipif(not hasattr(ctypes.CDLL(None), "mallinfo2"), reason="needs glibc 2.33")
@pytest.mark.parametrize("where", ["cpu", pytest.param("cuda", marks=ON_A_GPU)])
def test_memory_is_flat(where):
    command = [sys.executable, "-c", SCALED_RUN.format(calls=CALLS, on_device=where == "cuda")]
    environment = {**os.environ, "PYTHONMALLOC": "malloc"}
    output = execute(command, env=environment, cwd=Path(__file__).parents[1]).decode()
    samples = np.array([line.split() for line in output.splitlines()], int)
    assert len(samples) == SAMPLES
    print(output)
    _, heap, resident, device_used, device_reserved = samples[-1] - samples[1:3].max(0)
    assert heap < max(1 << 20, 8 * CALLS)  # Half the calls lie between; no block is under 32 bytes.
    assert resident < 16 << 20
    assert device_used <= 0
    assert device_reserved <= 32 << 20


@needs_emulation
def test_new_shapes_need_only_so_many_kernels():
    """A loaded kernel stays for good, so their number must not follow that of the shapes."""
    with loader.using("cuda-emulation"):
        buffer, sources = pyck.to_device(np.zeros(32**4, np.float32)), set()
        for number in range(3000):
            x = pyck.view(Window(buffer, shape_number(number)))
            sources.update(cuda_sources(scaled.__wrapped__(np.tanh(x), number + 0.5)))
    assert 0 < len(sources) < 30

"""The marks and small helpers that tests of any subject use."""

import os
import subprocess
import sys
import textwrap
import time

import numpy as np
import pytest

import pyck
from pyck._runtime import loader
from pyck._runtime.jit import nvrtc
from support.backends import EMULATION, random_bytes

HAS_GPU = "cuda" in pyck.available_backends()
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a CUDA device and a build with CUDA")
needs_emulation = pytest.mark.skipif(
    not loader.is_built(EMULATION), reason="needs a build with PYCK_CUDA_EMULATION"
)
needs_nvrtc = pytest.mark.skipif(not any(nvrtc.find(99)), reason="needs NVRTC")
ON_A_GPU = [needs_gpu, pytest.mark.gpu]
STALL_CYCLES = 400_000_000  # Hold a stream up for about a fifth of a second.


def random_array(shape, dtype, seed=0):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, random_bytes(size, seed))


def eventually(condition):
    """Whether something that follows the device's work comes to hold."""
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.001)
    return condition()


def run_python(code, **environment):
    """The output of a fresh interpreter that has none of pyck's settings but the given ones."""
    settings = ("PYCK_NUM_THREADS", "PYCK_CPU_LEVEL", "OMP_NUM_THREADS")
    inherited = {name: value for name, value in os.environ.items() if name not in settings}
    finished = subprocess.run(
        [sys.executable, "-c", "import numpy as np, pyck\n" + textwrap.dedent(code)],
        env={**inherited, "OPENBLAS_NUM_THREADS": "1", **environment},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()

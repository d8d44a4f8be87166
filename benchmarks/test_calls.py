"""The cost of a call, of a plan and of the import, each beside a baseline."""

import itertools
import json
import os
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest

import pyck
from cases import SUITES, load_suite
from fused_jobs import torch
from pyck import _ext
from pyck._runtime import loader
from small_jobs import SMALL_JOBS
from timing import best_seconds

_ROUNDS = 30  # Each lasts a few milliseconds.

# Prints the seconds that NumPy's import takes, and then pyck's.
_IMPORTS = """
from time import perf_counter
start = perf_counter()
import numpy
middle = perf_counter()
import pyck
print(middle - start, perf_counter() - middle)
"""

# Prints the seconds that a new expression takes on its first call, and on its second.
_FIRST_CALL = """
import json, time
import numpy as np, pyck

values = np.random.default_rng(0).random((256, 256), np.float32)
x = pyck.to_device(values)
pyck.to_numpy(pyck.permute(x))  # Starts the driver, which any first use of a GPU pays for.
seconds = []
for _ in range(2):
    start = time.perf_counter()
    v = pyck.view(x)
    result = pyck.to_numpy((2 * v - v.T).astype("float16").evaluate())
    seconds.append(time.perf_counter() - start)
    assert np.array_equal(result, (2 * values - values.T).astype("float16"))
print(json.dumps(seconds))
"""


@pytest.fixture(autouse=True)
def _name_the_hardware(device, results):
    if results.calls_hardware != device.hardware:
        results.calls_hardware, results.calls, results.small = device.hardware, [], []


@pytest.fixture
def compare(device, results):
    def add(name, job, baseline, baseline_job):
        job()  # It may compile a kernel.
        seconds = best_seconds(device, {name: job, baseline: baseline_job}, _ROUNDS)
        results.add_call(name, seconds[name], baseline, seconds[baseline])

    return add


@pytest.fixture(params=["NumPy", "torch"])
def place(request, device):
    """The library's name, and a function that gives it an ndarray. torch's are on the device."""
    if request.param == "NumPy":
        return "NumPy", np.asarray
    if torch is None:
        pytest.skip("torch is not installed")
    return f"torch on {device.name}", lambda x: torch.from_numpy(x).to(device.name)


def test_tiny_permute(compare, place):
    library, convert = place
    values = np.random.default_rng(0).random((8, 8), np.float32)
    x = convert(values)
    assert np.array_equal(pyck.to_numpy(pyck.permute(x, (1, 0))), values.T)
    if library == "NumPy":
        baseline = "`x.transpose(1, 0).copy()`", lambda: x.transpose(1, 0).copy()
    else:
        baseline = "`x.permute(1, 0).contiguous()`", lambda: x.permute(1, 0).contiguous()
    compare(f"8 x 8 `permute`, {library}", lambda: pyck.permute(x, (1, 0)), *baseline)


@pytest.mark.skipif(torch is None, reason="torch is not installed")
def test_tiny_permute_that_records_its_gradient(compare, device):
    x = torch.rand(8, 8, device=device.name, requires_grad=True)
    assert pyck.permute(x).grad_fn
    name = f"8 x 8 `permute` that requires grad, torch on {device.name}"
    compare(name, lambda: pyck.permute(x), "`x.T.contiguous()`", lambda: x.T.contiguous())


@pytest.mark.parametrize("name", SMALL_JOBS)
def test_small_job(device, results, place, name):
    library, convert = place
    if library == "NumPy" and device.name != "cpu":
        pytest.skip("NumPy's arrays are measured with the CPU")
    job, speed_ups = SMALL_JOBS[name], {"jit": {}, "fuse": {}}
    own = job.numpy if library == "NumPy" else job.torch
    ways = {"jit": job.verb or pyck.jit(job.on_views), "fuse": job.verb or pyck.fuse(job.on_views)}
    for side in (8, 16, 32, 64, 128, 256, 512, 1024):
        values = job.inputs(np.random.default_rng(side), side)
        arrays = list(map(convert, values))
        for function in ways.values():
            result, expected = pyck.to_numpy(function(*arrays)), job.numpy(*values)
            np.testing.assert_allclose(result, expected, rtol=1e-6, strict=True)
        calls = {way: partial(function, *arrays) for way, function in {**ways, "own": own}.items()}
        seconds = best_seconds(device, calls, _ROUNDS)
        for way in ways:
            speed_ups[way][values[0].nbytes] = seconds["own"] / seconds[way]
    for way in ways:
        results.add_small(library, name, way, speed_ups[way])


@pytest.mark.parametrize("count", [1, 2, 4])
def test_warm_jit(compare, place, count):
    library, convert = place
    arrays = [convert(x) for x in np.random.default_rng(0).random((count, 8, 8), np.float32)]
    function, x = pyck.jit(lambda first, *others: sum(others, first.T)), arrays[0]
    compare(
        f"`jit` of {count} 8 x 8 array{'s' * (count > 1)}, {library}",
        lambda: function(*arrays),
        "`permute` of one",
        lambda: pyck.permute(x, (1, 0)),
    )


def test_jit_miss(compare):
    x, numbers = np.ones((8, 8), np.float32), itertools.count()
    jitted, fused = (decorator(lambda a, n: a * n + a.T) for decorator in (pyck.jit, pyck.fuse))
    jobs = (lambda: jitted(x, next(numbers))), (lambda: fused(x, next(numbers)))
    compare("`jit` with a new number at each call", jobs[0], "`fuse`", jobs[1])


def test_planning(device, results, rounds):
    backend = loader.cuda() if device.name == "cuda" else loader.cpu().backend
    cases = [case for suite in SUITES for case in load_suite(suite)]
    seconds = np.empty((rounds, len(cases), 2))
    for times in seconds:
        planner = _ext.Device(backend, 0)  # It has no plans yet.
        for case, pair in zip(cases, times, strict=True):
            source = _ext.blank_operand(case.shape, case.dtype, None, 0)
            source.permute(case.axes)
            destination = _ext.blank_operand(case.out_shape, case.dtype, None, 0)
            for k in range(2):
                start = time.perf_counter()
                planner.plan(source, destination)
                pair[k] = time.perf_counter() - start
    for name, rank in (("median", 50), ("95th percentile", 95), ("slowest", 100)):
        new, again = np.percentile(seconds.min(axis=0), rank, axis=0)
        results.add_call(f"planning a new permute: {name}", new, "finding the plan again", again)


def test_import(results, rounds, tmp_path):
    # The first run leaves bytecode, as an installer does.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": tmp_path}
    command = [sys.executable, "-c", _IMPORTS]
    runs = [subprocess.check_output(command, env=environment) for _ in range(rounds + 2)]
    numpy, own = np.min([list(map(float, output.split())) for output in runs], axis=0)
    results.add_call("`import pyck`, after NumPy", own, "`import numpy`", numpy)


@pytest.mark.parametrize(
    ("shape", "pattern", "lengths", "split", "axes"),
    [
        ((8, 8), "a b -> b a", {}, (8, 8), (1, 0)),
        ((64, 256, 56, 56), "n c h w -> n h w c", {}, (64, 256, 56, 56), (0, 2, 3, 1)),
        (
            (256, 3, 224, 224),
            "n c (h p) (w q) -> n (h w) (p q c)",
            {"p": 16, "q": 16},
            (256, 3, 14, 16, 14, 16),
            (0, 2, 4, 3, 5, 1),
        ),
    ],
    ids=["8 x 8", "nchw_to_nhwc", "patchify"],
)
def test_rearrange(request, device, compare, shape, pattern, lengths, split, axes):
    values = np.random.default_rng(0).integers(2**16, size=shape, dtype=np.uint16)
    convert = pyck.to_device if device.name == "cuda" else np.asarray
    x, x_split = convert(values), convert(values.reshape(split))
    jobs = [lambda: pyck.rearrange(x, pattern, **lengths), lambda: pyck.permute(x_split, axes)]
    expected = values.reshape(split).transpose(axes).reshape(-1)
    for job in jobs:
        assert np.array_equal(pyck.to_numpy(job()).reshape(-1), expected)
    compare(f"`rearrange`, {request.node.callspec.id}", jobs[0], "`permute`", jobs[1])


def test_first_call(device, results, tmp_path):
    if device.name != "cuda":
        pytest.skip("the CPU compiles nothing")
    environment = {**os.environ, "PYCK_CACHE_DIR": str(tmp_path), "CUDA_CACHE_DISABLE": "1"}
    for name in ("first call, compiled by NVRTC", "first call, from the disk cache"):
        output = subprocess.check_output([sys.executable, "-c", _FIRST_CALL], env=environment)
        first, second = json.loads(output)
        assert any(tmp_path.iterdir()), "no kernel was compiled"
        results.add_call(name, first, "the second call", second)

"""The cost of a call: rearrange beside permute, and a kernel's first call beside its next."""

import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest

import pyck

TINY_CALLS = 1000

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


@pytest.fixture
def report(device, sections):
    def add(name, seconds, baseline, baseline_seconds):
        sections.setdefault(f"baseline time / call time, on {device.hardware}", []).append(
            f"{name:32}{baseline_seconds / seconds:<10.3g}{1e6 * seconds:,.1f} us, "
            f"against {1e6 * baseline_seconds:,.1f} us for {baseline}"
        )

    return add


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
    ids=["tiny", "nchw_to_nhwc", "patchify"],
)
def test_rearrange(request, pytestconfig, device, report, shape, pattern, lengths, split, axes):
    values = np.random.default_rng(0).integers(2**16, size=shape, dtype=np.uint16)
    place = pyck.to_device if device.name == "cuda" else np.asarray
    x, x_split = place(values), place(values.reshape(split))
    jobs = [lambda: pyck.rearrange(x, pattern, **lengths), lambda: pyck.permute(x_split, axes)]
    expected = values.reshape(split).transpose(axes).reshape(-1)
    for job in jobs:
        assert np.array_equal(pyck.to_numpy(job()).reshape(-1), expected)
    calls = TINY_CALLS if values.size < TINY_CALLS else device.launches

    def seconds_per_call(job):
        start = time.perf_counter()
        for _ in range(calls):
            job()
        device.synchronize()
        return (time.perf_counter() - start) / calls

    rounds = [[seconds_per_call(job) for job in jobs] for _ in range(pytestconfig.option.rounds)]
    rearrange, permute = np.min(rounds, axis=0)
    report(f"rearrange, {request.node.callspec.id}", rearrange, "permute", permute)


def test_first_call(device, report, tmp_path):
    if device.name != "cuda":
        pytest.skip("the CPU compiles nothing")
    environment = {**os.environ, "PYCK_CACHE_DIR": str(tmp_path), "CUDA_CACHE_DISABLE": "1"}
    for name in ("first call, compiled by NVRTC", "first call, from the disk cache"):
        output = subprocess.check_output([sys.executable, "-c", _FIRST_CALL], env=environment)
        first, second = json.loads(output)
        assert any(tmp_path.iterdir()), "no kernel was compiled"
        report(name, first, "the second call", second)

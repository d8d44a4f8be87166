"""Sweeps a few kinds of permute from 1 KiB to 2 GiB, beside the copy and NumPy or torch."""

import functools
import math

import numpy as np
import pytest

import pyck
from cases import SWEEPS, sweep
from results import COPY, PYCK
from timing import best_seconds

_PEER_SECONDS = 0.1  # Once the peer takes this long, it sits the larger sizes out.
_SAMPLES = 2**16


def _peer_jobs(device, x, axes, out):
    """The peer's name, and its jobs with `out` and without."""
    if device.name == "cpu":
        return "numpy", lambda: np.copyto(out, x.transpose(axes)), lambda: x.transpose(axes).copy()
    return "torch", lambda: out.copy_(x.permute(axes)), lambda: x.permute(axes).contiguous()


def _is_right(device, case, result):
    """Checks a sample of a large result on the host, where the whole would take many seconds."""
    if device.name != "cpu" or math.prod(case.shape) <= 16 * _SAMPLES:
        return device.is_right(case, result)
    rng = np.random.default_rng(0)
    picks = tuple(np.append(rng.integers(n, size=_SAMPLES), [0, n - 1]) for n in case.out_shape)
    expected = device.host_input(case).transpose(case.axes)
    return result[picks].tobytes() == expected[picks].tobytes()


@pytest.mark.parametrize("mode", ["out=", "allocated"])
@pytest.mark.parametrize("kind", SWEEPS)
def test_sweep(pytestconfig, device, results, rounds, kind, mode):
    with_peer = True
    for case in sweep(kind, pytestconfig.option.scale):
        x, out = device.arrays(case)
        peer, *peer_jobs = _peer_jobs(device, x, case.axes, out)
        if mode == "out=":
            own = functools.partial(pyck.permute, x, case.axes, out=out)
            jobs = {PYCK: own, COPY: device.plain_copy(case.nbytes), peer: peer_jobs[0]}
        else:
            jobs = {PYCK: functools.partial(pyck.permute, x, case.axes), peer: peer_jobs[1]}
        if not with_peer:
            del jobs[peer]
        assert _is_right(device, case, jobs[PYCK]()), f"wrong result for {case}"
        seconds = best_seconds(device, jobs, rounds + 2)
        with_peer = seconds.get(peer, math.inf) < _PEER_SECONDS
        results.add_size(kind, mode, case.nbytes, seconds)

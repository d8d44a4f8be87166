"""Times a forward and a backward pass of each layer, beside eager torch and torch.compile."""

import time

import pytest

from pyck._runtime.jit import kernels
from results import COMPILED, EAGER, PYCK
from timing import best_seconds

torch = pytest.importorskip("torch")

from layers import draw_layers  # noqa: E402

# As in a model, many layers share one backward pass, whose start takes longer than some of them.
_DEPTH = 16
_HELD_CYCLES = 50_000_000


@pytest.mark.parametrize("number", range(8))
def test_layer(pytestconfig, device, rounds, results, number, tmp_path, monkeypatch):
    options = pytestconfig.option
    layer = draw_layers(options.drawn_seed, options.scale)[number]
    inputs = [
        torch.randn(
            shape, dtype=torch.bfloat16, device=device.name, requires_grad=k < layer.trained
        )
        for k, shape in enumerate(layer.shapes)
    ]
    upstream = torch.randn_like(layer.plain(*inputs))

    def both_passes(function, inputs=inputs, upstream=upstream):
        result = function(*inputs)
        return result, *torch.autograd.grad(result, inputs[: layer.trained], upstream)

    expected = both_passes(layer.plain, [x.float() for x in inputs], upstream.float())
    monkeypatch.setenv("PYCK_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(
        kernels, "_loaded", {}
    )  # So that the first call compiles all that it needs.
    device.synchronize()
    start = time.perf_counter()
    found = both_passes(layer.fused)
    device.synchronize()
    first_call = time.perf_counter() - start
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours - theirs).norm() <= 2**-8 * theirs.norm()
    del found, expected

    torch.compiler.reset()
    ways = {PYCK: layer.fused, EAGER: layer.plain, "built in": layer.built_in}
    if options.peers != "none":
        ways[COMPILED] = torch.compile(layer.plain, dynamic=False, fullgraph=True)
    copies = [[x.detach().requires_grad_(x.requires_grad) for x in inputs] for _ in range(_DEPTH)]
    trained = [x for copy in copies for x in copy[: layer.trained]]

    def step(function):
        torch.autograd.grad([function(*copy) for copy in copies], trained, [upstream] * _DEPTH)

    jobs = {name: lambda f=f: step(f) for name, f in ways.items() if f}
    for job in jobs.values():
        job()
    seconds = best_seconds(device, jobs, 10 * rounds)
    what = f"bfloat16 {layer.shapes[0]}"
    gain = None
    if device.name == "cuda" and COMPILED in jobs:
        ours, theirs = (_gpu_seconds(jobs[name], 3 * rounds) for name in (PYCK, COMPILED))
        gain = theirs / ours
    seconds = {name: each / _DEPTH for name, each in seconds.items()}
    results.add_layer(layer.name, what, seconds, first_call, gain)


def _gpu_seconds(job, rounds):
    """The GPU is held until all is queued, so it never waits for the host."""
    times = []
    for _ in range(rounds):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(_HELD_CYCLES)
        start.record()
        job()
        end.record()
        if not start.query():
            end.synchronize()
            times.append(start.elapsed_time(end) / 1e3)
        torch.cuda.synchronize()
    return min(times)

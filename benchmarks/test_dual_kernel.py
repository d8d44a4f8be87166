"""Times the dual kernel against two launches of the plain one, on pairs of small problems."""

import statistics

import numpy as np
import pytest

import pyck
from pyck import ck

_CALLS = 100  # queued and timed together
_TWO, _DUAL = "two launches", "dual"

# The two problems' shapes, and whether their inputs are transposed.
_PAIRS = {
    "tiny": ((16, 16), (8, 24), False),
    "equal": ((64, 64), (64, 64), False),
    "unequal": ((128, 256), (4, 100), False),
    "odd": ((33, 65), (127, 31), False),
    "transposed": ((96, 64), (48, 80), True),
}


class _Transposed:
    """The transpose of a DeviceArray."""

    def __init__(self, array):
        self._array = array
        reversed_axes = {"shape": array.shape[::-1], "strides": array.strides[::-1]}
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | reversed_axes


@pytest.fixture(scope="module")
def seconds(device, sections):
    """Each pair's time for each contender. The ratios go into the summary."""
    times = {}
    yield times
    ratios = {name: t[_TWO] / t[_DUAL] for name, t in times.items() if len(t) == 2}
    if ratios:
        sections[f"time of {_TWO} / time of the {_DUAL} kernel"] = [
            *(
                f"{n:<12}{r:.2f}  ({times[n][_DUAL] * 1e6:.1f} us a call)"
                for n, r in ratios.items()
            ),
            f"geometric mean {statistics.geometric_mean(ratios.values()):.2f}; {device.hardware}",
        ]


@pytest.mark.parametrize("way", [_TWO, _DUAL])
@pytest.mark.parametrize("pair", _PAIRS)
def test_dual_kernel(benchmark, device, rounds, seconds, pair, way):
    *shapes, transposed = _PAIRS[pair]
    on_gpu = device.name == "cuda"
    place = pyck.to_device if on_gpu else np.copy
    hosts = [np.random.default_rng(0).random(shape, np.float32) for shape in shapes]
    a, b = map(place, hosts)
    if transposed:
        hosts = [x.T for x in hosts]
        a, b = (_Transposed(x) if on_gpu else x.T for x in (a, b))
    outs = out_a, out_b = tuple(place(np.full(x.shape, np.nan, np.float32)) for x in hosts)
    op = ck.Scale(2)

    def run_queue():
        for _ in range(_CALLS):
            if way == _DUAL:
                ck.kernel_elementwise_dual(op, a, b, out=outs)
            else:
                ck.kernel_elementwise(op, a, out=out_a)
                ck.kernel_elementwise(op, b, out=out_b)
        device.synchronize()

    benchmark.group = f"dual_{pair}"
    benchmark.extra_info.update(contender=way, launches=_CALLS, hardware=device.hardware)
    benchmark.pedantic(run_queue, rounds=rounds, warmup_rounds=1)
    for x, out in zip(hosts, outs, strict=True):
        np.testing.assert_array_equal(pyck.to_numpy(out), 2 * x)
    if not benchmark.disabled:
        seconds.setdefault(pair, {})[way] = benchmark.stats["min"] / _CALLS

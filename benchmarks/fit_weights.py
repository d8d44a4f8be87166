"""Fits the weights of the permute planner's cost model to this machine.

    python benchmarks/fit_weights.py --device cpu --seconds 600

It changes one weight at a time, times the plans that this changes on permutes drawn from a seed,
and keeps the change if they got faster. It prints the weights for src/planner/*/tuning.hpp, and
their speed beside the present ones on permutes from another seed. Take them only if they win there.
"""

import argparse
import math
import random
import statistics
import time

import pyck
from cases import Case, load_suite
from devices import DEVICES, Device
from pyck import _ext
from pyck._runtime import loader
from timing import seconds_per_call

Weights = dict[str, float]

_LEAST_GAIN = 0.01  # In the mean over the cases that change. Less is noise.
_FACTORS = (0.25, 0.5, 0.7, 1.4, 2, 4)
_LAUNCHES = 10


class Stopwatch:
    """Times each plan once, however many sets of weights choose it."""

    def __init__(self, device: Device, planner: _ext.Device) -> None:
        self._device, self._planner = device, planner
        self._log_seconds: dict[tuple[Case, str], float] = {}

    def log_seconds(self, weights: Weights, cases: list[Case]) -> list[float]:
        self._planner.weights = weights
        return [self._of(case) for case in cases]

    def _of(self, case: Case) -> float:
        source = _ext.blank_operand(case.shape, case.dtype, None, 0)
        source.permute(case.axes)
        destination = _ext.blank_operand(case.out_shape, case.dtype, None, 0)
        key = case, self._planner.describe_plan(source, destination)
        if key not in self._log_seconds:
            self._log_seconds[key] = math.log(self._measure(case))
        return self._log_seconds[key]

    def _measure(self, case: Case) -> float:
        """As a multiple of a plain copy's time just then, so that a busy spell cancels."""
        device, (x, out) = self._device, self._device.arrays(case)
        jobs = lambda: pyck.permute(x, case.axes, out=out), device.plain_copy(case.nbytes)
        launches = min(device.launches, _LAUNCHES)
        rounds = [[seconds_per_call(device, job, launches) for job in jobs] for _ in range(3)]
        permute, copy = map(min, zip(*rounds, strict=True))
        return permute / copy


def fit(watch: Stopwatch, start: Weights, cases: list[Case], seconds: float, seed: int) -> Weights:
    rng, deadline = random.Random(seed), time.monotonic() + seconds
    best, best_times = start, watch.log_seconds(start, cases)
    while time.monotonic() < deadline:
        name = rng.choice(list(best))
        trial = {**best, name: best[name] * rng.choice(_FACTORS)}
        times = watch.log_seconds(trial, cases)
        gains = [old - new for old, new in zip(best_times, times, strict=True) if old != new]
        if len(gains) > 1 and statistics.mean(gains) > _LEAST_GAIN:
            best, best_times = trial, times
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", choices=DEVICES, default="cpu")
    parser.add_argument("--seconds", type=float, default=600, help="how long to search")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    training = [case for k in range(2) for case in load_suite("random", options.seed + k)]
    fresh = load_suite("random", random.randrange(1000, 10000))
    device = DEVICES[options.device](max(case.nbytes for case in training + fresh))
    planner = loader.cpu() if options.device == "cpu" else loader.cuda().device(0)
    watch, present = Stopwatch(device, planner), planner.weights
    fitted = fit(watch, present, training, options.seconds, options.seed)

    for name, value in fitted.items():
        was = f"  // was {present[name]:.4g}" if value != present[name] else ""
        print(f"X({name}, {value:.4g}){was}")
    print(f"{device.hardware}: fraction of copy speed, as a geometric mean")
    for label, weights in (("present", present), ("fitted", fitted)):
        trained, unseen = (
            math.exp(-statistics.mean(watch.log_seconds(weights, cases)))
            for cases in (training, fresh)
        )
        print(f"{label:8} {trained:.3f} on the fit's permutes, {unseen:.3f} on fresh ones")


if __name__ == "__main__":
    main()

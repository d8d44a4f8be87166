"""Times calls of any length beside each other."""

import time
from collections.abc import Callable
from typing import Any

from devices import Device

_QUEUE_SECONDS = 0.003
_SECONDS_FOR_A_JOB = 0.25  # A slow job stops after that long, or after two rounds.


def seconds_per_call(device: Device, job: Callable[[], Any], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        job()
    device.synchronize()
    return (time.perf_counter() - start) / calls


def best_seconds(
    device: Device, jobs: dict[str, Callable[[], Any]], rounds: int
) -> dict[str, float]:
    """Each job's least time for a call. They take turns, so that a busy moment hits all alike."""
    device.synchronize()
    best = {name: seconds_per_call(device, job, 1) for name, job in jobs.items()}
    spent = dict(best)
    for turn in range(rounds):
        for name, job in jobs.items():
            if turn == 0 or spent[name] < _SECONDS_FOR_A_JOB:
                calls = max(int(_QUEUE_SECONDS / best[name]), 1)
                seconds = seconds_per_call(device, job, calls)
                best[name] = min(best[name], seconds)
                spent[name] += seconds * calls
    return best

"""`pyck bench`: the user's own permute, beside NumPy and a plain copy of as many bytes."""

import math
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import pyck
from pyck import _ext
from pyck._cli.text import show_size
from pyck._runtime import loader

_ROUNDS = 5
_LEAST_ROUND_SECONDS = 0.02
_ARRAYS = 4  # The input, two results, and their comparison.


def run(shape: tuple[int, ...], axes: Sequence[int] | None, dtype: np.dtype[Any]) -> None:
    pyck.copy(np.empty(0, dtype))  # Raises if pyck cannot move such items.
    order = _ext.permutation(np.broadcast_to(False, shape).shape, axes)
    nbytes = math.prod(shape) * dtype.itemsize
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if not 0 < nbytes <= memory // _ARRAYS:
        raise ValueError(
            f"shape {shape} of {dtype} takes {show_size(nbytes)}, but this machine can time "
            f"from 1 B to {show_size(memory // _ARRAYS)}"
        )
    source = np.random.SFC64(0).random_raw(nbytes // 8 + 1).view(np.uint8)[:nbytes]
    ours, theirs = np.zeros(nbytes, np.uint8), np.zeros(nbytes, np.uint8)
    x = source.view(dtype).reshape(shape)
    out, expected = (each.view(dtype).reshape([shape[k] for k in order]) for each in (ours, theirs))

    threads = pyck.get_num_threads()
    with ThreadPoolExecutor(threads) as pool:
        shares = [np.array_split(each, threads) for each in (ours, source)]
        copy = min(
            _seconds(lambda: np.copyto(ours, source)),
            _seconds(lambda: list(pool.map(np.copyto, *shares))),
        )
    times = {
        "copy": copy,
        "pyck": _seconds(lambda: pyck.permute(x, order, out=out)),
        "NumPy": _seconds(lambda: np.copyto(expected, x.transpose(order))),
    }
    # NumPy need not copy the padding of a record.
    if dtype.names is None and not np.array_equal(ours, theirs):
        raise RuntimeError(f"pyck and NumPy disagree on shape {shape}, axes {order} and {dtype}")

    print(f"{dtype} {shape}, axes {order}: {show_size(nbytes)}")
    print(f"{loader.cpu().backend.name}, threads: {threads}")
    print(f"{'':6}{'time':>14}{'read + write':>16}{'of copy speed':>16}")
    for name, seconds in times.items():
        speed = 2 * nbytes / seconds / 1e9
        print(f"{name:6}{1e3 * seconds:11.4g} ms{speed:11.3g} GB/s{copy / seconds:16.2f}")


def _seconds(job: Callable[[], object]) -> float:
    """The best of several rounds, each of enough calls for the clock."""

    def per_call(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            job()
        return (time.perf_counter() - start) / calls

    job()  # Plans the move and touches the pages.
    calls = math.ceil(_LEAST_ROUND_SECONDS / per_call(1))
    return min(per_call(calls) for _ in range(_ROUNDS))

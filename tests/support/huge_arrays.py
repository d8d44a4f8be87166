"""Fills and checks arrays of several gigabytes."""

import functools
import math
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest


def skip_unless_memory_holds(nbytes):
    free = 1024 * int(re.search(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[1])
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        limit = Path("/sys/fs/cgroup", name)
        if limit.exists() and (text := limit.read_text().strip()).isdigit():
            free = min(free, int(text))
    if free < (needed := nbytes + 2**30):
        pytest.skip(f"needs {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB are free")


def map_blocks(function, array, terms):
    """Calls function(block of the array, what belongs there) on every block, from all cores.

    What belongs at [i, j, ...] is terms[0][i] + terms[1][j] + ..., modulo 256. So a permuted array
    is described by the permuted terms, and no transposition is needed to check it.
    Requires: the axes after the first hold at least 2**14 elements.
    """
    split = next(k for k in reversed(range(array.ndim)) if math.prod(array.shape[k:]) >= 2**14)
    heads, tails = (
        functools.reduce(np.add.outer, part).reshape(-1) for part in (terms[:split], terms[split:])
    )
    matrix = array.reshape(heads.size, tails.size)
    blocks = (slice(row, row + 32) for row in range(0, heads.size, 32))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(
            pool.map(lambda rows: function(matrix[rows], heads[rows, None] + tails), blocks)
        )

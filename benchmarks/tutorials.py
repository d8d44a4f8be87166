"""Times thirty NumPy functions from tutorials as they are, and under pyck.jit, on the CPU.

python benchmarks/tutorials.py
"""

import statistics
import sys
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import pyck

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.tutorials import TUTORIALS

_ROWS = 32_768  # Most inputs then have 64 MB.


def main() -> None:
    speedups = []
    for name, (function, makers) in TUTORIALS.items():
        arrays = [make(np.random.default_rng(k), _ROWS) for k, make in enumerate(makers)]
        try:
            (jitted := pyck.jit(function))(*arrays)
        except TypeError as error:
            print(f"{name:28} {error}")
            continue
        plain, fused = (
            min(timeit.repeat(partial(f, *arrays), number=1, repeat=5)) for f in (function, jitted)
        )
        speedups.append(plain / fused)
        print(f"{name:28} {plain / fused:5.1f} times as fast")
    mean, least = statistics.geometric_mean(speedups), min(speedups)
    print(f"{len(speedups)} of {len(TUTORIALS)} run unchanged")
    print(f"{mean:.1f} times as fast in the geometric mean, and {least:.1f} at least")


if __name__ == "__main__":
    main()

"""Times pyck.permute of a Dask array beside Dask's own transpose with its chunks made contiguous.

The input is in the workers' memory, and the result stays there.
"""

import math
import os
import time

import numpy as np
import pytest

import pyck

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

# The dtype, shape, chunks and axes.
_CASES = {
    "matrix": ("f4", (12000, 12000), (4000, 4000), (1, 0)),
    "time_last": ("f4", (360, 720, 720), (120, 360, 360), (1, 2, 0)),
    "images": ("u1", (3200, 224, 224, 3), (400, 224, 224, 3), (0, 3, 1, 2)),
}


@pytest.fixture(scope="module")
def client(device):
    if device.name != "cpu":
        pytest.skip("its chunks are NumPy arrays")
    environment = dict(os.environ)  # The cluster puts its workers' settings in ours.
    with (
        distributed.LocalCluster(
            n_workers=len(os.sched_getaffinity(0)),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client
    os.environ.clear()
    os.environ.update(environment)


@pytest.mark.parametrize("name", _CASES)
def test_dask_chunks(rounds, device, client, sections, name):
    dtype, shape, chunks, axes = _CASES[name]
    x = da.random.default_rng(0).integers(256, size=shape, chunks=chunks, dtype="u1").astype(dtype)
    x = x.persist()
    distributed.wait(x)
    jobs = {
        "pyck": lambda: pyck.permute(x, axes),
        "Dask": lambda: x.transpose(axes).map_blocks(np.ascontiguousarray),
        "copy": lambda: x.map_blocks(np.copy),
    }
    assert (jobs["pyck"]() == x.transpose(axes)).all().compute()

    held = set()
    best = dict.fromkeys(jobs, math.inf)
    for _ in range(rounds):
        for contender, job in jobs.items():
            # A result that the scheduler still held would not be computed again.
            while held & set(client.who_has()):
                time.sleep(0.05)
            start = time.perf_counter()
            distributed.wait(result := job().persist())
            best[contender] = min(best[contender], time.perf_counter() - start)
            held = {future.key for future in distributed.futures_of(result)}
            del result
    sections.setdefault(f"Dask on worker processes; {device.hardware}", []).append(
        f"{name:12}Dask time / pyck time {best['Dask'] / best['pyck']:<7.2f}"
        f"copy time / pyck time {best['copy'] / best['pyck']:<7.2f}pyck {best['pyck']:.3f} s"
    )

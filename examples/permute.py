"""Permutes a few real-sized arrays with pyck, checks each result, and times it beside NumPy."""

import math
import timeit
from collections.abc import Callable

import numpy as np

import pyck

JOBS = [
    ("matrix transpose", "float32", (6000, 5000), (1, 0)),
    ("video, RGB to planar", "uint8", (16, 1080, 1920, 3), (0, 3, 1, 2)),
    ("features, NCHW to NHWC", "float16", (64, 256, 56, 56), (0, 2, 3, 1)),
    ("volume, C to Fortran", "uint16", (400, 400, 300), (2, 1, 0)),
    ("stereo to two channels", "int16", (25_000_000, 2), (1, 0)),
]
GPU_LAUNCHES = 50


def best_seconds(job: Callable[[], object]) -> float:
    return min(timeit.repeat(job, number=1, repeat=3))


def check(result: np.ndarray, expected: np.ndarray) -> None:
    if not np.array_equal(result.view(np.uint8), expected.view(np.uint8)):
        raise SystemExit("pyck's result differs from NumPy's")


def time_on_cpu(x: np.ndarray, axes: tuple[int, ...], expected: np.ndarray) -> float:
    out = np.zeros_like(expected)
    seconds = best_seconds(lambda: pyck.permute(x, axes, out=out))
    check(out, expected)
    return seconds


def time_on_gpu(x: np.ndarray, axes: tuple[int, ...], expected: np.ndarray) -> float:
    source, out = pyck.to_device(x), pyck.to_device(np.zeros_like(expected))
    marker = pyck.to_device(np.zeros(1))

    def run_queue() -> None:
        for _ in range(GPU_LAUNCHES):
            pyck.permute(source, axes, out=out)
        pyck.to_numpy(pyck.copy(marker))  # Calls are asynchronous: wait for the last in the queue.

    seconds = best_seconds(run_queue) / GPU_LAUNCHES
    check(pyck.to_numpy(out), expected)
    return seconds


def compare(name: str, dtype: str, shape: tuple[int, ...], axes: tuple[int, ...], gpu: bool) -> str:
    bits = np.random.default_rng(0).bytes(math.prod(shape) * np.dtype(dtype).itemsize)
    x = np.frombuffer(bits, dtype).reshape(shape).copy()
    expected = np.empty(x.transpose(axes).shape, dtype)
    numpy_seconds = best_seconds(lambda: np.copyto(expected, x.transpose(axes)))

    row = f"{name:24}{dtype:8}{x.nbytes / 1e6:4.0f} MB{numpy_seconds * 1e3:9.1f} ms"
    for time_pyck in [time_on_cpu, time_on_gpu] if gpu else [time_on_cpu]:
        seconds = time_pyck(x, axes, expected)
        row += f"{seconds * 1e3:9.2f} ms{numpy_seconds / seconds:8.1f}x"
    return row


def main() -> None:
    gpu = "cuda" in pyck.available_backends()
    print(f"\npyck on {pyck.get_num_threads()} CPU threads, {'and a' if gpu else 'with no'} GPU\n")
    columns = ["pyck, CPU", "pyck, GPU"] if gpu else ["pyck"]
    print(f"{'NumPy':>51}" + "".join(f"{column:>12}{'speedup':>9}" for column in columns))
    for job in JOBS:
        print(compare(*job, gpu=gpu), flush=True)
    print("\nEvery result matches NumPy's, bit for bit.")


if __name__ == "__main__":
    main()

"""Runs a job with pyck and without, and checks that they agree."""

import argparse
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np


def count_from_command_line(what: str, default: int) -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument(what, type=int, nargs="?", default=default, help=f"default: {default}")
    return getattr(parser.parse_args(), what)


def compare(with_numpy: Callable[..., Any], with_pyck: Callable[..., Any], *inputs: Any) -> None:
    results = [job(*inputs) for job in (with_numpy, with_pyck)]
    for expected, actual in zip(*(r if type(r) is tuple else (r,) for r in results), strict=True):
        is_same_kind = (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        if not (is_same_kind and np.array_equal(actual.view(np.uint8), expected.view(np.uint8))):
            raise SystemExit("pyck's result differs from NumPy's")
        print(f"{actual.dtype} {actual.shape} matches NumPy's, bit for bit")
    numpy_seconds = min(timeit.repeat(lambda: with_numpy(*inputs), number=1, repeat=3))
    pyck_seconds = min(timeit.repeat(lambda: with_pyck(*inputs), number=1, repeat=3))
    print(
        f"NumPy {numpy_seconds * 1e3:.1f} ms, pyck {pyck_seconds * 1e3:.1f} ms: "
        f"{numpy_seconds / pyck_seconds:.1f} times as fast"
    )


def compare_losses(plain: list[float], with_pyck: list[float]) -> None:
    print("step  plain   with pyck")
    for step in sorted({*range(0, len(plain), max(len(plain) // 5, 1)), len(plain) - 1}):
        print(f"{step:4}  {plain[step]:.4f}  {with_pyck[step]:.4f}")
    if not np.allclose(with_pyck, plain, rtol=2e-3, atol=1e-4):
        raise SystemExit("the losses with pyck differ from the plain ones")
    print("the losses match")

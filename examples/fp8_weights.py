"""Weights to fp8 for training: scale, saturate, and store both the matrix and its transpose."""

from typing import Any

import numpy as np
from beside import compare, count_from_command_line
from ml_dtypes import bfloat16, float8_e4m3fn

import pyck


def with_numpy(weights: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    small = np.clip(weights * scale, -448, 448).astype(float8_e4m3fn)
    return small, small.T.copy()


@pyck.jit  # Reads the weights once for both results. On a GPU, the scale can stay there too.
def with_pyck(weights: Any, scale: Any) -> tuple[Any, Any]:
    small = (weights * scale).astype(float8_e4m3fn, saturate=True)
    return small, small.T


if __name__ == "__main__":
    rows = count_from_command_line("rows", 8192)
    weights = np.random.default_rng(0).standard_normal((rows, 4096), np.float32).astype(bfloat16)
    compare(with_numpy, with_pyck, weights, np.array([150], np.float32))

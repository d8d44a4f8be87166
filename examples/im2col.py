"""Unfolds NHWC images into rows of 3x3 patches, which turns a convolution into a matrix product."""

from typing import Any

import numpy as np
from beside import compare, count_from_command_line
from numpy.lib.stride_tricks import sliding_window_view

import pyck

PADDING = [(0, 0), (1, 1), (1, 1), (0, 0)]


def with_numpy(images: np.ndarray) -> np.ndarray:
    patches = sliding_window_view(np.pad(images, PADDING), (3, 3), axis=(1, 2))
    return patches.transpose(0, 1, 2, 4, 5, 3).reshape(-1, 9 * images.shape[3])


@pyck.jit  # The padded images are never stored.
def with_pyck(images: Any) -> Any:
    patches = images.pad(PADDING).windows((3, 3), axis=(1, 2))
    return patches.rearrange("n h w c i j -> (n h w) (i j c)")


if __name__ == "__main__":
    batch = count_from_command_line("batch", 64)
    images = np.random.default_rng(0).random((batch, 56, 56, 64), np.float32).astype(np.float16)
    compare(with_numpy, with_pyck, images)

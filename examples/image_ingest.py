"""Decoded images to a network's input: scale, normalise, NHWC to NCHW, and cast to float16."""

from typing import Any

import numpy as np
from beside import compare, count_from_command_line

import pyck


def with_numpy(images: np.ndarray, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
    normalised = (images.astype("float32") / 255 - mean) / std
    return normalised.transpose(0, 3, 1, 2).astype("float16", order="C")


@pyck.jit  # One pass and no temporaries. It takes torch, CuPy and JAX arrays too.
def with_pyck(images: Any, mean: Any, std: Any) -> Any:
    normalised = (images.astype("float32") / 255 - mean) / std
    return normalised.permute(0, 3, 1, 2).astype("float16")


if __name__ == "__main__":
    batch = count_from_command_line("batch", 256)
    images = np.random.default_rng(0).integers(256, size=(batch, 224, 224, 3), dtype=np.uint8)
    mean = np.array([0.485, 0.456, 0.406], np.float32)
    std = np.array([0.229, 0.224, 0.225], np.float32)
    compare(with_numpy, with_pyck, images, mean, std)

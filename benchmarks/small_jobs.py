"""Five everyday jobs on small arrays, where a call's own cost decides."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import pyck
from fused_jobs import JOBS, functional, torch


class SmallJob(NamedTuple):
    inputs: Callable[[np.random.Generator, int], list[np.ndarray]]  # for a matrix of this side
    numpy: Callable[..., Any]
    torch: Callable[..., Any]
    on_views: Any = None
    verb: Any = None  # A job that one verb does needs no decorator.


def _matrices(count: int) -> Callable[[np.random.Generator, int], list[np.ndarray]]:
    return lambda rng, side: list(rng.random((count, side, side), np.float32))


def _image(rng: np.random.Generator, side: int) -> list[np.ndarray]:
    pixels = rng.integers(256, size=(1, side, side, 3), dtype=np.uint8)
    return [pixels, *(rng.random((2, 3), np.float32) + np.float32(0.5))]


_INGEST = JOBS["image_ingest"]

SMALL_JOBS = {
    "`permute`": SmallJob(
        _matrices(1),
        numpy=lambda x: x.transpose(1, 0).copy(),
        torch=lambda x: x.permute(1, 0).contiguous(),
        verb=lambda x: pyck.permute(x, (1, 0)),
    ),
    "`copy` to float16": SmallJob(
        _matrices(1),
        numpy=lambda x: x.astype(np.float16),
        torch=lambda x: x.to(torch.float16),
        verb=lambda x: pyck.copy(x, dtype=np.float16),
    ),
    "`a * 2 + b`": SmallJob(_matrices(2), *[lambda a, b: a * 2 + b] * 3),
    "SwiGLU": SmallJob(
        _matrices(2),
        numpy=lambda a, b: a / (1 + np.exp(-a)) * b,
        torch=lambda a, b: functional.silu(a) * b,
        on_views=lambda a, b: pyck.ops.silu(a) * b,
    ),
    "image ingest": SmallJob(_image, _INGEST.numpy, _INGEST.torch, _INGEST.pyck.__wrapped__),
}

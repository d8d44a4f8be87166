"""The layers of a model that are bound by memory, in plain torch and in pyck, at drawn sizes."""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

import pyck

_LEAST_ITEMS, _MOST_ITEMS = 30e6, 120e6  # of the first input
_EPSILON = 1e-6


class Layer(NamedTuple):
    """Its first `trained` inputs get gradients. `built_in` is torch's one kernel for it, if any."""

    name: str
    shapes: list[tuple[int, ...]]
    trained: int
    plain: Callable[..., Any]
    fused: Callable[..., Any]
    built_in: Callable[..., Any] | None = None


def _norm(rng: random.Random, items: float) -> Layer:
    def plain(x: Any, weight: Any) -> Any:
        wide = x.float()
        return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + _EPSILON)).to(
            x.dtype
        ) * weight

    @pyck.jit
    def fused(x: Any, weight: Any) -> Any:
        return x * pyck.ops.rsqrt((x * x).mean(-1, keepdims=True) + _EPSILON) * weight

    def built_in(x: Any, weight: Any) -> Any:
        return functional.rms_norm(x, weight.shape, weight, _EPSILON)

    width = 256 * rng.randint(3, 32)
    return Layer("RMS norm", [(round(items / width), width), (width,)], 2, plain, fused, built_in)


def _rotary(rng: random.Random, items: float) -> Layer:
    def plain(x: Any, cos: Any, sin: Any) -> Any:
        a, b = x.chunk(2, -1)
        return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)

    @pyck.jit
    def fused(x: Any, cos: Any, sin: Any) -> Any:
        a, b = np.split(x, 2, -1)
        return np.concatenate([a * cos - b * sin, b * cos + a * sin], -1)

    length, heads, width = 128 * rng.randint(4, 32), 4 * rng.randint(2, 8), rng.choice([64, 128])
    shape = max(round(items / (length * heads * width)), 1), length, heads, width
    return Layer("rotary embedding", [shape, *[(length, 1, width // 2)] * 2], 1, plain, fused)


def _swiglu(rng: random.Random, items: float) -> Layer:
    def plain(x: Any) -> Any:
        gate, value = x.chunk(2, -1)
        return functional.silu(gate) * value

    @pyck.jit
    def fused(x: Any) -> Any:
        gate, value = np.split(x, 2, -1)
        return pyck.ops.silu(gate) * value

    width = 512 * rng.randint(8, 56)
    return Layer("SwiGLU", [(round(items / width), width)], 1, plain, fused)


def _patches(rng: random.Random, items: float) -> Layer:
    patch, count = rng.choice([14, 16]), rng.randint(14, 32)

    def plain(x: Any) -> Any:
        grid = x.reshape(-1, 3, count, patch, count, patch)
        return grid.permute(0, 2, 4, 3, 5, 1).reshape(len(x), count * count, -1)

    def fused(x: Any) -> Any:
        return pyck.rearrange(x, "b c (h p) (w q) -> b (h w) (p q c)", p=patch, q=patch)

    side = patch * count
    return Layer(
        "patches", [(max(round(items / (3 * side**2)), 1), 3, side, side)], 1, plain, fused
    )


def draw_layers(seed: int, scale: float) -> list[Layer]:
    rng = random.Random(seed)
    return [
        kind(rng, scale * rng.uniform(_LEAST_ITEMS, _MOST_ITEMS))
        for kind in (_norm, _rotary, _swiglu, _patches)
        for _ in range(2)
    ]

"""Trains a small transformer block in torch twice, with pyck and without, and compares the losses.

It runs on a GPU if there is one.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from beside import compare_losses, count_from_command_line
from torch import Tensor, nn
from torch.nn import functional

import pyck

WORDS, WIDTH, HEADS, LENGTH, BATCH = 50, 64, 4, 32, 16


@pyck.jit
def norm(x: Any, weight: Any) -> Any:
    return x * pyck.ops.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6) * weight


@pyck.jit
def heads(qkv: Any, cos: Any, sin: Any) -> Any:
    """Splits the heads, and turns the queries and the keys by their positions, in one pass."""

    def turned(x: Any) -> Any:
        a, b = np.split(x, 2, -1)
        return np.concatenate([a * cos - b * sin, b * cos + a * sin], -1)

    q, k, v = pyck.rearrange(qkv, "b s (three h d) -> three b h s d", three=3, h=HEADS)
    return turned(q), turned(k), v


@pyck.jit
def swiglu(x: Any) -> Any:
    gate, value = np.split(x, 2, -1)
    return pyck.ops.silu(gate) * value


def plain_heads(qkv: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, ...]:
    def turned(x: Tensor) -> Tensor:
        a, b = x.chunk(2, -1)
        return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)

    q, k, v = qkv.unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
    return turned(q), turned(k), v


WITH_PYCK = SimpleNamespace(
    norm=norm,
    heads=heads,
    merge=lambda x: pyck.rearrange(x, "b h s d -> b s (h d)"),
    swiglu=swiglu,
)
PLAIN = SimpleNamespace(
    norm=lambda x, weight: functional.rms_norm(x, (WIDTH,), weight, 1e-6),
    heads=plain_heads,
    merge=lambda x: x.transpose(1, 2).flatten(2),
    swiglu=lambda x: functional.silu(x[..., : 2 * WIDTH]) * x[..., 2 * WIDTH :],
)


class Model(nn.Module):
    def __init__(self, layers: SimpleNamespace) -> None:
        super().__init__()
        self.layers = layers
        self.embed, self.predict = nn.Embedding(WORDS, WIDTH), nn.Linear(WIDTH, WORDS)
        self.qkv, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)
        self.gains = nn.Parameter(torch.ones(2, WIDTH))
        angles = torch.arange(LENGTH)[:, None] * torch.logspace(0, -3, WIDTH // HEADS // 2)
        self.cos, self.sin = nn.Buffer(angles.cos()), nn.Buffer(angles.sin())

    def forward(self, words: Tensor) -> Tensor:
        layers, x = self.layers, self.embed(words)
        q, k, v = layers.heads(self.qkv(layers.norm(x, self.gains[0])), self.cos, self.sin)
        x = x + self.mix(
            layers.merge(functional.scaled_dot_product_attention(q, k, v, is_causal=True))
        )
        x = x + self.down(layers.swiglu(self.up(layers.norm(x, self.gains[1]))))
        return self.predict(x)


def train(layers: SimpleNamespace, steps: int) -> list[float]:
    """It learns to repeat the word before the last."""
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model, losses = Model(layers).to(device), []
    optimiser = torch.optim.AdamW(model.parameters(), 3e-3)
    for words in torch.randint(WORDS, (steps, BATCH, LENGTH)).to(device):
        loss = functional.cross_entropy(model(words)[:, 1:].mT, words[:, :-1])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


if __name__ == "__main__":
    count = count_from_command_line("steps", 100)
    compare_losses(train(PLAIN, count), train(WITH_PYCK, count))

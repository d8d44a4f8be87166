"""Trains a small image classifier in JAX twice, with pyck and without, and compares the losses.

Bytes become normalised, overlapping patches in one pass, with a learnt gain for each channel.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from beside import compare_losses, count_from_command_line

import pyck

SIDE, PATCH, STEP, FEATURES, CLASSES, BATCH = 32, 6, 4, 16, 3, 32
MEAN, DEVIATION = np.float32([124, 116, 104]), np.float32([58, 57, 57])
BORDER = (0, 0), (1, 1), (1, 1), (0, 0)


@pyck.jit
def patches(images: Any, gain: Any) -> Any:
    padded = np.pad((images - MEAN) / DEVIATION * gain, BORDER, "reflect")
    windows = padded.windows((PATCH, PATCH), (1, 2), step=STEP)
    return windows.rearrange("n h w c i j -> n h w (c i j)")


def pool(features: Any) -> Any:
    return pyck.reduce(features, "n (2 h) (w 2) f -> n (h w f)", "max")


def plain_patches(images: Any, gain: Any) -> Any:
    padded = jnp.pad((images - MEAN) / DEVIATION * gain, BORDER, "reflect")
    starts = np.arange(0, SIDE, STEP)[:, None] + np.arange(PATCH)
    windows = padded[:, starts][:, :, :, starts]
    return windows.transpose(0, 1, 3, 5, 2, 4).reshape(BATCH, len(starts), len(starts), -1)


def plain_pool(features: Any) -> Any:
    half = features.shape[1] // 2
    return features.reshape(BATCH, 2, half, half, 2, FEATURES).max((1, 4)).reshape(BATCH, -1)


def train(patches: Callable[..., Any], pool: Callable[..., Any], steps: int) -> list[float]:
    """It learns which channel has been brightened."""

    def loss_of(weights: dict[str, Any], images: Any, labels: Any) -> Any:
        features = jnp.tanh(
            jnp.dot(patches(images, weights["gain"]), weights["filters"], precision="highest")
        )
        logits = jnp.dot(pool(features), weights["head"], precision="highest")
        return -jax.nn.log_softmax(logits)[jnp.arange(BATCH), labels].mean()

    @jax.jit
    def step(weights: dict[str, Any], images: Any, labels: Any) -> Any:
        loss, gradients = jax.value_and_grad(loss_of)(weights, images, labels)
        return loss, jax.tree.map(lambda w, g: w - 0.02 * g, weights, gradients)

    rng, losses = np.random.default_rng(0), []
    weights = {
        "gain": np.ones(3, np.float32),
        "filters": 0.05 * rng.standard_normal((3 * PATCH**2, FEATURES), np.float32),
        "head": 0.05
        * rng.standard_normal(((SIDE // STEP // 2) ** 2 * FEATURES, CLASSES), np.float32),
    }
    for labels in rng.integers(CLASSES, size=(steps, BATCH)):
        images = rng.integers(230, size=(BATCH, SIDE, SIDE, 3), dtype=np.uint8)
        images[np.arange(BATCH), :, :, labels] += 25
        loss, weights = step(weights, images, labels)
        losses.append(float(loss))
    return losses


if __name__ == "__main__":
    count = count_from_command_line("steps", 100)
    compare_losses(train(plain_patches, plain_pool, count), train(patches, pool, count))

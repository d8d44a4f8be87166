"""Thirty NumPy functions, as tutorials write them, each with what it is called on.

A maker takes a generator and a length for the first axis.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

TUTORIALS = {}


def called_on(*makers):
    def register(function):
        TUTORIALS[function.__name__] = function, makers
        return function

    return register


def floats(*rest, dtype=np.float32):
    return lambda rng, n: rng.standard_normal((n, *rest)).astype(dtype)


def fixed(*shape):
    return lambda rng, n: rng.standard_normal(shape, np.float32)


def images(rng, n):
    return rng.integers(0, 256, (max(n // 16, 1), 64, 64, 3), np.uint8)


def labels(classes):
    return lambda rng, n: rng.integers(0, classes, n)


@called_on(floats(512))
def softmax(x):
    e = np.exp(x - np.max(x, axis=1, keepdims=True))
    return e / np.sum(e, axis=1, keepdims=True)


@called_on(floats(512), fixed(512), fixed(512))
def layer_norm(x, gamma, beta, eps=1e-5):
    mean = x.mean(axis=-1, keepdims=True)
    var = x.var(axis=-1, keepdims=True)
    return gamma * (x - mean) / np.sqrt(var + eps) + beta


@called_on(floats(8, 8, 8), fixed(8))
def batch_norm(x, gamma):
    mu = np.mean(x, axis=(0, 2, 3), keepdims=True)
    sigma = np.std(x, axis=(0, 2, 3), keepdims=True)
    return (x - mu) / (sigma + 1e-5) * gamma.reshape(1, -1, 1, 1)


@called_on(floats(512), labels(512))
def cross_entropy(logits, y):
    shifted = logits - logits.max(axis=1, keepdims=True)
    log_probs = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return -log_probs[np.arange(len(y)), y].mean()


@called_on(floats(512), labels(512))
def accuracy(scores, y):
    return np.mean(np.argmax(scores, axis=1) == y)


@called_on(floats(512), floats(512))
def root_mean_square_error(prediction, target):
    return np.sqrt(((prediction - target) ** 2).mean())


@called_on(floats(512), floats(512))
def cosine_similarity(a, b):
    return (a * b).sum(axis=1) / (np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1))


@called_on(floats(512))
def min_max_scale(x):
    low, high = x.min(axis=0), x.max(axis=0)
    return (x - low) / (high - low)


@called_on(floats(512), floats(512), floats(512), floats(512))
def adam(w, g, m, v, rate=1e-3, b1=0.9, b2=0.999):
    m *= b1
    m += (1 - b1) * g
    v[:] = b2 * v * v + (1 - b2) * g**2
    w -= rate * m / (np.sqrt(v) + 1e-8)
    return w


@called_on(floats(512))
def clip_by_norm(g, most=1.0):
    return g * np.minimum(1.0, most / (np.linalg.norm(g) + 1e-6))


@called_on(floats(512))
def leaky_relu(x):
    y = x.copy()
    y[y < 0] *= 0.01
    return y


@called_on(floats(512, dtype=np.float64))
def heat_equation(u, steps=4):
    u = u.copy()
    for _ in range(steps):
        u[1:-1, 1:-1] += 0.1 * (
            u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        )
    return u


@called_on(lambda rng, n: rng.integers(0, 2, (n, 512), np.uint8))
def game_of_life(grid):
    neighbours = sum(
        np.roll(np.roll(grid, i, 0), j, 1) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j
    )
    return ((neighbours == 3) | ((grid == 1) & (neighbours == 2))).astype(np.uint8)


@called_on(images)
def normalise_images(batch):
    mean = np.array([0.485, 0.456, 0.406], np.float32)
    std = np.array([0.229, 0.224, 0.225], np.float32)
    return ((batch.astype(np.float32) / 255 - mean) / std).transpose(0, 3, 1, 2).copy()


@called_on(images)
def to_grey(rgb):
    return np.dot(rgb[..., :3], [0.299, 0.587, 0.114]).astype(np.uint8)


@called_on(images)
def gamma_correct(batch):
    table = (255 * (np.arange(256) / 255) ** 0.45).astype(np.uint8)
    return table[batch]


@called_on(floats(2, 16, 16))
def max_pool(x):
    n, c, h, w = x.shape
    return x.reshape(n, c, h // 2, 2, w // 2, 2).max(axis=(3, 5))


@called_on(floats(512))
def box_blur(image):
    return sliding_window_view(np.pad(image, 1, mode="symmetric"), (3, 3)).mean(axis=(2, 3))


@called_on(floats(512))
def edge_strength(image):
    gy, gx = np.gradient(image)
    return np.hypot(gx, gy)


@called_on(floats(512))
def upsample(image):
    return image.repeat(2, axis=0).repeat(2, axis=1)


@called_on(floats(4, 128), fixed(128), fixed(128))
def rotary(x, cos, sin):
    x1, x2 = np.split(x, 2, axis=-1)
    return x * cos + np.concatenate((-x2, x1), axis=-1) * sin


@called_on(fixed(1000, 512), labels(1000))
def embed(table, tokens):
    return table[tokens] * np.float32(512**0.5)


@called_on(labels(64))
def one_hot(y):
    return (y[:, None] == np.arange(64)).astype(np.float32)


@called_on(floats(2), fixed(32, 2))
def nearest_centroid(points, centroids):
    distances = ((points[:, None, :] - centroids[None, :, :]) ** 2).sum(axis=2)
    return distances.argmin(axis=1)


@called_on(floats(128, 4))
def box_areas_and_centres(boxes):
    x1, y1, x2, y2 = boxes[..., 0], boxes[..., 1], boxes[..., 2], boxes[..., 3]
    area = np.clip(x2 - x1, 0, None) * np.clip(y2 - y1, 0, None)
    return np.stack([(x1 + x2) / 2, (y1 + y2) / 2, area], axis=-1)


@called_on(floats(512))
def quantise_rows(w):
    scale = np.abs(w).max(axis=1, keepdims=True) / 127
    return np.round(w / scale).clip(-127, 127).astype(np.int8), scale


@called_on(lambda rng, n: np.where(rng.random((n, 512)) < 0.05, np.nan, rng.random((n, 512))))
def fill_gaps(x):
    return np.where(np.isnan(x), np.nanmean(x, axis=0), x)


@called_on(lambda rng, n: rng.uniform(90, 110, (n, 512)))
def sharpe_ratio(prices):
    returns = np.diff(prices, axis=1) / prices[:, :-1]
    return np.sqrt(252) * returns.mean(axis=1) / returns.std(axis=1, ddof=1)


@called_on(floats(512))
def moving_average(x, n=8):
    totals = np.cumsum(x, axis=1)
    return (totals[:, n:] - totals[:, :-n]) / n


@called_on(floats(2, 16, 16))
def causal_attention_weights(scores):
    allowed = np.tril(np.ones(scores.shape[-2:], dtype=bool))
    scores = np.where(allowed, scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    weights /= weights.sum(-1, keepdims=True)
    return weights

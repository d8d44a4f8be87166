"""The `reductions` suite: jobs that reduce, join, gather or quantise, drawn from a seed.

Each kind here has a job with odd lengths, and one with multiples of 16.
"""

import math
import random
from dataclasses import replace
from functools import cache, partial
from typing import Any

import quantising_jobs
from drawn_jobs import Draw, Drawn, DrawnJob, Plan, draw_jobs
from fused_jobs import Input
from results import QUANTISING

SUITE = "reductions"


def _length(draw: Draw, least: float, most: float) -> int:
    return draw.length(least * (most / least) ** draw.random())


def _reduced(draw: Draw, shape: tuple[int, ...], axis: Any, names: list[str]) -> Drawn:
    dtype, name = draw.floats(), draw.choice(names)
    result = "int64" if name == "argmax" else dtype
    return [Input(dtype, shape, 0, 2)], lambda xp, x: xp.reduce(name, x, axis), result


def _whole(draw: Draw) -> Drawn:
    return _reduced(draw, draw.shape(draw.randint(1, 3)), None, ["mean", "mean", "max", "var"])


def _short_rows(draw: Draw) -> Drawn:
    length = draw.choice([3, 5, 7, 11, 21, 49] if draw.is_odd else [4, 8, 16, 32, 64])
    return _reduced(draw, draw.batch(length), -1, ["mean", "mean", "max", "argmax"])


def _long_rows(draw: Draw) -> Drawn:
    return _reduced(
        draw, draw.batch(_length(draw, 200, 200_000)), -1, ["mean", "max", "var", "argmax"]
    )


def _outer_axis(draw: Draw) -> Drawn:
    shape = draw.shape(draw.randint(2, 3))
    return _reduced(draw, shape, draw.randrange(len(shape) - 1), ["mean", "mean", "max", "var"])


def _channel_means(draw: Draw) -> Drawn:
    height, width = (_length(draw, 30, 300) for _ in range(2))
    if draw.random() < 0.5:
        image = Input("uint8", draw.batch(height, width, draw.choice([3, 3, 4])), 0, 256)
        return [image], lambda xp, x: xp.reduce("mean", x, (0, 1, 2)) / 255, "float32"
    return _reduced(
        draw, draw.batch(_length(draw, 16, 128), height, width), (0, 2, 3), ["mean", "var"]
    )


def _blocks(draw: Draw) -> Drawn:
    side, dtype, name = (
        draw.choice([3, 5, 7] if draw.is_odd else [2, 8, 32, 128]),
        draw.floats(),
        draw.choice(["mean", "max"]),
    )
    rows, columns = draw.shape(2, 1 / side**2)

    def pooled(xp: Any, x: Any) -> Any:
        return xp.reduce(name, x.reshape(rows, side, columns, side), (1, 3))

    return [Input(dtype, (rows * side, columns * side))], pooled, dtype


def _norm(draw: Draw) -> Drawn:
    dtype, length = draw.floats(), _length(draw, 64, 8192)
    inputs = [Input(dtype, draw.batch(length)), *[Input(dtype, (length,), -1, 1)] * 2]
    if draw.random() < 0.5:
        return inputs[:2], lambda xp, *arrays: xp.rms_norm(*arrays), dtype
    return inputs, lambda xp, *arrays: xp.layer_norm(*arrays), dtype


def _softmax(draw: Draw) -> Drawn:
    dtype = draw.choice(["float16", "bfloat16", "float32", "float32"])
    return (
        [Input(dtype, draw.batch(_length(draw, 32, 60_000)))],
        lambda xp, x: xp.softmax(x, -1),
        dtype,
    )


def _standardised(draw: Draw) -> Drawn:
    dtype, channels, side = draw.floats(), _length(draw, 32, 512), _length(draw, 16, 64)
    shape, axis = draw.choice(
        [
            (draw.batch(channels), 0),
            (draw.batch(channels, side, side), 1),
            (draw.batch(channels, side, side), (2, 3)),
        ]
    )
    return [Input(dtype, shape)], lambda xp, x: xp.standardise(x, axis), dtype


def _norm_then_permute(draw: Draw) -> Drawn:
    dtype, length = draw.floats(), _length(draw, 32, 512)
    shape = draw.batch(_length(draw, 100, 2000), _length(draw, 8, 40), length)
    axes = draw.choice([(0, 2, 1, 3), (0, 3, 1, 2)])
    inputs = [Input(dtype, shape), Input(dtype, (length,), -1, 1)]
    return inputs, lambda xp, x, weight: xp.permute(xp.rms_norm(x, weight), axes), dtype


def _concatenated(draw: Draw) -> Drawn:
    dtype, count, rank = draw.floats(), draw.randint(2, 4), draw.randint(2, 4)
    shape, axis = draw.shape(rank, 1 / count), draw.randrange(rank)
    lengths = [draw.length(shape[axis] * draw.uniform(0.5, 1.5)) for _ in range(count)]
    inputs = [Input(dtype, (*shape[:axis], n, *shape[axis + 1 :])) for n in lengths]
    scale = draw.choice([None, 0.5])

    def joined(xp: Any, *parts: Any) -> Any:
        whole = xp.concatenate(parts, axis)
        return whole if scale is None else whole * scale

    return inputs, joined, dtype


def _stacked(draw: Draw) -> Drawn:
    dtype, count, rank = draw.floats(), draw.randint(2, 4), draw.randint(1, 3)
    axis = draw.choice([0, draw.randint(0, rank), rank])
    return (
        [Input(dtype, draw.shape(rank, 1 / count))] * count,
        lambda xp, *parts: xp.stack(parts, axis),
        dtype,
    )


def _collated(draw: Draw) -> Drawn:
    count = draw.randint(70, 130)
    side = draw.length(math.sqrt(draw.items / count / 3))

    def batch(xp: Any, *images: Any) -> Any:
        return xp.permute(xp.astype(xp.stack(images, 0), "float32") / 255 - 0.5, (0, 3, 1, 2))

    return (
        [Input("uint8", (side, side, 3), 0, 256)] * count,
        batch,
        draw.choice(["float16", "float32"]),
    )


def _rows_by_index(draw: Draw) -> Drawn:
    dtype, shape = draw.floats(), draw.batch(_length(draw, 64, 4096))
    return (
        [Input(dtype, shape), Input("int64", shape[:1], 0, shape[0])],
        lambda xp, x, k: xp.take(x, k),
        dtype,
    )


def _pages(draw: Draw) -> Drawn:
    """A cache of keys, to the layout of attention. Its indices are clipped, and not checked."""
    dtype = draw.choice(["float16", "bfloat16"])
    shape = draw.batch(16, draw.choice([4, 8]), _length(draw, 64, 160))
    count = max(shape[0] // 32, 1)
    inputs = [Input(dtype, shape), Input("int32", (32, count), 0, shape[0])]
    return inputs, lambda xp, x, k: xp.permute(xp.take(x, k, "clip"), (0, 3, 1, 2, 4)), dtype


def _table(draw: Draw) -> Drawn:
    dtype = draw.choice(["uint8", "float16", "float32"])
    inputs = [Input(dtype, (256,), 0, 200), Input("uint8", draw.shape(draw.randint(2, 3)), 0, 256)]
    return inputs, lambda xp, table, x: xp.take(table, x), dtype


_KINDS = [
    _whole, _short_rows, _long_rows, _outer_axis, _channel_means, _blocks, _norm, _softmax,
    _standardised, _norm_then_permute, _concatenated, _stacked, _collated, _rows_by_index, _pages,
    _table,
]  # fmt: skip


@cache
def load_suite(seed: int, scale: float = 1, suite: str = SUITE) -> list[DrawnJob]:
    # NumPy adds along an outer axis one row at a time, and so loses most.
    plans = [
        Plan(
            kind.__name__[1:],
            kind,
            is_odd,
            tolerance=0 if kind is _softmax else 2e-4,
            suits_numexpr=False,
        )
        for kind in _KINDS
        for is_odd in (False, True)
    ]
    rng, load = random.Random(seed), partial(load_suite, seed, scale)
    jobs = draw_jobs(plans, rng, scale, suite, load)
    more = enumerate(quantising_jobs.draw_jobs(rng, scale), len(jobs))
    apart = suite.replace(SUITE, QUANTISING)
    return [*jobs, *(replace(job, suite=apart, drawn_by=(load, k)) for k, job in more)]

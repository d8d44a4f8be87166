"""The `expressions` suite: everyday jobs of fifteen kinds, drawn from a seed.

Ranks, lengths, dtypes, offsets and the arithmetic around each job are random, and half of the jobs
have odd lengths.
"""

import math
import random
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from drawn_jobs import Draw, Drawn, DrawnJob, Formula, Plan, draw_jobs
from fused_jobs import Input

SUITE = "expressions"

_COMPOSED = 4


def _rows(draw: Draw) -> Drawn:
    dtype, shape, start = (
        draw.floats(),
        draw.shape(draw.randint(2, 4)),
        draw.is_odd * draw.randint(0, 3),
    )
    inputs = [Input(dtype, shape), Input(dtype, (shape[-1] - start,))]
    return inputs, lambda xp, x, bias: xp.relu(x[..., start:] + bias), dtype


def _transposed(draw: Draw) -> Drawn:
    rank, (old, new) = draw.randint(2, 4), draw.sample(["float16", "bfloat16", "float32"], 2)
    axes = draw.order(rank)
    return [Input(old, draw.shape(rank))], lambda xp, x: xp.permute(x, axes), new


def _channels(draw: Draw) -> Drawn:
    channels, crop = draw.choice([3, 3, 4]), draw.choice([0, 3, 8]) if draw.is_odd else 0
    height, width = (draw.length(draw.uniform(100, 700)) for _ in range(2))
    variant, flips = draw.choice(["to planes", "from planes", "grey"]), draw.random() < 0.5
    if variant == "from planes":

        def interleaved(xp: Any, x: Any) -> Any:
            return xp.permute(x[:, :, crop:, crop:] * 0.25 + 0.5, (0, 2, 3, 1))

        return [Input("float32", draw.batch(channels, height, width))], interleaved, "float16"

    def formula(xp: Any, x: Any, mean: Any, std: Any) -> Any:
        x = x[:, crop:, crop:]
        x = (xp.astype(xp.flip(x, 2) if flips else x, "float32") / 255 - mean) / std
        if variant == "grey":
            return x[..., 0] * 0.299 + x[..., 1] * 0.587 + x[..., 2] * 0.114
        return xp.permute(x, (0, 3, 1, 2))

    image = Input("uint8", draw.batch(height, width, channels), 0, 256)
    statistics = [Input("float32", (channels,), 0.2, 0.5)] * 2
    return [image, *statistics], formula, draw.choice(["float16", "float32"])


def _stencil(draw: Draw) -> Drawn:
    rank, dtype = draw.randint(1, 3), draw.choice(["float32", "float32", "float64"])
    steps = draw.choice([1, 1, 2])

    def formula(xp: Any, x: Any) -> Any:
        inside = (slice(1, -1),) * rank
        for _ in range(steps):
            total = x[inside] * 0.4
            for axis in range(rank):
                low, high = (
                    (*inside[:axis], part, *inside[axis + 1 :])
                    for part in (slice(-2), slice(2, None))
                )
                total = total + (x[low] + x[high]) * (0.3 / rank)
            x = total
        return x

    return [Input(dtype, draw.shape(rank))], formula, dtype


def _stepped(draw: Draw) -> Drawn:
    dtype, step, rank = draw.floats(), draw.choice([2, 2, 3]), draw.randint(2, 3)
    *others, height, width = draw.shape(rank, 1 / step**2)

    def formula(xp: Any, x: Any) -> Any:
        result, *parts = (x[..., i::step, j::step] for i in range(step) for j in range(step))
        for part in parts:
            result = xp.maximum(result, part)
        return result

    return [Input(dtype, (*others, height * step, width * step))], formula, dtype


def _several_layouts(draw: Draw) -> Drawn:
    dtype, rank = draw.floats(), draw.randint(2, 3)
    shape = (draw.length(draw.items ** (1 / rank)),) * rank
    if rank == 2:
        return [Input(dtype, shape)], lambda xp, x: x + xp.permute(x, (1, 0)), dtype
    return (
        [Input(dtype, shape)],
        lambda xp, x: x + xp.permute(x, (1, 2, 0)) + xp.permute(x, (2, 0, 1)),
        dtype,
    )


def _halves(draw: Draw) -> Drawn:
    dtype, half = draw.floats(), draw.length(draw.uniform(16, 70))
    shape = draw.batch(draw.length(draw.uniform(100, 2000)), 2 * half)

    def rotary(xp: Any, x: Any, cos: Any, sin: Any) -> Any:
        return x * cos + xp.concatenate([-x[..., half:], x[..., :half]], -1) * sin

    return [Input(dtype, shape), *[Input(dtype, shape[1:], -1, 1)] * 2], rotary, dtype


def _borders(draw: Draw) -> Drawn:
    dtype, mode = draw.choice(["float16", "float32"]), draw.choice(["reflect", "edge", "wrap"])
    if draw.random() < 0.5:
        hop = draw.length(draw.uniform(100, 300))
        frame = hop * draw.choice([2, 3, 4])

        def frames(xp: Any, x: Any, taper: Any) -> Any:
            return xp.windows(xp.pad(x, [(frame // 2,) * 2], mode), 1, frame, hop) * taper

        signal = Input(dtype, draw.batch(draw.length(draw.uniform(5e4, 5e5))))
        return [signal, Input(dtype, (frame,), 0, 1)], frames, dtype
    side, count, channels = (
        7 if draw.is_odd else 8,
        draw.randint(4, 12),
        draw.length(draw.uniform(20, 200)),
    )

    def shifted_tiles(xp: Any, x: Any) -> Any:
        x = xp.roll(xp.roll(x, side // 2, 1), side // 2, 2)
        return xp.permute(x.reshape(-1, count, side, count, side, channels), (0, 1, 3, 2, 4, 5))

    return [Input(dtype, draw.batch(count * side, count * side, channels))], shifted_tiles, dtype


def _odd_windows(draw: Draw) -> Drawn:
    dtype, side, step = (
        draw.choice(["float16", "float32"]),
        draw.choice([3, 3, 5]),
        draw.choice([1, 2]),
    )
    shape = draw.batch(*(draw.length(draw.uniform(16, 64)) for _ in range(3)))

    def im2col(xp: Any, x: Any) -> Any:
        x = xp.pad(x, [(side // 2,) * 2] * 2, "constant")
        return xp.permute(
            xp.windows(xp.windows(x, 2, side, step), 3, side, step), (0, 2, 3, 1, 4, 5)
        )

    return [Input(dtype, shape)], im2col, dtype


def _after_a_merge(draw: Draw) -> Drawn:
    dtype = draw.floats()
    if draw.random() < 0.5:
        rows, columns = draw.shape(2)
        return (
            [Input(dtype, (rows, columns))],
            lambda xp, x: xp.permute(x, (1, 0)).reshape(rows, columns),
            dtype,
        )
    side, cut = draw.length(draw.uniform(16, 130)), draw.randint(1, 15)
    count = max(round(math.sqrt(draw.items) / side), 1)

    def untiled(xp: Any, x: Any) -> Any:
        return xp.permute(x, (0, 2, 1, 3)).reshape(count * side, count * side)[:-cut, :-cut]

    return [Input(dtype, (count, count, side, side))], untiled, dtype


def _inner_broadcast(draw: Draw) -> Drawn:
    dtype, inner = draw.floats(), draw.length(2 ** draw.uniform(3, 11))
    shape = draw.batch(draw.length(draw.uniform(16, 500)), inner)
    if draw.random() < 0.25:
        count = draw.randint(2, 4)
        return [Input(dtype, shape)], lambda xp, x: xp.repeat(x, count), dtype
    scales = draw.choice([(*shape[:2], 1), (shape[1], 1)])
    return [Input(dtype, shape), Input(dtype, scales)], lambda xp, x, scale: x * scale, dtype


def _costly_and_small(draw: Draw) -> Drawn:
    dtype, shape = draw.choice(["float32", "float64"]), draw.shape(draw.randint(2, 3))
    part = draw.choice([(..., slice(1)), (slice(1),)])
    name = draw.choice(["tan", "tanh"])
    return [Input(dtype, shape, -1, 1)], lambda xp, x: x * getattr(xp, name)(x[part]), dtype


def _by_a_scalar(draw: Draw) -> Drawn:
    shape, number = draw.shape(draw.randint(1, 3)), draw.randint(3, 7)
    integers, floats = draw.choice(["uint8", "int16", "int32"]), draw.choice(["float32", "float64"])
    whole = Input(integers, shape, 0 if integers == "uint8" else -250, 250)
    return draw.choice(
        [
            ([whole], lambda xp, x: x // number, integers),
            ([whole], lambda xp, x: x >> number - 2, integers),
            ([Input(floats, shape)], lambda xp, x: x / number, floats),
            ([Input(floats, shape, -1.5, 1.5)], lambda xp, x: x ** min(number, 4), floats),
        ]
    )


def _narrow_types(draw: Draw) -> Drawn:
    if draw.random() < 0.5:
        rows, pairs = draw.shape(2, 1 / 2)
        nibbles = Input("uint8", (rows, 2 * pairs), 0, 16)
        return [nibbles], lambda xp, x: x[:, ::2] | x[:, 1::2] << 4, "uint8"
    shape = draw.batch(draw.length(draw.uniform(16, 128)), draw.choice([32, 128]))
    inputs = [Input("float8_e4m3fn", shape), Input("float32", (*shape[:2], 1), 0.5, 2)]
    return inputs, lambda xp, x, scales: xp.astype(x, "float32") * scales, "bfloat16"


def _activation(draw: Draw) -> Drawn:
    dtype, shape = draw.choice(["float16", "bfloat16", "float32"]), draw.shape(draw.randint(2, 3))
    name = draw.choice(["gelu", "silu", "tanh"])
    inputs = [Input(dtype, shape), Input(dtype, shape[-1:], -1, 1)]
    return inputs, lambda xp, x, bias: getattr(xp, name)(x + bias), dtype


_KINDS = [
    _rows, _transposed, _channels, _stencil, _stepped, _several_layouts, _halves, _borders,
    _odd_windows, _after_a_merge, _inner_broadcast, _costly_and_small, _by_a_scalar, _narrow_types,
    _activation,
]  # fmt: skip

_AROUND: list[Formula] = [lambda xp, x: x, lambda xp, x: x * 0.5 + 0.25, lambda xp, x: xp.relu(x)]

# Second kinds, which follow any first.
_FOLLOWING: dict[str, Formula] = {
    "transposed": lambda xp, x: xp.permute(x, tuple(reversed(range(x.ndim)))),
    "activation": lambda xp, x: xp.silu(x),
    "stepped": lambda xp, x: x[..., 1::2],
}


@cache
def load_suite(seed: int, scale: float = 1, suite: str = SUITE) -> list[DrawnJob]:
    """An odd and an even job of each kind, and a few that compose two."""
    rng = random.Random(seed)
    chosen = [(kind, is_odd, None) for kind in _KINDS for is_odd in (False, True)]
    chosen += [
        (rng.choice(_KINDS[:8]), k % 2 == 1, rng.choice(list(_FOLLOWING))) for k in range(_COMPOSED)
    ]
    plans = [
        Plan(
            kind.__name__[1:] + (f"_{following}{k}" if following else ""),
            partial(_in_arithmetic, kind, following),
            is_odd,
            tolerance=0.001 if kind is _activation else 0,  # See NumPy.gelu.
        )
        for k, (kind, is_odd, following) in enumerate(chosen)
    ]
    return draw_jobs(plans, rng, scale, suite, partial(load_suite, seed, scale))


def _in_arithmetic(kind: Callable[[Draw], Drawn], following: str | None, draw: Draw) -> Drawn:
    inputs, formula, dtype = kind(draw)
    steps = [draw.choice(_AROUND)] if "float" in dtype else []
    steps += [_FOLLOWING[following]] if following else []

    def whole(xp: Any, *arrays: Any) -> Any:
        result = formula(xp, *arrays)
        for step in steps:
            result = step(xp, result)
        return result

    return inputs, whole, dtype

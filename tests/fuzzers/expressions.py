"""Fuzzes expressions over views.

Programs that fit in memory are checked against NumPy. Those that pass through shapes which do not
are checked, in a small window, against each move's definition worked in Python's integers.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import pyck
from fuzzers.shared import (
    all_indices,
    any_backend,
    check_view,
    extreme,
    fenced,
    note,
    refusal,
    unguarded,
    vast,
    will_run,
)
from support import fused_cases
from support.backends import random_bytes
from support.move_cases import shuffled


def check_case(rng):
    with any_backend(rng, 0.25) as backend:
        return rng.choice([in_memory, beyond_memory])(rng, backend)


def in_memory(rng, backend):
    kind = rng.choice(fused_cases.KINDS)
    max_items = rng.choice([2_000, 20_000, 20_000 if backend.is_device else 200_000])
    program = fused_cases.draw_program(rng, kind, max_items, on_device=backend.is_device)
    program.change_margins(lambda layout: unguarded(rng, layout))
    note("%s", program)
    # The store of a device's program may itself need a kernel, for a cast or a scatter.
    if backend.is_device and (
        not will_run(rng, backend, program.views(backend)) or rng.random() < 0.9
    ):
        return "in memory, planned for a device"
    program.check(backend)
    return f"in memory, right on {'a device' if backend.is_device else 'the CPU'}"


@dataclass(frozen=True)
class Lazy:
    """A view, and its model: `at` takes an array of indices for each axis, and gives the values."""

    view: object
    shape: tuple[int, ...]
    at: Callable

    def then(self, call, shape, at):
        note("v = v%s  # %s", call, shape)
        view = eval(f"v{call}", {"v": self.view})
        assert view.shape == tuple(shape)
        return Lazy(view, tuple(shape), at)


def with_entry(values, axis, value):
    return [*values[:axis], value, *values[axis + 1 :]]


def amount(rng):
    return vast(rng) if rng.random() < 0.4 else rng.choice([0, 1, 2, 3, 16])


def permuted(rng, v):
    axes = shuffled(rng, range(len(v.shape)))
    shape = [v.shape[axis] for axis in axes]
    return v.then(f".permute{axes}", shape, lambda i: v.at([i[k] for k in np.argsort(axes)]))


def reshaped(rng, v):
    size = math.prod(v.shape)
    smooth = math.gcd(size, 2**12 * 3**4 * 5**2)
    *outer, last = fused_cases.factors(rng, smooth, rng.randint(1, 3))
    shape = rng.choice([shuffled(rng, [*outer, last * (size // smooth)]), shuffled(rng, v.shape)])

    def at(index):
        flat = sum(i * math.prod(shape[k + 1 :]) for k, i in enumerate(index))
        return v.at([flat // math.prod(v.shape[k + 1 :]) % n for k, n in enumerate(v.shape)])

    return v.then(f".reshape({shape})", shape, at)


def taken(v, axis, key):
    """Unless the slice is empty."""
    start, stop, step = key.indices(v.shape[axis])
    count = -((start - stop) // step)
    if count < 1:
        return v
    return v.then(
        f"[{(*[slice(None)] * axis, key)}]",
        with_entry(v.shape, axis, count),
        lambda i: v.at(with_entry(i, axis, start + i[axis] * step)),
    )


def sliced(rng, v):
    axis = rng.randrange(len(v.shape))
    n = v.shape[axis]
    start, stop = (rng.choice([None, None, extreme(rng), rng.randint(-n, n)]) for _ in range(2))
    step = rng.choice([1, -1, 2, -3, extreme(rng) or 1, rng.randint(1, n)])
    return taken(v, axis, slice(start, stop, step))


def broadcast(rng, v):
    shape = (amount(rng) + 1, *v.shape)
    return v.then(f".broadcast_to({shape})", shape, lambda i: v.at(i[1:]))


def padded(rng, v):
    axis, mode = rng.randrange(len(v.shape)), rng.choice(fused_cases.PAD_MODES)
    n, before, after = v.shape[axis], amount(rng), amount(rng)

    def at(index):
        i = index[axis] - before
        nearest, phase = np.minimum(np.maximum(i, 0), n - 1), i % max(2 * n - 2, 1)
        source = {"wrap": i % n, "reflect": np.minimum(phase, 2 * n - 2 - phase)}.get(mode, nearest)
        values = v.at(with_entry(index, axis, source))
        return values * (i == nearest) if mode == "constant" else values

    widths = with_entry([(0, 0)] * len(v.shape), axis, (before, after))
    return v.then(f".pad({widths}, {mode!r})", with_entry(v.shape, axis, before + n + after), at)


def windowed(rng, v):
    axis = rng.randrange(len(v.shape))
    n, step = v.shape[axis], amount(rng) + 1
    length = min(amount(rng) + 1, n)
    dilation = rng.choice([1, rng.randint(1, max((n - 1) // length, 1))])
    count = (n - 1 - (length - 1) * dilation) // step + 1
    return v.then(
        f".windows({length}, {axis}, step={step}, dilation={dilation})",
        [*with_entry(v.shape, axis, count), length],
        lambda i: v.at(with_entry(i[:-1], axis, i[axis] * step + i[-1] * dilation)),
    )


def combined(rng, v):
    """With itself, reversed."""
    axis = rng.randrange(len(v.shape))
    note("w = v")
    other = taken(v, axis, slice(None, None, -1))
    op = rng.choice([operator.sub, operator.add, operator.xor])
    note("v = %s(w, v)", op.__name__)
    return Lazy(op(v.view, other.view), v.shape, lambda i: op(v.at(i), other.at(i)))


def narrowed(rng, v):
    """A window of at most a few thousand items, which may take vast steps."""
    room = 4000
    for axis in shuffled(rng, range(len(v.shape))):
        n = v.shape[axis]
        count = min(n, room, rng.choice([1, 2, 7, 40]))
        room //= count
        step = rng.choice([1, 1, rng.randint(1, n // count), n // count])
        slack = n - 1 - (count - 1) * step
        start = rng.choice([0, slack, slack // 2, rng.randint(0, slack)])
        if count < n:
            v = taken(v, axis, slice(start, start + (count - 1) * step + 1, step))
    return v


def beyond_memory(rng, backend):
    shape, dtype = fused_cases.tiny_shape(rng, 0), np.dtype(rng.choice(["u1", "u2", "u4", "u8"]))
    values = random_bytes(math.prod(shape) * dtype.itemsize).view(dtype).reshape(shape)
    note("v = pyck.view(%s %s)", dtype, shape)
    x = fenced(rng, backend, values)
    v = Lazy(pyck.view(x.array), shape, lambda index: values[tuple(i.astype(int) for i in index)])
    moves = [permuted, reshaped, reshaped, sliced, broadcast, padded, padded, windowed, combined]
    for _ in range(rng.randint(1, 8)):
        try:
            v = rng.choice(moves)(rng, v)
        except ValueError as error:
            if "2**62" not in str(error) and "overflows" not in str(error):
                raise
    v = narrowed(rng, v)
    expected = v.at(all_indices(v.shape)).reshape(v.shape)
    try:
        outcome = check_view(rng, backend, v.view, expected)
    except ValueError as error:
        if "beyond 2**61" not in str(error) and "evaluate a part" not in str(error):
            raise
        outcome = refusal(error)
    x.assert_unchanged()
    return f"beyond memory, {outcome}"

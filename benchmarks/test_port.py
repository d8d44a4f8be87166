"""Times the port's kernels beside NumPy, or torch on a GPU, on cases drawn from a seed."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cases import Case, draw_shape
from pyck import ck, ck_tile
from results import PYCK
from test_permute import test_copy  # noqa: F401

_CASES_IN_KIND = 12
_BYTES = {"cpu": (2**20, 2**23, 2**27), "cuda": (2**28,)}
_SWAP = (0, 2, 1)


@dataclass(frozen=True)
class PortCase(Case):
    """`kernel` gives the permuted input, times 2 if it is element-wise."""

    kernel: str = ""
    size: str = ""


def _matrices(rng: random.Random, items: int, *, odd: bool) -> tuple[int, ...]:
    """A batch of matrices whose sides are at least 64, and are odd or else multiples of 16."""
    area = 2 ** rng.uniform(14, math.log2(items))
    height = 2 ** rng.uniform(6, math.log2(area / 64))
    sides = [round(n) | 1 if odd else 16 * round(n / 16) for n in (height, area / height)]
    return (max(1, round(items / math.prod(sides))), *sides)


def _draw(rng: random.Random, kind: str, turn: int, nbytes: int) -> PortCase:
    """Item sizes take turns. A kind that says nothing of its lengths has any, from 2 up."""
    kernel, _, form = kind.partition(", ")
    dtypes = {"batched_transpose": "u1 f2 f4", "generic_permute": "u1 f2 f4 f8"}.get(
        kernel, "f4 f2"
    )
    dtype = np.dtype(dtypes.split()[turn % len(dtypes.split())])
    items = nbytes // dtype.itemsize
    if form in ("aligned", "odd", "transposing"):
        odd = form == "odd" or (form == "transposing" and turn % 4 >= 2)
        shape, axes = _matrices(rng, items, odd=odd), _SWAP
    else:
        rank = rng.randint(2, 8) if kernel == "generic_permute" else 3
        shape = draw_shape(rng, items, rank, rounded=False)
        axes = _SWAP if kernel == "batched_transpose" else tuple(rng.sample(range(rank), rank))
        axes = (0, 1, 2) if form == "contiguous" else axes
    return PortCase(kind, "", dtype, shape, axes, kernel, f"{nbytes / 2**20:.3g} MiB")


KINDS = (
    "batched_transpose, aligned",
    "batched_transpose, odd",
    "batched_transpose",
    "generic_permute",
    "kernel_elementwise, contiguous",
    "kernel_elementwise, transposing",
    "kernel_elementwise",
    "kernel_elementwise_dual",
    "kernel_batched_elementwise",
)


def own_cases(options: Any) -> list[PortCase]:
    rng, sizes = random.Random(options.drawn_seed), _BYTES[options.device]
    cases = []
    for number, kind in enumerate(KINDS):
        for turn in range(_CASES_IN_KIND):
            nbytes = max(2**16, int(options.scale * sizes[turn * len(sizes) // _CASES_IN_KIND]))
            case = _draw(rng, kind, turn, nbytes)
            cases.append(replace(case, name=f"port{number}_{turn:02}"))
    return cases


def _permuted(x: Any, axes: tuple[int, ...]) -> Any:
    return x.transpose(axes) if isinstance(x, np.ndarray) else x.permute(axes)


def _own_job(case: PortCase, x: Any, out: Any) -> Callable[[], Any]:
    source, double = _permuted(x, case.axes), ck.Scale(2)
    if case.kernel == "batched_transpose":
        return lambda: ck_tile.batched_transpose(x, out=out)
    if case.kernel == "generic_permute":
        return lambda: ck_tile.generic_permute(x, case.axes, out=out)
    if case.kernel == "kernel_elementwise_dual":  # Each problem is a half.
        half = len(out) // 2
        inputs, outs = (source[:half], source[half:]), (out[:half], out[half:])
        return lambda: ck.kernel_elementwise_dual(double, *inputs, out=outs)
    kernel = getattr(ck, case.kernel)
    return lambda: kernel(double, source, out=out)


def _peers_job(case: PortCase, x: Any, out: Any) -> Callable[[], Any]:
    source, scales = _permuted(x, case.axes), case.kernel.startswith("kernel")
    if isinstance(x, np.ndarray):
        return (
            (lambda: np.multiply(source, 2, out=out)) if scales else lambda: np.copyto(out, source)
        )
    import torch

    return (lambda: torch.mul(source, 2, out=out)) if scales else lambda: out.copy_(source)


def _bytes_of(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        return array.view(np.uint8).copy()
    import torch

    return array.view(torch.uint8).clone()


def test_kernel(device, case, finish, measure):
    x, out = device.arrays(case)
    finish(_peers_job(case, x, out)())
    expected = _bytes_of(out)
    device.arrays(case)  # Poisons the output again.
    measure(PYCK, _own_job(case, x, out), lambda _: bool((_bytes_of(out) == expected).all()))


def test_peer(device, case, measure):
    job = _peers_job(case, *device.arrays(case))
    measure("numpy" if device.name == "cpu" else "torch", job, in_full=True)

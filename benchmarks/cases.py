"""The permutes that are measured: two fixed suites, one drawn from a seed, and sweeps of sizes."""

import math
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np

SUITES = ("ttc57", "practice", "random")

_RANDOM_CASES = 32
_RANDOM_BYTES = 200_000_000
_RANDOM_DTYPES = ("uint8", "float16", "float32", "float64")

_SWEPT_BYTES = [2**power for power in range(10, 32)]


@dataclass(frozen=True)
class Case:
    """out = transpose(x, axes), where x has this dtype and shape and both are C-contiguous."""

    suite: str
    name: str
    dtype: np.dtype
    shape: tuple[int, ...]
    axes: tuple[int, ...]

    @property
    def out_shape(self) -> tuple[int, ...]:
        return tuple(self.shape[axis] for axis in self.axes)

    @property
    def nbytes(self) -> int:
        """The size of x, and so of the plain copy that the case is held against."""
        return math.prod(self.shape) * self.dtype.itemsize

    def __str__(self) -> str:
        return f"{self.dtype} {'x'.join(map(str, self.shape))} {','.join(map(str, self.axes))}"


def load_suite(suite: str, seed: int = 0) -> list[Case]:
    """The cases of one of SUITES. Only `random` depends on the seed."""
    if suite == "random":
        rng = random.Random(seed)
        return [_draw_case(rng, index) for index in range(_RANDOM_CASES)]
    return _read_fixed_suites()[suite]


def _square(items: int) -> tuple[int, int]:
    """Powers of two, one at most twice the other."""
    rows = 2 ** (items.bit_length() // 2)
    return rows, items // rows


def _odd(items: int) -> tuple[int, int]:
    rows = math.isqrt(items * 4 // 5) | 1
    return rows, items // rows | 1


# The dtype, the shape for a number of items, and the axes.
SWEEPS = {
    "square_u8": ("uint8", _square, (1, 0)),
    "square_f32": ("float32", _square, (1, 0)),
    "odd_u8": ("uint8", _odd, (1, 0)),
    "odd_f16": ("float16", _odd, (1, 0)),
    "rgb_to_planar_u8": ("uint8", lambda items: (*_odd(items // 3), 3), (2, 0, 1)),
}


def sweep(kind: str, scale: float = 1) -> list[Case]:
    """One of SWEEPS, each case about twice the one before. `scale` moves the upper end."""
    name, shape_for, axes = SWEEPS[kind]
    dtype = np.dtype(name)
    sizes = (size for size in _SWEPT_BYTES if size <= scale * _SWEPT_BYTES[-1])
    return [Case("sizes", kind, dtype, shape_for(size // dtype.itemsize), axes) for size in sizes]


def _read_fixed_suites() -> dict[str, list[Case]]:
    suites: dict[str, list[Case]] = {}
    for line in Path(__file__).with_name("cases.txt").read_text().splitlines():
        if line.startswith("["):
            suite = line.strip("[]")
            suites[suite] = []
        elif line and not line.startswith("#"):
            name, dtype, *numbers = line.split()
            shape, axes = (tuple(map(int, text.split(","))) for text in numbers)
            suites[suite].append(Case(suite, name, np.dtype(dtype), shape, axes))
    return suites


def _draw_case(rng: random.Random, index: int) -> Case:
    """Item sizes take turns, and every other round of them has rounded lengths."""
    turn, position = divmod(index, len(_RANDOM_DTYPES))
    dtype = np.dtype(_RANDOM_DTYPES[position])
    rank = rng.randint(2, 8)
    shape = draw_shape(rng, _RANDOM_BYTES // dtype.itemsize, rank, rounded=turn % 2 == 0)
    # No axis has length 1, so the identity is the only permutation that is a plain copy.
    axes = identity = tuple(range(rank))
    while axes == identity:
        axes = tuple(rng.sample(identity, rank))
    return Case("random", f"random{index + 1:02}", dtype, shape, axes)


def draw_shape(rng: random.Random, items: int, rank: int, *, rounded: bool) -> tuple[int, ...]:
    """Lengths of 2 or more whose product is within a tenth of `items`."""
    while True:
        # Each axis has a factor of 2, and a uniformly drawn share of the logarithm of the rest.
        weights = [rng.expovariate(1) for _ in range(rank)]
        lengths = [2 * (items / 2**rank) ** (weight / sum(weights)) for weight in weights]
        shape = tuple(map(_round_length if rounded else round, lengths))
        if abs(math.prod(shape) - items) <= items / 10:
            return shape


def _round_length(length: float) -> int:
    """The nearest power of two below 16, and the nearest multiple of 16 from there on."""
    return 2 ** round(math.log2(length)) if length < 16 else 16 * round(length / 16)

"""The order in which a thread visits a box, one vector access at a time."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, SupportsIndex, final

import numpy as np

from pyck._ext import curve_digits
from pyck._port.integers import Integers, integer, integers
from pyck.ck import _pictures

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@final
@dataclass(frozen=True, init=False)
class SpaceFillingCurve:
    """Tiles a box of `lengths` with accesses of `scalars_per_access`.

    `order` lists the dimensions from slowest to fastest. A snake moves by one access, along one
    dimension, at each step.
    """

    lengths: tuple[int, ...]
    order: tuple[int, ...]
    scalars_per_access: tuple[int, ...]
    snake: bool

    def __init__(
        self, lengths: Integers, order: Integers, scalars_per_access: Integers, snake: bool = True
    ) -> None:
        box, levels = integers(lengths, "lengths"), integers(order, "order")
        widths = integers(scalars_per_access, "scalars_per_access")
        if sorted(levels) != list(range(len(box))):
            raise ValueError(f"order {levels} must name each dimension of lengths {box} once")
        if len(widths) != len(box):
            raise ValueError(f"scalars_per_access {widths} needs one entry for each of {box}")
        for dimension, (length, width) in enumerate(zip(box, widths, strict=True)):
            if length < 1 or width < 1 or length % width:
                raise ValueError(
                    f"dimension {dimension} has length {length}, which is not a positive multiple "
                    f"of its {width} scalars per access"
                )
        integer(math.prod(box), f"the product of lengths {box}")
        vars(self).update(lengths=box, order=levels, scalars_per_access=widths, snake=bool(snake))

    @property
    def scalar_per_vector(self) -> int:
        return math.prod(self.scalars_per_access)

    @property
    def num_access(self) -> int:
        return math.prod(self.lengths) // self.scalar_per_vector

    def index(self, access: SupportsIndex) -> tuple[int, ...]:
        """The index of the first scalar of that access."""
        number = integer(access, "the access number")
        if not 0 <= number < self.num_access:
            raise ValueError(f"there is no access {number}: they run 0 to {self.num_access - 1}")
        widths = self.scalars_per_access
        counts = [self.lengths[k] // widths[k] for k in self.order]
        digits = dict(zip(self.order, curve_digits(number, counts, self.snake), strict=True))
        return tuple(digits[k] * width for k, width in enumerate(widths))

    def step_between(self, start: SupportsIndex, end: SupportsIndex) -> tuple[int, ...]:
        return tuple(map(int.__sub__, self.index(end), self.index(start)))

    def forward_step(self, access: SupportsIndex) -> tuple[int, ...]:
        return self.step_between(access, integer(access, "the access number") + 1)

    def backward_step(self, access: SupportsIndex) -> tuple[int, ...]:
        return self.step_between(access, integer(access, "the access number") - 1)

    def plot(self) -> "Figure":
        """Draws the path. The last dimension runs across, the others down."""
        _pictures.require_drawable(self.lengths)
        indices = np.array([self.index(access) for access in range(self.num_access)], np.int64)
        return _pictures.draw_curve(self.lengths, self.scalars_per_access, indices)

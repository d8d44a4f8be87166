"""Which encodings `load_tile_transpose` accepts, and which it gives back."""

import dataclasses
import operator
from typing import TYPE_CHECKING, Any, ClassVar, SupportsIndex

import numpy as np

from pyck._ext import EncodingValue
from pyck.ck_tile import _pictures
from pyck.ck_tile._distribution import (
    from_value,
    tile_distribution,
    tile_distribution_encoding,
    to_value,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LANE_GROUP_SIZES = (16, 32, 64)


@dataclasses.dataclass(frozen=True)
class QuadMatch:
    """How an encoding compares with the quad of one size. It is true if all five rules hold.

    Attributes:
        failures: For each rule that does not hold, its name and what it needs.
    """

    dims_valid: bool
    suffix_valid_dim0: bool
    suffix_valid_dim1: bool
    ps_mapping_valid: bool
    ys_mapping_valid: bool
    failures: tuple[str, ...]

    @property
    def value(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.value


@dataclasses.dataclass(frozen=True)
class Validation:
    """Whether an encoding matches a quad of any size. It is true if so.

    Attributes:
        lane_group_size: That size, or 0.
        failures: Those at the smallest of the sizes that come closest.
    """

    lane_group_size: int
    failures: tuple[str, ...]

    @property
    def value(self) -> bool:
        return self.lane_group_size != 0

    def __bool__(self) -> bool:
        return self.value


def _names(factors: list[tuple[int, int]]) -> str:
    names = (f"{f'H{major - 1}' if major else 'R'}[{minor}]" for major, minor in factors)
    return ", ".join(names) or "nothing"


class DefaultTranspose:
    """The rules of the transposing load, for items of the size of `dtype`.

    A quad is the tile that one group of 16, 32 or 64 lanes transposes, 8 bytes to a lane. An
    encoding can be loaded if it ends with an input quad; the reverse direction asks instead whether
    it can come out of a load. As in C++, every item size but 2 is treated as 1.
    """

    transpose_dims: ClassVar[tuple[int, int]] = (1, 0)

    def __init__(self, dtype: Any) -> None:
        self._dtype = np.dtype(dtype)

    def __repr__(self) -> str:
        return f"DefaultTranspose({str(self._dtype)!r})"

    def QuadInputEncoding(self, lane_group_size: SupportsIndex) -> tile_distribution_encoding:  # noqa: N802
        """What one group of lanes addresses."""
        return from_value(self._quad(lane_group_size, output=False))

    def QuadOutputEncoding(self, lane_group_size: SupportsIndex) -> tile_distribution_encoding:  # noqa: N802
        """What it receives."""
        return from_value(self._quad(lane_group_size, output=True))

    def ValidationTraitsImpl(  # noqa: N802
        self,
        encoding: tile_distribution_encoding,
        reverse_direction: bool,
        lane_group_size: SupportsIndex,
    ) -> QuadMatch:
        """Judges each of the five rules, at one size of lane group."""
        value, quad = to_value(encoding), self._quad(lane_group_size, output=reverse_direction)
        (_, *hs), ps, ys = value.parts()
        h0, h1 = (hs[dim] if dim < len(hs) else [] for dim in (0, 1))
        quad_lists, (quad_p,), _ = quad.parts()
        from_the_end = [(major, minor - len(quad_lists[major])) for major, minor in quad_p]
        needs = {
            "dims_valid": f"there must be 2 X dimensions, not {len(hs)}",
            "suffix_valid_dim0": f"H0 must end with {quad_lists[1]}, but is {h0}",
            "suffix_valid_dim1": f"H1 must end with {quad_lists[2]}, but is {h1}",
            "ps_mapping_valid": f"the last P must end with {_names(from_the_end)}, "
            f"but owns {_names(ps[-1] if ps else [])}",
            "ys_mapping_valid": f"the last Y must own H1[-1], but owns {_names(ys[-1:])}",
        }
        flags = value.match_quad(quad)
        failures = tuple(
            f"{rule}: for {lane_group_size} lanes, {need}"
            for rule, need in needs.items()
            if not flags[rule]
        )
        return QuadMatch(**flags, failures=failures)

    def ValidationTraits(  # noqa: N802
        self, encoding: tile_distribution_encoding, reverse_direction: bool = False
    ) -> Validation:
        """Finds the size of lane group at which all five rules hold."""
        size = to_value(encoding).find_lane_group_size(self._dtype.itemsize, reverse_direction)
        matches = (
            self.ValidationTraitsImpl(encoding, reverse_direction, lanes)
            for lanes in _LANE_GROUP_SIZES
        )
        return Validation(size, min((match.failures for match in matches), key=len))

    def plot(self, encoding: tile_distribution_encoding) -> "Figure":
        """Draws a load with `encoding`: who addresses each element, and who receives it."""
        output = _transposed(self, encoding, reverse=False).transposed_dstr_encode
        return _pictures.draw_transpose(tile_distribution(encoding), tile_distribution(output))

    def _quad(self, lanes: SupportsIndex, *, output: bool) -> EncodingValue:
        if operator.index(lanes) not in _LANE_GROUP_SIZES:
            raise ValueError(f"a lane group has 16, 32 or 64 lanes, not {lanes}")
        return EncodingValue.quad(self._dtype.itemsize, operator.index(lanes), output)


@dataclasses.dataclass(frozen=True)
class Transposed:
    lane_group_size: int
    transposed_dstr_encode: tile_distribution_encoding


def _transposed(
    policy: DefaultTranspose, encoding: tile_distribution_encoding, *, reverse: bool
) -> Transposed:
    validation = policy.ValidationTraits(encoding, reverse)
    if not validation:
        raise ValueError(
            f"under {policy}, no transposing load {'gives' if reverse else 'takes'} {encoding}:\n  "
            + "\n  ".join(validation.failures)
        )
    size = validation.lane_group_size
    source, target = policy._quad(size, output=reverse), policy._quad(size, output=not reverse)
    return Transposed(size, from_value(to_value(encoding).transposed(source, target)))


def OutputTileDistributionTraits(encoding: tile_distribution_encoding, dtype: Any) -> Transposed:  # noqa: N802
    """What comes out of a load with `encoding`: `lane_group_size` and `transposed_dstr_encode`.

    Raises:
        ValueError: The encoding cannot be loaded. The message names the rules that it fails.
    """
    return _transposed(DefaultTranspose(dtype), encoding, reverse=False)


def InputTileDistributionTraits(encoding: tile_distribution_encoding, dtype: Any) -> Transposed:  # noqa: N802
    """What to load with, so that `encoding` comes out. Undoes `OutputTileDistributionTraits`."""
    return _transposed(DefaultTranspose(dtype), encoding, reverse=True)

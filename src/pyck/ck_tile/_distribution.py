"""Encodings, and the distributions that well-formed ones describe."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pyck._ext import EncodingValue
from pyck._port.integers import Integers, integers
from pyck.ck_tile import _pictures

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# In the order of Flaw::Kind.
_FLAWS = (
    None,
    "factor {} must be at least 1",
    "a P or a Y names factor {}, which the encoding lacks",
    "a Y owns factor {}, but only a P can own a factor of R",
    "factor {} has two owners",
    "factor {} is owned by no P and no Y",
    "at factor {} the product of the factors passes 2147483647",
)


def _lists(lists: Iterable[Integers], name: str) -> tuple[tuple[int, ...], ...]:
    if not isinstance(lists, Iterable):
        raise TypeError(f"{name} must be a sequence of sequences of integers, not {lists!r}")
    return tuple(integers(values, f"{name}[{k}]", 32) for k, values in enumerate(lists))


def _factors(majors: Sequence[int], minors: Sequence[int]) -> list[tuple[int, int]]:
    return list(zip(majors, minors, strict=True))


@dataclasses.dataclass(frozen=True, init=False)
class tile_distribution_encoding:  # noqa: N801
    """Says which thread holds each element of a tile, and in which register.

    A factor is named (major, minor): major 0 is R, major `i + 1` is the H of dimension `i`, and
    minor is the place in that list. An encoding need not be well formed.

    Args:
        rs_lengths: R: factors of no dimension, along which threads hold copies.
        hs_lengthss: H: the factors of each dimension X of the tile, most significant first.
        ps_to_rhss_major: For each thread coordinate P, the majors of the factors that it owns.
        ps_to_rhss_minor: Their minors.
        ys_to_rhs_major: For each register coordinate Y, the major of its one factor.
        ys_to_rhs_minor: Their minors.
    """

    rs_lengths: tuple[int, ...]
    hs_lengthss: tuple[tuple[int, ...], ...]
    ps_to_rhss_major: tuple[tuple[int, ...], ...]
    ps_to_rhss_minor: tuple[tuple[int, ...], ...]
    ys_to_rhs_major: tuple[int, ...]
    ys_to_rhs_minor: tuple[int, ...]

    def __init__(
        self,
        rs_lengths: Integers,
        hs_lengthss: Iterable[Integers],
        ps_to_rhss_major: Iterable[Integers],
        ps_to_rhss_minor: Iterable[Integers],
        ys_to_rhs_major: Integers,
        ys_to_rhs_minor: Integers,
    ) -> None:
        vars(self).update(
            rs_lengths=integers(rs_lengths, "rs_lengths", 32),
            hs_lengthss=_lists(hs_lengthss, "hs_lengthss"),
            ps_to_rhss_major=_lists(ps_to_rhss_major, "ps_to_rhss_major"),
            ps_to_rhss_minor=_lists(ps_to_rhss_minor, "ps_to_rhss_minor"),
            ys_to_rhs_major=integers(ys_to_rhs_major, "ys_to_rhs_major", 32),
            ys_to_rhs_minor=integers(ys_to_rhs_minor, "ys_to_rhs_minor", 32),
        )
        if [*map(len, self.ps_to_rhss_major)] != [*map(len, self.ps_to_rhss_minor)]:
            raise ValueError(
                "give one minor for each major, but the P's have the majors "
                f"{self.ps_to_rhss_major} and the minors {self.ps_to_rhss_minor}"
            )
        if len(self.ys_to_rhs_major) != len(self.ys_to_rhs_minor):
            raise ValueError(
                "give one minor for each major, but the Y's have the majors "
                f"{self.ys_to_rhs_major} and the minors {self.ys_to_rhs_minor}"
            )


def to_value(encoding: tile_distribution_encoding) -> EncodingValue:
    if not isinstance(encoding, tile_distribution_encoding):
        raise TypeError(f"expected a tile_distribution_encoding, not {encoding!r}")
    return EncodingValue(
        [encoding.rs_lengths, *encoding.hs_lengthss],
        [*map(_factors, encoding.ps_to_rhss_major, encoding.ps_to_rhss_minor)],
        _factors(encoding.ys_to_rhs_major, encoding.ys_to_rhs_minor),
    )


def from_value(value: EncodingValue) -> tile_distribution_encoding:
    (rs, *hs), ps, ys = value.parts()
    majors, minors = ([[factor[k] for factor in owned] for owned in [*ps, ys]] for k in (0, 1))
    return tile_distribution_encoding(rs, hs, majors[:-1], minors[:-1], majors[-1], minors[-1])


@dataclasses.dataclass(frozen=True)
class tile_distribution:  # noqa: N801
    """A well-formed encoding, with its map from a thread's P and a register's Y to the tile's X.

    Attributes:
        encoding: What it was made from.
        lengths: The tile's shape.
        p_lengths: Threads are numbered by the row-major rank of their P over these.
        y_lengths: Registers are numbered by the row-major rank of their Y over these.
    """

    encoding: tile_distribution_encoding
    lengths: tuple[int, ...] = dataclasses.field(init=False)
    p_lengths: tuple[int, ...] = dataclasses.field(init=False)
    y_lengths: tuple[int, ...] = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        value = to_value(self.encoding)
        kind, factor = value.find_flaw()
        if flaw := _FLAWS[kind]:
            raise ValueError(f"{flaw.format(factor)}, in {self.encoding}")
        xs, ps, ys = map(tuple, value.x_p_y_lengths())
        vars(self).update(lengths=xs, p_lengths=ps, y_lengths=ys)

    def calculate_index(self, ps: Integers, ys: Integers | None = None) -> tuple[int, ...]:
        """The X that thread `ps` holds at `ys`, which is all zeros by default."""
        return tuple(self._map(self._row(ps, ys))[0].tolist())

    def calculate_rs_index_from_ps_index(self, ps: Integers) -> tuple[int, ...]:
        """Which copy thread `ps` holds: its digit of each factor of R."""
        return tuple(self._map(self._row(ps, None))[1].tolist())

    def indices(self) -> NDArray[np.int32]:
        """The whole map: `indices()[thread, register]` is an X."""
        lengths = self.p_lengths + self.y_lengths
        shape = (math.prod(self.p_lengths), math.prod(self.y_lengths))
        ps_ys = np.empty((*shape, len(lengths)), np.int32)
        rest = np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
        for k in reversed(range(len(lengths))):
            rest, ps_ys[..., k] = np.divmod(rest, lengths[k])
        return self._map(ps_ys)[0]

    def plot(self) -> "Figure":
        """Draws a tile of one or two dimensions, with each element's thread and register."""
        return _pictures.draw_distribution(self)

    def _row(self, ps: Integers, ys: Integers | None) -> NDArray[np.int32]:
        row: list[int] = []
        for name, given, lengths in [("ps", ps, self.p_lengths), ("ys", ys, self.y_lengths)]:
            index = (0,) * len(lengths) if given is None else integers(given, name, 32)
            if len(index) != len(lengths):
                raise ValueError(f"{name}={index} needs one entry for each length of {lengths}")
            if not all(0 <= i < length for i, length in zip(index, lengths, strict=True)):
                raise IndexError(f"{name}={index} lies outside the lengths {lengths}")
            row += index
        return np.array(row, np.int32)

    def _map(self, ps_ys: NDArray[np.int32]) -> tuple[NDArray[Any], NDArray[Any]]:
        rows = ps_ys.shape[:-1]
        xs = np.zeros((*rows, len(self.lengths)), np.int32)
        rs = np.zeros((*rows, len(self.encoding.rs_lengths)), np.int32)
        addresses = (array.ctypes.data for array in (ps_ys, xs, rs))
        to_value(self.encoding).map_indices(math.prod(rows), *addresses)
        return xs, rs


def make_static_tile_distribution(encoding: tile_distribution_encoding) -> tile_distribution:
    """The distribution that `encoding` describes.

    Raises:
        ValueError: Some factor other than a 1 has no owner, or some factor has two.
    """
    return tile_distribution(encoding)

"""Composable Kernel's `ck_tile`: tile distributions, transposing loads and two kernels."""

from pyck.ck_tile._distribution import (
    make_static_tile_distribution,
    tile_distribution,
    tile_distribution_encoding,
)
from pyck.ck_tile._kernels import batched_transpose, generic_permute
from pyck.ck_tile._transpose import (
    DefaultTranspose,
    InputTileDistributionTraits,
    OutputTileDistributionTraits,
)

__all__ = [
    "DefaultTranspose",
    "InputTileDistributionTraits",
    "OutputTileDistributionTraits",
    "batched_transpose",
    "generic_permute",
    "make_static_tile_distribution",
    "tile_distribution",
    "tile_distribution_encoding",
]

"""The formats, and the blocks that each allows."""

import numbers
import operator
from typing import Any, NamedTuple

import numpy as np

# A length for each of the last axes, or None for all of one; or None for the whole tensor.
Block = tuple[int | None, ...] | None


class Format(NamedTuple):
    name: str
    elements: tuple[str, ...]  # the dtypes that its values may have, the usual one first
    scales: str
    block: Block = None  # if the format fixes it

    @property
    def is_packed(self) -> bool:
        return self.elements == _FOUR_BITS

    @property
    def has_tensor_scale(self) -> bool:
        return self.name == "nvfp4"

    def checked_tensor_scale(self, given: Any) -> Any:
        """A number becomes an array, so that another one needs no new trace."""
        if not self.has_tensor_scale:
            raise ValueError(f"{self.name} has no tensor_scale, but it was given as {given!r}")
        if given is None:
            raise ValueError(f"{self.name} needs its tensor_scale: give 1 if there is none")
        if not isinstance(given, numbers.Real):
            return given
        with np.errstate(all="ignore"):
            scale = np.array(given, np.float32)
        if not 0 < scale < np.inf:
            raise ValueError(f"tensor_scale must be positive and finite in float32, not {given!r}")
        return scale


_EIGHT_BITS, _FOUR_BITS = ("float8_e4m3fn", "float8_e5m2"), ("float4_e2m1fn",)

FORMATS = {
    each.name: each
    for each in (
        Format("fp8", _EIGHT_BITS, "float32"),
        Format("int8", ("int8",), "float32"),
        Format("mxfp8", _EIGHT_BITS, "float8_e8m0fnu", (1, 32)),
        Format("mxfp4", _FOUR_BITS, "float8_e8m0fnu", (1, 32)),
        Format("nvfp4", _FOUR_BITS, "float8_e4m3fn", (1, 16)),
    )
}


def format_named(name: Any) -> Format:
    if not isinstance(name, str) or name not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(map(repr, FORMATS))}, not {name!r}")
    return FORMATS[name]


def checked_block(format: Format, given: Any) -> Block:
    if given is None:
        return format.block
    try:
        entries = given if isinstance(given, (tuple, list)) else (given,)
        block = tuple([None if n is None else operator.index(n) for n in entries])
    except TypeError:
        block = ()
    if not block or bool in map(type, entries) or any(n is not None and n < 1 for n in block):
        raise ValueError(
            "block must have a positive integer, or None for all of it, for each of the last axes, "
            f"such as (1, 128); but it is {given!r}"
        )
    if format.block is None:
        return block
    if block[-1] != format.block[-1] or set(block[:-1]) - {1}:
        raise ValueError(f"{format.name} always has blocks of {format.block}, not {given!r}")
    return format.block

"""Reads the integers that callers give to pyck.ck and pyck.ck_tile."""

import operator
from collections.abc import Iterable
from typing import SupportsIndex

Integers = Iterable[SupportsIndex]


def integer(value: SupportsIndex, name: str, bits: int = 64) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    number = operator.index(value)
    if abs(number) >> (bits - 1):
        raise ValueError(f"{name} is {number}, which overflows a {bits}-bit index")
    return number


def integers(values: Integers, name: str, bits: int = 64) -> tuple[int, ...]:
    if type(values) is tuple and all(type(n) is int and abs(n) < 1 << bits - 1 for n in values):
        return values  # The common case, without the cost of naming each entry.
    if isinstance(values, (set, frozenset, dict, str, bytes)) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a sequence of integers, not {values!r}")
    return tuple(integer(value, f"entry {k} of {name}", bits) for k, value in enumerate(values))

"""Generalises data that is made for concrete lengths to torch's symbolic ones.

The data is made at many sizes, and each integer in it that changes gets a law. A symbol on which
anything depends by no law is fixed, by a guard.
"""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from pyck._frameworks.fitting import find_law
from pyck._frameworks.torch_programs import filled, hint_of

_NEIGHBOURS = range(-17, 18)
_FACTORS = (2, 3, 5, 64, 1021)

Values = dict[Any, int]  # of sympy's symbols
Maker = Callable[[Sequence[int]], Any]  # It gives nested dicts and lists for some lengths.
Check = Callable[[Any, Sequence[int]], bool]  # whether some data serves for some lengths


def _split(data: Any, integers: list[int]) -> Any:
    """With ... in place of each integer, which is appended."""
    if isinstance(data, dict):
        return {name: _split(each, integers) for name, each in data.items()}
    if isinstance(data, (list, tuple)):
        return [_split(each, integers) for each in data]
    if type(data) is int:
        integers.append(data)
    return ... if type(data) is int else data


def _joined(outline: Any, items: Iterator[Any]) -> Any:
    if isinstance(outline, dict):
        return {name: _joined(each, items) for name, each in outline.items()}
    if isinstance(outline, list):
        return [_joined(each, items) for each in outline]
    return next(items) if outline is ... else outline


def _expression(length: Any) -> Any:
    return length.node.expr


def generalised(
    make: Maker, lengths: Sequence[Any], least: int, check: Check | None
) -> tuple[Any, list[Any]]:
    """The data with {"number": k} for each integer that varies, and those numbers.

    No law is drawn from a symbol below `least`. The sizes there that fail the check are listed in
    the data as "unserved": pairs of a length and such a size.
    """
    sampler = _Sampler(make, lengths, least)
    while groups := sampler.find_groups():
        samples = {k: sampler.samples_of(group) for k, group in enumerate(groups)}
        fitted = _fit(
            sampler, [*(s for each in samples.values() for s in each), *sampler.mixed(samples)]
        )
        if fitted is None:
            lawless = [groups[k] for k, own in samples.items() if _fit(sampler, own) is None]
        else:
            lawless = [g for g in groups if check and _list_unserved(sampler, g, check, *fitted)]
            if not lawless:
                return fitted
        for group in lawless or groups[-1:]:
            sampler.fix(group)
    return make(list(map(hint_of, lengths))), []


def _fit(sampler: "_Sampler", samples: list[Values]) -> tuple[dict[str, Any], list[Any]] | None:
    traced = [sampler.trace(values) for values in samples]
    outline = traced[0][0]
    if any(other != outline for other, _ in traced):
        return None
    symbolic = list({_expression(n): n for n in sampler.symbolic()}.values())
    points = [[_value_of(n, sampler.hints | values) for n in symbolic] for values in samples]
    holes: dict[tuple[int, ...], Any] = {}
    numbers: list[Any] = []
    columns = list(zip(*(integers for _, integers in traced), strict=True))
    for column in dict.fromkeys(columns):
        if len(set(column)) == 1:
            holes[column] = column[0]
        elif (law := find_law(points, column)) is None:
            return None
        else:
            holes[column] = {"number": len(numbers)}
            numbers.append(law(symbolic))
    return _joined(outline, map(holes.__getitem__, columns)), numbers


def _list_unserved(
    sampler: "_Sampler", group: list[Any], check: Check, data: dict[str, Any], numbers: list[Any]
) -> bool:
    """Adds to the data and its numbers. Returns whether the size that was given is unserved."""
    length = sampler.lengths_with(group)[0]
    for size in range(sampler.least):
        values = sampler.hints | dict.fromkeys(group, size)
        with contextlib.suppress(Exception), warnings.catch_warnings():  # A failure is unserved.
            warnings.simplefilter("ignore")
            own = filled(data, tuple(_value_of(n, values) for n in numbers))
            if check(own, [_value_of(n, values) for n in sampler.lengths]):
                continue
        if values == sampler.hints:
            return True
        data.setdefault("unserved", []).append(
            [{"number": len(numbers)}, _value_of(length, values)]
        )
        numbers.append(length)
    return False


def _value_of(length: Any, values: Values) -> int:
    return length if type(length) is int else int(_expression(length).xreplace(values))


class _Sampler:
    """Makes the data at other values of the symbols."""

    def __init__(self, make: Maker, lengths: Sequence[Any], least: int) -> None:
        self._make, self.lengths, self.least = make, lengths, least
        self._trace = functools.cache(self._trace_at)
        self.hints: Values = {}
        for length in self.symbolic():
            self._shapes = length.node.shape_env
            known = getattr(self._shapes, "backed_var_to_val", None) or self._shapes.var_to_val
            for symbol in sorted(_expression(length).free_symbols, key=str):
                if symbol not in known:
                    int(length)  # It has no value to trace with, and torch says so.
                self.hints[symbol] = int(known[symbol])

    def symbolic(self) -> list[Any]:
        return [n for n in self.lengths if type(n) is not int and _expression(n).free_symbols]

    def trace(self, values: Values) -> Any:
        """The outline of its data and the integers, or None if the function fails."""
        return self._trace(tuple(_value_of(n, self.hints | values) for n in self.lengths))

    def _trace_at(self, lengths: tuple[int, ...]) -> Any:
        integers: list[int] = []
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return _split(self._make(lengths), integers), integers
        except Exception:  # It would fail when it is called at this size, too.
            return None

    def find_groups(self) -> list[list[Any]]:
        """The symbols that can vary: each alone, or with those that the function needs equal."""
        free = [
            s for s in self.hints if any(s in _expression(n).free_symbols for n in self.symbolic())
        ]
        groups = [[symbol] for symbol in free if self._varies([symbol])]
        bound = [symbol for symbol in free if [symbol] not in groups]
        for hint in dict.fromkeys(map(self.hints.get, bound)):
            equal = [symbol for symbol in bound if self.hints[symbol] == hint]
            if self._varies(equal):
                groups.append(equal)
                self._equate(equal)
            else:
                self.fix(equal)
        return groups

    def _varies(self, group: list[Any]) -> bool:
        return len(self.samples_of(group)) > 2

    def samples_of(self, group: list[Any]) -> list[Values]:
        """The first is at the size that was given, or as near to it as serves."""
        hint, bounds = self.hints[group[0]], [self._shapes.var_to_range[each] for each in group]
        low, high = max(self.least, *(b.lower for b in bounds)), min(b.upper for b in bounds)
        sizes = [hint, *(hint * f for f in _FACTORS), *(hint + d for d in _NEIGHBOURS), low]
        sizes += [high] if high < 2**31 else []
        samples = [dict.fromkeys(group, int(n)) for n in dict.fromkeys(sizes) if low <= n <= high]
        samples = [each for each in samples if self._is_possible(each)]
        return [each for each in samples if self.trace(each) is not None]

    def _is_possible(self, values: Values) -> bool:
        return all(_value_of(n, self.hints | values) >= 2 for n in self.symbolic())

    def mixed(self, samples: dict[int, list[Values]]) -> list[Values]:
        """Samples in which all the groups vary at once."""
        mixes = [
            {s: n for k, own in samples.items() for s, n in own[(turn + k) % len(own)].items()}
            for turn in range(1, 8)
        ]
        return [each for each in mixes if self._is_possible(each) and self.trace(each) is not None]

    def lengths_with(self, group: list[Any]) -> list[Any]:
        return [n for n in self.symbolic() if not _expression(n).free_symbols.isdisjoint(group)]

    def _equate(self, group: list[Any]) -> None:
        own = [n for n in self.lengths_with(group) if _expression(n) in group]
        for other in own[1:]:
            torch._check(own[0] == other)

    def fix(self, group: list[Any]) -> None:
        for length in self.lengths_with(group):
            self.lengths = [int(n) if n is length else n for n in self.lengths]

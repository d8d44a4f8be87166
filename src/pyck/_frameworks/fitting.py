"""Finds how a number follows from some lengths, given its value for many of theirs."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

# It takes the lengths, which may be symbolic.
Law = Callable[[Sequence[Any]], Any]
Samples = Sequence[Sequence[int]]

_MOST_FACTORS = 4
_MOST_DIVISOR = 4096


def find_law(samples: Samples, values: Sequence[int]) -> Law | None:
    """One that gives each value from its sample of lengths. Requires: those are positive."""
    for kind in (_products, _sums, _quotients):
        for law in kind(samples, values):
            if all(law(sample) == value for sample, value in zip(samples, values, strict=True)):
                return law
    return None


def _parts(above: Sequence[int], below: int | None, lengths: Sequence[Any]) -> tuple[Any, Any]:
    return math.prod(lengths[k] for k in above), 1 if below is None else lengths[below]


def _product(parts: Callable[..., Any], ratio: Fraction, lengths: Sequence[Any]) -> Any:
    above, below = parts(lengths)
    return ratio.numerator * above // (ratio.denominator * below)


def _products(samples: Samples, values: Sequence[int]) -> Iterator[Law]:
    """Of some lengths and a fraction, perhaps over another length, with nothing rounded."""
    count = len(samples[0])
    for size, below in itertools.product(range(1, _MOST_FACTORS + 1), [None, *range(count)]):
        for above in itertools.combinations_with_replacement(range(count), size):
            parts = functools.partial(_parts, above, below)
            ratios = (y / Fraction(*parts(x)) for x, y in zip(samples, values, strict=True))
            if all(map((ratio := next(ratios)).__eq__, ratios)):
                yield functools.partial(_product, parts, ratio)


def _sums(samples: Samples, values: Sequence[int]) -> Iterator[Law]:
    rows = np.array([[*sample, 1] for sample in samples], float)
    *factors, rest = map(round, np.linalg.lstsq(rows, np.array(values, float))[0].tolist())
    yield lambda lengths: sum(f * n for f, n in zip(factors, lengths, strict=True) if f) + rest


def _quotient(k: int, a: int, b: int, c: int, lengths: Sequence[Any]) -> Any:
    return (a * lengths[k] + b) // c


def _quotients(samples: Samples, values: Sequence[int]) -> Iterator[Law]:
    """Only those for which no other `b` would fit as well."""
    for k in range(len(samples[0])):
        points = sorted((sample[k], value) for sample, value in zip(samples, values, strict=True))
        (x0, y0), (x1, y1) = points[0], points[-1]
        if y1 == y0 or x1 == x0:
            continue
        near = Fraction(y1 - y0, x1 - x0)
        slopes = {near.limit_denominator(2**n) for n in range(_MOST_DIVISOR.bit_length())}
        for a, c in sorted((each.as_integer_ratio() for each in slopes), key=lambda pair: pair[1]):
            bounds = [c * y - a * x for x, y in points]
            if max(bounds) == min(bounds) + c - 1:
                yield functools.partial(_quotient, k, a, max(bounds), c)

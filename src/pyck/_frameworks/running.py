"""Runs a formula on arrays that pyck can read."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyck import _ext
from pyck._arrays.dtypes import float_limits
from pyck._compile import traces
from pyck._ext import NeedsFramework, Signature, ViewBase
from pyck._formulas.derivatives import is_inexact
from pyck._formulas.formula import Formula

_traces: "_ext.Cache[_ext.Trace]" = _ext.Cache(1024, 32 << 20)

_ext.CONSTANT_TYPES.add(Formula)


def run(formula: Formula, arrays: Sequence[Any]) -> list[Any]:
    results = _ext.run_traced(_traces, (formula, *arrays), None, None, None)
    if type(results) is not Signature:
        return results  # type: ignore[no-any-return]
    if results.is_diverted:
        raise NeedsFramework("torch is still tracing or differentiating one of the arrays")

    def trace(leaves: list[Any]) -> traces.Traced:
        roots = formula.apply([each._node for each in leaves[1:]])
        first = _ext.first_array(leaves)
        return traces.Traced(roots, [None] * len(roots), [-1] * len(roots), first)

    # A formula that reads arrays in place is new at each call, and must not keep them alive.
    cache = traces.new_cache() if formula.arrays else _traces
    return traces.run(cache, results, ViewBase, trace)  # type: ignore[no-any-return]


def agree(one: Formula, other: Formula) -> bool:
    """Whether they give the same for random items, but for rounding."""
    if one == other or (one.inputs, one.results) != (other.inputs, other.results):
        return one == other
    rng = np.random.default_rng(0)
    arrays = [np.asarray(rng.random(shape, "f4") * 4).astype(dtype) for shape, dtype in one.inputs]
    try:
        pairs = zip(run(one, arrays), run(other, arrays), strict=True)
    except IndexError:  # Some of the integers are indices.
        arrays = [each if is_inexact(each.dtype) else np.zeros_like(each) for each in arrays]
        pairs = zip(run(one, arrays), run(other, arrays), strict=True)
    return all(a.tobytes() == b.tobytes() or _are_close(a, b) for a, b in pairs)


def _are_close(a: Any, b: Any) -> bool:
    error = 4 * float(float_limits(a.dtype).eps) if is_inexact(a.dtype) else 0
    return np.allclose(a.astype(complex), b.astype(complex), error, error, equal_nan=True)

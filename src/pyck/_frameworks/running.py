"""Runs a formula on arrays that pyck can read."""

from collections.abc import Sequence
from typing import Any

from pyck import _ext
from pyck._compile import traces
from pyck._ext import NeedsFramework, Signature, ViewBase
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

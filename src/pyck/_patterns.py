"""`pyck.repeat` and `pyck.reduce`."""

from typing import Any

import numpy as np

from pyck import _dask
from pyck._ext import Node
from pyck._graph.patterns import steps_for
from pyck._verbs import Verb, copy
from pyck._views.view import View

_REDUCTIONS = ("min", "max", "sum", "mean", "prod", "any", "all")


def repeat(
    x: Any,
    pattern: str,
    /,
    *,
    out: Any = None,
    dtype: Any = None,
    stream: Any = None,
    **lengths: Any,
) -> Any:
    """`einops.repeat(x, pattern, **lengths)`, materialised in one pass.

    `x`, `out`, `dtype`, `stream` and the result are as for `rearrange`.
    """
    return _BY_PATTERN.run_traced(x, (pattern, None, lengths), out, dtype, stream)


def reduce(
    x: Any,
    pattern: str,
    reduction: str,
    /,
    *,
    out: Any = None,
    dtype: Any = None,
    stream: Any = None,
    **lengths: Any,
) -> Any:
    """`einops.reduce(x, pattern, reduction, **lengths)`, in one pass.

    `reduction` is "min", "max", "sum", "mean", "prod", "any" or "all", and gives NumPy's dtype.
    `x`, `out`, `dtype`, `stream` and the result are as for `rearrange`: `dtype` casts the result.
    """
    if not isinstance(reduction, str) or reduction not in _REDUCTIONS:
        raise ValueError(
            f"reduction must be one of {', '.join(map(repr, _REDUCTIONS))}, not {reduction!r}. For "
            "another, rearrange a view and call its method or NumPy's function."
        )
    return _BY_PATTERN.run_traced(x, (pattern, reduction, lengths), out, dtype, stream)


def _express(node: Node, pattern: str, reduction: str | None, lengths: dict[str, Any]) -> Node:
    view = View(node)
    moves = {"reshape": View.reshape, "permute": View.permute, "broadcast": View.broadcast_to}
    for kind, numbers, _ in steps_for(
        "reduce" if reduction else "repeat", pattern, view.shape, lengths
    ):
        view = (
            moves[kind](view, numbers)
            if kind in moves
            else getattr(np, reduction or "")(view, numbers)
        )
    return view._node


def _on_dask(*arguments: Any) -> Any:
    return _dask.by_pattern(copy, *arguments)


_BY_PATTERN = Verb(None, _express, _on_dask)

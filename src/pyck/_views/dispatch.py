"""Passes calls of NumPy's functions on to those that take views, under NumPy's rules for `out`."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from pyck._ext import Node, ViewBase
from pyck._graph.missing import missing
from pyck._views import sharing
from pyck._views.operands import node_of

# NumPy's functions that take views. The modules of `functions` fill it.
NUMPY_FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {}


def call_numpy(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """One of NumPy's functions, with a view among its arguments."""
    if function not in NUMPY_FUNCTIONS:
        is_method = args and isinstance(args[0], np.ufunc)
        raise missing(f"{args[0].__name__}.{function.__name__}" if is_method else function.__name__)
    out = kwargs.get("out")
    options = {name: value for name, value in kwargs.items() if name != "out"}
    result = _call_as(function.__name__, NUMPY_FUNCTIONS[function], args, options)
    if out is None:
        return result
    require_same_kind(function.__name__, result._node, node_of(out))
    return result.evaluate(out=out)


def require_same_kind(name: str, result: Node, out: Node) -> None:
    """NumPy's default rule for casting, which is what `array += view` must obey."""
    if not np.can_cast(result.type.dtype, out.type.dtype, "same_kind"):
        raise TypeError(
            f"{name} gives dtype {result.type.dtype}, which is not of the kind of "
            f"out's dtype {out.type.dtype}. Use astype, or evaluate(out=...)."
        )


def _call_as(name: str, ours: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Says which arguments it takes, if they are fewer than NumPy's."""
    try:
        return ours(*args, **kwargs)
    except TypeError:
        signature = inspect.signature(ours)
        try:
            signature.bind(*args, **kwargs)
        except TypeError as error:
            names = ", ".join(signature.parameters)
            raise TypeError(f"{name} of a view takes ({names}): {error}") from None
        raise


def assign_result(ufunc: np.ufunc, target: ViewBase, result: Node) -> None:
    require_same_kind(ufunc.__name__, result, target._node)
    if len(result.type.shape) > len(shape := target._node.type.shape):
        raise ValueError(f"cannot broadcast shape {result.type.shape} into out, of shape {shape}")
    sharing.assign(target, result)

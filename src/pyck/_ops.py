"""The functions of pyck.ops."""

from typing import Any

import numpy as np

from pyck._ext import Node
from pyck._graph import arithmetic, ufuncs
from pyck._views import view


def relu(x: Any, /) -> Any:
    """`max(x, 0)` in the dtype of `x`. NaN stays NaN."""
    return _like(x, ufuncs.relu(view.operand_of(x)))


def sigmoid(x: Any, /) -> Any:
    """`1 / (1 + exp(-x))`."""
    return _apply("sigmoid", x)


def silu(x: Any, /) -> Any:
    """`x * sigmoid(x)`."""
    return _apply("silu", x)


def gelu(x: Any, /) -> Any:
    """`x * (1 + erf(x / sqrt(2))) / 2`: the exact form, not the one with tanh."""
    return _apply("gelu", x)


def erf(x: Any, /) -> Any:
    """The error function."""
    return _apply("erf", x)


def rsqrt(x: Any, /) -> Any:
    """`1 / sqrt(x)`."""
    return _apply("rsqrt", x)


def _apply(operation: str, x: Any) -> Any:
    return _like(x, arithmetic.apply(operation, np.exp, view.operand_of(x)))


def _like(x: Any, node: Node) -> Any:
    result = view.View(node)
    return result if isinstance(x, view.View) else result.evaluate()

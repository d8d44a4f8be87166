"""The functions of pyck.ops."""

from typing import Any, TypeVar

import numpy as np

from pyck._arrays.dtypes import parse_dtype
from pyck._ext import Node
from pyck._graph import arithmetic, ufuncs
from pyck._views import nibbles, operands, view

# A view gives a view, and an array gives an array of its library.
Value = TypeVar("Value")


def relu(x: Value, /) -> Value:
    """`max(x, 0)` in the dtype of `x`. NaN stays NaN."""
    return _like(x, ufuncs.relu(operands.operand_of(x)))


def sigmoid(x: Value, /) -> Value:
    """`1 / (1 + exp(-x))`."""
    return _apply("sigmoid", x)


def silu(x: Value, /) -> Value:
    """`x * sigmoid(x)`."""
    return _apply("silu", x)


def gelu(x: Value, /) -> Value:
    """`x * (1 + erf(x / sqrt(2))) / 2`: the exact form, not the one with tanh."""
    return _apply("gelu", x)


def erf(x: Value, /) -> Value:
    """The error function."""
    return _apply("erf", x)


def rsqrt(x: Value, /) -> Value:
    """`1 / sqrt(x)`."""
    return _apply("rsqrt", x)


def pack_nibbles(x: Value, /) -> Value:
    """float4_e2m1fn, int4 or uint4 as uint8: two of the last axis to a byte, the first low."""
    return _like(x, nibbles.pack(view.View(operands.operand_of(x)))._node)


def unpack_nibbles(x: Value, /, dtype: Any) -> Value:
    """The values of that dtype that `pack_nibbles` would turn into the bytes `x`."""
    return _like(x, nibbles.unpack(view.View(operands.operand_of(x)), parse_dtype(dtype))._node)


def _apply(operation: str, x: Value) -> Value:
    return _like(x, arithmetic.apply(operation, np.exp, operands.operand_of(x)))


def _like(x: Value, node: Node) -> Value:
    result: Any = view.View(node)
    like: Value = result if isinstance(x, view.View) else result.evaluate()
    return like

"""The functors of pyck.ck as expressions, with CK's results rather than NumPy's."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pyck._ext import Node
from pyck._graph import arithmetic
from pyck._graph.arithmetic import Value
from pyck._graph.node_types import DType, native
from pyck._views.view import View
from pyck.ck._functors import Functor


class _Formula(NamedTuple):
    """`evaluate` takes the inputs, then the parameters. `for_integers` is as in formula.hpp."""

    evaluate: Callable[..., Any]
    for_integers: str | None = None


def apply(op: Functor, inputs: Sequence[Value], dtype: DType | None) -> Node:
    """The functor's output has `dtype`, by default the one to which the inputs promote."""
    common = arithmetic.common_dtype(repr(op), *map(arithmetic.typing_of, inputs))
    output = common if dtype is None else native(dtype)
    if "c" in (common.kind, output.kind):
        raise TypeError(f"{op!r} is not defined for complex dtypes")
    views = [View(x if isinstance(x, Node) else arithmetic.converted(x, common)) for x in inputs]
    result: View = _call(op, output, *views)
    return result._node


def _call(op: Functor, output: DType, *inputs: View) -> Any:
    name, parameters = op._name, op._parameters
    if name in ("PassThrough", "UnaryConvert"):
        return _type_convert(inputs[0], output)
    if name == "ConvertBF16RTN":
        return inputs[0].astype("float32").astype("bfloat16").astype(output)
    if name in ("Max", "Min"):
        return (_max if name == "Max" else _min)(*(_type_convert(x, output) for x in inputs))
    if name in _FORMULAS:
        evaluate, for_integers = _FORMULAS[name]
        working = "float64" if "float64" in (output, *(x.dtype for x in inputs)) else "float32"
        if for_integers and all(x.dtype.kind in "biu" for x in inputs):
            working = for_integers
        return _type_convert(evaluate(*(x.astype(working) for x in inputs), *parameters), output)
    if len(inputs) == 1:
        (x,) = inputs
        for part in parameters:
            x = _call(part, output, x)
        return x
    binaries, unaries = parameters[: len(inputs) - 1], parameters[len(inputs) - 1 :]
    result, *others = (_call(unary, output, x) for unary, x in zip(unaries, inputs, strict=True))
    for binary, other in zip(binaries, others, strict=True):
        result = _call(binary, output, result, other)
    return result


def _type_convert(x: Any, dtype: DType) -> Any:
    """As astype, except that bfloat16 takes the float32 value with its low bits cut off."""
    if dtype.name != "bfloat16" or x.dtype == dtype:
        return x.astype(dtype)
    x = x.astype("float32")
    nearest = x.astype(dtype, saturate=True).astype("float32")
    # Between a half and a whole step towards zero, which then rounds to the whole one.
    inwards = np.copysign(abs(nearest) - np.maximum(abs(nearest) * 2.0**-8, 2.0**-133), x)
    return np.where(abs(nearest) > abs(x), inwards, np.where(np.isinf(x), x, nearest)).astype(dtype)


def _max(a: Any, b: Any) -> Any:
    return np.where(a > b, a, b)


def _min(a: Any, b: Any) -> Any:
    return np.where(a < b, a, b)


def _relu(x: Any) -> Any:
    return _max(x, 0)


def _swish(x: Any, beta: float = 1) -> Any:
    return x / (1 + np.exp(-beta * x))


def _fast_gelu(x: Any) -> Any:
    return x / (1 + np.exp(-2 * x * (0.035677 * x * x + 0.797885)))


def _erf(x: View) -> View:
    return View(arithmetic.apply("erf", np.exp, x._node))


def _hardswish(x: Any) -> Any:
    return 0.166667 * x * _min(6, _max(0, x + 3))


def _divide(x: Any, divider: int) -> Any:
    if x.dtype.kind == "f":
        return x / divider
    quotient = x // divider
    return quotient + ((quotient < 0) & (quotient * divider != x))


def _normalize(x: Any, mean: Any, variance: Any, gamma: Any, beta: Any, epsilon: float) -> Any:
    return gamma * ((x - mean) / np.sqrt(variance + epsilon)) + beta


_ELEMENTARY = "Exp Log Sin Cos Tan ASin ACos ATan SinH CosH TanH ASinH ACosH ATanH"
_FORMULAS = {
    "UnarySquare": _Formula(np.square, "int64"),
    "UnaryAbs": _Formula(np.absolute, "int64"),
    "Neg": _Formula(np.negative, "int64"),
    "Rcp": _Formula(np.reciprocal),
    "Ceil": _Formula(np.ceil, "float64"),
    "Floor": _Formula(np.floor, "float64"),
    "UnarySqrt": _Formula(np.sqrt),
    **{name: _Formula(getattr(np, name.lower())) for name in _ELEMENTARY.split()},
    "Relu": _Formula(_relu, "int64"),
    "Sigmoid": _Formula(lambda x: 1 / (1 + np.exp(-x))),
    "Silu": _Formula(_swish),
    "Swish": _Formula(_swish),
    "Gelu": _Formula(lambda x: x / 2 * (1 + _erf(x * 0.5**0.5))),
    "FastGelu": _Formula(_fast_gelu),
    "Scale": _Formula(np.multiply),
    "ScaleAndResetNaNToMinusInfinity": _Formula(lambda x, s: np.where(x != x, -np.inf, s * x)),
    "UnaryDivide": _Formula(_divide, "int64"),
    "LeakyRelu": _Formula(lambda x, alpha: np.where(x >= 0, x, alpha * x), "float64"),
    "Elu": _Formula(lambda x, alpha: np.where(x > 0, x, alpha * np.expm1(x)), "float64"),
    "ClippedRelu": _Formula(lambda x, alpha, beta: _min(beta, _max(alpha, x)), "float64"),
    "SoftRelu": _Formula(lambda x, alpha: np.log1p(np.exp(alpha * x)) / alpha),
    "Power": _Formula(lambda x, alpha, beta, gamma: (alpha + beta * x) ** gamma),
    "Logistic": _Formula(lambda x, alpha: alpha / (1 + alpha * np.exp(-x))),
    "Add": _Formula(np.add, "int64"),
    "Subtract": _Formula(np.subtract, "int64"),
    "Multiply": _Formula(np.multiply, "int64"),
    "ScaleAdd": _Formula(lambda a, b, scale: scale * a + b),
    "Bilinear": _Formula(lambda a, b, alpha, beta: alpha * a + beta * b),
    "AddRelu": _Formula(lambda a, b: _relu(a + b), "int64"),
    "AddSilu": _Formula(lambda a, b: _swish(a + b)),
    "AddFastGelu": _Formula(lambda a, b: _fast_gelu(a + b)),
    "MultiplyFastGelu": _Formula(lambda a, b: _fast_gelu(a * b)),
    "AddHardswish": _Formula(lambda a, b: _hardswish(a + b)),
    "AddAdd": _Formula(lambda a, b, c: a + b + c, "int64"),
    "AddMultiply": _Formula(lambda a, b, c: (a + b) * c, "int64"),
    "MultiplyAdd": _Formula(lambda a, b, c: a * b + c, "int64"),
    "MultiplyMultiply": _Formula(lambda a, b, c: a * b * c, "int64"),
    "AddReluAdd": _Formula(lambda a, b, c: _relu(a + b) + c, "int64"),
    "AddHardswishAdd": _Formula(lambda a, b, c: _hardswish(a + b) + c),
    "AddAddFastGelu": _Formula(lambda a, b, c: _fast_gelu(a + b + c)),
    "MultiplyAddFastGelu": _Formula(lambda a, b, c: _fast_gelu(a * b + c)),
    "ScaleAddScaleAddRelu": _Formula(lambda a, b, c, s, t: _relu(s * a + t * b + c)),
    "NormalizeInInfer": _Formula(_normalize),
    "Normalize": _Formula(lambda x, m, square, *rest: _normalize(x, m, square - m * m, *rest)),
}

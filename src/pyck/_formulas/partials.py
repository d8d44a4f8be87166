"""The derivative of each operation and reduction, which serves forward and backward alike."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pyck._ext import Node
from pyck._graph import arithmetic, reductions
from pyck._graph.casts import working_dtype
from pyck._graph.ufuncs import RULES


def _operator(ufunc: np.ufunc, reflected: bool = False) -> Callable[..., "Term"]:
    return lambda *operands: _of(ufunc, *(operands[::-1] if reflected else operands))


class Term:
    """A node with operators, in float32 if it is a narrow float."""

    def __init__(self, node: Node) -> None:
        self.node = arithmetic.converted(node, working_dtype(node.type.held))

    __add__, __radd__ = _operator(np.add), _operator(np.add, True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, True)
    __truediv__, __pow__ = _operator(np.divide), _operator(np.power)
    __lt__, __gt__, __ge__ = _operator(np.less), _operator(np.greater), _operator(np.greater_equal)
    __neg__, __and__ = _operator(np.negative), _operator(np.bitwise_and)
    __eq__ = _operator(np.equal)  # type: ignore[assignment]


def _values(operands: tuple[Any, ...]) -> list[Any]:
    return [each.node if isinstance(each, Term) else each for each in operands]


def _of(function: np.ufunc | str, *operands: Any) -> Term:
    """A ufunc, or by name one of the engine's functions of one float."""
    rule = arithmetic.rule(function, np.exp) if isinstance(function, str) else RULES[function]
    return Term(rule(*_values(operands)))


def _where(*operands: Any) -> Term:
    return Term(arithmetic.where(*_values(operands)))


def _greater_of(t: Term, own: Term, other: Term) -> Term:
    return _where(own < other, 0, _where(own == other, t * 0.5, t))


def _over_squares(a: Term, b: Term) -> Term:
    """`a / (a**2 + b**2)` with no overflow, and 0 at the origin."""
    size = _of(np.hypot, _where((a == 0) & (b == 0), 1, b), a)
    return a / size / size


def _silu(t: Term, _: Term, x: Term) -> Term:
    sigmoid = _of("sigmoid", x)
    return t * sigmoid * (1 + x * (1 - sigmoid))


def _gelu(t: Term, _: Term, x: Term) -> Term:
    density = _of(np.exp, x * x * -0.5) * (1 / math.sqrt(2 * math.pi))
    return t * (0.5 + 0.5 * _of("erf", x * math.sqrt(0.5)) + x * density)


def _power_of(exponent: int) -> Callable[..., Term]:
    return lambda t, y, x: t * exponent * x ** (exponent - 1)


def _as_factor(mask: Term, like: Term) -> Term:
    return Term(arithmetic.converted(mask.node, like.node.type.dtype))


# For each operand, the change in the result y that a change t in that operand makes. None is for a
# result that only ever jumps. An operation that is missing here has no derivative.
OPERATIONS: dict[str, tuple[Callable[..., Term] | None, ...]] = {
    "add": (lambda t, *_: t, lambda t, *_: t),
    "subtract": (lambda t, *_: t, lambda t, *_: -t),
    "multiply": (lambda t, y, a, b: t * b, lambda t, y, a, b: t * a),
    "divide": (lambda t, y, a, b: t / b, lambda t, y, a, b: -(t * y) / b),
    "floor_divide": (None, None),
    "remainder": (lambda t, *_: t, lambda t, y, a, b: -t * _of(np.floor_divide, a, b)),
    "power": (
        lambda t, y, a, b: t * b * a ** _where(b == 0, 1, b - 1),
        lambda t, y, a, b: t * y * _of(np.log, _where((a == 0) & (b >= 0), 1, a)),
    ),
    **{f"power_{n}": (_power_of(n),) for n in range(3, 9)},
    "negative": (lambda t, *_: -t,),
    "absolute": (lambda t, y, x: t * _of(np.sign, x),),
    "copysign": (lambda t, y, a, b: t * _of(np.sign, a) * _of(np.sign, y), None),
    "maximum": (lambda t, y, a, b: _greater_of(t, a, b), lambda t, y, a, b: _greater_of(t, b, a)),
    "minimum": (lambda t, y, a, b: _greater_of(t, b, a), lambda t, y, a, b: _greater_of(t, a, b)),
    **dict.fromkeys(("sign", "floor", "ceil", "trunc", "rint"), (None,)),
    "sqrt": (lambda t, y, x: t / (y * 2),),
    "rsqrt": (lambda t, y, x: t * (y * y * y * -0.5),),
    "exp": (lambda t, y, x: t * y,),
    "exp2": (lambda t, y, x: t * y * math.log(2),),
    "expm1": (lambda t, y, x: t * _of(np.exp, x),),
    "log": (lambda t, y, x: t / x,),
    "log2": (lambda t, y, x: t / (x * math.log(2)),),
    "log10": (lambda t, y, x: t / (x * math.log(10)),),
    "log1p": (lambda t, y, x: t / (1 + x),),
    "sin": (lambda t, y, x: t * _of(np.cos, x),),
    "cos": (lambda t, y, x: -t * _of(np.sin, x),),
    "tan": (lambda t, y, x: t * (1 + y * y),),
    "arcsin": (lambda t, y, x: t * _of("rsqrt", (1 - x) * (1 + x)),),
    "arccos": (lambda t, y, x: -t * _of("rsqrt", (1 - x) * (1 + x)),),
    "arctan": (lambda t, y, x: t / (1 + x * x),),
    "arctan2": (
        lambda t, y, a, b: t * _over_squares(b, a),
        lambda t, y, a, b: -t * _over_squares(a, b),
    ),
    "hypot": (lambda t, y, a, b: t * (a / y), lambda t, y, a, b: t * (b / y)),
    "sinh": (lambda t, y, x: t * _of(np.cosh, x),),
    "cosh": (lambda t, y, x: t * _of(np.sinh, x),),
    "tanh": (lambda t, y, x: t * (1 - y * y),),
    "arcsinh": (lambda t, y, x: t / _of(np.hypot, x, 1),),
    "arccosh": (lambda t, y, x: t * _of("rsqrt", x - 1) * _of("rsqrt", x + 1),),
    "arctanh": (lambda t, y, x: t / ((1 - x) * (1 + x)),),
    "erf": (lambda t, y, x: t * _of(np.exp, -(x * x)) * (2 / math.sqrt(math.pi)),),
    "sigmoid": (lambda t, y, x: t * y * (1 - y),),
    "silu": (_silu,),
    "gelu": (_gelu,),
}

Axes = tuple[int, ...]


def _folded(x: Term, axes: Axes, operation: str = "add") -> Term:
    return Term(reductions.reduce(x.node, axes, operation))


def _extreme(t: Term, y: Term, x: Term, axes: Axes) -> Term:
    """Equal extremes share it evenly."""
    is_extreme = x == y
    return _where(is_extreme, t / _folded(_as_factor(is_extreme, x), axes), 0)


def _product(t: Term, _: Term, x: Term, axes: Axes) -> Term:
    """The product of the others. One that is zero stays a factor, for the second derivative."""
    is_zero = x == 0
    numbers, zeros, flags = _where(is_zero, 1, x), _where(is_zero, x, 0), _as_factor(is_zero, x)
    other_zeros = _folded(flags, axes) - flags
    factor = _where(other_zeros == 0, 1, _where(other_zeros == 1, _folded(zeros, axes) - zeros, 0))
    return t * (_folded(numbers, axes, "multiply") / numbers) * factor


def _deviations(t: Term, _: Term, x: Term, axes: Axes) -> Term:
    return t * 2 * (x - _folded(x, axes) / reductions.count_of(x.node, axes))


# By operation and statistic: each item's share in the change of the result.
REDUCTIONS: dict[tuple[str, str], Callable[[Term, Term, Term, Axes], Term]] = {
    ("add", "fold"): lambda t, *_: t,
    ("multiply", "fold"): _product,
    ("minimum", "fold"): _extreme,
    ("maximum", "fold"): _extreme,
    ("add", "deviations"): _deviations,
}

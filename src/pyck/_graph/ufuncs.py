"""NumPy's ufuncs on nodes: those that the engine has, and those that are composed of them."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pyck import _ext
from pyck._ext import Node
from pyck._graph.arithmetic import (
    Value,
    apply,
    common_dtype,
    converted,
    loop_of,
    promoted,
    rule,
    truth,
    typing_of,
    where,
)
from pyck._graph.missing import missing
from pyck._graph.node_types import DType, is_narrow_float, native, scalar, step_of

Rule = Callable[..., Node]

RECTIFIED = "rectified"  # Labels a relu, whose derivative at 0 is 0 where a maximum's is a half.

_MULTIPLIED_OUT = range(3, 9)  # These exponents.


def rule_for(ufunc: np.ufunc) -> Rule:
    if ufunc not in RULES:
        raise missing(ufunc.__name__)
    return RULES[ufunc]


def clip(x: Value, low: Value | None, high: Value | None) -> Node:
    if isinstance(x, Node) and x.type.dtype.kind in "iu":
        # As in NumPy, a Python integer that no item can pass is no bound.
        limits = np.iinfo(native(x.type.dtype))
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    given = [each for each in (x, low, high) if each is not None]
    result = converted(x, common_dtype("clip", *map(typing_of, given)))
    for ufunc, bound in ((np.maximum, low), (np.minimum, high)):
        if bound is not None:
            result = RULES[ufunc](result, converted(bound, result.type.dtype))
    return result


def real(x: Node) -> Node:
    return apply("real", np.absolute, x) if x.type.dtype.kind == "c" else x


def imag(x: Node) -> Node:
    if x.type.dtype.kind == "c":
        return apply("imag", np.absolute, x)
    return where(False, x, _zero_like(x))


def relu(x: Node) -> Node:
    node = apply("maximum", np.maximum, x, _zero_like(x))
    return node.then((step_of("relabel", node.type, RECTIFIED),))


def _zero_like(x: Node) -> Node:
    return scalar(np.zeros(1, x.type.dtype)[0])


def _compare(ufunc: np.ufunc, a: Value, b: Value) -> Node:
    name = ufunc.__name__
    dtypes = loop_of(ufunc, typing_of(a), typing_of(b))
    if dtypes[0] != dtypes[1]:
        return _compare_signed_with_unsigned(ufunc, *promoted(ufunc, a, b))
    return apply(name, ufunc, _as_comparand(a, b), _as_comparand(b, a))


def _as_comparand(value: Value, other: Value) -> Value:
    """What stands for a Python number in a comparison with `other`."""
    if isinstance(value, Node | complex) or not isinstance(other, Node):
        return value
    dtype = native(other.type.dtype)
    if dtype.kind in "iu" and type(value) is int:
        if not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
            return math.inf if value > 0 else -math.inf
    elif is_narrow_float(other.type.held):
        # An item equals the number that it was stored from, as in NumPy.
        rounded = _ext.in_standard_float_mode(_rounded, value, dtype)
        return rounded if math.isfinite(rounded) else value
    return value


def _rounded(value: float, dtype: DType) -> float:
    with np.errstate(all="ignore"):
        return float(np.float64(value).astype(dtype))


def _compare_signed_with_unsigned(ufunc: np.ufunc, a: Node, b: Node) -> Node:
    signed = a if a.type.dtype.kind == "i" else b
    if_negative = ufunc(-1, 0) if signed is a else ufunc(0, -1)
    bits = (converted(each, np.dtype(np.uint64)) for each in (a, b))
    otherwise, negative = apply(ufunc.__name__, ufunc, *bits), apply("less", np.less, signed, 0)
    if if_negative:
        return apply("bitwise_or", np.bitwise_or, otherwise, negative)
    return apply("greater", np.greater, otherwise, negative)


def _logical(bitwise: np.ufunc, *operands: Value) -> Node:
    return apply(bitwise.__name__, bitwise, *map(truth, operands))


def _unless_exact(ufunc: np.ufunc, kinds: str, x: Value) -> Node:
    """For a ufunc that leaves some kinds of dtype as they are."""
    (node,) = promoted(ufunc, x)
    return node if node.type.held.kind in kinds else apply(ufunc.__name__, ufunc, node)


def _classify(ufunc: np.ufunc, for_integers: np.ufunc, x: Value) -> Node:
    (node,) = promoted(ufunc, x)
    if node.type.dtype.kind in "biu":
        return apply(for_integers.__name__, for_integers, node, node)
    return apply(ufunc.__name__, ufunc, node)


def _square(x: Value) -> Node:
    (node,) = promoted(np.square, x)
    return apply("multiply", np.multiply, node, node)


def _reciprocal(x: Value) -> Node:
    (node,) = promoted(np.reciprocal, x)
    if node.type.dtype.kind not in "iu":
        return apply("divide", np.divide, 1, node)
    is_unit = apply("equal", np.equal, apply("absolute", np.absolute, node), 1)
    return where(is_unit, node, 0)


def _power(base: Value, exponent: Value) -> Node:
    number = _number_in(exponent)
    dtype = loop_of(np.power, typing_of(base), typing_of(exponent))[-1]
    is_integer = dtype.kind in "iu"
    if is_integer and number is not None and number < 0:
        raise ValueError(f"integers cannot be raised to the negative integer power {number}")
    if isinstance(base, Node) and (shortcut := _POWERS.get(number)):
        return shortcut(converted(base, dtype))
    if isinstance(base, Node) and number in _MULTIPLIED_OUT and dtype.kind != "c":
        if is_integer:
            return _multiplied_out(converted(base, dtype), int(number))
        return apply(f"power_{int(number)}", np.positive, converted(base, dtype))
    return apply("power", np.power, base, exponent)


def _multiplied_out(x: Node, exponent: int) -> Node:
    if exponent == 1:
        return x
    square = _square(_multiplied_out(x, exponent // 2))
    return apply("multiply", np.multiply, square, x) if exponent % 2 else square


def _number_in(value: Value) -> Any:
    """The value of a scalar, and None for any other node."""
    if not isinstance(value, Node):
        return value
    return None if value.value is None else np.frombuffer(value.value, value.type.held).item()


def _ignoring_nan(ufunc: np.ufunc, keeps_first: np.ufunc, *operands: Value) -> Node:
    a, b = promoted(ufunc, *operands)
    ordered = apply(keeps_first.__name__, keeps_first, a, b)
    return where(_logical(np.bitwise_or, ordered, RULES[np.isnan](b)), a, b)


def _log_of_sum(ufunc: np.ufunc, exp: np.ufunc, log_of_e: float, *operands: Value) -> Node:
    a, b = promoted(ufunc, *operands)
    # Equal infinities have no difference.
    apart = where(RULES[np.equal](a, b), 0, RULES[np.absolute](RULES[np.subtract](a, b)))
    excess = RULES[np.log1p](RULES[exp](RULES[np.negative](apart)))
    return RULES[np.add](RULES[np.maximum](a, b), RULES[np.multiply](excess, log_of_e))


def _heaviside(*operands: Value) -> Node:
    x, at_zero = promoted(np.heaviside, *operands)
    return where(RULES[np.equal](x, 0), at_zero, RULES[np.maximum](RULES[np.sign](x), 0))


def _scaled(ufunc: np.ufunc, x: Value) -> Node:
    (node,) = promoted(ufunc, x)
    factor = _ext.in_standard_float_mode(ufunc, node.type.held.type(1))
    return apply("multiply", np.multiply, node, float(factor))


_partial = functools.partial
_COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)
_ANGLES = (np.deg2rad, np.radians, np.rad2deg, np.degrees)

_OF_THE_ENGINE = {
    ufunc: rule(name, ufunc)
    for name in _ext.OPERATIONS
    if isinstance(ufunc := vars(np).get(name), np.ufunc)
}

RULES: dict[np.ufunc, Rule] = {
    **_OF_THE_ENGINE,
    **{ufunc: _partial(_compare, ufunc) for ufunc in _COMPARISONS},
    **{ufunc: _partial(_scaled, ufunc) for ufunc in _ANGLES},
    **{ufunc: _partial(_unless_exact, ufunc, "biu") for ufunc in (np.floor, np.ceil, np.trunc)},
    np.conjugate: _partial(_unless_exact, np.conjugate, "biuf"),
    np.positive: _partial(_unless_exact, np.positive, "biufc"),
    np.logical_and: _partial(_logical, np.bitwise_and),
    np.logical_or: _partial(_logical, np.bitwise_or),
    np.logical_xor: _partial(_logical, np.bitwise_xor),
    np.logical_not: _partial(_logical, np.invert),
    np.isnan: _partial(_classify, np.isnan, np.not_equal),
    np.isinf: _partial(_classify, np.isinf, np.not_equal),
    np.isfinite: _partial(_classify, np.isfinite, np.equal),
    np.fmin: _partial(_ignoring_nan, np.fmin, np.less_equal),
    np.fmax: _partial(_ignoring_nan, np.fmax, np.greater_equal),
    np.fabs: rule("absolute", np.fabs),
    np.float_power: rule("power", np.float_power),
    np.heaviside: _heaviside,
    np.logaddexp: _partial(_log_of_sum, np.logaddexp, np.exp, 1.0),
    np.logaddexp2: _partial(_log_of_sum, np.logaddexp2, np.exp2, math.log2(math.e)),
    np.square: _square,
    np.reciprocal: _reciprocal,
    np.power: _power,
}

# These are one of the engine's operations, whatever the values of their scalars.
SINGLE_OPERATIONS = {ufunc for ufunc, own in _OF_THE_ENGINE.items() if RULES[ufunc] is own}

# The exponents for which NumPy, too, gives the bits of a simpler operation.
_POWERS: dict[Any, Rule] = {
    0: lambda x: where(False, x, scalar(np.ones(1, x.type.dtype)[0])),
    1: lambda x: x,
    2: _square,
    0.5: RULES[np.sqrt],
    -1: _reciprocal,
}

"""CK's element-wise functors: names and parameters, which a kernel turns into the C++ functor."""

import numbers
from typing import Any, ClassVar, SupportsFloat, SupportsIndex

import numpy as np

from pyck._ext import in_standard_float_mode
from pyck._port.integers import integer


class Functor:
    """Immutable, and compared by value. A combinator's parameters are its parts."""

    _inputs: ClassVar[int] = 1
    _parameters: tuple[Any, ...] = ()

    @property
    def _name(self) -> str:
        """That of CK's class, also in a subclass."""
        return next(kind for kind in type(self).__mro__ if kind.__module__ == __name__).__name__

    def _keep(self, *parameters: object) -> None:
        vars(self)["_parameters"] = parameters

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{self!r} is immutable")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"{self!r} is immutable")

    def __eq__(self, other: object) -> bool:
        # The text of a parameter tells 0.0 from -0.0, and is the same for every NaN.
        return isinstance(other, Functor) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._parameters

    def __repr__(self) -> str:
        return f"{self._name}({', '.join(map(repr, self._parameters))})"


class _Binary(Functor):
    _inputs = 2


class _Ternary(Functor):
    _inputs = 3


def _real(value: SupportsFloat) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"a functor's parameter must be a real number, not {value!r}")
    return in_standard_float_mode(float, value)


def _floats(*values: SupportsFloat) -> list[float]:
    """CK holds these parameters in float32."""
    with np.errstate(over="ignore"):
        return [_real(in_standard_float_mode(np.float32, _real(value))) for value in values]


def _parts(inputs: int, *parts: Functor) -> tuple[Functor, ...]:
    for part in parts:
        if not isinstance(part, Functor) or part._inputs != inputs:
            raise TypeError(f"expected a pyck.ck functor of {inputs} input(s), not {part!r}")
    return parts


class PassThrough(Functor):
    """y = x."""


class UnaryConvert(Functor):
    """y = x, converted to the output's dtype."""


class ConvertBF16RTN(Functor):
    """Rounds x to the nearest bfloat16, ties to even. Other functors truncate to bfloat16."""


class Scale(Functor):
    """y = scale * x."""

    def __init__(self, scale: SupportsFloat = 1) -> None:
        self._keep(*_floats(scale))


class ScaleAndResetNaNToMinusInfinity(Functor):
    """y = scale * x, or minus infinity if x is NaN."""

    def __init__(self, scale: SupportsFloat = 1) -> None:
        self._keep(*_floats(scale))


class UnaryDivide(Functor):
    """y = x / divider, which truncates for integers."""

    def __init__(self, divider: SupportsIndex = 1) -> None:
        self._keep(integer(divider, "the divider", 32))


class UnarySquare(Functor):
    """y = x * x."""


class UnaryAbs(Functor):
    """y = abs(x)."""


class UnarySqrt(Functor):
    """y = sqrt(x)."""


class Neg(Functor):
    """y = -x."""


class Rcp(Functor):
    """y = 1 / x."""


class Exp(Functor):
    """y = exp(x)."""


class Log(Functor):
    """y = log(x)."""


class Ceil(Functor):
    """y = ceil(x)."""


class Floor(Functor):
    """y = floor(x)."""


class Sin(Functor):
    """y = sin(x)."""


class Cos(Functor):
    """y = cos(x)."""


class Tan(Functor):
    """y = tan(x)."""


class ASin(Functor):
    """y = asin(x)."""


class ACos(Functor):
    """y = acos(x)."""


class ATan(Functor):
    """y = atan(x)."""


class SinH(Functor):
    """y = sinh(x)."""


class CosH(Functor):
    """y = cosh(x)."""


class TanH(Functor):
    """y = tanh(x)."""


class ASinH(Functor):
    """y = asinh(x)."""


class ACosH(Functor):
    """y = acosh(x)."""


class ATanH(Functor):
    """y = atanh(x)."""


class Relu(Functor):
    """y = x if x > 0, else 0, also for NaN."""


class LeakyRelu(Functor):
    """y = x if x >= 0, else alpha * x."""

    def __init__(self, alpha: SupportsFloat = 0.01) -> None:
        self._keep(*_floats(alpha))


class Elu(Functor):
    """y = x if x > 0, else alpha * expm1(x)."""

    def __init__(self, alpha: SupportsFloat = 1) -> None:
        self._keep(*_floats(alpha))


class ClippedRelu(Functor):
    """y = min(beta, max(alpha, x))."""

    def __init__(self, alpha: SupportsFloat = 0, beta: SupportsFloat = 1) -> None:
        self._keep(*_floats(alpha, beta))


class SoftRelu(Functor):
    """y = log(1 + exp(alpha * x)) / alpha."""

    def __init__(self, alpha: SupportsFloat = 1) -> None:
        self._keep(*_floats(alpha))


class Power(Functor):
    """y = (alpha + beta * x) ** gamma."""

    def __init__(
        self, alpha: SupportsFloat = 0, beta: SupportsFloat = 1, gamma: SupportsFloat = 2
    ) -> None:
        self._keep(*_floats(alpha, beta, gamma))


class Sigmoid(Functor):
    """y = 1 / (1 + exp(-x))."""


class Silu(Functor):
    """y = x / (1 + exp(-x))."""


class Swish(Functor):
    """y = x / (1 + exp(-beta * x))."""

    def __init__(self, beta: SupportsFloat = 1) -> None:
        self._keep(*_floats(beta))


class Logistic(Functor):
    """y = alpha / (1 + alpha * exp(-x))."""

    def __init__(self, alpha: SupportsFloat = 1) -> None:
        self._keep(*_floats(alpha))


class Gelu(Functor):
    """y = x * (1 + erf(x / sqrt(2))) / 2."""


class FastGelu(Functor):
    """y = x / (1 + exp(-2 * x * (0.035677 * x * x + 0.797885)))."""


class Add(_Binary):
    """y = a + b."""


class Subtract(_Binary):
    """y = a - b."""


class Multiply(_Binary):
    """y = a * b."""


class Max(_Binary):
    """y = a if a > b, else b; so b if either is NaN."""


class Min(_Binary):
    """y = a if a < b, else b; so b if either is NaN."""


class ScaleAdd(_Binary):
    """y = scale * a + b."""

    def __init__(self, scale: SupportsFloat = 1) -> None:
        self._keep(*_floats(scale))


class Bilinear(_Binary):
    """y = alpha * a + beta * b."""

    def __init__(self, alpha: SupportsFloat = 1, beta: SupportsFloat = 1) -> None:
        self._keep(*_floats(alpha, beta))


class AddRelu(_Binary):
    """y = Relu(a + b)."""


class AddSilu(_Binary):
    """y = Silu(a + b)."""


class AddFastGelu(_Binary):
    """y = FastGelu(a + b)."""


class MultiplyFastGelu(_Binary):
    """y = FastGelu(a * b)."""


class AddHardswish(_Binary):
    """y = 0.166667 * z * clip(z + 3, 0, 6), with z = a + b."""


class AddAdd(_Ternary):
    """y = a + b + c."""


class AddMultiply(_Ternary):
    """y = (a + b) * c."""


class MultiplyAdd(_Ternary):
    """y = a * b + c."""


class MultiplyMultiply(_Ternary):
    """y = a * b * c."""


class AddReluAdd(_Ternary):
    """y = AddRelu(a, b) + c."""


class AddHardswishAdd(_Ternary):
    """y = AddHardswish(a, b) + c."""


class AddAddFastGelu(_Ternary):
    """y = FastGelu(a + b + c)."""


class MultiplyAddFastGelu(_Ternary):
    """y = FastGelu(a * b + c)."""


class ScaleAddScaleAddRelu(_Ternary):
    """y = Relu(alpha1 * a + alpha2 * b + c)."""

    def __init__(self, alpha1: SupportsFloat = 1, alpha2: SupportsFloat = 1) -> None:
        self._keep(*_floats(alpha1, alpha2))


class _Normalizer(Functor):
    _inputs = 5

    def __init__(self, epsilon: SupportsFloat = 1e-4) -> None:
        self._keep(_real(epsilon))


class NormalizeInInfer(_Normalizer):
    """y = gamma * (x - mean) / sqrt(var + epsilon) + beta, of (x, mean, var, gamma, beta)."""


class Normalize(_Normalizer):
    """NormalizeInInfer of (x, mean, mean_square, gamma, beta), with var = mean_square - mean**2."""


class UnaryCombinedOp(Functor):
    """Applies its parts from left to right. Values between them have the output's dtype."""

    def __init__(self, first: Functor, /, *others: Functor) -> None:
        self._keep(*_parts(1, first, *others))


def _or_defaults(
    parts: tuple[Functor | None, ...], kinds: tuple[type[Functor], ...]
) -> list[Functor]:
    pairs = list(zip(parts, kinds, strict=True))
    for part, kind in pairs:
        if part is not None and not isinstance(part, kind):
            raise TypeError(f"expected a {kind.__name__} functor, not {part!r}")
    return [part or kind() for part, kind in pairs]


def ScaleScalePass(  # noqa: N802
    first: Scale | None = None, second: Scale | None = None, last: PassThrough | None = None, /
) -> UnaryCombinedOp:
    """UnaryCombinedOp of two Scales and a PassThrough."""
    return UnaryCombinedOp(*_or_defaults((first, second, last), (Scale, Scale, PassThrough)))


def ScaleScaleRelu(  # noqa: N802
    first: Scale | None = None, second: Scale | None = None, last: Relu | None = None, /
) -> UnaryCombinedOp:
    """UnaryCombinedOp of two Scales and a Relu."""
    return UnaryCombinedOp(*_or_defaults((first, second, last), (Scale, Scale, Relu)))


class BinaryWithUnaryCombinedOp(_Binary):
    """y = binary(unary0(a), unary1(b))."""

    def __init__(self, binary: Functor, unary0: Functor, unary1: Functor) -> None:
        self._keep(*_parts(2, binary), *_parts(1, unary0, unary1))


class TrinaryWithUnaryCombinedOp(_Ternary):
    """y = binary1(binary0(unary0(a), unary1(b)), unary2(c))."""

    def __init__(
        self, binary0: Functor, binary1: Functor, unary0: Functor, unary1: Functor, unary2: Functor
    ) -> None:
        self._keep(*_parts(2, binary0, binary1), *_parts(1, unary0, unary1, unary2))

"""CK's transforms. Each maps an upper index (the new view) to a lower one (nearer to memory)."""

from typing import Any, SupportsIndex, final

from pyck._ext import TransformValue
from pyck._port.integers import Integers, integer, integers


@final
class Transform:
    """What the `make_*_transform` functions return. Immutable, and compared by value."""

    __slots__ = ("_kind", "_parameters", "_value")

    def __init__(self, kind: str, parameters: tuple[int, ...], /) -> None:
        self._kind = kind
        self._parameters = parameters
        self._value = TransformValue(kind, parameters)

    @property
    def upper_lengths(self) -> tuple[int, ...]:
        return self._value.upper_lengths

    @property
    def is_linear(self) -> bool:
        return self._value.is_linear

    def lower_index(self, upper_index: Integers) -> tuple[int, ...]:
        """CK's `CalculateLowerIndex`, which checks no range."""
        return self._value.lower_index(integers(upper_index, "the index"))

    def is_valid(self, upper_index: Integers) -> bool:
        """CK's `IsValidUpperIndexMappedToValidLowerIndex`, which only a pad can fail."""
        return self._value.is_valid(integers(upper_index, "the index"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Transform) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash((self._kind, self._parameters))

    def __reduce__(self) -> tuple[Any, ...]:
        return Transform, (self._kind, self._parameters)

    def __repr__(self) -> str:
        kind, numbers = self._kind.removeprefix("unchecked_"), list(self._parameters)
        arguments: list[object] = [*numbers]
        if kind == "embed":
            arguments = [numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]]
        elif kind in ("merge", "unmerge", "xor", "xor_with_modulo"):
            arguments = [numbers]
        elif kind != self._kind:
            arguments.append(True)
        return f"make_{kind}_transform({', '.join(map(str, arguments))})"


def _make(kind: str, skip_check: bool = False, **numbers: SupportsIndex) -> Transform:
    parameters = tuple(integer(value, name) for name, value in numbers.items())
    return Transform(f"unchecked_{kind}" if skip_check else kind, parameters)


def make_pass_through_transform(low_length: SupportsIndex) -> Transform:
    """lower = u."""
    return _make("pass_through", low_length=low_length)


def make_pad_transform(
    low_length: SupportsIndex,
    left_pad: SupportsIndex,
    right_pad: SupportsIndex,
    skip_check: bool = False,
) -> Transform:
    """lower = u - left_pad. Valid when 0 <= lower < low_length, or always with `skip_check`."""
    return _make("pad", skip_check, low_length=low_length, left_pad=left_pad, right_pad=right_pad)


def make_left_pad_transform(
    low_length: SupportsIndex, left_pad: SupportsIndex, skip_check: bool = False
) -> Transform:
    """lower = u - left_pad. Valid when lower >= 0, or always with `skip_check`."""
    return _make("left_pad", skip_check, low_length=low_length, left_pad=left_pad)


def make_right_pad_transform(
    low_length: SupportsIndex, right_pad: SupportsIndex, skip_check: bool = False
) -> Transform:
    """lower = u. Valid when lower < low_length, or always with `skip_check`."""
    return _make("right_pad", skip_check, low_length=low_length, right_pad=right_pad)


def make_embed_transform(up_lengths: Integers, coefficients: Integers) -> Transform:
    """lower = the sum of u[k] * coefficients[k], which may be zero or negative."""
    lengths, factors = integers(up_lengths, "up_lengths"), integers(coefficients, "coefficients")
    if len(lengths) != len(factors):
        raise ValueError(f"give one coefficient for each of the lengths {lengths}, not {factors}")
    return Transform("embed", lengths + factors)


def make_merge_transform(low_lengths: Integers) -> Transform:
    """lower = the row-major digits of u. The leading digit is not reduced."""
    return Transform("merge", integers(low_lengths, "low_lengths"))


def make_merge_transform_v1_carry_check(low_lengths: Integers) -> Transform:
    """As `make_merge_transform`: CK's variants differ only in what they cost in a kernel."""
    return make_merge_transform(low_lengths)


def make_merge_transform_v2_magic_division(low_lengths: Integers) -> Transform:
    """As `make_merge_transform`."""
    return make_merge_transform(low_lengths)


def make_merge_transform_v3_division_mod(low_lengths: Integers) -> Transform:
    """As `make_merge_transform`."""
    return make_merge_transform(low_lengths)


def make_unmerge_transform(up_lengths: Integers, use_24bit: bool = False) -> Transform:
    """lower = the row-major number of u. `use_24bit` is a hint, and has no effect."""
    return Transform("unmerge", integers(up_lengths, "up_lengths"))


def make_freeze_transform(low_idx: SupportsIndex) -> Transform:
    """Removes a dimension: lower = low_idx."""
    return _make("freeze", low_idx=low_idx)


def make_insert_transform(up_length: SupportsIndex) -> Transform:
    """Adds a broadcast dimension, which has no lower index."""
    return _make("insert", up_length=up_length)


def make_slice_transform(
    low_length: SupportsIndex, slice_begin: SupportsIndex, slice_end: SupportsIndex
) -> Transform:
    """lower = u + slice_begin, for slice_end - slice_begin values of u."""
    return _make("slice", low_length=low_length, slice_begin=slice_begin, slice_end=slice_end)


def make_vectorize_transform(vector_size: SupportsIndex, up_length: SupportsIndex) -> Transform:
    """lower = vector_size * u."""
    return _make("vectorize", vector_size=vector_size, up_length=up_length)


def make_modulo_transform(modulus: SupportsIndex, up_length: SupportsIndex) -> Transform:
    """lower = u mod modulus."""
    return _make("modulo", modulus=modulus, up_length=up_length)


def make_xor_with_modulo_transform(low_lengths: Integers) -> Transform:
    """lower = (u0, u1 ^ (u0 mod low_lengths[1]))."""
    return Transform("xor_with_modulo", integers(low_lengths, "low_lengths"))


def make_xor_transform(low_lengths: Integers) -> Transform:
    """lower = (u0, u1 ^ u0)."""
    return Transform("xor", integers(low_lengths, "low_lengths"))

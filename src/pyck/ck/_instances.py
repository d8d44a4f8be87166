"""The instances in src/backends/port/ck, as that library lists them, and functors in its terms."""

import ctypes
import functools
import struct
from typing import NamedTuple

import numpy as np

from pyck import _ext
from pyck._port import calls
from pyck.ck._functors import Functor

LIBRARY = "ck"
LONGEST_CHAIN = 4
_STEP_BYTES = 16
_CHAIN_BYTES = LONGEST_CHAIN * _STEP_BYTES
_MOVES = ("PassThrough", "UnaryConvert")


class Catalogue(NamedTuple):
    codes: dict[str, int]  # of the functors
    rows: dict[str, dict[int, tuple[int, ...]]]  # each family's fields, by instance number


@functools.cache
def catalogue() -> Catalogue:
    text = ctypes.create_string_buffer(1 << 14)
    argument = struct.pack("PN", ctypes.addressof(text), len(text))
    calls.run(_ext.Call(), LIBRARY, 0, argument)
    names, *lines = text.value.decode().splitlines()
    rows: dict[str, dict[int, tuple[int, ...]]] = {}
    for number, line in enumerate(lines, 1):
        family, *fields = line.split()
        rows.setdefault(family, {})[number] = tuple(map(int, fields))
    return Catalogue({name: code for code, name in enumerate(names.split())}, rows)


class PackedFunctor(NamedTuple):
    """A functor as the bytes of an AnyFunctor, whose first part is an AnyUnary."""

    packed: bytes
    needs_bfloat16: bool

    @property
    def unary(self) -> bytes:
        return self.packed[:_CHAIN_BYTES]


def packed_functor(op: Functor, inputs: int) -> PackedFunctor:
    if not isinstance(op, Functor):
        raise TypeError(f"op must be a pyck.ck functor, such as Scale(2), not {op!r}")
    if op._inputs != inputs:
        raise TypeError(f"{op!r} takes {op._inputs} input(s), but was given {inputs}")
    functor: PackedFunctor | None = vars(op).get("_packed")
    if functor is None:
        functor = vars(op)["_packed"] = _ext.in_standard_float_mode(_compile, op)
    return functor


def _compile(op: Functor) -> PackedFunctor:
    joins: tuple[Functor, ...] = (op,)
    unaries: tuple[Functor, ...] = ()
    if op._inputs == 1:
        joins, unaries = (), (op,)
    elif _is_combinator(op):
        joins, unaries = op._parameters[: op._inputs - 1], op._parameters[op._inputs - 1 :]
    chains = [_flattened(unary) for unary in unaries]
    if any(map(_is_combinator, joins)) or any(len(chain) > LONGEST_CHAIN for chain in chains):
        raise ValueError(
            f"no instance supports {op!r}. They support up to {LONGEST_CHAIN} unary functors on "
            "each input, joined by functors that are not combinators; pyck.elementwise takes any."
        )
    packed = b"".join(_pack(chain, LONGEST_CHAIN) for chain in chains).ljust(
        3 * _CHAIN_BYTES, b"\0"
    )
    rounds = any(step._name == "ConvertBF16RTN" for chain in chains for step in chain)
    return PackedFunctor(packed + _pack(list(joins), 2), rounds)


def _is_combinator(op: Functor) -> bool:
    return op._name.endswith("CombinedOp")


def _flattened(op: Functor) -> list[Functor]:
    return (
        [step for part in op._parameters for step in _flattened(part)]
        if _is_combinator(op)
        else [op]
    )


def _pack(steps: list[Functor], room: int) -> bytes:
    if all(step._name in _MOVES for step in steps):
        steps = []  # The kernel then moves bits, and never widens them.
    return b"".join(map(_pack_step, steps)).ljust(room * _STEP_BYTES, b"\0")


def _pack_step(step: Functor) -> bytes:
    with np.errstate(over="ignore"):
        numbers = np.array(step._parameters, "i4" if step._name == "UnaryDivide" else "f4")
    code = struct.pack("i", catalogue().codes[step._name])
    return (code + numbers.tobytes()).ljust(_STEP_BYTES, b"\0")

"""Formulas as JSON, which exported programs store. Reading trusts nothing.

A formula has "inputs", each [dtype, shape]; "steps", each [kind, detail, dtype, held, operands];
and "results", each the number of a step. A scalar's detail is a whole number, or else its bytes in
hexadecimal.
"""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from pyck import _ext
from pyck._arrays.dtypes import as_numpy_dtype
from pyck._formulas.formula import Formula, interned
from pyck._formulas.records import KINDS, Record
from pyck._graph.node_types import DType
from pyck._graph.stages import Link

VERSION = 1
_MOST_CHARACTERS = 16 << 20

# JAX has these, which pyck only moves.
_MOVED = ("float8_e3m4", "float8_e4m3", "float8_e4m3b11fnuz", "int2", "uint2")


def write(**fields: Any) -> str:
    return json.dumps({"version": VERSION, **fields}, separators=(",", ":"))


def read(text: str) -> dict[str, Any]:
    with reading():
        if len(text) > _MOST_CHARACTERS:
            raise ValueError(f"it has {len(text)} characters, but the limit is {_MOST_CHARACTERS}")
        fields: dict[str, Any] = json.loads(text)
        version = fields["version"]
    if type(version) is not int or version != VERSION:
        raise ValueError(
            f"this program is in pyck's format {version!r}, but pyck {_ext.__version__} reads "
            f"format {VERSION}: upgrade pyck"
        )
    return fields


@contextlib.contextmanager
def reading() -> Iterator[None]:
    """Whatever a wrong field raises within it becomes one ValueError."""
    try:
        yield
    except (
        ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError,
    ) as error:  # fmt: skip
        raise ValueError(f"this is no valid pyck program: {error!s:.500}") from error


def as_data(formula: Formula) -> dict[str, Any]:
    """Requires: it reads no array in place."""
    return {
        "inputs": [[_name_of(dtype), list(shape)] for shape, dtype in formula.inputs],
        "steps": [
            [
                kind,
                _scalar_as_data(detail, held) if kind == "scalar" else detail,
                _name_of(dtype),
                _name_of(held),
                operands,
            ]
            for kind, detail, dtype, held, operands in formula.records
        ],
        "results": formula.roots,
    }


def from_data(data: Any) -> Formula:
    with reading():
        inputs = tuple((_counts(shape), dtype_named(name)) for name, shape in data["inputs"])
        steps = tuple(_record(step, k, len(inputs)) for k, step in enumerate(data["steps"]))
        formula = interned(Formula(inputs, steps, _counts(data["results"])))
        if not formula.results:  # That builds every step.
            raise ValueError("it has no results")
    return formula


def dtype_named(name: Any) -> DType:
    if name not in _ext.DATA_TYPES and name not in _MOVED:
        raise TypeError(f"a traced or differentiated expression cannot hold dtype {name}")
    return as_numpy_dtype(name)


def _name_of(dtype: DType) -> str:
    return dtype_named(dtype.name if dtype.isnative else dtype.str).name


def _scalar_as_data(value: bytes, dtype: DType) -> int | str:
    """A count, such as a mean's, has to be a number for an export to let it vary."""
    if dtype.kind in "iuf":
        number = np.frombuffer(value, dtype).item()
        if abs(number) < 2**62 and _scalar_from(int(number), dtype) == value:
            return int(number)
    return value.hex()


def _scalar_from(data: Any, dtype: DType) -> bytes:
    if type(data) is not int:
        return bytes.fromhex(data)
    return bytes(_ext.in_standard_float_mode(np.array, data, dtype).tobytes())


def _counts(items: Any) -> tuple[int, ...]:
    if not all(type(item) is int and item >= 0 for item in items):
        raise ValueError(f"{items} should be whole numbers, and none negative")
    return tuple(items)


def frozen(data: Any) -> Any:
    if isinstance(data, (list, tuple)):
        return tuple(map(frozen, data))
    if data is None or type(data) in (int, str, bool):
        return data
    raise ValueError(f"{data!r} is no part of a step")


def _record(step: Any, number: int, inputs: int) -> Record:
    kind, detail, dtype, held, operands = frozen(step)
    dtype, held, operands = dtype_named(dtype), dtype_named(held), _counts(operands)
    is_known = kind in KINDS and kind != "array" and (kind != "input" or detail in range(inputs))
    if not is_known or max(operands, default=-1) >= number:
        raise ValueError(f"step {number} cannot be {kind} {detail} of steps {operands}")
    if kind == "scalar":
        detail = _scalar_from(detail, held)
    elif kind in ("reindex", "broadcast"):
        detail = tuple(map(Link._make, detail))
    return Record(kind, detail, dtype, held, operands)

"""The programs that torch's graphs hold: text, and numbers that may be symbolic.

The text is JSON, whose format docs/models.md gives. Anywhere in it, {"number": k} stands for
the kth of the numbers.
"""

import functools
import hashlib
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from pyck._formulas import text
from pyck._formulas.formula import Formula
from pyck._graph.node_types import DType
from pyck._runtime.caches import charge, memoised

Lengths = tuple[Any, ...]  # ints and SymInts


class Function(NamedTuple):
    """What torch.compile has met in this process. It gives a formula for any values of numbers."""

    formula_for: Callable[[tuple[int, ...]], Formula]
    is_repeatable: bool


_functions: dict[str, Function] = {}
_counter = itertools.count()


@dataclass(frozen=True)
class Stored:
    """The arguments of the operator, but for its tensors."""

    text: str
    numbers: Lengths
    shapes: Lengths  # of all the results, one after another

    @property
    def formula(self) -> Formula:
        """For the values that the numbers had when they were traced."""
        return formula_for(self.text, tuple(map(hint_of, self.numbers)))

    def result_types(self) -> list[tuple[Lengths, Any]]:
        kinds, lengths = _result_kinds(self.text), iter(self.shapes)
        if sum(rank for _, rank in kinds) != len(self.shapes):
            raise ValueError(f"this is no valid pyck program: lengths {self.shapes} for {kinds}")
        return [(tuple(itertools.islice(lengths, rank)), dtype) for dtype, rank in kinds]


Program = Formula | Stored


def hint_of(number: Any) -> int:
    hint = number if type(number) is int else number.node.hint
    return int(number if hint is None else hint)


def torch_dtype(dtype: DType) -> Any:
    found = getattr(torch, dtype.name, None)
    if not isinstance(found, torch.dtype) or not dtype.isnative:
        raise TypeError(f"torch has no dtype {dtype}, so such an array cannot become a tensor")
    return found


def stored(
    source: dict[str, Any], numbers: Sequence[Any], formula: Formula, shapes: Sequence[Lengths]
) -> Stored:
    """`formula` is what the source gives now."""
    results = [[dtype.name, len(shape)] for shape, dtype in formula.results]
    return Stored(
        text.write(**{"derived": [], **source, "results": results}),
        tuple(numbers),
        tuple(length for shape in shapes for length in shape),
    )


@memoised
def as_stored(formula: Formula) -> Stored:
    found = stored({"formula": text.as_data(formula)}, (), formula, [s for s, _ in formula.results])
    charge(10 * len(found.text))
    return found


def registered(function: Function, formula: Formula) -> str:
    """A name for it. The digest keeps a graph that another process cached from finding it."""
    digest = hashlib.sha256(repr([(*each[:1], *each[2:]) for each in formula.records]).encode())
    name = f"{next(_counter)}-{digest.hexdigest()[:16]}"
    _functions[name] = function
    return name


def formula_of(program: Program) -> Formula:
    return program.formula if isinstance(program, Stored) else program


def derived(
    program: Program, method: str, arguments: tuple[Any, ...], shapes: Callable[[], list[Lengths]]
) -> tuple[Program, tuple[int, ...]]:
    """What a method of its formula gives, with only the inputs that it needs; and their numbers.

    `shapes` gives those of its results. A last argument may be symbolic.
    """
    if isinstance(program, Formula) and type(arguments[-1]) is not torch.SymInt:
        whole = getattr(program, method)(*arguments)
        return whole.keeping(whole.used), whole.used
    program = program if isinstance(program, Stored) else as_stored(program)
    numbers, hinted = program.numbers, arguments
    if type(arguments[-1]) is torch.SymInt:
        numbers, hinted = (*numbers, arguments[-1]), (*arguments[:-1], hint_of(arguments[-1]))
        arguments = (*arguments[:-1], {"number": len(program.numbers)})
    whole = getattr(program.formula, method)(*hinted)
    fields = text.read(program.text)
    fields["derived"] += [[method, *arguments], ["keeping", whole.used]]
    return stored(fields, numbers, whole, shapes()), whole.used


def formula_for(program: str, numbers: tuple[int, ...]) -> Formula:
    found = _resolver(program, numbers)
    return found if isinstance(found, Formula) else found()


@memoised
def _resolver(program: str, numbers: tuple[int, ...]) -> Formula | Callable[[], Formula]:
    charge(10 * len(program))
    fields = text.read(program)
    with text.reading():
        fields = filled(fields, numbers)
        steps = [(_METHODS[name], text.frozen(rest)) for name, *rest in fields["derived"]]
        name, given = (None, fields["formula"]) if "formula" in fields else fields["function"]
        function = _functions.get(str(name))
        unserved = [length for length, size in fields.get("unserved", ()) if length == size]
    if unserved:
        raise ValueError(
            f"this exported function takes other steps where a dynamic length is {unserved[0]}: "
            "export it again for that size"
        )
    if name is None:
        formula = text.from_data(given)
        with text.reading():
            return _derive(formula, steps)
    if function is None:
        raise ValueError(
            "this pyck program names a function that torch.compile met in another process: store "
            "models with torch.export"
        )

    def resolve() -> Formula:
        return _derive(function.formula_for(tuple(given)), steps)

    return resolve() if function.is_repeatable else resolve


_METHODS: dict[str, Callable[..., Formula]] = {
    name: getattr(Formula, name) for name in ("gradient", "tangent", "batched", "keeping")
}


def _derive(formula: Formula, steps: list[tuple[Callable[..., Formula], Any]]) -> Formula:
    return functools.reduce(lambda whole, step: step[0](whole, *step[1]), steps, formula)


def filled(data: Any, numbers: tuple[int, ...]) -> Any:
    if isinstance(data, list):
        return [filled(each, numbers) for each in data]
    if not isinstance(data, dict):
        return data
    if "number" in data:
        return numbers[range(len(numbers)).index(data["number"])]
    return {name: filled(each, numbers) for name, each in data.items()}


@memoised
def _result_kinds(program: str) -> list[tuple[Any, int]]:
    charge(len(program))
    fields = text.read(program)
    with text.reading():
        kinds = fields["results"]
        return [(torch_dtype(text.dtype_named(name)), range(65).index(n)) for name, n in kinds]

"""Formula: a function of arrays of given shapes and dtypes, in any layout and on any device."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, final

from pyck import _ext
from pyck._ext import Device, Node, Source
from pyck._formulas import batching, derivatives, records
from pyck._formulas.records import Record
from pyck._graph import casts, constants
from pyck._graph.inputs import read_source
from pyck._graph.node_types import DType, Shape

ArrayType = tuple[Shape, DType]
Mask = tuple[bool, ...]

_BYTES_PER_RECORD = 1500  # About what one takes, with its share of the derived formulas.

_known: "_ext.Cache[Formula]" = _ext.Cache(1024, 32 << 20)


def formula_of(
    roots: Sequence[Node], inputs: Sequence[ArrayType], position_of: Callable[[Source], int | None]
) -> "Formula":
    """Equal formulas are one object, and so share what is derived from them."""
    stored = [casts.astype(root, root.type.dtype) for root in roots]
    return interned(Formula(tuple(inputs), *records.records_of(stored, position_of)))


def interned(formula: "Formula") -> "Formula":
    if formula.arrays:  # The cache must not keep them alive.
        return formula
    if (found := _known.get(formula)) is None:
        _known.put(formula, found := formula, _BYTES_PER_RECORD * len(formula.records))
    return found


def placeholders(types: Sequence[ArrayType], device: Device | None) -> list[Node]:
    """For C-contiguous arrays. Each one's source has its position."""
    owner = object()
    layouts = [_ext.blank_operand(shape, dtype, device, 0) for shape, dtype in types]
    return [read_source(_ext.placeholder(owner, k, each)) for k, each in enumerate(layouts)]


def _remembered(method: Callable[..., "Formula"]) -> Callable[..., "Formula"]:
    @functools.wraps(method)
    def remembered(self: "Formula", *arguments: Hashable) -> "Formula":
        key = method.__name__, arguments
        if (found := self._derived.get(key)) is None:
            found = self._derived[key] = method(self, *arguments)
        return found

    return remembered


@final
class Formula:
    """Its `roots` are the numbers of the records that are its results."""

    def __init__(
        self, inputs: tuple[ArrayType, ...], steps: tuple[Record, ...], roots: tuple[int, ...]
    ) -> None:
        self.inputs, self.records, self.roots = self._key = inputs, steps, roots
        self._hash = hash(self._key)
        self._derived: dict[Hashable, Formula] = {}
        self._masks: dict[Hashable, Mask] = {}

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self._key == other._key

    def __repr__(self) -> str:
        return f"<{len(self.records)} steps>"

    @functools.cached_property
    def arrays(self) -> list[Source]:
        """Those that it reads in place."""
        return [record.detail for record in self.records if record.kind == "array"]

    @functools.cached_property
    def results(self) -> tuple[ArrayType, ...]:
        roots = self.apply(self._placeholders(self.inputs))
        return tuple((root.type.shape, root.type.dtype) for root in roots)

    @functools.cached_property
    def used(self) -> tuple[int, ...]:
        """The inputs that it reads; and the last, so that its results have a device."""
        read = {record.detail for record in self.records if record.kind == "input"}
        return tuple(sorted({*read, len(self.inputs) - 1}))

    def apply(self, inputs: Sequence[Node]) -> list[Node]:
        given = tuple((node.type.shape, node.type.dtype) for node in inputs)
        if given != self.inputs:
            raise ValueError(
                f"the expression was made for {_listed(self.inputs)}, but is given {_listed(given)}"
            )
        nodes = records.build(self.records, inputs)
        return [nodes[k] for k in self.roots]

    def feeding(self, wanted: Mask, given: Mask) -> Mask:
        """Which of the wanted inputs the given results have a derivative by."""
        if (found := self._masks.get((wanted, given))) is None:
            alone = [tuple(k == n for n in range(len(wanted))) for k in range(len(wanted))]
            found = self._masks[wanted, given] = tuple(
                own and any(chosen(self.reached(mask), given))
                for own, mask in zip(wanted, alone, strict=True)
            )
        return found

    def reached(self, wanted: Mask) -> Mask:
        """For each result, whether it has a derivative by those inputs."""
        if (found := self._masks.get(wanted)) is None:
            active = derivatives.find_active(self.records, wanted)
            # Steps on an empty input leave no record, yet its results must stay in torch's graph.
            has_empty = any(0 in shape for shape, _ in chosen(self.inputs, wanted))
            found = self._masks[wanted] = tuple(
                (active[k] or has_empty) and derivatives.is_inexact(self.records[k].dtype)
                for k in self.roots
            )
        return found

    @_remembered
    def gradient(self, wanted: Mask, given: Mask) -> "Formula":
        """From the inputs, then the gradients of the given results, to the wanted gradients."""
        types = (*self.inputs, *chosen(self.results, given))
        inputs, count = self._placeholders(types), len(self.inputs)
        seeds = list(zip(chosen(self.roots, given), inputs[count:], strict=True))
        nodes = records.build(self.records, inputs)
        found = derivatives.gradients(self.records, nodes, wanted, seeds)
        pairs = chosen(list(enumerate(self.inputs)), wanted)
        return _derived([(found.get(k), own) for k, own in pairs], types, inputs[-1])

    @_remembered
    def tangent(self, given: Mask) -> "Formula":
        """From the inputs, then the tangents of the given ones, to those of the results reached."""
        types = (*self.inputs, *chosen(self.inputs, given))
        inputs, count = self._placeholders(types), len(self.inputs)
        seeds = dict(zip(chosen(range(count), given), inputs[count:], strict=True))
        nodes = records.build(self.records, inputs)
        found = derivatives.tangents(self.records, nodes, seeds, given)
        pairs = chosen(list(zip(self.roots, self.results, strict=True)), self.reached(given))
        return _derived([(found[k], own) for k, own in pairs], types, inputs[-1])

    def batched(self, has_batch: Mask, size: int) -> "Formula":
        """Those inputs, and all the results, have a new first axis."""
        pairs = zip(self.inputs, has_batch, strict=True)
        types = [((size, *shape) if own else shape, dtype) for (shape, dtype), own in pairs]
        found = batching.batched(self.records, self._placeholders(types), has_batch, size)
        roots = [batching.with_batch(*found[k], size) for k in self.roots]
        return formula_of(roots, types, _position)

    @_remembered
    def keeping(self, kept: tuple[int, ...]) -> "Formula":
        """With only those of its inputs."""
        if not set(self.used) <= set(kept):
            raise ValueError(f"the expression needs inputs {self.used}, but is given only {kept}")
        steps = tuple(
            each._replace(detail=kept.index(each.detail)) if each.kind == "input" else each
            for each in self.records
        )
        return interned(Formula(tuple(self.inputs[k] for k in kept), steps, self.roots))

    def _placeholders(self, types: Sequence[ArrayType]) -> list[Node]:
        devices = [source.seen.device for source in self.arrays]
        return placeholders(types, next(filter(None, devices), None))


def chosen(items: Sequence[Any], mask: Sequence[bool]) -> list[Any]:
    return [item for item, is_chosen in zip(items, mask, strict=True) if is_chosen]


def _position(source: Source) -> int | None:
    return source.position if source.library is None else None


def _derived(
    changes: list[tuple[Node | None, ArrayType]], types: Sequence[ArrayType], beside: Node
) -> Formula:
    roots = [
        constants.full(beside, shape, 0, dtype) if node is None else casts.astype(node, dtype)
        for node, (shape, dtype) in changes
    ]
    return formula_of(roots, types, _position)


def _listed(types: Sequence[ArrayType]) -> str:
    return ", ".join(f"{dtype} {shape}" for shape, dtype in types)

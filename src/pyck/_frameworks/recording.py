"""Turns what a function gave for placeholders into a formula, and says where its results go."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pyck import _ext
from pyck._arrays.dtypes import as_numpy_dtype, parse_dtype
from pyck._compile.traces import Traced
from pyck._ext import Graph, Node, Source, ViewBase
from pyck._formulas.formula import ArrayType, Formula, formula_of
from pyck._graph import casts, reindexing
from pyck._graph.inputs import read_array

Tracer = Callable[[list[Any]], Traced]


class Recording(NamedTuple):
    """The formula's inputs are the arrays among the arguments, and then those of `captured`."""

    formula: Formula
    captured: list[Source]
    arguments: list[int]  # the leaves that are arrays
    structure: Any  # as in a Traced
    outs: list[int]  # for each result, the leaf that it is written to, or -1
    broadcast: bool
    fortran: bool  # If so, its new results have their axes reversed.
    is_lasting: bool

    def inputs_among(self, leaves: Sequence[Any]) -> list[Any]:
        return [leaves[k] for k in self.arguments] + [source.array for source in self.captured]

    def assemble(self, results: list[Any]) -> Any:
        return None if self.structure is ... else _ext.with_leaves([self.structure], results)[0]


def record(
    traced: Traced, inputs: list[Any], outs: Sequence[Any], captures_in_place: bool = False
) -> Recording:
    """`inputs` are the leaves that were traced, and `outs` the leaves that follow those."""
    roots = list(traced.roots)
    written = [k if k < 0 else len(inputs) + k for k in traced.outs]
    for root, (leaf, _) in traced.assigned.items():
        roots[root], written[root] = inputs[leaf]._node, leaf
    for k, leaf in enumerate(traced.outs):
        roots[k] = _fitted(roots[k], None if leaf < 0 else outs[leaf], traced)
        if traced.fortran and written[k] < 0:
            roots[k] = reindexing.permute(roots[k], None)

    arguments = [k for k, leaf in enumerate(inputs) if isinstance(leaf, ViewBase)]
    graph = Graph(roots)
    captured = [each for each in graph.sources if each.library is not None]
    owners = {id(source.array) for source in graph.sources if source.library is None}
    if len(owners) > bool(arguments):
        raise TypeError(
            "a view that was made under another pyck.jit function has no values: only the function "
            "that was given it can return it"
        )
    captured = [] if captures_in_place else captured
    slots = {graph.slot_of(source): len(arguments) + k for k, source in enumerate(captured)}
    types = [_type_of(inputs[k]._node) for k in arguments]
    types += [(each.seen.shape, as_numpy_dtype(each.seen.dtype)) for each in captured]

    def position_of(source: Source) -> int | None:
        return source.position if source.library is None else slots.get(graph.slot_of(source))

    formula = formula_of(roots, types, position_of)
    options = traced.broadcast, traced.fortran, traced.is_lasting
    return Recording(formula, captured, arguments, traced.structure, written, *options)


def _type_of(node: Node) -> ArrayType:
    return node.type.shape, node.type.dtype


def _fitted(root: Node, out: Any, traced: Traced) -> Node:
    dtype = root.type.dtype if traced.dtype is None else traced.dtype
    if isinstance(out, ViewBase):
        raise _ext.NeedsFramework(
            "out cannot be a view where torch or JAX traces or differentiates: pass an array"
        )
    if out is not None:
        dtype = _dtype_of(out)
        if traced.dtype is not None and traced.dtype != dtype:
            raise TypeError(f"dtype={traced.dtype} was given, but out has dtype {dtype}")
    return casts.astype(root, dtype)


def _dtype_of(array: Any) -> Any:
    """A tensor's shape may be symbolic, and is left alone."""
    is_tensor = type(getattr(array, "dtype", None)).__module__ == "torch"
    return parse_dtype(array.dtype) if is_tensor else read_array(array).type.dtype

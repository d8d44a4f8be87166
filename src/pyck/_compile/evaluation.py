"""Evaluates a graph whose inputs are arrays."""

from collections.abc import Sequence
from typing import Any

from pyck._arrays.libraries import library_of
from pyck._compile import programs
from pyck._compile.building import Destination, Options
from pyck._compile.memory import Chain
from pyck._ext import Call, Graph, Node, Source, ViewBase
from pyck._graph.node_types import DType
from pyck._graph.stages import chain_of


def evaluate(
    graph: Graph,
    outs: Sequence[Any],
    stream: Any,
    dtype: DType | None = None,
    broadcast: bool = False,
    fortran: bool = False,
    first: Source | None = None,
) -> list[Any]:
    """A new array for each root whose out is None, and None for the others.

    New arrays are of the library of `first`. The other arguments are as in `Options`.
    """
    call = Call(stream)
    graph.bind(call)
    destinations = (None,) if outs[0] is None and len(outs) == 1 else destinations_of(outs, call)
    home = None if first is None else _position_of(first, graph, call)
    options: Options = destinations, home, dtype, broadcast, fortran
    program = programs.cache.get(graph.key(call, options))
    results = None if program is None else program.run(call, graph.scalars)
    if results is None:
        results = programs.run(programs.program_for(graph, call, options), call, graph.scalars)
    return results


def destinations_of(outs: Sequence[Any], call: Call) -> tuple[Destination | None, ...]:
    """Adds the arrays and views among `outs` to the call."""
    destinations: list[Destination | None] = []
    for out in outs:
        if out is None:
            destinations.append(None)
        elif isinstance(out, ViewBase):
            source, chain = array_under(out._node)
            destinations.append((call.count, chain))
            call.take(source, True)
        else:
            destinations.append((call.count, ()))
            call.write(out, library_of(out))
    return tuple(destinations)


def array_under(out: Node) -> tuple[Source, Chain]:
    """The array that a destination view writes to, and the steps between the two."""
    leaf, moves = chain_of(out)
    if leaf.step.kind != "input":
        raise ValueError("out is a view with arithmetic or a cast, which cannot be written to")
    return leaf.first, tuple([move.step for move in moves])


def _position_of(first: Source, graph: Graph, call: Call) -> int | None:
    """Adds it to the call if the graph does not read it, unless it is on another device."""
    position = graph.position_of(first)
    if position is None and first.seen.device is call.device:
        position = call.count
        call.take(first, False)
    return position

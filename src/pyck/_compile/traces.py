"""Traces a function once for each signature, so that later calls go straight to its program."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from pyck import _ext
from pyck._arrays.array_likes import require_plain_arithmetic, warn_of_whole_read
from pyck._arrays.libraries import library_of
from pyck._compile import arguments, programs
from pyck._compile.building import Destination
from pyck._compile.evaluation import array_under
from pyck._compile.memory import Chain
from pyck._compile.stacks import read_value
from pyck._ext import ADAPTERS, Cache, Call, Graph, Node, Signature, Source, Trace, ViewBase
from pyck._graph.inputs import read_source
from pyck._graph.node_types import DType
from pyck._runtime import loader

# For one function.
_MOST_TRACES = 256
_MOST_BYTES = 16 << 20

_BYTES_PER_LEAF = 100  # About what one takes in a key.


class Traced(NamedTuple):
    """What a function gave for placeholders. The options are as in `building.Options`."""

    roots: list[Node]
    structure: Any  # the containers of the results, or None for a single one, or ... for none
    outs: list[int]  # for each root, the number of its leaf of `out`, or -1
    first: Source | None = None  # the input whose library makes new arrays
    dtype: DType | None = None
    broadcast: bool = False
    fortran: bool = False
    # If any, the leaf that each scalar is to be taken from at each call.
    numbers: Sequence[int] = ()
    # For a root that is the new value of part of an argument: its leaf, and the moves to the part.
    assigned: Mapping[int, tuple[int, Chain]] = {}
    is_lasting: bool = True  # whether it may serve later calls


def new_cache() -> "Cache[Trace]":
    return Cache(_MOST_TRACES, _MOST_BYTES)


def run(
    traces: "Cache[Trace]",
    signature: Signature,
    view_class: type[ViewBase],
    trace: Callable[[list[Any]], Traced],
) -> Any:
    """Finishes a call that `_ext.run_traced` has missed. Requires: no argument is a view.

    `trace` takes the leaves of the arguments, with a view in place of each array.
    """
    chains: dict[int, Chain] = {}
    nbytes = _BYTES_PER_LEAF * signature.size
    if signature.call is None:
        nbytes += bind(signature, chains)
        if (result := _ext.run_trace(traces, signature)) is not signature:
            return result
    call, found = signature.call, signature.trace
    assert call is not None
    if found is None:
        if call.device is None and _ext.get_cpu() is None:
            loader.cpu()  # The key names it.
        key, traced = signature.key(), trace(placeholders_for(signature, view_class))
        found = _record(signature, call, chains, traced)
        if found.captured:
            nbytes += captured_bytes(found.captured, traces)
        if traced.is_lasting:
            traces.put(key, found, nbytes + found.program.held_bytes)
    return found.assemble(
        signature, programs.run(found.program, call, found.scalars_for(signature))
    )


def placeholders_for(signature: Signature, view_class: type[ViewBase]) -> list[Any]:
    """Requires: it is bound."""
    while (inputs := signature.placeholders(view_class)) is None:
        assert signature.call is not None
        for position, operand in enumerate(signature.call.operands):
            read_source(_ext.placeholder(signature.call, position, operand))  # Supplies its step.
    return inputs


def bind(signature: Signature, chains: dict[int, Chain]) -> int:
    """Fills in the moves of each view in `out`. Returns the bytes that it adds to the key."""
    leaves, key_bytes = signature.leaves, 0
    for k, leaf in enumerate(leaves):
        if type(leaf) in ADAPTERS or arguments.is_constant(leaf):
            continue
        if isinstance(leaf, ViewBase):
            leaves[k], chains[k] = array_under(leaf._node)
            signature.add_value((k, chains[k]))
        elif k >= signature.arguments:
            leaves[k] = _out_source(leaf)
        elif arguments.shares_memory(leaf):
            warn_of_whole_read(leaf, stacklevel=6)
            require_plain_arithmetic(leaf)
            leaves[k] = read_value(leaf).first
        else:
            leaves[k], key = None, arguments.key_of(leaf)
            signature.add_value((k, key))
            key_bytes += len(key[0])
    signature.bind(leaves)
    return key_bytes


def _out_source(out: Any) -> Source:
    library = library_of(out)
    library.unpack_out(out, _ext.NO_STREAM)  # Refuses what is no array, before it is converted.
    return Source(out, library)


def _record(signature: Signature, call: Call, chains: dict[int, Chain], traced: Traced) -> Trace:
    graph = Graph(traced.roots)
    graph.bind(call)
    outs = traced.outs
    destinations: tuple[Destination | None, ...] = (None,) * len(outs)
    if signature.size > signature.arguments:
        outs = [k + signature.arguments if k >= 0 else k for k in outs]
        destinations = tuple([_destination(signature, k, chains) for k in outs])
    assigned = [signature.position_of(leaf) or 0 for leaf, _ in traced.assigned.values()]
    if assigned:
        places = {
            root: (call.count + k, chain)
            for k, (root, (_, chain)) in enumerate(traced.assigned.items())
        }
        destinations = tuple([places.get(root, each) for root, each in enumerate(destinations)])
        outs = [traced.assigned.get(root, (leaf,))[0] for root, leaf in enumerate(outs)]
        _ext.write_arguments(call, assigned)
    if call.device is not None:
        anchors = [each for each in call.operands if each.is_anchored and not each.is_out]
        for other in anchors[1:]:
            _ext.require_same_device(anchors[0], other)
    home = None if traced.first is None else traced.first.position
    options = destinations, home, traced.dtype, traced.broadcast, traced.fortran
    program = programs.program_for(graph, call, options)
    numbers = []
    if traced.numbers:
        scalars = [node for node in graph.nodes if node.value is not None]
        numbers = [(k, node.type.held) for k, node in zip(traced.numbers, scalars, strict=True)]
    return Trace(program, graph, traced.structure, outs, numbers, assigned)


def _destination(signature: Signature, leaf: int, chains: dict[int, Chain]) -> Destination | None:
    if leaf < 0:
        return None
    position = signature.position_of(leaf)
    if position is None:
        raise TypeError(f"out must be one array, but it is {signature.leaves[leaf]!r}")
    return position, chains.get(leaf, ())


def captured_bytes(captured: list[Source], traces: "Cache[Trace]") -> int:
    """An array that the trace before read too is taken to be the caller's, and not ours to count.

    One trace counts for at most a part of the limit, so that a few are kept however large.
    """
    previous = traces.last_used
    shared = {id(source.array) for source in previous.captured} if previous else set()
    nbytes = sum(source.seen.nbytes for source in captured if id(source.array) not in shared)
    return min(nbytes, _MOST_BYTES // 4)

"""Runs a call directly where it can, and otherwise hands its formula to torch or JAX."""

import sys
from collections.abc import Sequence
from typing import Any

from pyck import _ext
from pyck._arrays.jax import LEAST_WITH_FFI, Jax
from pyck._arrays.libraries import library_of, torch_adapter
from pyck._compile import evaluation, traces
from pyck._compile.traces import Traced
from pyck._ext import NO_STREAM, Cache, Graph, NeedsFramework, Signature, Source, ViewBase
from pyck._frameworks.recording import Recording, Tracer, record
from pyck._graph.inputs import read_array
from pyck._graph.node_types import DType

_BYTES_PER_RECORD = 300


def run(
    cache: "Cache[Any]", signature: Signature, view_class: type[ViewBase], trace: Tracer
) -> Any:
    """As `traces.run`."""
    if signature.call is None and is_torch_tracing(signature.leaves):
        _refuse_stream(signature.stream)
        return run_in_torch_trace(signature.leaves, signature.arguments, view_class, trace)
    attempt: list[Any] = []

    def trace_once(inputs: list[Any]) -> Traced:
        attempt[:] = attempt or (trace(inputs), inputs)
        return attempt[0]  # type: ignore[no-any-return]

    if not signature.is_diverted:
        try:
            return traces.run(cache, signature, view_class, trace_once)
        except NeedsFramework:
            signature.divert()
    _refuse_stream(signature.stream)
    traces.bind(signature, {})
    leaves, key = signature.leaves, (Recording, signature.key())
    if (found := cache.get(key)) is None:
        traced = trace_once(traces.placeholders_for(signature, view_class))
        found = record(traced, attempt[1], leaves[signature.arguments :])
        if found.is_lasting and not any(map(_needs_framework, found.captured)):
            nbytes = _BYTES_PER_RECORD * len(found.formula.records)
            cache.put(key, found, nbytes + traces.captured_bytes(found.captured, cache))
    return _finish(found, leaves)


def _needs_framework(source: Source) -> bool:
    """Such an array of a closure belongs to one step of training, or to one of JAX's traces."""
    try:
        library_of(source.array).unpack(source.array, NO_STREAM)
    except NeedsFramework:
        return True
    return False


def watched(trace: Tracer, inputs: list[Any]) -> Traced:
    """A user's function may have torch compute a part, which its trace would then keep."""
    if "torch.overrides" not in sys.modules:
        return trace(inputs)
    from pyck._frameworks.torch_closures import ParameterWatch

    with ParameterWatch() as watch:
        traced = trace(inputs)
    return traced._replace(is_lasting=not watch.has_computed)


def evaluate(
    graph: Graph,
    outs: Sequence[Any],
    stream: Any,
    dtype: DType | None = None,
    broadcast: bool = False,
    fortran: bool = False,
    first: Source | None = None,
) -> list[Any]:
    """As `evaluation.evaluate`, but it may also give the outs."""
    library = (first or graph.roots[0].first).library
    if library is None or not library.runs_calls or stream is not None or _has_any(outs):
        try:
            return evaluation.evaluate(graph, outs, stream, dtype, broadcast, fortran, first)
        except NeedsFramework:
            pass
    _refuse_stream(stream)
    numbers = [-1 if out is None else k for k, out in enumerate(outs)]
    traced = Traced(graph.roots, [None] * len(outs), numbers, first, dtype, broadcast, fortran)
    if graph.is_traced:
        graph.bind(_ext.Call())  # It says why a placeholder has no values.
    return _finish(record(traced, [], outs), outs, first)  # type: ignore[no-any-return]


def _has_any(outs: Sequence[Any]) -> bool:
    return any(out is not None for out in outs)


def _refuse_stream(stream: Any) -> None:
    if stream is not None:
        raise NeedsFramework(
            f"stream={stream!r} has no use where torch or JAX traces or differentiates: leave it "
            "out, and in torch call within torch.cuda.stream(...)"
        )


def _finish(found: Recording, leaves: Sequence[Any], first: Source | None = None) -> Any:
    arrays = found.inputs_among(leaves)
    outs = [None if k < 0 else leaves[k] for k in found.outs]
    libraries = list(map(library_of, arrays))
    if Jax in map(type, libraries) and _is_for_jax(arrays, libraries, first):
        if not any(each.runs_calls for each in libraries):
            raise TypeError(f"under jit, grad and vmap, pyck needs JAX {LEAST_WITH_FFI} or later")
        from pyck._frameworks import jax_calls

        return found.assemble(jax_calls.call(found, arrays, outs))
    from pyck._frameworks import torch_calls

    return found.assemble(torch_calls.call(found, found.formula, arrays, outs))


def _is_for_jax(arrays: list[Any], libraries: list[Any], first: Source | None) -> bool:
    """A tensor among JAX's arrays is for torch only if it would make the results."""
    tracer = sys.modules["jax"].core.Tracer
    if _ext.Torch not in map(type, libraries) or any(isinstance(x, tracer) for x in arrays):
        return True
    nodes = [ViewBase(read_array(each)) for each in arrays]
    home = first or _ext.first_array(nodes)
    return home is not None and type(home.library) is Jax


def is_torch_tracing(leaves: Sequence[Any]) -> bool:
    """Whether torch is making a graph, of which one of these is a part."""
    torch = sys.modules.get("torch")
    is_part = any(isinstance(leaf, getattr(torch, "Tensor", ())) for leaf in leaves)
    return is_part and torch_adapter().is_recording()


def run_in_torch_trace(
    leaves: list[Any],
    arguments: int,
    view_class: type[ViewBase],
    trace: Tracer,
    is_repeatable: bool = True,
) -> Any:
    """The first so many leaves are arguments, and the rest outs. Any length may be symbolic.

    `is_repeatable` is whether `trace` always gives the same for the same shapes.
    """
    from pyck._frameworks import torch_calls, torch_tracing

    found, program = torch_tracing.record_for_any_size(
        leaves, arguments, view_class, trace, is_repeatable
    )
    outs = [None if k < 0 else leaves[k] for k in found.outs]
    return found.assemble(torch_calls.call(found, program, found.inputs_among(leaves), outs))

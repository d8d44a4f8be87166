"""Evaluates nodes and explains them, and fits a result into the caller's `out`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pyck import _ext
from pyck._arrays.dtypes import as_numpy_dtype
from pyck._arrays.libraries import library_of
from pyck._compile import jobs, untyped_items
from pyck._ext import Job, Node, Operand, Place, Source, Step
from pyck._graph import casts, reindexing
from pyck._graph.node_types import DType
from pyck._runtime import loader
from pyck._runtime.streams import handle_of

if TYPE_CHECKING:
    from pyck._views.view import View


def explain(node: Node) -> str:
    job = _imagined_job([node])
    where = node.first.seen.device or loader.cpu().backend.name
    plan = job.plan.describe() if job else "nothing to do"
    return f"{node.type.dtype} {node.type.shape} on {where}\n{plan}"


def cuda_sources(*views: "View") -> list[str]:
    """What evaluating these views of device arrays would compile. For tests."""
    job = _imagined_job([view._node for view in views])
    return [source for source, _ in job.plan.kernel_requests()] if job else []


def _imagined_job(nodes: Sequence[Node]) -> Job | None:
    """The job for new results, which are not allocated. It must not run."""
    place = evaluator.place_of(nodes, (), None)
    roots = [casts.astype(node, node.type.dtype) for node in nodes if node.type.nbytes]
    outputs = [_ext.blank_operand(r.type.shape, r.type.dtype, place.device, 0) for r in roots]
    return jobs.runner.planned(place, roots, outputs, [()] * len(roots)) if roots else None


def _source_of_out(out: Any) -> Source:
    if type(out) is Node:
        return out.first
    library = library_of(out)
    return Source(out, library, library.inspect(out))


def _fit_into(
    node: Node, out: Any, place: Place, dtype: DType | None, broadcast: bool
) -> tuple[Node, Source, Operand, tuple[Step, ...]]:
    """The node to store in `out`, the array and memory under `out`, and the steps between."""
    chain: tuple[Step, ...] = ()
    if type(out) is Node:
        leaf, moves = untyped_items.chain_of(out)
        if leaf.step.kind != "input":
            raise ValueError("out is a view with arithmetic or a cast, which cannot be written to")
        target = leaf.first
        output, shape = target.unpack(place.stream, True), out.type.shape
        chain = tuple(move.step for move in moves)
    else:
        library = library_of(out)
        output = library.unpack_out(out, place.stream)
        target, shape = Source(out, library, output), output.shape
    output.require_writable_from(place.device)
    out_dtype = as_numpy_dtype(output.dtype)
    if dtype is not None and dtype != out_dtype:
        raise TypeError(f"dtype={dtype} was given, but out has dtype {out_dtype}")
    node = casts.astype(node, out_dtype)
    if node.type.shape != shape:
        if not broadcast:
            raise ValueError(f"the result has shape {node.type.shape}, but out has shape {shape}")
        node = reindexing.broadcast_into(node, shape)
    return node, target, output, chain


evaluator = _ext.Evaluator(
    runner=jobs.runner,
    astype=casts.astype,
    fit_into=_fit_into,
    handle_of=handle_of,
    source_of_out=_source_of_out,
)

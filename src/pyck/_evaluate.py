"""Evaluates nodes: chooses the device and stream, and finds or makes room for each result."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pyck import _casts, _ext, _loader, _moves, _words
from pyck._dtypes import as_numpy_dtype
from pyck._ext import Node, Operand, Source, Step
from pyck._forms import DType, Form
from pyck._jobs import Job, Place
from pyck._libraries import library_of
from pyck._streams import LEGACY_DEFAULT, NO_STREAM, handle_of

if TYPE_CHECKING:
    from pyck._view import View


def evaluate(
    nodes: Sequence[Node],
    outs: Sequence[Any],
    stream: Any,
    dtype: DType | None = None,
    broadcast: bool = False,
    fortran: bool = False,
    first: Source | None = None,
) -> list[Any]:
    """The new result of each node whose out is None. Any other out is an array or a node.

    A result is an array of the library of `first`, or else of its node's first array.
    With `broadcast`, a node is broadcast to the shape of its out.
    """
    place = _place_of(nodes, outs, stream)
    if first is not None and first.seen.device is not place.device:
        first = None
    roots, outputs, chains = [], [], []
    allocated, written = [], []
    for k, node in enumerate(nodes):
        chain: tuple[Step, ...] = ()
        if (out := outs[k]) is None:
            node = _casts.astype(node, node.form.dtype if dtype is None else dtype)
            home, output = _allocate(first or node.first, node.form, place, fortran)
            allocated.append((k, home, output))
        else:
            node, output, chain = _fit_into(node, out, place, dtype, broadcast)
            written.append(out.first.array if type(out) is Node else out)
        if node.form.nbytes:
            roots.append(node)
            outputs.append(output)
            chains.append(chain)
    if roots:
        job = Job(place, roots, outputs, chains)
        if written:
            job.run_as_if_read_first()
        else:
            job.run()
    for array in written:
        library_of(array).mark_written(array)
    results = [None] * len(nodes)
    for k, home, output in allocated:
        results[k] = home.library.wrap(home.array, output)
    return results


def explain(node: Node) -> str:
    job = _imagined_job([node])
    where = node.first.seen.device or _loader.cpu().backend.name
    plan = job.plan.describe() if job else "nothing to do"
    return f"{node.form.dtype} {node.form.shape} on {where}\n{plan}"


def cuda_sources(*views: "View") -> list[str]:
    """What evaluating these views of device arrays would compile. For tests."""
    job = _imagined_job([view._node for view in views])
    return [source for source, _ in job.plan.kernel_requests()] if job else []


def _imagined_job(nodes: Sequence[Node]) -> Job | None:
    """The job for new results, which are not allocated. It must not run."""
    place = _place_of(nodes, (), None)
    roots = [_casts.astype(node, node.form.dtype) for node in nodes if node.form.nbytes]
    outputs = [_ext.blank_operand(r.form.shape, r.form.dtype, place.device, 0) for r in roots]
    return Job(place, roots, outputs, [()] * len(roots)) if roots else None


def _place_of(nodes: Sequence[Node], outs: Sequence[Any], stream: Any) -> Place:
    """The first array decides. If there are only host scalars, the first out does."""
    handle = NO_STREAM if stream is None else handle_of(stream)
    source = None
    for node in nodes:
        if node.anchored:
            source = source or node.first
            _ext.require_same_device(source.seen, node.first.seen)
    if source is None:
        for out in outs:
            if out is not None:
                source = out.first if type(out) is Node else _source_of_out(out)
                break
    if source is None or source.seen.device is None:
        if stream is not None:
            raise ValueError(f"stream={stream!r} was given, but the input is on the host")
        return _HOST
    operand = source.unpack(handle, False)
    return Place(operand.device, handle or operand.stream or LEGACY_DEFAULT, source, operand)


_HOST = Place(None, NO_STREAM)


def _source_of_out(out: Any) -> Source:
    library = library_of(out)
    return Source(out, library, library.inspect(out))


def _allocate(first: Source, form: Form, place: Place, fortran: bool) -> tuple[Source, Operand]:
    """Room for a result, and the array whose library made it."""
    device, stream, source, operand = place
    own_stream = NO_STREAM
    if source is not None and operand is not None:
        if first.seen.device is None:  # A result of host scalars goes beside the other results.
            first = source
        own_stream = (operand if first is source else first.unpack(stream, False)).stream
    like = _ext.blank_operand(form.shape, form.dtype, device, own_stream)
    return first, first.library.allocate(first.array, like, fortran, stream)


def _fit_into(
    node: Node, out: Any, place: Place, dtype: DType | None, broadcast: bool
) -> tuple[Node, Operand, tuple[Step, ...]]:
    """The node to store in `out`, the memory under `out`, and the steps between them."""
    chain: tuple[Step, ...] = ()
    if type(out) is Node:
        leaf, moves = _words.chain_of(out)
        if leaf.step.kind != "input":
            raise ValueError("out is a view with arithmetic or a cast, which cannot be written to")
        output, shape = leaf.first.unpack(place.stream, True), out.form.shape
        chain = tuple(move.step for move in moves)
    else:
        output = library_of(out).unpack_out(out, place.stream)
        shape = output.shape
    output.require_writable_from(place.device)
    out_dtype = as_numpy_dtype(output.dtype)
    if dtype is not None and dtype != out_dtype:
        raise TypeError(f"dtype={dtype} was given, but out has dtype {out_dtype}")
    node = _casts.astype(node, out_dtype)
    if node.form.shape != shape:
        if not broadcast:
            raise ValueError(f"the result has shape {node.form.shape}, but out has shape {shape}")
        node = _moves.broadcast_into(node, shape)
    return node, output, chain

"""`pyck.explain`."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from pyck import _ext, _fusion, _jit
from pyck._compile import building, evaluation, untyped_items
from pyck._ext import Graph, Node, Operand, Program
from pyck._graph import description
from pyck._graph.stages import chain_of
from pyck._runtime import loader
from pyck._views import assignment
from pyck._views.view import node_of, returned_view


def explain(v: Any, *args: Any, **kwargs: Any) -> str:
    """How a view would be evaluated, or a function under `fuse` or `jit` on these arguments.

    It lists the inputs, steps and results, then any slow path with its cause, then the launches.
    The text is for people, and may change in any release. The function is called, on views, but
    nothing is compiled or evaluated.
    """
    out, stream = kwargs.pop("out", None), kwargs.pop("stream", None)
    if callable(v):
        returned, given_names = _returned_by(v, args, kwargs), _names_of_arguments(v, args, kwargs)
        roots = [returned_view(v, each)._node for each in _ext.leaves_of(returned)]
    elif args or kwargs:
        raise TypeError(f"explain takes arguments only after a function, not after {v!r}")
    else:
        returned, given_names, roots = None, {}, [node_of(v)]
    (structure,) = _ext.with_leaves([returned], [None] * len(roots))
    outs = [None if k < 0 else _ext.leaves_of(out)[k] for k in _jit.outs_for(structure, out)]

    graph, call = Graph(roots), _ext.Call(stream)
    graph.bind(call)
    program = unrunnable_program(graph, call, outs)
    inputs = description.names_of_inputs(graph, given_names)
    results = [f"result {k + 1}" for k in range(len(roots))] if len(roots) != 1 else ["result"]
    where = program.computation.device or loader.cpu().backend.name
    lines = [
        f"{name}: {root.type.dtype} {root.type.shape} on {where}"
        for name, root in zip(results, roots, strict=True)
    ]
    lines += _section("inputs", map(_describe_input, inputs, call.operands))
    lines += _section("steps", description.steps_of(graph, inputs, results))

    # The program's memory holds the inputs, the outs, the new results and the workspace.
    names = inputs + [name for name, out in zip(results, outs, strict=True) if out is not None]
    names += [name for name, out in zip(results, outs, strict=True) if out is None]
    endangered = program.endangered_outs(call)
    if endangered:
        program = building.build(program.computation, endangered)
    names += [f"temporary {k + 1}" for k in range(len(program.workspace))]
    texts = [plan.describe(names) for plan in program.plans]
    slow = [
        *(
            f"{names[k]} goes through a temporary, since its out may overlap an input"
            for k in endangered
        ),
        *_slow_moves(program, results),
        *(line for _, slow_paths in texts for line in slow_paths.splitlines()),
    ]
    lines += _section("slow paths", list(dict.fromkeys(slow)) or ["none"])
    if not texts:
        return "\n".join([*lines, "nothing to do"])
    lines.append("The engine merges, splits and reorders the axes, and counts strides in bytes:")
    return "\n".join(lines + [launches.rstrip() for launches, _ in texts])


def unrunnable_program(graph: Graph, call: _ext.Call, outs: Sequence[Any]) -> Program:
    """It is planned, but has none of the kernels that need compiling."""
    options = evaluation.destinations_of(outs, call), None, None, False, False
    return building.build(building.computation_of(graph, call, options))


def _returned_by(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    token = assignment.writes.set(assignment.EXPLAINING)
    try:
        if isinstance(function, _jit.Jitted):
            leaves = _ext.leaves_of(args) + _ext.leaves_of(kwargs)
            return function._on_views(list(map(_fusion.as_argument, leaves)), args, kwargs)
        return _fusion.fuse(function)(*args, **kwargs)
    finally:
        assignment.writes.reset(token)


def _names_of_arguments(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[int, str]:
    """By the identity of each array."""
    try:
        bound = inspect.signature(function).bind(*args, **kwargs).arguments
    except (TypeError, ValueError):  # Not every callable has a signature.
        return {}
    names: dict[int, str] = {}
    for name, value in bound.items():
        leaves = _ext.leaves_of(value)
        for k, leaf in enumerate(leaves):
            names.setdefault(id(leaf), name if leaf is value else f"{name}_{k}")
    return names


def _section(title: str, lines: Iterable[str]) -> list[str]:
    return [f"{title}:", *(f"  {line}" for line in lines)]


def _describe_input(name: str, memory: Operand) -> str:
    axes = [axis for axis, length in enumerate(memory.shape) if length > 1]
    dense = [axis for axis in axes if abs(memory.strides[axis]) == memory.item_bytes]
    if memory.is_c_contiguous:
        layout = "C-contiguous"
    else:
        layout = f"contiguous along {f'axis {dense[-1]}' if dense else 'no axis'}"
    return f"{name}: {memory.dtype} {memory.shape}, {layout}"


def _slow_moves(program: Program, results: list[str]) -> Iterator[str]:
    for name, root in zip(results, program.computation.roots, strict=True):
        leaf: Node = chain_of(root)[0]
        if leaf.step.kind == "input" and root.type.engine_type is None:
            yield f"{name} moves as plain words, since the engine has no {root.type.dtype}"
        elif leaf.step.kind == "input" and untyped_items.is_misaligned(leaf.first.seen):
            yield f"{name} moves in parts of items, since its input is not aligned to their size"

"""`pyck.explain`."""

import inspect
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from pyck import _ext, _jit
from pyck._compile import building, evaluation, untyped_items
from pyck._compile.arguments import shares_memory
from pyck._ext import Graph, Node, Operand, Program, Source
from pyck._graph import description
from pyck._graph.inputs import read_source
from pyck._graph.stages import chain_of
from pyck._runtime import loader
from pyck._views import assignment, sharing
from pyck._views.operands import node_of, operand_of
from pyck._views.view import View, returned_view


def explain(v: Any, *args: Any, **kwargs: Any) -> str:
    """How a view would be evaluated, or a function under `fuse` or `jit` on these arguments.

    It lists the inputs, steps and results, then any slow path with its cause, then the launches.
    The text is for people, and may change in any release. The function is called on views that have
    no values, as under `jit`, and nothing is compiled.
    """
    out, call = kwargs.pop("out", None), _ext.Call(kwargs.pop("stream", None))
    if callable(v):
        returned, given_names = _traced(v, args, kwargs, call)
    elif args or kwargs:
        raise TypeError(f"explain takes arguments only after a function, not after {v!r}")
    else:
        returned, given_names = View(node_of(v)), {}
    views = [returned_view(v, each) for each in _ext.leaves_of(returned)]
    (structure,) = _ext.with_leaves([returned], [None] * len(views))
    views, leaves = _jit.fitted_to(out, structure, views)
    roots = [each._node for each in views]
    outs = [None if k < 0 else _ext.leaves_of(out)[k] for k in leaves]

    graph = Graph(roots)
    graph.bind(call)
    inputs = description.names_of_inputs(graph, given_names)
    by_position = dict(zip(map(graph.position_of, graph.sources), inputs, strict=True))
    names = [by_position.get(position, "") for position in range(call.count)]
    program = unrunnable_program(graph, call, outs)
    results = [f"result {k + 1}" for k in range(len(roots))] if len(roots) != 1 else ["result"]
    where = program.computation.device or loader.cpu().backend.name
    lines = [
        f"{name}: {root.type.dtype} {root.type.shape} on {where}{_cast_into(out, root)}"
        for name, root, out in zip(results, roots, outs, strict=True)
    ]
    lines += _section("inputs", map(_describe_input, inputs, (each.seen for each in graph.sources)))
    lines += _section("steps", description.steps_of(graph, inputs, results))

    # After the inputs, the program's memory holds the outs, the new results and the workspace.
    names += [name for name, out in zip(results, outs, strict=True) if out is not None]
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
    if program.main_plan:
        stored = list(enumerate(program.workspace, 1))[len(endangered) :]
        lines += _section(
            "computed first, to be checked, or since one pass would repeat the work",
            (f"temporary {k}: {layout.dtype} {layout.shape}" for k, (layout, *_) in stored),
        )
    if not texts:
        return "\n".join([*lines, "nothing to do"])
    lines.append("The engine merges, splits and reorders the axes, and counts strides in bytes:")
    numbers = itertools.count(1)
    launches = re.sub(
        r"(?m)^launch \d+", lambda _: f"launch {next(numbers)}", "".join(each for each, _ in texts)
    )
    return "\n".join([*lines, launches.rstrip()])


def unrunnable_program(graph: Graph, call: _ext.Call, outs: Sequence[Any]) -> Program:
    """It is planned, but has none of the kernels that need compiling."""
    options = evaluation.destinations_of(outs, call), None, None, False, False
    return building.build(building.computation_of(graph, call, options))


def _traced(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], call: _ext.Call
) -> tuple[Any, dict[Source, str]]:
    """What it returns for placeholders of its arrays, which join the call; and their names."""
    by_identity, names = _names_of_arguments(function, args, kwargs), {}
    leaves = _ext.leaves_of(args) + _ext.leaves_of(kwargs)
    for k, leaf in enumerate(leaves):
        if shares_memory(leaf):
            operand = call.take(operand_of(leaf).first, False)
            source = _ext.placeholder(call, call.count - 1, operand)
            names[source] = by_identity.pop(id(leaf), "")
            leaves[k] = View(read_source(source), None, True)
    if View not in map(type, leaves):
        raise TypeError(f"explain needs an array among the arguments of {function!r}")
    args, kwargs = _ext.with_leaves((args, kwargs), leaves)
    before = sharing.mark_arguments(leaves)
    token = assignment.writes.set([])  # As if a fused function called it, so that it gives views.
    try:
        returned = function(*args, **kwargs)
    finally:
        assignment.writes.reset(token)
    # The new value of an argument is shown as one more result.
    results = [] if returned is None else _ext.leaves_of(returned)
    changed = [leaves[k] for k, node in before.items() if leaves[k]._node is not node]
    changed = [view for view in changed if not any(view is each for each in results)]
    return (*results, *changed) if changed else returned, names


def _cast_into(out: Any, root: Node) -> str:
    dtype = root.type.dtype if out is None else node_of(out).type.dtype
    return "" if dtype == root.type.dtype else f", cast to the {dtype} of its out"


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

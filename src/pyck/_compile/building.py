"""Builds a Program: fits each root to its destination, and plans the stores."""

from typing import NamedTuple

from pyck import _ext
from pyck._arrays.dtypes import as_numpy_dtype
from pyck._compile import lowering, scheduling, untyped_items
from pyck._compile.memory import Chain, Memory, Store
from pyck._ext import Call, Device, Graph, Node, Operand, Program
from pyck._graph import casts, reindexing
from pyck._graph.node_types import DType
from pyck._runtime import loader

# The position of an out among the operands of the call, and the moves of the view of it, if any.
Destination = tuple[int, Chain]

# (destinations, home, dtype, broadcast, fortran), in a plain tuple because it is part of a key.
#   destinations: one for each root. None asks for a new array.
#   home: the operand whose library makes new arrays. With None, each root's first array decides.
#   dtype: that of every result. With None, a result has the dtype of its out, or else its own.
#   broadcast: whether a root is broadcast to the shape of its out.
#   fortran: whether new arrays are column-major.
Options = tuple[tuple[Destination | None, ...], int | None, DType | None, bool, bool]

# About what a program takes for each node, and for each layout, beside its steps and plans.
_BYTES_PER_NODE = 200
_BYTES_PER_LAYOUT = 300


class Computation(NamedTuple):
    """What a program computes. Its inputs are placeholders, so it holds no arrays."""

    roots: list[Node]
    scalar_slots: dict[Node, int]
    operands: list[Operand]  # their layouts
    device: Device | None
    options: Options


def computation_of(graph: Graph, call: Call, options: Options) -> Computation:
    """Requires: the graph is bound to the call."""
    anchors = [root.first.seen for root in graph.roots if root.anchored]
    for other in anchors[1:]:
        _ext.require_same_device(anchors[0], other)
    device = anchors[0].device if anchors else call.device
    layouts = [operand.layout() for operand in call.operands]
    scalars = [node for node in graph.nodes if node.value is not None]
    slots = {node: slot for slot, node in enumerate(scalars)}
    return Computation(graph.detached(layouts), slots, layouts, device, options)


def build(computation: Computation, endangered: tuple[int, ...] = ()) -> Program:
    """The outs at the `endangered` positions are written last, from temporaries.

    Its plans may still want kernels.
    """
    destinations, home, dtype, broadcast, fortran = computation.options
    memory = Memory(computation.operands, computation.device)
    stores, warnings = [], []
    results: list[tuple[Operand, int] | None] = []
    for root, destination in zip(computation.roots, destinations, strict=True):
        if destination is None:
            node = casts.astype(root, root.type.dtype if dtype is None else dtype, warn=False)
            position = memory.add_result(node.type.shape, node.type.dtype, fortran)
            store = Store(node, position, memory.layouts[position])
            results.append((store.layout, _home_of(root, home, memory)))
        else:
            store = _fitted(root, destination, memory, dtype, broadcast)
            results.append(None)
        if warning := casts.warning_for(root.type.dtype, store.node.type.dtype):
            warnings.append(warning)
        if store.node.type.nbytes:
            stores.append(store)

    groups = [stores] * bool(stores)
    for k, (node, position, layout, chain) in enumerate(stores):
        if position in endangered:
            temporary = memory.add_workspace(node.type.shape, node.type.dtype)
            stores[k] = Store(node, temporary, memory.layouts[temporary])
            groups.append([Store(memory.read(temporary), position, layout, chain)])

    checks = scheduling.find_checks(computation.roots, memory)
    groups[:0] = [each for each, _ in checks]

    fixed_scalars: dict[int, bytes] = {}
    for group in groups:
        for k, store in enumerate(group):
            if untyped_items.needs_words(store):
                for fill in untyped_items.fills_of(store):
                    fixed_scalars[computation.scalar_slots[fill]] = fill.value or b""
                group[k] = untyped_items.in_words(store, memory)

    device = computation.device or loader.cpu()
    slots, first_new = computation.scalar_slots, len(computation.operands)
    planned, places = scheduling.schedule(
        groups, memory, lambda group: lowering.plan_for(device, group, slots, first_new)
    )
    memory.share_workspace([each.positions for each in planned])
    plans = [each.plan for each in planned]
    return Program(
        computation=computation,
        guards=computation.operands,
        fixed_scalars=fixed_scalars,
        results=results,
        fortran=fortran,
        workspace=memory.workspace,
        plans=plans,
        main_plan=places[len(checks)] if stores else len(plans),
        checks={place: check for place, (_, check) in zip(places, checks, strict=False)},
        warnings=warnings,
        held_bytes=sum(plan.held_bytes for plan in plans) + _held_bytes(computation, memory),
    )


def _home_of(root: Node, home: int | None, memory: Memory) -> int:
    """The operand whose library makes a result. One of host scalars goes beside the others."""
    candidates = [home, root.first.position, *range(len(memory.layouts))]
    return next(
        k for k in candidates if k is not None and memory.layouts[k].device is memory.device
    )


def _fitted(
    node: Node, destination: Destination, memory: Memory, dtype: DType | None, broadcast: bool
) -> Store:
    position, chain = destination
    out = memory.layouts[position]
    out.require_out_on(memory.device)
    out_dtype, shape = as_numpy_dtype(out.dtype), chain[-1].type.shape if chain else out.shape
    if dtype is not None and dtype != out_dtype:
        raise TypeError(f"dtype={dtype} was given, but out has dtype {out_dtype}")
    node = casts.astype(node, out_dtype, warn=False)
    if node.type.shape != shape:
        if not broadcast:
            raise ValueError(f"the result has shape {node.type.shape}, but out has shape {shape}")
        node = reindexing.broadcast_into(node, shape)
    return Store(node, position, out, chain)


def _held_bytes(computation: Computation, memory: Memory) -> int:
    steps = [node.step for node in Graph(computation.roots).nodes]
    steps += [step for each in computation.options[0] if each is not None for step in each[1]]
    in_steps = sum(step.held_bytes + _BYTES_PER_NODE for step in steps)
    return in_steps + _BYTES_PER_LAYOUT * len(memory.layouts)

"""States a graph of nodes to the planner."""

from pyck._compile.memory import Store
from pyck._compile.untyped_items import is_misaligned
from pyck._ext import Device, Expression, FusedPlan, Graph, Node, Operand, Step
from pyck._graph.arithmetic import MIRRORED
from pyck._graph.stages import Link


def plan_for(
    device: Device, stores: list[Store], scalar_slots: dict[Node, int], first_new: int
) -> FusedPlan | Node:
    """Or a node that has to be computed first.

    A scalar node that has no slot is built into the plan. The memory from position `first_new` on
    is allocated by the call.
    """
    graph = Graph([store.node for store in stores])
    read = {*graph.roots}
    for node in graph.nodes:
        read.update(node.operands[:-1] if node.step.kind in ("like", "count") else node.operands)
    expression = Expression()
    arrays: list[int] = []
    origins: list[bytes | int] = []
    numbers = {}
    for node in graph.nodes:
        if node.value is not None:
            numbers[node] = expression.scalar(node.type.engine_type)
            origins.append(scalar_slots.get(node, node.value))

    inputs = [node for node in graph.nodes if node.step.kind == "input" and node in read]
    slots = {}
    for slot, node in {graph.slot_of(node.first): node for node in inputs}.items():
        source = graph.sources[slot]
        if source.seen.device is stores[0].layout.device:
            slots[slot] = expression.input(node.type.engine_type, _aligned(source.seen))
            arrays.append(source.position)
        else:  # A device takes a 0-d host array as a scalar.
            slots[slot] = expression.scalar(node.type.engine_type)
            origins.append(~source.position)
    numbers.update({node: slots[graph.slot_of(node.first)] for node in inputs})

    # Each use of a node casts and broadcasts it anew, but the planner is told only once.
    known: dict[tuple[Step, tuple[int, ...]], int] = {}
    for node in graph.nodes:
        if node.operands:
            key = node.step, tuple(numbers.get(operand, -1) for operand in node.operands)
            if key not in known:
                known[key] = _add(expression, *key)
            numbers[node] = known[key]

    for node, position, layout, chain in stores:
        stages = [step.detail for step in chain]
        expression.store(
            numbers[node], node.type.engine_type, _aligned(layout), stages, position >= first_new
        )
        arrays.append(position)
    plan = FusedPlan(expression, device, arrays, origins)
    if (refused := plan.refused_node) is None:
        return plan
    return next(node for node in graph.nodes if numbers.get(node) == refused)


def _aligned(layout: Operand) -> Operand:
    if is_misaligned(layout):
        raise ValueError(
            f"arithmetic and casts on {layout.device} need items that are aligned to their size, "
            f"but an array of dtype {layout.dtype} starts {layout.data % layout.item_bytes} bytes "
            f"past such an address, with strides {layout.strides}. Make an aligned one with "
            "pyck.copy."
        )
    return layout


def _add(expression: Expression, step: Step, operands: tuple[int, ...]) -> int:
    kind, detail, shape = step.kind, step.detail, step.type.shape
    if kind == "apply":
        if detail in MIRRORED:
            return expression.apply(MIRRORED[detail], step.type.engine_type, operands[::-1])
        return expression.apply(detail, step.type.engine_type, operands)
    if kind == "reduce":
        return expression.reduce(operands[0], *detail)
    if kind == "concatenate":
        return expression.concatenate(operands, detail[0])
    if kind == "take":
        return expression.take(operands[0], _spread(expression, operands[1], shape), detail)
    if kind == "count":
        return expression.count(*shape)
    if kind == "like":
        return _spread(expression, operands[0], shape)
    if kind in ("relabel", "checked") or (
        kind == "broadcast" and expression.is_scalar(operands[0])
    ):
        return operands[0]
    return expression.reindex(operands[0], detail, *operands[1:])


def _spread(expression: Expression, node: int, shape: tuple[int, ...]) -> int:
    if not expression.is_scalar(node):
        return node
    return expression.reindex(
        node, tuple(Link("insert", (n,), (), (k,)) for k, n in enumerate(shape))
    )

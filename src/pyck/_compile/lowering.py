"""States a graph of nodes to the planner."""

from pyck._compile.memory import Store
from pyck._compile.untyped_items import is_misaligned
from pyck._ext import Device, Expression, FusedPlan, Graph, Node, Operand, Step
from pyck._graph.arithmetic import MIRRORED


def plan_for(
    device: Device, stores: list[Store], scalar_slots: dict[Node, int], first_new: int
) -> FusedPlan:
    """A scalar node that has no slot is built into the plan.

    The memory from position `first_new` on is allocated by the call.
    """
    graph = Graph([store.node for store in stores])
    expression = Expression()
    arrays: list[int] = []
    origins: list[bytes | int] = []
    numbers = {}
    for node in graph.nodes:
        if node.value is not None:
            numbers[node] = expression.scalar(node.type.engine_type)
            origins.append(scalar_slots.get(node, node.value))

    readers = {graph.slot_of(node.first): node for node in graph.nodes if node.step.kind == "input"}
    slots = []
    for slot, source in enumerate(graph.sources):
        engine_type = readers[slot].type.engine_type
        if source.seen.device is stores[0].layout.device:
            slots.append(expression.input(engine_type, _aligned(source.seen)))
            arrays.append(source.position)
        else:  # A device takes a 0-d host array as a scalar.
            slots.append(expression.scalar(engine_type))
            origins.append(~source.position)

    # Each use of a node casts and broadcasts it anew, but the planner is told only once.
    known: dict[tuple[Step, tuple[int, ...]], int] = {}
    for node in graph.nodes:
        if node.step.kind == "input":
            numbers[node] = slots[graph.slot_of(node.first)]
        elif node.operands:
            key = node.step, tuple(numbers[operand] for operand in node.operands)
            if key not in known:
                known[key] = _add(expression, *key)
            numbers[node] = known[key]

    for node, position, layout, chain in stores:
        stages = [step.detail for step in chain]
        expression.store(
            numbers[node], node.type.engine_type, _aligned(layout), stages, position >= first_new
        )
        arrays.append(position)
    return FusedPlan(expression, device, arrays, origins)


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
    if step.kind == "apply":
        if step.detail in MIRRORED:
            return expression.apply(MIRRORED[step.detail], step.type.engine_type, operands[::-1])
        return expression.apply(step.detail, step.type.engine_type, operands)
    if step.kind == "relabel" or expression.is_scalar(operands[0]):
        return operands[0]
    return expression.reindex(operands[0], step.detail, *operands[1:])

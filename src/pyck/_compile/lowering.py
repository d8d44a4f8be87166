"""States a graph of nodes to the planner."""

from pyck._ext import Device, Expression, FusedPlan, Graph, Node, Operand, Step
from pyck._graph.arithmetic import MIRRORED


def plan_for(
    device: Device,
    graph: Graph,
    roots: list[Node],
    inputs: list[Operand],
    outputs: list[Operand],
    chains: list[tuple[Step, ...]],
) -> FusedPlan:
    """The plan takes scalars in this order: the graph's, then host inputs on a device."""
    expression = Expression()
    numbers = {
        node: expression.scalar(node.type.engine_type)
        for node in graph.nodes
        if node.step.kind == "scalar"
    }
    readers = {graph.slot_of(node.first): node for node in graph.nodes if node.step.kind == "input"}
    slots = []
    for slot, operand in enumerate(inputs):
        engine_type = readers[slot].type.engine_type
        is_scalar = operand.device is not outputs[0].device
        slots.append(
            expression.scalar(engine_type) if is_scalar else expression.input(engine_type, operand)
        )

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

    for root, output, chain in zip(roots, outputs, chains, strict=True):
        stages = [step.detail for step in chain]
        expression.store(numbers[root], root.type.engine_type, output, stages)
    return FusedPlan(expression, device)


def _add(expression: Expression, step: Step, operands: tuple[int, ...]) -> int:
    if step.kind == "apply":
        if step.detail in MIRRORED:
            return expression.apply(MIRRORED[step.detail], step.type.engine_type, operands[::-1])
        return expression.apply(step.detail, step.type.engine_type, operands)
    if step.kind == "relabel" or expression.is_scalar(operands[0]):
        return operands[0]
    return expression.reindex(operands[0], step.detail, *operands[1:])

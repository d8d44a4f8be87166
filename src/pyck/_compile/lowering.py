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
    if scatters := [node for node in graph.nodes if node.step.kind == "scatter"]:
        return _plan_scatter(device, scatters[0], stores, first_new)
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
                known[key] = _add(expression, node.step, _with_shapes(expression, node, key[1]))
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


def _plan_scatter(
    device: Device, scatter: Node, stores: list[Store], first_new: int
) -> FusedPlan | Node:
    """It runs alone, from arrays into new memory."""
    if len(stores) > 1 or stores[0].node is not scatter or stores[0].position < first_new:
        return scatter
    sources = []
    for operand in scatter.operands:
        node = operand
        while node.step.kind == "relabel":
            node = node.operands[0]
        if node.step.kind != "input":
            return operand
        sources.append(node.first)
    expression = Expression()
    values, indices = (_aligned(source.seen) for source in sources)
    expression.scatter_add(scatter.type.engine_type, values, indices, stores[0].layout)
    return FusedPlan(expression, device, [*(s.position for s in sources), stores[0].position], [])


def _aligned(layout: Operand) -> Operand:
    if is_misaligned(layout):
        raise ValueError(
            f"arithmetic and casts on {layout.device} need items that are aligned to their size, "
            f"but an array of dtype {layout.dtype} starts {layout.data % layout.item_bytes} bytes "
            f"past such an address, with strides {layout.strides}. Make an aligned one with "
            "pyck.copy."
        )
    return layout


def _with_shapes(expression: Expression, node: Node, operands: tuple[int, ...]) -> tuple[int, ...]:
    """A scalar is not broadcast for arithmetic, but it has to be for these."""
    if node.step.kind not in ("concatenate", "reduce", "take"):
        return operands
    return tuple(
        _spread(expression, number, each.type.shape) if expression.is_scalar(number) else number
        for number, each in zip(operands, node.operands, strict=True)
    )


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
        return expression.take(operands[0], operands[1], detail)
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
    """For a scalar, or an array with no axes."""
    return expression.reindex(
        node, tuple(Link("insert", (n,), (), (k,)) for k, n in enumerate(shape))
    )

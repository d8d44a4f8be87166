"""Computes a costly value once, into the workspace, where a move would repeat the work."""

import math

from pyck import _ext
from pyck._compile.memory import Memory, Store
from pyck._ext import Graph, Node
from pyck._graph.node_types import step_of

# A value is materialised if it is needed at least this many times over, so that it is small beside
# the results; and if that saves this many simple instructions, which pays for another launch.
_LEAST_REPEATS = 8
_LEAST_SAVING = 1 << 17

# Reading a value back costs about as much as this many.
_COST_OF_A_READ = 4


def materialise(stores: list[Store], memory: Memory) -> list[Store]:
    """Has `stores` read such values from the workspace. Returns the stores to run before them."""
    graph = Graph([store.node for store in stores])
    most_items = max(_count(store.node) for store in stores)
    room = _ext.MAX_ARRAYS - len(graph.sources) - len(stores)
    earlier: list[Store] = []
    costs: dict[Node, int] = {}  # of one item, along its dearest path
    copies: dict[Node, Node] = {}
    stored: dict[Node, Node] = {}
    for node in graph.nodes:
        operands = tuple([copies.get(each, each) for each in node.operands])
        cost = max([costs[each] for each in node.operands], default=0)
        if node.step.kind == "apply":
            cost += _ext.COSTS.get(node.step.detail, 1) * (not node.type.constant)
        elif len(operands) == 1 and _pays(operands[0], cost, min(_count(node), most_items)):
            (value,) = operands
            if value not in stored and len(earlier) < room:
                stored[value] = _stored(value, memory, earlier)
            if value in stored:
                operands, cost = (stored[value],), 0
        costs[node] = cost
        if operands != node.operands:
            copies[node] = _ext.combine(node.step, ((),) * len(operands), operands)
    stores[:] = [store._replace(node=copies.get(store.node, store.node)) for store in stores]
    return earlier


def _count(node: Node) -> int:
    return math.prod(node.type.shape)


def _pays(value: Node, cost: int, uses: int) -> bool:
    saving = (cost - _COST_OF_A_READ) * uses
    return saving >= _LEAST_SAVING and 0 < _LEAST_REPEATS * _count(value) <= uses


def _stored(value: Node, memory: Memory, earlier: list[Store]) -> Node:
    """It is stored as it is held, so that a narrow float is still rounded only at the end."""
    position = memory.add_workspace(value.type.shape, value.type.held)
    earlier.append(Store(value, position, memory.layouts[position]))
    return memory.read(position).then((step_of("relabel", value.type, None),))

"""Computes a costly value once, into the workspace, where a move would repeat the work."""

import math
from typing import NamedTuple

from pyck import _ext
from pyck._compile.memory import Memory, Store
from pyck._ext import Graph, Node
from pyck._graph.node_types import step_of

# A value is materialised if it is needed at least this many times over, so that it is small beside
# the results.
_LEAST_REPEATS = 8


class _Prices(NamedTuple):
    """In simple instructions."""

    read: int  # what an item may cost before reading it back is quicker
    launch: int  # what must be saved in all


_ON_THE_CPU = _Prices(read=4, launch=1 << 17)
# A GPU has arithmetic to spare, and another kernel to compile.
_ON_A_GPU = _Prices(read=40, launch=1 << 28)


def materialise(stores: list[Store], memory: Memory) -> list[Store]:
    """Has `stores` read such values from the workspace. Returns the stores to run before them."""
    graph = Graph([store.node for store in stores])
    most_items = max(_count(store.node) for store in stores)
    room = _ext.MAX_ARRAYS - len(graph.sources) - len(stores)
    prices = _ON_THE_CPU if memory.device is None else _ON_A_GPU
    earlier: list[Store] = []
    costs: dict[Node, int] = {}  # of one item, along its dearest path
    copies: dict[Node, Node] = {}
    stored: dict[Node, Node] = {}
    for node in graph.nodes:
        operands = tuple([copies.get(each, each) for each in node.operands])
        cost = max([costs[each] for each in node.operands], default=0)
        if node.step.kind == "apply":
            cost += _cost(node)
        elif (
            len(operands) == 1
            and node.step.kind != "relabel"
            and _pays(operands[0], cost, min(_count(node), most_items), prices)
            and _reads_inside(node)
        ):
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


def _cost(node: Node) -> int:
    cost = _ext.COSTS.get(node.step.detail, 1) * (not node.type.constant)
    return 4 * cost if cost > 1 and node.type.held.itemsize >= 8 else cost


def _pays(value: Node, cost: int, uses: int, prices: _Prices) -> bool:
    saving = (cost - prices.read) * uses
    return saving >= prices.launch and 0 < _LEAST_REPEATS * _count(value) <= uses


def _reads_inside(move: Node) -> bool:
    """A backward step does not: it starts from a slice of one element, and reads on below that."""
    try:
        _ext.require_reach_inside(move.step.detail, move.operands[0].type.shape)
    except ValueError:
        return False
    return True


def _stored(value: Node, memory: Memory, earlier: list[Store]) -> Node:
    """It is stored as it is held, so that a narrow float is still rounded only at the end."""
    position = memory.add_workspace(value.type.shape, value.type.held)
    earlier.append(Store(value, position, memory.layouts[position]))
    return memory.read(position).then((step_of("relabel", value.type, None),))

"""Computes a value once, into the workspace, where the pass that reads it would repeat the work."""

import collections
import math
from typing import NamedTuple

from pyck import _ext
from pyck._compile.memory import Memory, Store
from pyck._ext import Graph, Node
from pyck._graph import joins, reindexing
from pyck._graph.gathers import OF_ROWS
from pyck._graph.node_types import step_of
from pyck._graph.stages import chain_of


class _Prices(NamedTuple):
    """In simple instructions."""

    read: int  # what an item may cost before reading it back is quicker
    launch: int  # what must be saved in all
    # A value is small beside the results if it is needed eight times over. One that costs this much
    # is materialised if it is needed twice.
    dear: float


_ON_THE_CPU = _Prices(read=4, launch=1 << 17, dear=24)
# A GPU has arithmetic to spare, and another kernel to compile.
_ON_A_GPU = _Prices(read=40, launch=1 << 28, dear=math.inf)

# The steps of a stencil stay in one pass until their numbers of taps multiply to more than this.
_MOST_TAPS = 40

_LEAST_WAYS_OF_A_PART, _ENOUGH_WAYS_OF_A_PART = 4, 48


def find_repeated(stores: list[Store], memory: Memory) -> list[Node]:
    """The values that are worth materialising, operands first."""
    graph = Graph([store.node for store in stores])
    reduced = [node.operands[0] for node in graph.nodes if node.step.kind == "reduce"]
    most_items = max(map(_count, [*graph.roots, *reduced]))
    prices = _ON_THE_CPU if memory.device is None else _ON_A_GPU
    ways = _count_ways(graph)
    found: dict[Node, None] = {}
    costs: dict[Node, int] = {}  # of one item, along its dearest path
    taps: dict[Node, int] = {}
    after_reductions: set[Node] = set()  # Those of rows are computed once for each as it is.
    for node in graph.nodes:
        kind = node.step.kind
        cost = max([costs[each] for each in node.operands], default=0)
        reads = max([taps[each] for each in node.operands], default=1)
        if kind == "reduce" or not after_reductions.isdisjoint(node.operands):
            after_reductions.add(node)
        if kind == "apply":
            cost += _cost(node)
        elif kind == "relabel" and node.step.detail == OF_ROWS and memory.device is None:
            found[node], cost = None, 0  # The CPU copies whole rows at plain indices.
        elif kind in ("reindex", "broadcast") and len(node.operands) == 1:
            uses = min(_count(node), most_items)
            pays = node not in after_reductions and _pays(node.operands[0], cost, uses, prices)
            if pays and _reads_inside(node):
                found[node.operands[0]], cost = None, 0
        if reads > 1 and reads * ways[node] > _MOST_TAPS:
            found[node], cost, reads = None, 0, 1
        costs[node] = cost
        taps[node] = reads * max(ways[node], 1)
    room = _ext.MAX_ARRAYS - len(stores) - min(len(graph.sources), _ext.MAX_ARRAYS // 2)
    return [node for node in found if _count(node) and node.anchored][:room]


def find_part(roots: list[Node]) -> Node | None:
    """For a job that reads in too many ways for one pass: a value that takes many of them away."""
    ways: dict[Node, set[int]] = {}  # a hash for each chain of moves from an array or a pad
    best, most = None, _LEAST_WAYS_OF_A_PART
    for node in Graph(roots).nodes:
        own = set().union(*(ways[each] for each in node.operands))
        if node.step.kind == "input":
            own = {node.first.position}
        elif node.step.kind in ("reindex", "broadcast", "take"):
            own = {hash((way, node.step)) for way in own | {*map(id, node.operands[1:])}}
        elif len(own) > most and node not in roots and node.anchored and _count(node):
            best, most = node, len(own)
        ways[node] = own
        if most > _ENOUGH_WAYS_OF_A_PART:
            break
    return best


def _count_ways(graph: Graph) -> collections.Counter[Node]:
    """The different moves by which arithmetic reads most of a node, if there are over two."""
    chains = collections.defaultdict(set)
    for node in graph.nodes:
        for operand in node.operands if node.step.kind == "apply" else ():
            below, moves = chain_of(operand)
            if moves and _count(below) <= 2 * _count(operand) <= 4 * _count(below):
                chains[below].add(tuple(move.step for move in moves))
    return collections.Counter({node: len(each) for node, each in chains.items() if len(each) > 2})


def _count(node: Node) -> int:
    return math.prod(node.type.shape)


def _cost(node: Node) -> int:
    cost = _ext.COSTS.get(node.step.detail, 1) * (not node.type.constant)
    return 4 * cost if cost > 1 and node.type.held.itemsize >= 8 else cost


def _pays(value: Node, cost: int, uses: int, prices: _Prices) -> bool:
    least_repeats = 2 if cost >= prices.dear else 8
    return (
        0 < least_repeats * _count(value) <= uses and (cost - prices.read) * uses >= prices.launch
    )


def _reads_inside(move: Node) -> bool:
    """A backward step does not: it starts from a slice of one element, and reads on below that."""
    try:
        _ext.require_reach_inside(move.step.detail, move.operands[0].type.shape)
    except ValueError:
        return False
    return True


def stored(value: Node, memory: Memory) -> tuple[Store, Node]:
    """The store that puts a value in the workspace, and the node that reads it back.

    It is stored as it is held, so that a narrow float is still rounded only at the end. A join lies
    there with its axis first, so that each part is one run.
    """
    axis = value.step.detail[0] if value.step.kind == "concatenate" else 0
    node = value
    if axis:
        node = joins.concatenate(
            [reindexing.move_axis(part, axis, 0) for part in value.operands], 0
        )
    position = memory.add_workspace(node.type.shape, node.type.held)
    read = memory.read(position).then((step_of("relabel", node.type, None),))
    return Store(node, position, memory.layouts[position]), reindexing.move_axis(
        read, 0, axis
    ) if axis else read


def reading_back(groups: list[list[Store]], reads: dict[Node, Node]) -> None:
    """Has the stores read each of some nodes from its stand-in."""
    copies = dict(reads)
    for stores in groups:
        for node in Graph([store.node for store in stores]).nodes:
            operands = tuple([copies.get(each, each) for each in node.operands])
            if node not in copies and operands != node.operands:
                copies[node] = _ext.combine(node.step, ((),) * len(operands), operands)
        stores[:] = [store._replace(node=copies.get(store.node, store.node)) for store in stores]

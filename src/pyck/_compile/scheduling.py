"""Turns stores into plans that run in turn, with whatever has to be computed before them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pyck._compile import materialising
from pyck._compile.memory import Memory, Store
from pyck._ext import FusedPlan, Graph, Node
from pyck._graph import reductions, reindexing
from pyck._graph.node_types import node_type_of
from pyck._graph.stages import Link, stage_step

_MOST_TOGETHER = 8  # reductions that are computed first in one plan


class Planned(NamedTuple):
    plan: FusedPlan
    positions: set[int]  # of the memory that it reads and writes


def schedule(
    groups: list[list[Store]], memory: Memory, plan_for: Callable[[list[Store]], FusedPlan | Node]
) -> tuple[list[Planned], list[int]]:
    """The plans, and the place of each group's own among them."""
    waiting = groups[::-1]
    given = len(waiting)  # The first so many of those that wait are the caller's.
    planned: list[Planned] = []
    places = []
    while waiting:
        stores = waiting[-1]
        roots = [store.node for store in stores]
        is_given = len(waiting) <= given
        # A store to the workspace is the materialising of its own root.
        repeated = [
            each for each in materialising.find_repeated(stores, memory) if each not in roots
        ]
        if repeated:
            _put_first([[node] for node in repeated], waiting, memory)
        elif isinstance(plan := _plan_or_part(plan_for, stores), Node):
            early = _take_early(plan, stores, memory, plan_for)
            _put_first([_with_its_like(plan, [store.node for store in stores])], waiting, memory)
            waiting[-1] += early
        else:
            read = {source.position for source in Graph(roots).sources}
            places += [len(planned)] * is_given
            planned.append(Planned(plan, read | {store.position for store in waiting.pop()}))
            given -= is_given
    return planned, places


def _plan_or_part(
    plan_for: Callable[[list[Store]], FusedPlan | Node], stores: list[Store]
) -> FusedPlan | Node:
    """Nobody could evaluate a part of a gradient first, so a pass's limits are met here."""
    try:
        return plan_for(stores)
    except ValueError:
        if (part := materialising.find_part([store.node for store in stores])) is None:
            raise
        return part


def _take_early(
    refused: Node,
    stores: list[Store],
    memory: Memory,
    plan_for: Callable[[list[Store]], FusedPlan | Node],
) -> list[Store]:
    """Removes the stores of new results that can share the reads of a refused reduction.

    So a norm's backward pass writes the input's gradient while it finds the rows' sums, which the
    weights' gradient needs first.
    """
    users = [store for store in stores if refused in Graph([store.node]).nodes]
    if refused.step.kind != "reduce" or len(users) < 2 or any(s.node is refused for s in users):
        return []
    early = [
        store
        for store in users
        if memory.is_new_result(store.position)
        and store.node.type.shape == refused.operands[0].type.shape
        and isinstance(_plan_or_part(plan_for, [store]), FusedPlan)
    ]
    if len(early) == len(users):
        return []
    stores[:] = [store for store in stores if store not in early]
    return early


def _put_first(values: list[list[Node]], waiting: list[list[Store]], memory: Memory) -> None:
    """Each list of values becomes a group. Requires: none needs a value of a later list."""
    reads: dict[Node, Node] = {}
    groups = []
    for together in values:
        pairs = [materialising.stored(value, memory) for value in together]
        groups.append([store for store, _ in pairs])
        materialising.reading_back(groups[-1:], reads)
        reads.update(zip(together, (read for _, read in pairs), strict=True))
    materialising.reading_back(waiting, reads)
    waiting += groups[::-1]


def _with_its_like(refused: Node, roots: list[Node]) -> list[Node]:
    """Reductions over the same axes of the same shape may share their reads."""
    if refused.step.kind != "reduce" or refused in roots:
        return [refused]

    def geometry(node: Node) -> object:
        return node.step.kind == "reduce" and (node.operands[0].type.shape, node.step.detail[2])

    alike = [node for node in Graph(roots).nodes if geometry(node) == geometry(refused)]
    return list(dict.fromkeys([refused, *alike]))[:_MOST_TOGETHER]


def find_checks(
    roots: list[Node], memory: Memory
) -> list[tuple[list[Store], tuple[int, int, int]]]:
    """For each array of indices: the stores of its extremes, and a check for a Program."""
    checks = []
    for node in Graph(roots).nodes:
        if node.step.kind != "checked":
            continue
        (indices,), dtype = node.operands, node.type.dtype
        position, stores = memory.add_workspace((2,), dtype), []
        for k, ufunc in enumerate((np.minimum, np.maximum)):
            extreme = reductions.extreme(ufunc, indices, tuple(range(len(indices.type.shape))))
            item = stage_step(
                node_type_of((2,), dtype, dtype, False), (Link("freeze", (k,), (0,), ()),)
            )
            stores.append(
                Store(reindexing.reshape(extreme, ()), position, memory.layouts[position], (item,))
            )
        checks.append((stores, (position, node.step.detail[0], node.step.detail[1])))
    return checks

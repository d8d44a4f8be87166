"""Stages of CK transforms, as plain values that can key a cache."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pyck import _ext
from pyck._ext import Node, Step
from pyck._graph.node_types import NodeType, Shape, StepKind, scalar_step, step_of
from pyck._runtime.caches import memoised

_PADS = ("pad", "left_pad", "right_pad")


class Link(NamedTuple):
    """A transform, named as in `make_<kind>_transform`, and the dimensions on either side of it."""

    kind: str
    parameters: tuple[int, ...]
    lower: tuple[int, ...]
    upper: tuple[int, ...]


Stage = tuple[Link, ...]


def passing(length: int, lower: int, upper: int) -> Link:
    return Link("pass_through", (length,), (lower,), (upper,))


def along(shape: Shape, transforms: Mapping[int, tuple[str, tuple[int, ...]]]) -> Stage:
    """Gives some axes a transform of one dimension to one, and keeps the others."""
    return tuple(
        Link(*transforms.get(axis, ("pass_through", (length,))), (axis,), (axis,))
        for axis, length in enumerate(shape)
    )


@memoised
def stage_step(node_type: NodeType, stage: Stage, kind: StepKind = "reindex") -> Step:
    """Raises ValueError unless the stage fits the type's shape."""
    return step_of(kind, node_type.with_shape(_ext.lengths_above(stage, node_type.shape)), stage)


def stage_steps(
    node_type: NodeType, stages: Iterable[Stage], kind: StepKind = "reindex"
) -> tuple[Step, ...]:
    """Leaves out the stages that change nothing."""
    steps = []
    for stage in stages:
        if len(stage) != len(node_type.shape) or not all(map(_changes_nothing, stage)):
            steps.append(stage_step(node_type, stage, kind))
            node_type = steps[-1].type
    return tuple(steps)


def through(node: Node, stage: Stage, fill: bytes | None = None) -> Node:
    """Reads `node` through a stage. Its pads give the item `fill`, by default all zero bits."""
    step = stage_step(node.type, stage)
    if not has_pads(stage):
        return node.then((step,))
    held = node.type.held
    filler = _ext.scalar_node(scalar_step(held), bytes(held.itemsize) if fill is None else fill)
    return _ext.combine(step, ((), ()), (node, filler))


def has_pads(stage: Stage) -> bool:
    return any(link.kind in _PADS for link in stage)


def _changes_nothing(link: Link) -> bool:
    return link.kind == "pass_through" and link.lower == link.upper


def chain_of(node: Node) -> tuple[Node, list[Node]]:
    """The first node below `node` that is not a move, and the moves from there up."""
    moves = []
    while node.step.kind in ("reindex", "broadcast"):
        moves.append(node)
        node = node.operands[0]
    return node, moves[::-1]

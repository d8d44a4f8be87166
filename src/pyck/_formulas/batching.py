"""Gives records a first axis of a batch, as vmap does."""

from collections.abc import Sequence

from pyck._ext import Node
from pyck._formulas.records import Record, node_for, spread
from pyck._graph import gathers, reindexing
from pyck._graph.stages import passing


def batched(
    records: Sequence[Record], inputs: Sequence[Node], has_batch: Sequence[bool], size: int
) -> list[tuple[Node, bool]]:
    """A node for each record, and whether it has the axis. Inputs that do have it first."""
    found: list[tuple[Node, bool]] = []
    for record in records:
        given = [found[k] for k in record.operands]
        if record.kind == "input":
            found.append((inputs[record.detail], has_batch[record.detail]))
        elif any(own for _, own in given):
            found.append((_batched(record, given, inputs, size), True))
        else:
            found.append((node_for(record, [node for node, _ in given], inputs), False))
    return found


def with_batch(node: Node, has_batch: bool, size: int) -> Node:
    return node if has_batch else spread(node, (size, *node.type.shape))


def _batched(
    record: Record, given: list[tuple[Node, bool]], inputs: Sequence[Node], size: int
) -> Node:
    kind, detail, operands = record.kind, record.detail, [node for node, _ in given]
    if kind in ("concatenate", "take", "scatter"):
        operands = [with_batch(*each, size) for each in given]
    if kind == "like":
        items = reindexing.reshape(operands[0], (size, *(1 for _ in detail)))
        return spread(items, (size, *detail))
    if kind == "scatter":
        values, indices = operands
        _, outer, count, columns = values.type.shape
        indices = spread(indices, (size, outer, *indices.type.shape[2:]))
        values, indices = (
            reindexing.reshape(each, (size * outer, count, each.type.shape[3]))
            for each in (values, indices)
        )
        sums = gathers.scatter_add(values, indices, detail)
        return reindexing.reshape(sums, (size, outer, detail, columns))
    if kind in ("concatenate", "take"):
        detail += 1
    elif kind == "reduce":
        detail = (*detail[:2], _later(detail[2]))
    elif kind == "index":
        detail = ((0, size, 1), *detail)
    elif kind in ("reindex", "broadcast"):
        links = (
            link._replace(lower=_later(link.lower), upper=_later(link.upper)) for link in detail
        )
        detail = (passing(size, 0, 0), *links)
    return node_for(record._replace(detail=detail), operands, inputs)


def _later(axes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(axis + 1 for axis in axes)

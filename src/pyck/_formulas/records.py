"""A graph as a list of records, and back. A record holds no array and no layout.

Records may come from a file, so building a node from one checks all that the engine relies on.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pyck import _ext
from pyck._ext import Graph, Node, Source
from pyck._graph import constants, gathers, joins, reductions, reindexing
from pyck._graph.arithmetic import MIRRORED
from pyck._graph.inputs import read_source
from pyck._graph.node_types import DType, Shape, node_type_of, scalar_step, step_of
from pyck._graph.stages import Link, Stage, has_pads, stage_step

# What an "index" takes of an axis: one position, or (start, count, step). None is a new axis.
Pick = int | tuple[int, int, int] | None


class Record(NamedTuple):
    """`kind` is that of a step, or "index" for slices, or "array" for one that is read in place."""

    kind: str
    detail: Any
    dtype: DType
    held: DType
    operands: tuple[int, ...]  # earlier records


def records_of(
    roots: list[Node], position_of: Callable[[Source], int | None]
) -> tuple[tuple[Record, ...], tuple[int, ...]]:
    """The distinct records under the roots, and the number of each root's.

    `position_of` gives the number of the input that a source stands for, if any.
    """
    numbers: dict[Node, int] = {}
    known: dict[Record, int] = {}
    for node in Graph(roots).nodes:
        kind, detail, operands = _parts_of(node, position_of)
        own = tuple([numbers[each] for each in operands])
        record = Record(kind, detail, node.type.dtype, node.type.held, own)
        numbers[node] = known.setdefault(record, len(known))
    return pruned(tuple(known), tuple([numbers[root] for root in roots]))


def pruned(
    records: tuple[Record, ...], roots: tuple[int, ...]
) -> tuple[tuple[Record, ...], tuple[int, ...]]:
    used = set(roots)
    for k in reversed(range(len(records))):
        used.update(records[k].operands if k in used else ())
    if len(used) == len(records):
        return records, roots
    new = {old: k for k, old in enumerate(sorted(used))}
    kept = [
        records[k]._replace(operands=tuple(map(new.__getitem__, records[k].operands))) for k in new
    ]
    return tuple(kept), tuple(map(new.__getitem__, roots))


def _parts_of(
    node: Node, position_of: Callable[[Source], int | None]
) -> tuple[str, Any, Sequence[Node]]:
    kind, detail, operands = node.step.kind, node.step.detail, node.operands
    if kind == "input":
        position = position_of(node.first)
        return ("array", node.first, ()) if position is None else (kind, position, ())
    if kind == "scalar":
        return kind, node.value, ()
    if kind in ("like", "count"):
        return kind, node.type.shape, operands[:-1]
    if kind == "concatenate":
        return kind, detail[0], operands
    if kind == "reindex" and (found := _as_index(node)):
        return "index", found[0], found[1:]
    return kind, detail, operands


def _as_index(node: Node) -> tuple[tuple[Pick, ...], Node] | None:
    """The picks of `reindexing.index` that would give the node, and the node that they are of.

    Slices and steps are one record, since a backward step reads outside the slice below it.
    """
    stage, below = node.step.detail, node.operands[0]
    if (picks := _picks_of(stage)) is not None:
        return picks, below
    steps = {}
    for link in stage:
        if link.lower != link.upper or link.kind not in ("embed", "pass_through"):
            return None
        steps[link.upper[0]] = link.parameters if link.kind == "embed" else (*link.parameters, 1)
    if not all(step for _, step in steps.values()) or all(step == 1 for _, step in steps.values()):
        return None
    if below.step.kind == "reindex" and (picks := _picks_of(below.step.detail)) is not None:
        below = below.operands[0]
    else:
        picks = tuple((0, length, 1) for length in below.type.shape)
    axes = iter(sorted(steps))
    stepped = []
    for pick in picks:
        count, step = (1, 1) if isinstance(pick, int) else steps[next(axes)]
        if pick is None and count != 1:
            return None
        stepped.append((pick[0], count, step) if isinstance(pick, tuple) else pick)
    return tuple(stepped), below


def _picks_of(stage: Stage) -> tuple[Pick, ...] | None:
    lower = [axis for link in stage for axis in link.lower]
    upper = [axis for link in stage for axis in link.upper]
    if lower != sorted(lower) or upper != sorted(upper):
        return None
    picks: list[Pick] = []
    for kind, numbers, _, _ in stage:
        if kind == "pass_through":
            picks.append((0, numbers[0], 1))
        elif kind == "slice" and numbers[2] <= numbers[0]:
            picks.append((numbers[1], numbers[2] - numbers[1], 1))
        elif kind == "freeze" or (kind, numbers) == ("insert", (1,)):
            picks.append(numbers[0] if kind == "freeze" else None)
        else:
            return None
    return tuple(picks)


def as_range(pick: int | tuple[int, int, int]) -> range:
    start, count, step = (pick, 1, 1) if isinstance(pick, int) else pick
    return range(start, start + count * step, step)


def build(records: Sequence[Record], inputs: Sequence[Node]) -> list[Node]:
    """A node for each record. Raises ValueError unless they fit together."""
    nodes: list[Node] = []
    for record in records:
        nodes.append(node_for(record, [nodes[k] for k in record.operands], inputs))
    return nodes


def node_for(record: Record, operands: Sequence[Node], inputs: Sequence[Node]) -> Node:
    if record.kind == "input":
        node: Node = inputs[record.detail]
    elif record.kind in ("like", "count"):
        beside = next((each for each in inputs if each.anchored), inputs[0])
        node = _BUILDERS[record.kind](record, beside, *operands)
    else:
        node = _BUILDERS[record.kind](record, *operands)
    _require(node.type.held == record.held, record, operands)
    return node


def _require(holds: bool, record: Record, operands: Sequence[Node]) -> None:
    if not holds:
        given = ", ".join(f"{each.type.held} {each.type.shape}" for each in operands)
        raise ValueError(f"{record.kind} {record.detail} cannot give {record.held} from ({given})")


def spread(node: Node, shape: Shape) -> Node:
    return node.then(reindexing.broadcast_steps(node.type, shape, "broadcast"))


def _scalar(record: Record) -> Node:
    _require(len(record.detail) == record.dtype.itemsize, record, ())
    return _ext.scalar_node(scalar_step(record.dtype), record.detail)


def _apply(record: Record, *operands: Node) -> Node:
    name = MIRRORED.get(record.detail, record.detail)
    _require(name in _ext.OPERATIONS and not name.startswith("index_"), record, operands)
    _require(all(each.type.engine_type for each in operands), record, operands)
    shape = reindexing.common_shape([each.type.shape for each in operands])
    constant = all(each.type.constant for each in operands)
    step = step_of("apply", node_type_of(shape, record.dtype, record.held, constant), record.detail)
    fitted = tuple([each if each.type.constant else spread(each, shape) for each in operands])
    return _ext.combine(step, ((),) * len(fitted), fitted)


def _relabel(record: Record, x: Node) -> Node:
    return x.then(
        (step_of("relabel", x.type.with_dtype(record.dtype, x.type.held), record.detail),)
    )


def _reindex(record: Record, x: Node, *fill: Node) -> Node:
    stage = record.detail
    if len(stage) == 1 and stage[0].kind == "slice" and stage[0].parameters[1] == 0:
        length, _, end = stage[0].parameters
        if end > length:  # A descriptor's, where no valid index leads past the end.
            stage = (Link("right_pad", (length, end - length), (0,), (0,)),)
            fill = (_ext.scalar_node(scalar_step(x.type.held), bytes(x.type.held.itemsize)),)
    step = stage_step(x.type, stage, "broadcast" if record.kind == "broadcast" else "reindex")
    _ext.require_reach_inside(stage, x.type.shape)
    kinds = {link.kind for link in stage}
    is_fill = [each.value is not None and each.type.held == x.type.held for each in fill]
    _require(is_fill == [True] * has_pads(stage), record, (x, *fill))
    _require(
        record.kind == "reindex" or kinds <= {"pass_through", "insert", "freeze"}, record, (x,)
    )
    return _ext.combine(step, ((),) * (1 + len(fill)), (x, *fill))


def _index(record: Record, x: Node) -> Node:
    key: list[Any] = []
    for pick in record.detail:
        if isinstance(pick, tuple):
            taken = as_range(pick)
            pick = slice(taken.start, taken.stop if taken.stop >= 0 else None, taken.step)
        key.append(pick)
    node = reindexing.index(x, tuple(key))
    counts = [pick[1] if pick else 1 for pick in record.detail if not isinstance(pick, int)]
    _require(list(node.type.shape) == counts, record, (x,))
    return node


def _reduce(record: Record, x: Node) -> Node:
    operation, statistic, axes = record.detail
    _require(len(set(axes) & set(range(len(x.type.shape)))) == len(axes), record, (x,))
    _require(operation in ("add", "multiply", "minimum", "maximum"), record, (x,))
    _require(statistic in ("fold", "position", "deviations"), record, (x,))
    return reductions.reduce(x, axes, operation, statistic)


def _take(record: Record, x: Node, indices: Node) -> Node:
    axis, old, new = record.detail, x.type.shape, indices.type.shape
    after = len(old) - axis - 1
    _require(0 <= axis < len(old) <= len(new) + 1, record, (x, indices))
    _require((*new[:axis], old[axis], *new[len(new) - after :]) == old, record, (x, indices))
    return _ext.combine(step_of("take", x.type.with_shape(new), axis), ((), ()), (x, indices))


def _checked(record: Record, indices: Node) -> Node:
    length, axis = record.detail
    _require(indices.type.dtype.kind in "iu", record, (indices,))
    if 0 in indices.type.shape:
        return indices
    return indices.then((step_of("checked", indices.type, (length, axis)),))


def _like(record: Record, beside: Node, item: Node) -> Node:
    _require(not item.type.shape and min(record.detail, default=0) >= 0, record, (item,))
    return constants.full(beside, record.detail, item, record.dtype)


def _count(record: Record, beside: Node) -> Node:
    _require(len(record.detail) == 1 and record.detail[0] >= 0, record, ())
    return constants.positions(beside, record.detail, 0)


_BUILDERS: dict[str, Callable[..., Node]] = {
    "array": lambda record: read_source(record.detail),
    "scalar": _scalar,
    "apply": _apply,
    "relabel": _relabel,
    "reindex": _reindex,
    "broadcast": _reindex,
    "index": _index,
    "reduce": _reduce,
    "concatenate": lambda record, *parts: joins.concatenate(parts, record.detail),
    "take": _take,
    "checked": _checked,
    "like": _like,
    "count": _count,
    "scatter": lambda record, x, indices: gathers.scatter_add(x, indices, record.detail),
}
KINDS = {"input", *_BUILDERS}

"""Gradients and tangents of records, from one table with a rule for each kind.

A change is a node of any float type: it is rounded only where it becomes a result. Gradients of
complex numbers follow torch: they are the conjugates of JAX's.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, NoReturn

import numpy as np

from pyck._arrays.dtypes import float_limits
from pyck._ext import Node
from pyck._formulas import partials, placing, transposes
from pyck._formulas.partials import Term
from pyck._formulas.placing import Placed
from pyck._formulas.records import Record, node_for, spread
from pyck._graph import constants, joins, reindexing, ufuncs
from pyck._graph.arithmetic import converted, where
from pyck._graph.node_types import BOOL, DType
from pyck._graph.stages import through
from pyck._graph.ufuncs import RULES


class Site(NamedTuple):
    """A record, with the nodes of its result and its operands."""

    record: Record
    y: Node
    xs: Sequence[Node]


class Rule(NamedTuple):
    """Either may give None for zero.

    Attributes:
        forward: The change in the result, from that in each operand or None.
        backward: The gradient of the operand at a position, from that of the result.
    """

    forward: Callable[[Site, Sequence[Node | None]], Node | None]
    backward: Callable[[Site, Node, int], Node | Placed | None]


def is_inexact(dtype: DType) -> bool:
    return "float" in dtype.name or dtype.kind == "c"


def find_active(records: Sequence[Record], wanted: Sequence[bool]) -> list[bool]:
    """Whether each is a float that depends on a wanted input, or is made of the bits of one."""
    active: list[bool] = []
    for kind, detail, dtype, _, operands in records:
        sources = [records[k].dtype for k in operands if active[k]]
        has_bits = detail == "view" or not all(map(is_inexact, sources))
        follows = bool(sources) and (is_inexact(dtype) or (has_bits and dtype != BOOL))
        active.append(wanted[detail] if kind == "input" else follows)
    return active


def gradients(
    records: Sequence[Record],
    nodes: Sequence[Node],
    wanted: Sequence[bool],
    seeds: Sequence[tuple[int, Node]],
) -> dict[int, Node]:
    """By input, from the gradients of some records. Those that are missing are zero."""
    active = find_active(records, wanted)
    parts: dict[int, list[Node | Placed]] = {}
    for k, seed in seeds:
        parts.setdefault(k, []).append(seed)
    found = {}
    for k, record in reversed(list(enumerate(records))):
        if k not in parts or not active[k] or 0 in nodes[k].type.shape:
            continue
        g = placing.total(parts.pop(k), nodes[k].type.shape)
        if record.kind == "input":
            found[record.detail] = g
            continue
        site = _site(records, nodes, active, k)
        for position, operand in enumerate(record.operands):
            if active[operand] and is_inexact(records[operand].dtype):
                part = _RULES[record.kind].backward(site, g, position)
                if part is not None:
                    parts.setdefault(operand, []).append(part)
    return found


def tangents(
    records: Sequence[Record],
    nodes: Sequence[Node],
    seeds: Mapping[int, Node],
    wanted: Sequence[bool],
) -> list[Node | None]:
    """By record, from the tangents of some inputs."""
    active = find_active(records, wanted)
    found: list[Node | None] = []
    for k, record in enumerate(records):
        if not (active[k] and is_inexact(record.dtype)):
            found.append(None)
        elif record.kind == "input":
            found.append(seeds[record.detail])
        else:
            site, changes = _site(records, nodes, active, k), [found[n] for n in record.operands]
            found.append(_RULES[record.kind].forward(site, changes) if any(changes) else None)
    return found


def _site(records: Sequence[Record], nodes: Sequence[Node], active: list[bool], k: int) -> Site:
    record = records[k]
    values = record.operands[:1] if record.kind in ("take", "scatter") else record.operands
    if record.detail == "view" or any(active[n] > is_inexact(records[n].dtype) for n in values):
        _refuse(
            "a float that is made of the bits of another, as in MX and 4-bit formats, or by view "
            "(for complex numbers, write real + 1j * imag)"
        )
    return Site(record, nodes[k], [nodes[n] for n in record.operands])


def _refuse(what: str) -> NoReturn:
    raise NotImplementedError(f"pyck has no derivative for {what}: detach its input first")


def _conjugate(node: Node) -> Node:
    return RULES[np.conjugate](node) if node.type.dtype.kind == "c" else node


def _elementwise(site: Site, t: Node, position: int, backward: bool) -> Node | None:
    """One operand's part in an operation. On real numbers it is its own transpose."""
    name, x = site.record.detail, site.xs[position]
    is_complex = x.type.dtype.kind == "c"
    if name == "where":
        return where(site.xs[0], *((t, 0) if position == 1 else (0, t)))
    if name == "astype_saturating":
        t = where(_is_in_range(x, site.y.type.dtype), t, 0)
    if name in ("astype", "astype_saturating", "real"):
        return _in_kind_of(x if backward else site.y, t)
    if name == "conjugate":
        return _conjugate(t)
    if name == "imag":
        return RULES[np.multiply](t, 1j) if backward else ufuncs.imag(t)
    if name == "absolute" and is_complex:
        direction = Term(x) / Term(where(RULES[np.equal](site.y, 0), 1, site.y))
        change = Term(t) * Term(direction.node if backward else _conjugate(direction.node))
        return change.node if backward else ufuncs.real(change.node)
    if name not in partials.OPERATIONS:
        _refuse(name)
    if (partial := partials.OPERATIONS[name][position]) is None:
        return None
    flip = _conjugate if backward else lambda node: node
    return flip(partial(Term(flip(t)), Term(site.y), *map(Term, site.xs)).node)


def _is_in_range(x: Node, dtype: DType) -> Node:
    size = RULES[np.absolute](converted(x, _wide(x.type.held)))
    limit = min(float(float_limits(each).max) for each in (dtype, size.type.dtype))
    return RULES[np.less_equal](size, limit)


def _in_kind_of(like: Node, t: Node) -> Node:
    """Real or complex as `like` is, and as wide as arithmetic on it."""
    held = like.type.held
    t = t if held.kind == "c" else ufuncs.real(t)
    return t if held.itemsize <= 4 >= t.type.held.itemsize else converted(t, _wide(held))


def _wide(held: DType) -> DType:
    return held if held.itemsize >= 4 else np.dtype(np.float32)


def _apply_forward(site: Site, changes: Sequence[Node | None]) -> Node | None:
    parts = [t and _elementwise(site, t, k, False) for k, t in enumerate(changes)]
    return placing.add_up(filter(None, parts)) if any(parts) else None


def _relabel(site: Site, t: Node) -> Node:
    is_rectified = site.record.detail == ufuncs.RECTIFIED
    return where(RULES[np.less_equal](site.y, 0), 0, t) if is_rectified else t


def _share(site: Site, t: Node) -> Node:
    operation, statistic, axes = site.record.detail
    share = partials.REDUCTIONS[operation, statistic](Term(t), Term(site.y), Term(site.xs[0]), axes)
    return spread(share.node, site.xs[0].type.shape)


def _moved(site: Site, changes: Sequence[Node | None]) -> Node:
    """The same move of the first operand's change."""
    record, t = site.record, changes[0]
    assert t is not None
    if record.kind == "like":
        return constants.full(site.y, record.detail, t, t.type.held)
    if record.kind == "scatter":
        return transposes.scattered(t, site.xs[1], record.detail)
    if site.y.step.kind == "reindex" and len(site.y.operands) > 1:
        return through(t, site.y.step.detail)
    return node_for(record._replace(held=t.type.held), [t, *site.xs[1:]], ())


def _join_forward(site: Site, changes: Sequence[Node | None]) -> Node:
    some = next(filter(None, changes))
    pairs = zip(changes, site.xs, strict=True)
    parts = [t or constants.full(some, x.type.shape, 0, some.type.dtype) for t, x in pairs]
    return joins.concatenate(parts, site.record.detail)


def _join_backward(site: Site, g: Node, position: int) -> Node:
    axis = site.record.detail
    begin = sum(x.type.shape[axis] for x in site.xs[:position])
    return reindexing.sliced(g, axis, slice(begin, begin + site.xs[position].type.shape[axis]))


def _first(changes: Sequence[Node | None]) -> Node:
    assert changes[0] is not None
    return changes[0]


_OF_A_STAGE = Rule(
    _moved, lambda site, g, _: transposes.of_stage(g, site.record.detail, site.xs[0].type.shape)
)

_RULES = {
    "apply": Rule(_apply_forward, lambda site, g, k: _elementwise(site, g, k, True)),
    "relabel": Rule(
        lambda site, changes: _relabel(site, _first(changes)), lambda site, g, _: _relabel(site, g)
    ),
    "reduce": Rule(
        lambda site, t: transposes.summed(_share(site, _first(t)), site.record.detail[2]),
        lambda site, g, _: _conjugate(_share(site, _conjugate(g))),
    ),
    "reindex": _OF_A_STAGE,
    "broadcast": _OF_A_STAGE,
    "index": Rule(_moved, lambda site, g, _: transposes.of_index(g, site.record.detail)),
    "concatenate": Rule(_join_forward, _join_backward),
    "like": Rule(
        _moved,
        lambda _, g, __: placing.reshaped(transposes.summed(g, range(len(g.type.shape))), ()),
    ),
    "take": Rule(
        _moved,
        lambda site, g, _: transposes.of_take(
            g, site.xs[1], site.record.detail, site.xs[0].type.shape
        ),
    ),
    "scatter": Rule(
        _moved, lambda site, g, _: transposes.of_scatter(g, site.xs[1], site.xs[0].type.shape)
    ),
}

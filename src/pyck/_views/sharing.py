"""Assignment under `pyck.jit`. It changes a view and all that NumPy would have share its elements.

Such views have one base, and each is a chain of moves above it. An assignment gives the base a new
node, and the others make their moves again when they are next used.
"""

import contextvars
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar

from pyck._ext import Graph, Node, ViewBase
from pyck._graph import casts, constants, joins, reindexing
from pyck._graph.arithmetic import Value
from pyck._graph.node_types import Shape
from pyck._graph.stages import Stage

# While pyck.jit traces a function: the epoch at which it began. Older views are not the function's.
tracing: contextvars.ContextVar[int | None] = contextvars.ContextVar("pyck.jit", default=None)

Strides = Sequence[int]
ViewT = TypeVar("ViewT", bound=ViewBase)

_WRITABLE = {"pass_through", "merge", "unmerge", "slice", "freeze", "insert", "embed"}


@dataclass
class Memory:
    """What is known of the array that NumPy would have for a base."""

    strides: Strides | None  # in bytes for a caller's array, and otherwise in items
    is_argument: bool = False
    # The bases of which it is unknown whether they share it, itself included.
    perhaps_shared: list[ViewBase] = field(default_factory=list)
    # For each assignment, a range of positions on each axis that holds those which it changed.
    assigned: list[Sequence[range]] = field(default_factory=list)


def mark_arguments(leaves: list[Any]) -> dict[int, Node]:
    """Lets a function assign to those that are placeholders. Returns their nodes, by leaf."""
    nodes = {}
    for k, leaf in enumerate(leaves):
        if isinstance(leaf, ViewBase) and leaf._is_array and leaf._node.first.library is None:
            leaf._memory = leaf._memory or Memory(leaf._node.first.seen.strides, is_argument=True)
            nodes[k] = leaf._node
    return nodes


def mark_contiguous(view: ViewBase) -> None:
    view._memory = Memory(dense_strides(view._node.type.shape))


def dense_strides(shape: Shape) -> Strides:
    strides = [1]
    for length in shape[:0:-1]:
        strides.append(strides[-1] * length)
    return strides[::-1][: len(shape)]


def _memory_of(base: ViewBase) -> Memory:
    if base._memory is None:
        node = base._node
        strides = dense_strides(node.type.shape) if _has_row_major_operands(node) else None
        base._memory = Memory(node.first.seen.strides if base._is_array else strides)
    return base._memory  # type: ignore[no-any-return]


def _has_row_major_operands(result: Node) -> bool:
    """NumPy lays a result out as its operands are. False if that is in doubt."""
    if sum(length > 1 for length in result.type.shape) < 2:
        return True
    for node in Graph([result]).nodes:
        if node.step.kind == "input":
            seen = node.first.seen
            order = [-abs(s) for n, s in zip(seen.shape, seen.strides, strict=True) if n > 1]
        elif node.step.kind == "reindex":
            links = sorted(node.step.detail, key=lambda link: link.upper)
            order = [axis for link in links if link.upper for axis in link.lower]
        else:
            order = [1, 0] if node.step.kind in ("like", "take") else []
        if order != sorted(order):
            return False
    return True


def strides_of(view: ViewBase) -> Strides | None:
    """Those that NumPy would give it, if they are known."""
    strides = _memory_of(view._base).strides
    for move in view._moves:
        is_move = strides is not None and move.step.kind == "reindex"
        strides = strides_above(move.step.detail, strides or ()) if is_move else None
    return strides


def is_row_major(view: ViewBase) -> bool:
    """False if that is in doubt."""
    strides = strides_of(view)
    sizes = [-abs(s) for n, s in zip(view._node.type.shape, strides or (), strict=False) if n > 1]
    return strides is not None and sizes == sorted(sizes)


def strides_above(stage: Stage, below: Strides) -> Strides | None:
    """None if strides cannot describe the stage, so that NumPy's reshape would copy."""
    above = [0] * sum(len(link.upper) for link in stage)
    for kind, numbers, lower, upper in stage:
        stride = below[lower[-1]] if lower else 0
        if kind == "merge":
            pairs = zip(lower[:-1], lower[1:], numbers[1:], strict=True)
            if any(below[outer] != below[inner] * length for outer, inner, length in pairs):
                return None
        for position in reversed(range(len(upper))):
            step = numbers[len(upper) + position] if kind == "embed" else 1
            above[upper[position]] = stride * step
            if kind == "unmerge":
                stride *= numbers[position]
    return above


def reshaped(view: ViewT, node: Node, only_if_contiguous: bool = False) -> ViewT:
    """The view of `node`, some moves above `view`: a copy, where a merge makes NumPy's one."""
    alias = type(view)(node, view)
    if tracing.get() is None:
        return alias
    own = alias._moves[len(view._moves) :]
    merges = any(link.kind == "merge" for move in own for link in move.step.detail)
    if not merges and not only_if_contiguous:
        return alias
    if strides_of(view) is None:
        return perhaps_sharing(view, node)
    strides = strides_of(alias)
    if strides is not None and only_if_contiguous and node.type.shape[0] > 1:
        base = view._base
        unit = base._node.type.dtype.itemsize if base._is_array else 1
        strides = strides if strides[0] == unit else None
    if strides is not None:
        return alias
    copy = type(view)(node)
    mark_contiguous(copy)
    return copy


def perhaps_sharing(view: ViewT, node: Node) -> ViewT:
    """A view of `node`. After an assignment to it or to `view`, the other cannot be used."""
    other = type(view)(node)
    if tracing.get() is not None:
        group = _memory_of(view._base).perhaps_shared
        group += [other] if group else [view._base, other]
        other._memory = Memory(None, perhaps_shared=group)
    return other


def are_the_same(first: ViewBase, second: ViewBase) -> bool:
    steps = [[move.step for move in each._moves] for each in (first, second)]
    return first._base is second._base and steps[0] == steps[1]


def refuse(statement: str, instead: str) -> NoReturn:
    raise TypeError(f"pyck.jit cannot follow {statement}. {instead}")


def refuse_foreign(shape: Shape) -> NoReturn:
    refuse(
        f"an assignment to an array of shape {shape} that is not one of its arguments",
        "Pass the array as an argument, or make it with np.zeros_like, np.empty_like or v.copy().",
    )


def assign(target: ViewBase, value: Value) -> None:
    """As `target[...] = value`. Requires: a function is being traced."""
    base, old = target._base, target._node
    group = _memory_of(base).perhaps_shared
    for each in group or [base]:
        is_argument = _memory_of(each).is_argument
        if not is_argument and (each._is_array or each._epoch < (tracing.get() or 0)):
            refuse_foreign(each._node.type.shape)
    new = constants.spread(value, old, old.type.shape, old.type.dtype)
    moves = target._moves
    picks = None
    while moves:
        new, picks = _below(moves, new)
    base._assign(new)
    _memory_of(base).assigned.append(picks or list(map(range, new.type.shape)))
    for other in group:
        if other is not base:
            _spoil(other)


def changed_box(base: ViewBase) -> tuple[Any, ...]:
    """A basic index that takes in all the items that were assigned to."""
    axes = zip(*filter(all, _memory_of(base).assigned), strict=True)
    ends = [[end for pick in picks for end in (pick[0], pick[-1])] for picks in axes]
    return (*(slice(min(each), max(each) + 1) for each in ends), ...)


def _spoil(base: ViewBase) -> None:
    def on_use() -> NoReturn:
        base._on_use = on_use
        refuse(
            "an assignment to one of two arrays that may share their elements, while the other is "
            "used later or is an argument. One is a reshape, a diagonal, a view of another dtype, "
            "or v[i] for a computed i",
            "Use .copy() where they should be apart, and otherwise assign to the array itself.",
        )

    base._on_use = on_use


def _below(moves: list[Node], new: Node) -> tuple[Node, list[range] | None]:
    """Drops the last moves, and gives the node below them once their items are `new`.

    With it come the positions of those items on each axis, or None if they are all of them.
    """
    move = moves.pop()
    if move.step.kind != "reindex":
        refuse(
            "an assignment to .real, .imag or a view of another dtype",
            "Compute the whole new value.",
        )
    stage, old = move.step.detail, move.operands[0]
    kinds = {link.kind for link in stage}
    steps = {link.lower[0]: link.parameters for link in stage if link.kind == "embed"}
    repeats = any(link.kind == "insert" and link.parameters != (1,) for link in stage)
    if repeats or any(len(each) > 2 for each in steps.values()) or not kinds <= _WRITABLE:
        raise ValueError(
            f"cannot assign to a view of shape {new.type.shape} that repeats its elements, as a "
            "broadcast or windows do: it is read-only"
        )
    if kinds & {"merge", "unmerge"}:
        return reindexing.reshape(new, old.type.shape), None
    if kinds <= {"pass_through"}:
        axes = [link.upper[0] for link in sorted(stage, key=lambda link: link.lower)]
        return reindexing.permute(new, axes), None
    if any(step < 0 for _, step in steps.values()):
        move = moves.pop()  # A backward step starts from a slice of one element.
        stage, old = move.step.detail, move.operands[0]
    picks = {}
    for kind, numbers, lower, upper in stage:
        begin = numbers[0] if kind == "freeze" else numbers[1] if kind == "slice" else 0
        count, step = steps.get(upper[0], (move.type.shape[upper[0]], 1)) if upper else (1, 1)
        picks.update({axis: range(begin, begin + count * step, step) for axis in lower})
    ordered = [picks[axis] for axis in sorted(picks)]
    new = reindexing.reshape(new, list(map(len, ordered)))
    return joins.replaced(casts.astype(old, old.type.dtype), ordered, new), ordered

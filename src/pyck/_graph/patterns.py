"""einops patterns. einops parses them, and pyck records what it would have done."""

import functools
import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from pyck._ext import MAX_RANK, Node
from pyck._graph import reindexing
from pyck._graph.node_types import Shape
from pyck._runtime.caches import charge, memoised

# (parts, axes, moved parts, shape): split the array's axes into the parts, permute those by the
# axes, and merge what that gives into the shape. No part has length 1.
Rearrangement = tuple[Shape, tuple[int, ...], Shape, Shape]


class PatternStep(NamedTuple):
    kind: str  # "reshape", "permute", "broadcast" or "reduce"
    numbers: tuple[int, ...]  # its new shape, or its axes
    before: Shape


def rearrangement_for(pattern: str, shape: Shape, lengths: dict[str, Any]) -> Rearrangement:
    try:
        return (
            _rearrangement(pattern, shape, **lengths) if lengths else _rearrangement(pattern, shape)
        )
    except TypeError:  # An argument cannot key the cache, or its error is raised again.
        return _rearrangement.__wrapped__(pattern, shape, **lengths)


def rearrange(node: Node, pattern: str, lengths: dict[str, Any]) -> Node:
    parts, axes, _, shape = rearrangement_for(pattern, node.type.shape, lengths)
    return reindexing.reshape(reindexing.permute(reindexing.reshape(node, parts), axes), shape)


def _checked_length(name: str, length: Any) -> int:
    if isinstance(length, bool) or not hasattr(length, "__index__"):
        raise TypeError(f"the length of axis {name} must be an integer, not {length!r}")
    return operator.index(length)


class _Recorder:
    """An array of the array API, and its namespace, with only a shape."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.ndim = len(shape)
        self.steps: list[PatternStep] = []

    def __array_namespace__(self) -> "_Recorder":
        return self

    def _record(self, kind: str, numbers: Iterable[int], shape: Iterable[int]) -> "_Recorder":
        self.steps.append(PatternStep(kind, tuple(numbers), self.shape))
        self.shape = tuple(shape)
        return self

    def reshape(self, _: object, shape: Sequence[int]) -> "_Recorder":
        if math.prod(shape) != math.prod(self.shape):
            raise AssertionError(f"the result would have shape {tuple(shape)}")
        return self._record("reshape", shape, shape)

    def permute_dims(self, _: object, axes: list[int]) -> "_Recorder":
        return self._record("permute", axes, [self.shape[axis] for axis in axes])

    def expand_dims(self, _: object, axis: int) -> "_Recorder":
        return self.reshape(self, (*self.shape[:axis], 1, *self.shape[axis:]))

    def broadcast_to(self, _: object, shape: list[int]) -> "_Recorder":
        return self._record("broadcast", shape, shape)

    def sum(self, _: object, axis: tuple[int, ...]) -> "_Recorder":
        return self._record("reduce", axis, [n for k, n in enumerate(self.shape) if k not in axis])


def steps_for(verb: str, pattern: str, shape: Shape, lengths: dict[str, Any]) -> list[PatternStep]:
    """`verb` is "rearrange", "repeat" or "reduce"."""
    return _recorded(verb, pattern, shape, lengths).steps


def _recorded(verb: str, pattern: str, shape: Shape, given: dict[str, Any]) -> _Recorder:
    import einops.array_api  # Slow to import.

    from pyck._graph.pattern_error import PatternError

    if not isinstance(pattern, str):
        raise TypeError(f"the pattern must be a string, not {pattern!r}")
    lengths = {name: _checked_length(name, length) for name, length in given.items()}
    job = f"cannot {verb} shape {shape} by {pattern!r}, with lengths {lengths}"
    for name in (name for name, length in lengths.items() if length < 0):
        raise PatternError(f"{job}: the length of axis {name} is negative: {lengths[name]}")
    if pattern.count("->") != 1:
        raise PatternError(f"{job}: the pattern must have one '->'")
    record = _Recorder(shape)
    try:
        einops.array_api.reduce(record, pattern, "sum" if verb == "reduce" else verb, **lengths)
    except ZeroDivisionError:
        raise PatternError(f"{job}: no length can be inferred beside a length of 0") from None
    except (einops.EinopsError, AssertionError, LookupError) as error:
        why = str(error).rpartition("\n")[2].strip()  # The lines before it repeat the arguments.
        raise PatternError(f"{job}: {why}") from None
    if len(record.shape) > MAX_RANK:
        raise PatternError(f"{job}: the result would have shape {record.shape}")
    return record


@functools.partial(memoised, typed=True)
def _rearrangement(pattern: str, shape: Shape, /, **given: Any) -> Rearrangement:
    record = _recorded("rearrange", pattern, shape, given)
    charge(len(pattern) + 100 * (len(shape) + len(record.shape) + len(given)))
    if 0 in shape:
        return (0,), (0,), (0,), record.shape
    permutes = [(step.before, step.numbers) for step in record.steps if step.kind == "permute"]
    parts, axes = permutes[0] if permutes else (_common_parts(shape, record.shape), ())
    kept = [axis for axis, length in enumerate(parts) if length != 1]
    order = [kept.index(axis) for axis in axes or kept if axis in kept]
    parts = tuple(parts[axis] for axis in kept)
    return parts, tuple(order), tuple(parts[axis] for axis in order), record.shape


def _common_parts(old: Shape, new: Shape) -> Shape:
    """The fewest parts that both shapes split into. Requires: there are such parts."""
    ends = sorted({math.prod(shape[:k]) for shape in (old, new) for k in range(len(shape) + 1)})
    return tuple(end // start for start, end in itertools.pairwise(ends))

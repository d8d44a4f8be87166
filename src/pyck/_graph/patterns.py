"""einops patterns. einops parses them, and pyck records what it would have done."""

import functools
import itertools
import math
import operator
from typing import Any

from pyck._ext import MAX_RANK, Node
from pyck._graph import reindexing
from pyck._graph.node_types import Shape
from pyck._runtime.caches import charge, memoised

# (parts, axes, moved parts, shape): split the array's axes into the parts, permute those by the
# axes, and merge what that gives into the shape. No part has length 1.
Rearrangement = tuple[Shape, tuple[int, ...], Shape, Shape]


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
        self.parts: Shape | None = None
        self.ndim = len(shape)
        self.axes: tuple[int, ...] = ()

    def __array_namespace__(self) -> "_Recorder":
        return self

    def reshape(self, _: object, shape: list[int]) -> "_Recorder":
        self.shape = tuple(shape)
        return self

    def permute_dims(self, _: object, axes: list[int]) -> "_Recorder":
        self.parts, self.axes = self.shape, tuple(axes)
        self.shape = tuple(self.parts[axis] for axis in axes)
        return self


@functools.partial(memoised, typed=True)
def _rearrangement(pattern: str, shape: Shape, /, **given: Any) -> Rearrangement:
    import einops.array_api  # Slow to import.

    from pyck._graph.pattern_error import PatternError

    if not isinstance(pattern, str):
        raise TypeError(f"the pattern must be a string, not {pattern!r}")
    lengths = {name: _checked_length(name, length) for name, length in given.items()}
    job = f"cannot rearrange shape {shape} by {pattern!r}, with lengths {lengths}"
    for name in (name for name, length in lengths.items() if length < 0):
        raise PatternError(f"{job}: the length of axis {name} is negative: {lengths[name]}")
    if pattern.count("->") != 1:
        raise PatternError(f"{job}: the pattern must have one '->'")
    record = _Recorder(shape)
    try:
        einops.array_api.rearrange(record, pattern, **lengths)
    except ZeroDivisionError:
        raise PatternError(f"{job}: no length can be inferred beside a length of 0") from None
    except (einops.EinopsError, AssertionError, LookupError) as error:
        why = str(error).rpartition("\n")[2].strip()  # The lines before it repeat the arguments.
        raise PatternError(f"{job}: {why}") from None
    if math.prod(record.shape) != math.prod(shape) or len(record.shape) > MAX_RANK:
        raise PatternError(f"{job}: the result would have shape {record.shape}")
    charge(len(job) + 100 * (len(shape) + len(record.shape)))
    if 0 in shape:
        return (0,), (0,), (0,), record.shape
    parts, axes = record.parts or _common_parts(shape, record.shape), record.axes
    kept = [axis for axis, length in enumerate(parts) if length != 1]
    order = [kept.index(axis) for axis in axes or kept if axis in kept]
    parts = tuple(parts[axis] for axis in kept)
    return parts, tuple(order), tuple(parts[axis] for axis in order), record.shape


def _common_parts(old: Shape, new: Shape) -> Shape:
    """The fewest parts that both shapes split into. Requires: there are such parts."""
    ends = sorted({math.prod(shape[:k]) for shape in (old, new) for k in range(len(shape) + 1)})
    return tuple(end // start for start, end in itertools.pairwise(ends))

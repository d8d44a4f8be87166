"""einops patterns. einops parses them, and pyck records what it would have done."""

import functools
import itertools
import math
import operator
from typing import Any, NamedTuple

from pyck import _moves
from pyck._ext import Node
from pyck._forms import CACHE_SIZE, MAX_RANK, Shape


class Recipe(NamedTuple):
    """Split the axes into `parts`, permute those by `axes`, and merge them into `shape`.

    Unless the array is empty, no part has length 1.
    """

    parts: Shape
    axes: tuple[int, ...]
    shape: Shape


def recipe_for(pattern: str, shape: Shape, lengths: dict[str, Any]) -> Recipe:
    if not isinstance(pattern, str):
        raise TypeError(f"the pattern must be a string, not {pattern!r}")
    if not lengths:
        return _parse(pattern, shape, ())
    return _parse(pattern, shape, tuple(map(_checked_length, lengths.items())))


def rearrange(node: Node, pattern: str, lengths: dict[str, Any]) -> Node:
    parts, axes, shape = recipe_for(pattern, node.form.shape, lengths)
    return _moves.reshape(_moves.permute(_moves.reshape(node, parts), axes), shape)


def _checked_length(item: tuple[str, Any]) -> tuple[str, int]:
    name, length = item
    if type(length) is not int:
        if isinstance(length, bool) or not hasattr(length, "__index__"):
            raise TypeError(f"the length of axis {name} must be an integer, not {length!r}")
        length = operator.index(length)
    if length < 0:
        raise ValueError(f"the length of axis {name} is negative: {length}")
    return name, length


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


@functools.lru_cache(CACHE_SIZE)
def _parse(pattern: str, shape: Shape, lengths: tuple[tuple[str, int], ...]) -> Recipe:
    import einops.array_api  # Slow to import.

    job = f"cannot rearrange shape {shape} by {pattern!r}, with lengths {dict(lengths)}"
    if pattern.count("->") != 1:
        raise ValueError(f"{job}: the pattern must have one '->'")
    record = _Recorder(shape)
    try:
        einops.array_api.rearrange(record, pattern, **dict(lengths))
    except ZeroDivisionError:
        raise ValueError(f"{job}: no length can be inferred beside a length of 0") from None
    except (einops.EinopsError, AssertionError, LookupError) as error:
        why = str(error).rpartition("\n")[2].strip()  # The lines before it repeat the arguments.
        raise ValueError(f"{job}: {why}") from None
    if math.prod(record.shape) != math.prod(shape) or len(record.shape) > MAX_RANK:
        raise ValueError(f"{job}: the result would have shape {record.shape}")
    if 0 in shape:
        return Recipe((0,), (0,), record.shape)
    parts, axes = record.parts or _common_parts(shape, record.shape), record.axes
    kept = [axis for axis, length in enumerate(parts) if length != 1]
    order = [kept.index(axis) for axis in axes or kept if axis in kept]
    return Recipe(tuple(parts[axis] for axis in kept), tuple(order), record.shape)


def _common_parts(old: Shape, new: Shape) -> Shape:
    """The fewest parts that both shapes split into. Requires: there are such parts."""
    ends = sorted({math.prod(shape[:k]) for shape in (old, new) for k in range(len(shape) + 1)})
    return tuple(end // start for start, end in itertools.pairwise(ends))

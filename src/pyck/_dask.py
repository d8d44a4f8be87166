"""Dask arrays in, lazy Dask arrays out: one call of pyck for each chunk."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pyck import _ext
from pyck._arrays import array_likes
from pyck._graph.casts import working_dtype
from pyck._graph.patterns import rearrangement_for, steps_for
from pyck._runtime import thread_count
from pyck._views.operands import node_of
from pyck._views.view import View

# The function of pyck that is to run on each chunk.
Verb = Callable[..., Any]


def permute(verb: Verb, x: Any, axes: Any, out: Any, dtype: Any, stream: Any) -> Any:
    _refuse(out, stream)
    known = tuple(0 if math.isnan(length) else length for length in x.shape)
    order = _ext.permutation(known, axes)
    function = functools.partial(verb, axes=order, dtype=dtype)
    return _on_chunks("permute", function, order, [x])


def copy(verb: Verb, x: Any, order: Any, out: Any, dtype: Any, stream: Any) -> Any:
    _refuse(out, stream)
    function = functools.partial(verb, dtype=dtype, order=order)
    return _on_chunks("copy", function, range(x.ndim), [x])


def rearrange(
    permute_verb: Verb,
    x: Any,
    pattern: str,
    lengths: dict[str, Any],
    out: Any,
    dtype: Any,
    stream: Any,
) -> Any:
    """Dask splits and merges the axes, which may rechunk, and pyck permutes between the two."""
    import dask.array

    _refuse(out, stream)
    _require_lengths("rearrange", x, pattern)
    parts, axes, _, shape = rearrangement_for(pattern, x.shape, lengths)
    if x.size == 0:
        return dask.array.empty_like(
            permute(permute_verb, x, None, None, dtype, None), shape=shape, chunks=-1
        )
    split = _without_empty_chunks(x).reshape(parts)
    return permute(permute_verb, split, axes, None, dtype, None).reshape(shape)


def by_pattern(
    copy_verb: Verb,
    x: Any,
    pattern: str,
    reduction: str | None,
    lengths: dict[str, Any],
    out: Any,
    dtype: Any,
    stream: Any,
) -> Any:
    """`repeat`, or `reduce` if there is a reduction. As in `rearrange`, Dask makes the reshapes."""
    import dask.array

    _refuse(out, stream)
    verb = "reduce" if reduction else "repeat"
    _require_lengths(verb, x, pattern)
    for kind, numbers, _ in steps_for(verb, pattern, x.shape, lengths):
        if kind == "reshape" and x.size == 0:
            x = dask.array.empty_like(x, shape=numbers, chunks=-1)
        elif kind == "reshape":
            x = _without_empty_chunks(x).reshape(numbers)
        elif kind == "permute":
            x = x.transpose(numbers)
        elif kind == "broadcast":
            x = copy(copy_verb, dask.array.broadcast_to(x, numbers), "C", None, None, None)
        else:
            x = _reduced(_without_empty_chunks(x), numbers, reduction or "")
    return copy(copy_verb, x, "C", None, dtype, None)


def _reduced(x: Any, axes: tuple[int, ...], reduction: str) -> Any:
    """pyck reduces each chunk, and each group of partial results in Dask's tree."""
    import dask.array

    count = math.prod(x.shape[axis] for axis in axes)
    sample = np.empty_like(x._meta, shape=[min(length, 1) for length in x.shape])
    dtype = getattr(View(node_of(sample)), reduction)(axes).dtype  # It raises for an empty maximum.
    adds = reduction in ("sum", "mean", "prod")
    held = working_dtype(dtype) if adds else None
    task = functools.partial(
        _run_chunk, _reduce_chunk, "sum" if reduction == "mean" else reduction, held
    )
    total = dask.array.reduction(
        x,
        task,
        task,
        axes,
        dtype=held or dtype,
        name=f"pyck-{reduction}",
        meta=x._meta.astype(held or dtype),
    )
    return (total / count if reduction == "mean" else total).astype(dtype)


def _reduce_chunk(reduction: str, held: Any, chunk: Any, axis: Any, keepdims: bool) -> Any:
    view = View(node_of(chunk))
    return getattr(view if held is None else view.astype(held), reduction)(
        axis, keepdims=keepdims
    ).evaluate()


def _require_lengths(verb: str, x: Any, pattern: str) -> None:
    if math.isnan(x.size):
        raise ValueError(
            f"cannot {verb} shape {x.shape} by {pattern!r}: "
            "call compute_chunk_sizes() first, so that its lengths are known"
        )


def elementwise(
    verb: Verb, op: Any, inputs: Sequence[Any], out: Any, dtype: Any, stream: Any
) -> Any:
    _refuse(out, stream)
    # Scalars travel inside the function, where Python's numbers stay weak.
    is_scalar = [isinstance(each, (int, float, complex, np.generic)) for each in inputs]
    scalars = {k: each for k, each in enumerate(inputs) if is_scalar[k]}
    arrays = [_as_dask(each) for k, each in enumerate(inputs) if not is_scalar[k]]
    rank = max(array.ndim for array in arrays)
    for axis in range(-rank, 0):
        lengths = {array.shape[axis] for array in arrays if array.ndim >= -axis}
        if sum(length != 1 and not math.isnan(length) for length in lengths) > 1:
            shapes = " and ".join(str(array.shape) for array in arrays)
            raise ValueError(f"cannot broadcast shapes {shapes} together")
    function = functools.partial(_apply, verb, op, scalars, dtype)
    return _on_chunks("elementwise", function, range(rank), arrays)


def _refuse(out: Any, stream: Any) -> None:
    if out is not None:
        raise TypeError(
            "the result for a Dask array is lazy, so it cannot go into out: "
            "leave out unset, and write the result with dask.array.store"
        )
    if stream is not None:
        raise TypeError(
            f"stream={stream!r} was given, but the chunks of a Dask array run later, "
            "each on the current stream of its worker"
        )


def _without_empty_chunks(x: Any) -> Any:
    """A filter leaves such chunks, and Dask misplaces them when it broadcasts or reshapes."""
    kept = {
        axis: tuple(filter(None, lengths)) or (0,)
        for axis, lengths in enumerate(x.chunks)
        if 0 in lengths and not math.isnan(x.shape[axis])
    }
    return x.rechunk(kept) if kept else x


def _as_dask(value: Any) -> Any:
    import dask.array

    if array_likes.is_dask(value):
        return _without_empty_chunks(value)
    array_likes.require_plain_arithmetic(value)
    if not isinstance(value, (np.ndarray, list, tuple)):
        raise TypeError(
            "beside a Dask array, an input must be a Dask array, a NumPy array, a list or a "
            f"number, but one is a {type(value).__name__}"
        )
    return dask.array.from_array(array_likes.as_ndarray(value), chunks=-1)


def _on_chunks(
    name: str, function: Callable[..., Any], axes: Sequence[int], arrays: Sequence[Any]
) -> Any:
    """Maps `function` over the arrays' chunks, with their last axes aligned as in broadcasting.

    Axis `i` of what it returns must be axis `axes[i]` of those.
    """
    import dask.array

    # Empty chunks give the result's type, and raise now whatever real ones would raise later.
    meta = function(*(dask.array.utils.meta_from_array(array) for array in arrays))
    rank = len(axes)
    indexed = [each for a in arrays for each in (a, tuple(range(rank - a.ndim, rank)))]
    task = functools.partial(_run_chunk, function)
    return dask.array.blockwise(
        task, tuple(axes), *indexed, token=f"pyck-{name}", dtype=meta.dtype, meta=meta
    )


def _run_chunk(function: Callable[..., Any], *chunks: Any, **options: Any) -> Any:
    with thread_count.on_one_thread():  # Dask runs a task on each core already.
        return function(*chunks, **options)


def _apply(verb: Verb, op: Any, scalars: dict[int, Any], dtype: Any, *chunks: Any) -> Any:
    inputs = list(chunks)
    for position, scalar in scalars.items():
        inputs.insert(position, scalar)
    return verb(op, *inputs, dtype=dtype)

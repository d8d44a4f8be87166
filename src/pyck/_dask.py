"""Dask arrays in, lazy Dask arrays out: one call of pyck for each chunk."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pyck import _ext
from pyck._arrays import array_likes
from pyck._graph.patterns import rearrangement_for
from pyck._runtime import thread_count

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
    if math.isnan(x.size):
        raise ValueError(
            f"cannot rearrange shape {x.shape} by {pattern!r}: "
            "call compute_chunk_sizes() first, so that its lengths are known"
        )
    parts, axes, _, shape = rearrangement_for(pattern, x.shape, lengths)
    if x.size == 0:
        return dask.array.empty_like(
            permute(permute_verb, x, None, None, dtype, None), shape=shape, chunks=-1
        )
    split = _without_empty_chunks(x).reshape(parts)
    return permute(permute_verb, split, axes, None, dtype, None).reshape(shape)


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


def _run_chunk(function: Callable[..., Any], *chunks: Any) -> Any:
    with thread_count.on_one_thread():  # Dask runs a task on each core already.
        return function(*chunks)


def _apply(verb: Verb, op: Any, scalars: dict[int, Any], dtype: Any, *chunks: Any) -> Any:
    inputs = list(chunks)
    for position, scalar in scalars.items():
        inputs.insert(position, scalar)
    return verb(op, *inputs, dtype=dtype)

"""`ndarray.view`: the same bytes, as items of another dtype."""

import functools

import numpy as np

from pyck._ext import Node
from pyck._graph import casts, joins, ufuncs
from pyck._graph.node_types import DType, node_type_of, require_engine_type, step_of
from pyck._graph.reindexing import index, reshape
from pyck._graph.ufuncs import RULES


def view_as(x: Node, dtype: DType) -> Node:
    for node_type in (x.type, node_type_of((), dtype, dtype, True)):
        require_engine_type("view", node_type)
    x = casts.astype(x, x.type.dtype)
    shape, old, new = x.type.shape, x.type.dtype.itemsize, dtype.itemsize
    if old == new:
        return _same_size(x, dtype)
    if not shape or shape[-1] * old % new:
        raise ValueError(
            f"cannot view {x.type.dtype} of shape {shape} as {dtype}: the bytes of its last axis "
            "must be a whole number of the new items"
        )
    if new > 8:
        raise TypeError(f"pyck cannot view {x.type.dtype} as {dtype}: write real + 1j * imag")
    length = shape[-1] * old // new
    if old > 8:
        x = _same_size(x, np.dtype("c16"))
        halves = joins.stack([ufuncs.real(x), ufuncs.imag(x)], -1)
        return view_as(reshape(halves, (*shape[:-1], 2 * shape[-1])), dtype)

    x, word = _same_size(x, np.dtype(f"u{old}")), np.dtype(f"u{new}")
    if old > new:
        parts = [RULES[np.right_shift](x, 8 * at) for at in range(0, old, new)]
        words = reshape(joins.stack(parts, -1, word), (*shape[:-1], length))
    else:
        groups = casts.astype(reshape(x, (*shape[:-1], length, new // old)), word)
        parts = [
            RULES[np.left_shift](index(groups, (..., k)), 8 * old * k) for k in range(new // old)
        ]
        words = functools.reduce(RULES[np.bitwise_or], parts)
    return _same_size(words, dtype)


def _same_size(x: Node, dtype: DType) -> Node:
    return (
        x
        if x.type.dtype == dtype
        else x.then((step_of("apply", x.type.with_dtype(dtype), "view"),))
    )

"""`pyck permute` and `pyck rearrange`: one .npy file into another, within a memory budget."""

import math
import os
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import pyck
from pyck import _ext
from pyck._cli import budget, npy, output, passes, slabs
from pyck._cli.slabs import Extents
from pyck._cli.stored import StoredArray, naming, open_regular, require_unchanged
from pyck._graph.patterns import rearrangement_for

# From a shape: the parts that its axes split into, the order of those, and the result's shape.
Move = Callable[[Extents], tuple[Extents, Sequence[int], Extents]]


def permuting(axes: Sequence[int] | None) -> Move:
    def move(shape: Extents) -> tuple[Extents, Sequence[int], Extents]:
        order = _ext.permutation(shape, axes)
        return shape, order, tuple(shape[k] for k in order)

    return move


def rearranging(pattern: str, lengths: dict[str, int]) -> Move:
    def move(shape: Extents) -> tuple[Extents, Sequence[int], Extents]:
        parts, order, _, result = rearrangement_for(pattern, shape, lengths)
        return parts, order, result

    return move


def run(
    source: str,
    target: str,
    move: Move,
    dtype: np.dtype[Any] | None,
    memory: int,
    force: bool,
    fortran: bool,
) -> None:
    """`fortran` is the output's order. Requires, with it: the move is a permute."""
    with open_regular(source) as file:
        before = os.fstat(file.fileno())
        header = npy.read_header(file, source)
        parts, axes, result_shape = move(header.shape)
        dtype = header.dtype if dtype is None else dtype
        start = npy.header_bytes(result_shape, dtype, fortran)
        axes = axes[::-1] if fortran else axes
        pyck.copy(np.ndarray(0, header.dtype), dtype=dtype)  # Raises if pyck lacks the cast.
        output.check(target, before, force)
        room = budget.room_for_buffers(memory)
        data_bytes = math.prod(result_shape) * dtype.itemsize

        with output.whole_file(target, len(start) + data_bytes, force) as descriptor:
            with naming(target), open(descriptor, "wb", closefd=False) as opening:
                opening.write(start)
            if data_bytes:
                shape, order, read, written = _as_stored(header, parts, axes, dtype)
                capacity = passes.capacity(room, read, written)
                plan = slabs.plan(shape, order, capacity, written.itemsize)
                traffic = math.prod(shape) * read.itemsize + (2 * plan.passes - 1) * data_bytes
                forward = range(len(shape))
                with budget.progress_bar(traffic) as bar:
                    passes.run(
                        StoredArray(
                            file.fileno(),
                            source,
                            header.data_offset,
                            shape,
                            forward,
                            read,
                            bar.update,
                        ),
                        StoredArray(
                            descriptor, target, len(start), shape, order, written, bar.update
                        ),
                        plan,
                    )
            require_unchanged(file.fileno(), source, before)
    _warn_of_misleading_name(target)


def _as_stored(
    header: npy.Header, parts: Extents, axes: Sequence[int], dtype: np.dtype[Any]
) -> tuple[Extents, tuple[int, ...], np.dtype[Any], np.dtype[Any]]:
    """The move as the simplest permute of an array in C order, with the dtypes to move it in."""
    order = list(range(len(parts)))
    if header.fortran:
        # The file has the axes in reverse, but the parts of each still run from slow to fast.
        ends = [math.prod(header.shape[: k + 1]) for k in range(len(header.shape))]
        order.sort(key=lambda k: -sum(end < math.prod(parts[: k + 1]) for end in ends))
    shape, axes = tuple(parts[k] for k in order), [order.index(k) for k in axes]
    if dtype != header.dtype:
        return *slabs.simplify(shape, axes), header.dtype, dtype
    # As words, an item of any size can be cut to fit.
    word = np.dtype(f"u{math.gcd(dtype.itemsize, 8)}")
    words = dtype.itemsize // word.itemsize
    return *slabs.simplify((*shape, words), [*axes, len(shape)]), word, word


def _warn_of_misleading_name(target: str) -> None:
    if target == "-":
        warnings.warn("the output is a .npy file named '-', not standard output", stacklevel=1)
    elif not target.lower().endswith(".npy"):
        warnings.warn(f"{target} is in NumPy's .npy format, whatever its name", stacklevel=1)

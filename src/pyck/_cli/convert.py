"""`pyck permute` and `pyck rearrange`: one .npy file into another, within a memory budget."""

import contextlib
import math
import os
import resource
import stat
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO

import numpy as np
from tqdm import tqdm

import pyck
from pyck import _ext
from pyck._cli import npy, output, passes, slabs
from pyck._cli.slabs import Extents
from pyck._cli.stored import StoredArray, naming
from pyck._cli.text import show_size
from pyck._graph.patterns import rearrangement_for

# From a shape: the parts that its axes split into, the order of those, and the result's shape.
Move = Callable[[Extents], tuple[Extents, Sequence[int], Extents]]

# What the process may gain beside its two buffers: plans, library code, the rounding of each
# buffer to huge pages, and every thread's stack and scratch space.
_SLACK_BYTES = 16 << 20
_SLACK_BYTES_PER_THREAD = 2 << 20
_LEAST_ROOM = 4 << 20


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


def convert(
    source: str, target: str, move: Move, dtype: np.dtype[Any] | None, memory: int, force: bool
) -> None:
    with _open_regular(source) as file:
        before = os.fstat(file.fileno())
        header = npy.read_header(file, source)
        parts, axes, result_shape = move(header.shape)
        dtype = header.dtype if dtype is None else dtype
        start = npy.header_bytes(result_shape, dtype)
        pyck.copy(np.ndarray(0, header.dtype), dtype=dtype)  # Raises if pyck lacks the cast.
        output.check(target, before, force)
        room = _room_for_buffers(memory)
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
                with _progress_bar(traffic) as bar:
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
            after = os.fstat(file.fileno())
            if (after.st_size, after.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
                raise ValueError(f"{source} changed while it was being read: try again")
    _warn_of_misleading_name(target)


def _open_regular(name: str) -> BinaryIO:
    if not stat.S_ISREG(os.stat(name).st_mode):
        raise ValueError(f"the input, {name}, is not a regular file")
    return open(name, "rb")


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


def _resident_bytes() -> int:
    """This process's peak, or what comes nearest to it on a system that does not tell."""
    with contextlib.suppress(OSError), open("/proc/self/status", "rb") as file:
        sizes = [int(line.split()[1]) for line in file if line.startswith((b"VmHWM:", b"VmRSS:"))]
        if sizes:
            return 1024 * max(sizes)
    # This includes the peak of the process that started this one.
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _room_for_buffers(memory: int) -> int:
    room = memory - _resident_bytes() - _SLACK_BYTES
    if room < _LEAST_ROOM:
        least = math.ceil((memory - room + _LEAST_ROOM) / 10**7 + 0.2) * 10**7
        raise ValueError(
            f"--memory is {show_size(memory)}, but it must also hold Python and NumPy: "
            f"give at least {show_size(least).replace(' ', '')}"
        )
    helpers = min(pyck.get_num_threads() - 1, room // 4 // _SLACK_BYTES_PER_THREAD)
    pyck.set_num_threads(1 + helpers)
    return room - helpers * _SLACK_BYTES_PER_THREAD


def _progress_bar(total: int) -> "tqdm[Any]":
    """Shown on a terminal only. It counts no bytes aloud, since each is moved more than once."""
    tqdm.set_lock(threading.RLock())  # Its own is a semaphore, which a signal would leak.
    layout = "{l_bar}{bar}| {elapsed}, {remaining} left"
    is_shown = sys.stderr is not None and sys.stderr.isatty()
    return tqdm(total=total, disable=not is_shown, bar_format=layout)

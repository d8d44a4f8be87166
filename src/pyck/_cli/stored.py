"""Reads and writes boxes of an array in a file. Nothing is mapped, so no page of it is resident."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pyck._cli import slabs
from pyck._cli.slabs import Box, Extents

# Signals are handled, and the progress bar is drawn, between requests.
_LONGEST_REQUEST = 32 << 20


@dataclass(frozen=True)
class StoredArray:
    """Its axes lie in the file in `order`, the slowest first. `advance` hears of each byte."""

    descriptor: int
    name: str
    offset: int
    shape: Extents
    order: Sequence[int]
    dtype: np.dtype[Any]
    advance: Callable[[int], object]

    def read(self, box: Box, data: NDArray[np.uint8]) -> None:
        """Fills `data` with the box's bytes, in the file's order."""
        self._transfer(os.preadv, box, data, 0)

    def write(self, box: Box, data: NDArray[np.uint8], skipped_items: int = 0) -> None:
        self._transfer(os.pwritev, box, data, skipped_items * self.dtype.itemsize)

    def flush_soon(self, box: Box) -> None:
        """Has the disk take the box while the next is moved, instead of all of them at the end."""
        for position, count in self._runs(box, 0, slabs.volume(box) * self.dtype.itemsize):
            if count >= slabs.SEEK_BYTES:  # The kernel does better to gather shorter ones.
                with contextlib.suppress(OSError):
                    os.posix_fadvise(self.descriptor, position, count, os.POSIX_FADV_DONTNEED)

    def _transfer(
        self, call: Callable[..., int], box: Box, data: NDArray[np.uint8], skipped: int
    ) -> None:
        rest = data.data
        for position, count in self._runs(box, skipped, skipped + len(data)):
            while count:
                with naming(self.name):
                    moved = call(self.descriptor, [rest[: min(count, _LONGEST_REQUEST)]], position)
                if not moved:
                    raise ValueError(f"{self.name} shrank to under {position + 1} bytes while open")
                rest, position, count = rest[moved:], position + moved, count - moved
                self.advance(moved)

    def _runs(self, box: Box, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """The position and length in the file of each run of those bytes of the box."""
        strides, stride = {}, self.dtype.itemsize
        for k in reversed(self.order):
            strides[k] = stride
            stride *= self.shape[k]
        corner = self.offset + sum(span.start * strides[k] for k, span in enumerate(box))
        split = slabs.first_axis_of_run(self.shape, tuple(map(len, box)), self.order)
        run = slabs.volume(tuple(box[k] for k in self.order[split:])) * self.dtype.itemsize
        while start < stop:
            number, within = divmod(start, run)
            position = corner + within
            for k in reversed(self.order[:split]):
                number, index = divmod(number, len(box[k]))
                position += index * strides[k]
            count = min(run - within, stop - start)
            yield position, count
            start += count


@contextlib.contextmanager
def naming(name: str) -> Iterator[None]:
    """Puts the name that the user gave into an error from a descriptor or a temporary name."""
    try:
        yield
    except OSError as error:
        error.filename = name
        raise


def open_regular(name: str) -> BinaryIO:
    """Opening a pipe would wait for its writer."""
    if not stat.S_ISREG(os.stat(name).st_mode):
        raise ValueError(f"the input, {name}, is not a regular file")
    return open(name, "rb")


def require_unchanged(descriptor: int, name: str, before: os.stat_result) -> None:
    after = os.fstat(descriptor)
    if (after.st_size, after.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
        raise ValueError(f"{name} changed while it was being read: try again")

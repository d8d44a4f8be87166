"""Where the windows of a threadwise transfer lie, and the checks that CK leaves to its caller."""

import struct
from typing import NamedTuple

from pyck._ext import Operand
from pyck._port.integers import Integers, integers

Pair = tuple[int, int]

# Sums of an origin and both kinds of step must fit in 32 bits.
_FARTHEST = 2**29
_SIDE = struct.Struct("P6i")


def pair(values: Integers, name: str) -> Pair:
    numbers = integers(values, name, 32)
    if len(numbers) != 2:
        raise ValueError(f"{name} must have 2 entries, not {numbers}")
    return numbers[0], numbers[1]


def require_float32(operand: Operand, name: str) -> None:
    if operand.dtype != "float32":
        raise TypeError(f"{name} has dtype {operand.dtype}, but the transfers support only float32")


class Matrix(NamedTuple):
    """A side of a transfer that lies in memory. Its windows start at `origin`."""

    name: str
    data: int
    lengths: Pair
    strides: Pair
    origin: Pair

    @staticmethod
    def of(operand: Operand, origin: Integers, name: str) -> "Matrix":
        require_float32(operand, name)
        if operand.rank != 2:
            raise ValueError(f"{name} must have 2 dimensions, but has shape {operand.shape}")
        lengths = pair(operand.shape, f"the shape of {name}")
        steps = [
            s if n > 1 and 0 not in lengths else 4
            for n, s in zip(lengths, operand.strides, strict=True)
        ]
        reach = sum((n - 1) * s for n, s in zip(lengths, steps, strict=True)) // 4
        if operand.data % 4 or any(s < 0 or s % 4 for s in steps) or reach >= 2**31:
            raise ValueError(
                f"{name} has shape {lengths} and strides {operand.strides} at {operand.data:#x}, "
                "but the transfers support only aligned items at offsets of 0 to 2**31 - 1 "
                "elements. Pass pyck.copy of it, or a part."
            )
        start = pair(origin, f"the origin in {name}")
        return Matrix(name, operand.data, lengths, (steps[0] // 4, steps[1] // 4), start)

    @staticmethod
    def registers(operand: Operand) -> "Matrix":
        return Matrix("registers", operand.data, (0, 0), (0, 0), (0, 0))

    def packed(self) -> bytes:
        return _SIDE.pack(self.data, *self.lengths, *self.strides, *self.origin)


class Windows(NamedTuple):
    """Run r of thread t covers `lengths`, from origin + t * thread_step + r * step on."""

    lengths: Pair
    counts: Pair  # of threads, and of runs
    thread_step: Pair
    step: Pair

    @staticmethod
    def over(
        matrix: Matrix,
        lengths: Pair,
        counts: Integers | None,
        thread_step: Integers | None,
        step: Integers | None,
    ) -> "Windows":
        """By default threads go down and runs go across, until they have covered `matrix`."""
        if counts is None and not (thread_step is None and step is None):
            raise ValueError("give windows=(threads, runs) along with thread_step or step")
        if counts is None:
            left = [
                max(n - start, 0) for n, start in zip(matrix.lengths, matrix.origin, strict=True)
            ]
            counts = [-(-n // length) for n, length in zip(left, lengths, strict=True)]
        windows = Windows(
            lengths,
            pair(counts, "windows"),
            (lengths[0], 0) if thread_step is None else pair(thread_step, "thread_step"),
            (0, lengths[1]) if step is None else pair(step, "step"),
        )
        if not all(0 <= count <= _FARTHEST for count in windows.counts):
            raise ValueError(f"windows {windows.counts} must each be from 0 to {_FARTHEST}")
        return windows

    def packed(self) -> bytes:
        return struct.pack("6i", *self.counts, *self.thread_step, *self.step)

    def span(self, matrix: Matrix, dim: int) -> range:
        """From the least index that a window covers along `dim` to the greatest."""
        reaches = [(count - 1) * step for count, step in self._moves(dim)]
        start = matrix.origin[dim]
        stop = start + sum(max(reach, 0) for reach in reaches) + self.lengths[dim]
        return range(start + sum(min(reach, 0) for reach in reaches), stop)

    def check(self, matrix: Matrix, dim: int, width: int) -> None:
        """Refuses windows too far out, and vectors that would not be what they stand for."""
        if 0 in self.counts:
            return
        for span in (self.span(matrix, 0), self.span(matrix, 1)):
            if span.start < -_FARTHEST or span.stop > _FARTHEST:
                raise ValueError(
                    f"the windows run from index {span.start} to {span.stop} of {matrix.name}, but "
                    f"must stay within {_FARTHEST} of 0"
                )
        if width == 1:
            return
        if matrix.strides[dim] != 1:
            raise ValueError(
                f"vectors of {width} need stride 1 along dimension {dim}, but {matrix.name} has "
                f"strides of {matrix.strides} elements"
            )
        span = self.span(matrix, dim)
        for edge in (0, matrix.lengths[dim]):
            distances = [edge - matrix.origin[dim], *(step for _, step in self._moves(dim))]
            if span.start < edge < span.stop and any(n % width for n in distances):
                raise ValueError(
                    f"a vector of {width} could straddle index {edge} of dimension {dim}, where "
                    f"{matrix.name} of shape {matrix.lengths} ends: the origin is {matrix.origin}, "
                    f"the steps {self.thread_step} and {self.step}. Use 1 scalar per vector."
                )

    def require_separate_threads(self) -> None:
        threads, runs = self.counts
        if threads <= 1 or runs == 0:
            return
        for length, between, within in zip(self.lengths, self.thread_step, self.step, strict=True):
            if abs(between) >= length + (runs - 1) * abs(within):
                return
        raise ValueError(
            f"threads that are {self.thread_step} apart, each with {runs} windows of "
            f"{self.lengths} that are {self.step} apart, could write the same element. "
            "Use an atomic in_memory_op, or a longer thread_step."
        )

    def _moves(self, dim: int) -> list[Pair]:
        steps = (self.thread_step[dim], self.step[dim])
        return [(count, step) for count, step in zip(self.counts, steps, strict=True) if count > 1]

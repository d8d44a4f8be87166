"""Runs the port's fixed instances on arrays of any library."""

from typing import Any

from pyck import _ext
from pyck._arrays.libraries import library_of
from pyck._ext import Operand
from pyck._runtime import loader
from pyck._runtime.streams import (
    LEGACY_DEFAULT,
    NO_STREAM,
    handle_of,
    move_in_order,
    refuse_allocation_in_capture,
    run_in_order,
)


class Call:
    """The operands of one launch. The first array sets the device, the stream and the library.

    Name every operand with `read`, `write` or `allocate`, then `run`, and return `result` of each
    output.
    """

    __slots__ = ("_array", "_library", "_operands", "_outs", "device", "first", "stream")

    def __init__(self, array: Any, stream: Any) -> None:
        handle = NO_STREAM if stream is None else handle_of(stream)
        self._array = array
        self._library = library_of(array)
        self.first = self._library.unpack(array, handle)
        self._operands = [self.first]
        self._outs: list[Any] = []
        self.device = self.first.device
        if self.device is not None:
            handle = handle or self.first.stream or LEGACY_DEFAULT
        elif stream is not None:
            raise ValueError(f"stream={stream!r} was given, but the input is on the host")
        self.stream = handle

    def read(self, array: Any, name: str) -> Operand:
        return self._admit(library_of(array).unpack(array, self.stream), name)

    def write(self, array: Any, name: str = "out") -> Operand:
        operand = self._admit(library_of(array).unpack_out(array, self.stream), name)
        if operand.read_only:
            raise ValueError(f"{name} is read-only")
        if not operand.is_c_contiguous and _ext.overlaps_itself(operand):
            raise ValueError(
                f"{name} overlaps itself: it has shape {operand.shape} and strides "
                f"{operand.strides}"
            )
        self._outs.append(array)
        return operand

    def allocate(self, shape: tuple[int, ...]) -> Operand:
        """A C-contiguous result with the first array's dtype."""
        first = self.first
        # Only the shape, dtype, device and stream of a model are read.
        like = Operand(
            1, shape, None, 1, first.item_bytes, first.dtype, self.device, first.stream, None
        )
        result = _ext.making_room(self._library.allocate, self._array, like, False, self.stream)
        self._operands.append(result)
        return result

    def temporary(self, like: Operand) -> Operand:
        """C-contiguous room for `like`, which lasts until the work on the stream is done."""
        if self.device is None:
            return _ext.making_room(_ext.allocate_host_bytes, like)
        refuse_allocation_in_capture(self.device, self.stream)
        return self.device.allocate(like, False, self.stream)

    def move(self, source: Operand, destination: Operand) -> None:
        if self.device is None:
            loader.cpu().move(source, destination, NO_STREAM)
        else:
            move_in_order(self.device, source, destination, self.stream)

    def copied(self, operand: Operand) -> Operand:
        """A C-contiguous, aligned copy of an input."""
        copy = self.temporary(operand)
        self.move(operand, copy)
        self._operands.append(copy)
        return copy

    def run(self, library: str, instance: int, argument: bytes, *, shared: bool = True) -> None:
        """Runs a row of the named library. `argument` is its packed struct, pointers included.

        On the CPU, blocks are `shared` among threads, or else run in order.
        """
        device = self.device or loader.cpu()
        backend = loader.port(library, device)
        cpu: _ext.Device | None = device
        if self.device is not None:  # The emulation runs on the CPU's threads.
            cpu = None if device.backend.name == "cuda" else loader.cpu()
        nbytes = max([x.nbytes for x in self._operands]) if shared else 0
        for out in self._outs:  # First, since an interrupt leaves it partly written.
            library_of(out).mark_written(out)
        launch = backend, instance, argument, device, self.stream, cpu, nbytes
        if self.device is None:
            _ext.run_instance(*launch)
        else:
            run_in_order(device, self._operands, self.stream, lambda: _ext.run_instance(*launch))

    def result(self, operand: Operand, out: Any) -> Any:
        """The array for an output: `out`, or else what `allocate` made."""
        return self._library.wrap(self._array, operand) if out is None else out

    def _admit(self, operand: Operand, name: str) -> Operand:
        if operand.device is not self.device:
            raise ValueError(
                f"the first array is on {self.device or 'the host'}, but {name} is on "
                f"{operand.device or 'the host'}. Move one with pyck.to_device or pyck.to_numpy."
            )
        self._operands.append(operand)
        return operand

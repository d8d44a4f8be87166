"""The checks that the port's kernels make of their arrays, around the one `Call`."""

from typing import Any

from pyck import _ext
from pyck._arrays.libraries import library_of
from pyck._compile.stacks import stacked
from pyck._ext import ADAPTERS, Call, Operand
from pyck._runtime import loader


def begin(array: Any, stream: Any) -> tuple[Call, Operand]:
    """A call, and its first operand. That sets the device, the stream and the results' library."""
    call = Call(stream)
    library = ADAPTERS.get(type(array))
    first = read(call, array) if library is None else call.read(array, library)
    call.require_stream_used()
    if _ext.get_cpu() is None and (call.device is None or call.device.backend.name != "cuda"):
        loader.cpu()  # The emulation runs on its threads too.
    return call, first


def read(call: Call, array: Any) -> Operand:
    if type(array) not in ADAPTERS:
        array = stacked(array, call.stream or None)
    return _beside_first(call, call.read(array, library_of(array)), "another input")


def write(call: Call, array: Any) -> Operand:
    operand = _beside_first(call, call.write(array, library_of(array)), "out")
    if not operand.is_c_contiguous and _ext.overlaps_itself(operand):
        raise ValueError(
            f"out overlaps itself: it has shape {operand.shape} and strides {operand.strides}"
        )
    return operand


def allocate(call: Call, shape: tuple[int, ...]) -> Operand:
    """A C-contiguous result with the first array's dtype."""
    first = call.first
    # Only the shape, dtype and device of a model are read.
    like = Operand(1, shape, None, 1, first.item_bytes, first.dtype, call.device, 0, None)
    return call.allocate(first, like, False)


def run(call: Call, library: str, instance: int, argument: bytes, *, shared: bool = True) -> None:
    """Runs a row of the named library. `argument` is its packed struct, pointers included.

    On the CPU, blocks are `shared` among threads, or else run in order.
    """
    backend = loader.port(library, call.device or _ext.get_cpu() or loader.cpu())
    _ext.run_instance(call, backend, instance, argument, shared)


def result(call: Call, operand: Operand, out: Any) -> Any:
    """The array for an output: `out`, or else what `allocate` made."""
    return call.wrap(call.first, operand) if out is None else out


def _beside_first(call: Call, operand: Operand, name: str) -> Operand:
    device = call.first.device
    if operand.device is not device:
        raise ValueError(
            f"the first array is on {device or 'the host'}, but {name} is on "
            f"{operand.device or 'the host'}. Move one with pyck.to_device or pyck.to_numpy."
        )
    return operand

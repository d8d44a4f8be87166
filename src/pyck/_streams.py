"""CUDA streams: reading the caller's, and ordering a launch among its operands' streams.

A stream is an integer handle here. 0 never names one: it means that there is none.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from pyck._ext import Device, Operand

if TYPE_CHECKING:
    from concurrent.futures import Executor

NO_STREAM = 0
LEGACY_DEFAULT = 1
PER_THREAD_DEFAULT = 2
_LOWEST_ADDRESS = 4096


def checked_handle(value: Any) -> int:
    """Refuses what cannot be a cudaStream_t, since the driver would dereference it."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(
            f"a stream must be an integer handle, a torch or CuPy stream, or an object with "
            f"__cuda_stream__, not {value!r}"
        )
    handle = operator.index(value)
    if not (0 <= handle <= PER_THREAD_DEFAULT or _LOWEST_ADDRESS <= handle < 2**63):
        raise ValueError(f"{handle} is not a CUDA stream handle")
    return handle or LEGACY_DEFAULT


def handle_of(stream: Any) -> int:
    """The handle for a caller's `stream=`."""
    if hasattr(stream, "cuda_stream"):
        return checked_handle(stream.cuda_stream)
    if (protocol := getattr(stream, "__cuda_stream__", None)) is not None:
        version, handle = protocol() if callable(protocol) else protocol
        if version != 0:
            raise ValueError(f"__cuda_stream__ has version {version}, but pyck reads version 0")
        return checked_handle(handle)
    if type(stream).__module__ == "cupy.cuda.stream" and hasattr(stream, "ptr"):  # Before CuPy 14.
        return checked_handle(stream.ptr)
    return checked_handle(stream)


def move_in_order(device: Device, source: Operand, destination: Operand, stream: int) -> None:
    """As `run_in_order`, for a move."""
    operands = (source, destination)
    run_in_order(device, operands, stream, lambda: device.move(source, destination, stream))


def run_in_order(
    device: Device, operands: Sequence[Operand], stream: int, launch: Callable[[], object]
) -> None:
    """Launches on `stream`, after the work now on each operand's stream and before any later work.

    An allocator that reuses memory in the order of its own stream may therefore free an operand
    at once. A borrowed operand is kept alive until the work is done.
    """
    others = {each.stream for each in operands} - {stream, NO_STREAM}
    if others and device.is_capturing(stream):
        # A graph cannot depend on work outside it; whoever replays it orders that.
        others = set(filter(device.is_capturing, others))
    for other in others:
        device.order_streams(other, stream)
    try:
        launch()
    finally:
        for other in others:
            device.order_streams(stream, other)
    borrowed = [each for each in operands if each.borrowed]
    if borrowed and not device.is_capturing(stream):
        _keep_until_done(device, stream, borrowed)


def refuse_allocation_in_capture(device: Device, stream: int) -> None:
    if device.is_capturing(stream):
        raise ValueError(f"stream {stream:#x} is capturing a CUDA graph: pass out= to this call")


def _keep_until_done(device: Device, stream: int, operands: list[Operand]) -> None:
    if not (event := device.record_event(stream)):
        return

    once = iter([event])  # A job that found no thread to run it stays in the executor's queue.

    def release() -> None:
        for unfinished in once:
            device.finish_event(unfinished)
            operands.clear()

    try:
        _releaser().submit(release)
    except RuntimeError:  # There is no room for a thread, or the interpreter is shutting down.
        release()


@functools.cache
def _releaser() -> "Executor":
    from concurrent.futures import ThreadPoolExecutor  # Slow to import, and rarely needed.

    return ThreadPoolExecutor(max_workers=1, thread_name_prefix="pyck-release")

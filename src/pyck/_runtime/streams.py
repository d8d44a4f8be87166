"""CUDA streams: reading the caller's, and ordering a launch among its operands' streams.

A stream is an integer handle here. 0 never names one: it means that there is none.
"""

import contextlib
import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pyck._ext import Device, Operand, when_done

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
    torch: Any = sys.modules.get("torch")
    if hasattr(torch, "Stream") and isinstance(stream, torch.Stream):  # As torch.accelerator gives.
        if stream.device.type != "cuda":
            raise ValueError(f"stream={stream!r} is not a CUDA stream")
        fields = ("stream_id", "device_index", "device_type")
        same = torch.cuda.Stream(**{name: getattr(stream, name) for name in fields})
        return checked_handle(same.cuda_stream)
    return checked_handle(stream)


def current_streams(device: Device) -> dict[int, Any]:
    """Those of torch and CuPy on this thread, each with an object that keeps it alive, or None."""
    found = {}
    torch: Any = sys.modules.get("torch")
    cupy: Any = sys.modules.get("cupy")
    # A library may be absent, half imported, or shutting down.
    with contextlib.suppress(AttributeError, TypeError, RuntimeError):
        if torch.cuda.is_initialized() and not torch.version.hip:
            stream = torch.cuda.current_stream(device.index)
            is_external = stream.stream_id == stream.cuda_stream
            found[stream.cuda_stream] = None if is_external else stream
    with contextlib.suppress(AttributeError, TypeError, RuntimeError):
        if not cupy.cuda.runtime.is_hip:
            stream = cupy.cuda.get_current_stream(device.index)
            found[stream.ptr] = None if isinstance(stream, cupy.cuda.ExternalStream) else stream
    return {handle: owner for handle, owner in found.items() if handle > PER_THREAD_DEFAULT}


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
    if stream == LEGACY_DEFAULT:
        refuse_legacy_in_capture(device, others)
    elif others and any(map(device.is_capturing, (stream, *others))):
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
        when_done(device, stream, borrowed.clear)


def refuse_allocation_in_capture(device: Device, stream: int) -> None:
    if device.is_capturing(stream):
        raise ValueError(f"stream {stream:#x} is capturing a CUDA graph: pass out= to this call")


def refuse_legacy_in_capture(device: Device, others: Iterable[int]) -> None:
    """Any other stream joins a capture by waiting for it, but the legacy default one fails it."""
    for other in filter(device.is_capturing, others):
        raise ValueError(
            f"stream {other:#x} is capturing a CUDA graph, but this call would run on the legacy "
            "default stream, which cannot be captured: pass the capturing stream as stream="
        )

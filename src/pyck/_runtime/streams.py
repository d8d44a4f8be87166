"""The current CUDA streams of other libraries. A stream is an integer handle here."""

import contextlib
import sys
from typing import Any

from pyck._ext import PER_THREAD_DEFAULT, Device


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

"""The streams on which other libraries may be using a DeviceArray that they were given.

A stream's handle is of no use here, since the stream may be destroyed before the memory is freed,
and the driver would crash on it. So this keeps the stream objects of torch and CuPy. JAX needs
nothing: it holds an array until its work on it is done.
"""

from typing import Any

from pyck._ext import LEGACY_DEFAULT, Device
from pyck._runtime.streams import current_streams

_MOST_KEPT = 64


class Readers:
    """The streams that were current when the array was shared, or are when it is freed."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._kept: dict[int, Any] = {}

    def add_current(self) -> None:
        for handle, owner in current_streams(self._device).items():
            if owner is not None:
                self._kept[handle] = owner
        # An array that lives long must not keep every stream alive. The oldest is waited for now.
        for handle, _owner in list(self._kept.items())[:-_MOST_KEPT]:
            if not any(map(self._device.would_disturb_capture, (handle, LEGACY_DEFAULT))):
                self._device.order_streams(handle, LEGACY_DEFAULT)
                self._kept.pop(handle, None)

    def streams(self) -> set[int]:
        return {*self._kept, *current_streams(self._device)}

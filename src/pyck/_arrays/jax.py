"""JAX arrays. XLA runs most calls on them: see _frameworks/jax_calls.py.

For the others, pyck reads their memory, allocates each result and then hands it over.
"""

from typing import Any

import numpy as np

from pyck import _ext
from pyck._arrays import dlpack
from pyck._arrays.adapter import Library, has_version, require_version
from pyck._ext import Operand

LEAST_WITH_FFI = "0.6"
FORTRAN_REFUSAL = "a JAX array has no order to choose, so it cannot be column-major"
_IN_HOST_MEMORY = "the array is in a GPU's host memory: put it on the GPU or the CPU"

# JAX copies a host buffer that is less aligned than this.
_HOST_ALIGNMENT = 64


class Jax(Library):
    def __init__(self, jax: Any) -> None:
        require_version(jax, "0.4.26")
        self._jax = jax
        self.runs_calls = has_version(jax, LEAST_WITH_FFI)

    def inspect(self, array: Any) -> Operand:
        """It takes no reference to the buffer, which would keep it from being donated."""
        device = self._device_of(array)
        location = None
        if device.platform != "cpu" and isinstance(array, self._jax.core.Tracer):
            location = dlpack.device_at((dlpack.CUDA, device.local_hardware_id))
        elif device.platform != "cpu":
            location = dlpack.device_at(array.__dlpack_device__())
            if location is None or "host" in (array.sharding.memory_kind or ""):
                raise ValueError(_IN_HOST_MEMORY)
        return _ext.blank_operand(self._shape_of(array), array.dtype, location, 0)

    def _shape_of(self, array: Any) -> tuple[int, ...]:
        if not all(type(length) is int for length in array.shape):
            raise TypeError(f"pyck needs numbers for lengths, but the shape is {array.shape}")
        return array.shape  # type: ignore[no-any-return]

    def _device_of(self, array: Any) -> Any:
        """A tracer is taken to be where its value is, or else on JAX's default device."""
        if not isinstance(array.dtype, np.dtype):
            raise TypeError(f"cannot move items of dtype {array.dtype}")
        if isinstance(array, self._jax.core.Tracer):
            value = array.to_concrete_value() if self.runs_calls else None
            if isinstance(value, self._jax.Array):
                return next(iter(value.devices()))
            default = self._jax.config.jax_default_device
            return default if hasattr(default, "platform") else self._jax.devices(default)[0]
        if len(devices := array.devices()) != 1:
            raise ValueError(f"the array is spread over {len(devices)} devices: pass one shard")
        return next(iter(devices))

    def unpack(self, array: Any, stream: int) -> Operand:
        if isinstance(array, self._jax.core.Tracer):
            raise _ext.NeedsFramework(
                "this call needs a concrete array: make it outside jit, grad and vmap"
            )
        if self._device_of(array).platform == "cpu":
            return _ext.unpack_ndarray(np.asarray(array))
        # JAX would take -1 for a handle. Given None, it waits on the host and uses no stream.
        operand = dlpack.consume(array, stream, writing=False, in_capture=None)
        if operand.device is None:
            raise ValueError(_IN_HOST_MEMORY)
        return operand

    def unpack_out(self, array: Any, stream: int) -> Operand:
        raise TypeError("a JAX array is immutable, so it cannot be out")

    @staticmethod
    def require_dtype(jax: Any, dtype: Any) -> None:
        if (narrow := jax.dtypes.canonicalize_dtype(dtype)) != dtype:
            raise TypeError(
                f"NumPy's rules give a result of dtype {dtype}, which JAX would narrow. Cast "
                f"within the expression, which stays one pass: .astype('{narrow}') on an operand "
                "or on the result. Only if you need 64 bits, set jax_enable_x64."
            )

    def allocate(self, first: Any, like: Operand, fortran: bool, stream: int) -> Operand:
        if fortran:
            raise ValueError(FORTRAN_REFUSAL)
        self.require_dtype(self._jax, like.dtype)
        if like.device is not None:
            return super().allocate(first, like, fortran, stream)
        room = np.empty(like.nbytes + _HOST_ALIGNMENT, np.uint8)
        offset = -room.ctypes.data % _HOST_ALIGNMENT
        return _ext.unpack_ndarray(np.ndarray(like.shape, like.dtype, room, offset))

    def wrap(self, first: Any, result: Operand) -> Any:
        (device,) = first.devices()
        if result.device is None:
            return self._jax.device_put(result.owner, device)
        if result.nbytes == 0:
            return self._jax.device_put(np.empty(result.shape, result.dtype), device)
        return self._jax.dlpack.from_dlpack(super().wrap(first, result))

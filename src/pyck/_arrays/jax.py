"""JAX arrays. They are immutable, so pyck allocates each result and then hands it over."""

from typing import Any

import numpy as np

from pyck import _ext
from pyck._arrays import dlpack
from pyck._arrays.adapter import Library, require_version
from pyck._ext import Operand

# JAX copies a host buffer that is less aligned than this.
_HOST_ALIGNMENT = 64


class Jax(Library):
    def __init__(self, jax: Any) -> None:
        require_version(jax, "0.4.26")
        self._jax = jax

    def unpack(self, array: Any, stream: int) -> Operand:
        if isinstance(array, self._jax.core.Tracer):
            raise TypeError("pyck needs a concrete array: call it outside jit, grad and vmap")
        if not isinstance(array.dtype, np.dtype):
            raise TypeError(f"cannot move items of dtype {array.dtype}")
        devices = array.devices()
        if len(devices) != 1:
            raise ValueError(f"the array is spread over {len(devices)} devices: pass one shard")
        if next(iter(devices)).platform == "cpu":
            return _ext.unpack_ndarray(np.asarray(array))
        # JAX would take -1 for a handle. Given None, it waits on the host and uses no stream.
        operand = dlpack.consume(array, stream, writing=False, in_capture=None)
        if operand.device is None:
            raise ValueError("the array is in a GPU's host memory: put it on the GPU or the CPU")
        return operand

    def unpack_out(self, array: Any, stream: int) -> Operand:
        raise TypeError("a JAX array is immutable, so it cannot be out")

    def allocate(self, first: Any, like: Operand, fortran: bool, stream: int) -> Operand:
        if fortran:
            raise ValueError("a JAX array has no order to choose, so it cannot be column-major")
        if self._jax.dtypes.canonicalize_dtype(like.dtype) != like.dtype:
            narrow = self._jax.dtypes.canonicalize_dtype(like.dtype)
            raise TypeError(
                f"NumPy's rules give a result of dtype {like.dtype}, which JAX would narrow. Cast "
                f"within the expression, which stays one pass: .astype('{narrow}') on an operand "
                "or on the result. Only if you need 64 bits, set jax_enable_x64."
            )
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

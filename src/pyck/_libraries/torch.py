"""torch tensors, read through their attributes, which costs a fraction of a DLPack exchange."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pyck import _loader
from pyck._ext import Operand
from pyck._libraries.base import Library
from pyck._streams import LEGACY_DEFAULT, NO_STREAM, refuse_allocation_in_capture

# torch has no one class for it: only its CUDA allocator raises torch.OutOfMemoryError.
_OUT_OF_MEMORY = ("out of memory", "allocate memory", "not enough memory", "bad_alloc")


class Torch(Library):
    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self._plain_types = (torch.Tensor, torch.nn.Parameter)
        self._strided = torch.strided
        self._forward_ad = torch.autograd.forward_ad
        self._is_tracing = torch._C._is_tracing
        self._dispatch_modes = torch._C._len_torch_dispatch_stack
        self._dtypes: dict[object, np.dtype[Any] | str] = {}
        self._torch_dtypes: dict[np.dtype[Any] | str, Any] = {}
        self._current_stream: Callable[[int], int] = getattr(
            torch._C,
            "_cuda_getCurrentRawStream",
            lambda index: torch.cuda.current_stream(index).cuda_stream,
        )

    def unpack(self, array: Any, stream: int) -> Operand:
        self._require_plain_values(array)
        if array.is_cuda:
            index = array.get_device()
            device = _loader.cuda().device(index)
            current = self._current_stream(index) or LEGACY_DEFAULT
        elif array.is_cpu:
            device, current = None, NO_STREAM
        else:
            raise ValueError(f"the tensor is on {array.device}, but pyck serves the CPU and CUDA")
        dtype = self._dtypes.get(array.dtype)
        if dtype is None:
            dtype = self._learn_dtype(array)
        try:
            size, data = array.itemsize, array.data_ptr()
        except RuntimeError as error:
            raise TypeError(
                "the tensor has no memory of its own: call pyck outside torch.func and vmap"
            ) from error
        if data == array.storage_offset() * size:  # A view of a storage that was freed.
            data = 0
        return Operand(data, array.shape, array.stride(), size, size, dtype, device, current, array)

    def mark_written(self, array: Any) -> None:
        self._torch.autograd.graph.increment_version(array)

    def allocate(self, first: Any, like: Operand, fortran: bool, stream: int) -> Operand:
        if like.device is not None and stream != like.stream:
            refuse_allocation_in_capture(like.device, stream)
        shape = like.shape[::-1] if fortran else like.shape
        try:
            if self._dtypes.get(first.dtype) is not like.dtype:
                result = first.new_empty(shape, dtype=self._torch_dtype(like.dtype))
            else:  # torch parses separate lengths faster than a tuple of them.
                result = first.new_empty(*shape) if shape else first.new_empty(())
        except RuntimeError as error:
            if any(words in str(error) for words in _OUT_OF_MEMORY):
                raise MemoryError(f"cannot allocate {like.nbytes} bytes: {error}") from None
            raise
        if fortran:
            result = result.permute(tuple(reversed(range(like.rank))))
        return like.packed(result.data_ptr(), fortran, like.device, like.stream, result)

    def wrap(self, first: Any, result: Operand) -> Any:
        return result.owner

    def _require_plain_values(self, tensor: Any) -> None:
        if type(tensor) not in self._plain_types:
            raise TypeError(
                f"a {type(tensor).__name__} may mean more than its memory holds: "
                "pass a plain torch.Tensor"
            )
        if tensor.layout is not self._strided or tensor.is_nested:
            kind = "nested" if tensor.is_nested else tensor.layout
            raise TypeError(f"a {kind} tensor has no strided memory: make it dense first")
        if self._is_tracing() or (self._dispatch_modes() and self._is_making_graph()):
            raise TypeError(
                "torch is tracing, and its graph would leave out what pyck writes: "
                "call pyck outside the traced code, or wrap it with torch.library.custom_op"
            )
        if (
            getattr(self._forward_ad, "_current_level", 0) >= 0
            and self._forward_ad.unpack_dual(tensor).tangent is not None
        ):
            raise ValueError(
                "the tensor has a forward-mode gradient, which pyck would lose: "
                "pass tensor.detach()"
            )
        if tensor.requires_grad and self._torch.is_grad_enabled():
            raise ValueError(
                "the tensor requires grad, which pyck does not record: "
                "pass tensor.detach(), or call under torch.no_grad()"
            )
        if tensor.is_conj() or tensor.is_neg():
            raise ValueError(
                "the tensor is a lazy conjugate or negation of its memory: "
                "pass tensor.resolve_conj().resolve_neg()"
            )

    def _is_making_graph(self) -> bool:
        """Whether make_fx or fake tensors are in force, unlike the modes that only observe."""
        keys, mode_for = self._torch._C._TorchDispatchModeKey, self._torch._C._get_dispatch_mode
        return any(mode_for(key) is not None for key in (keys.PROXY, keys.FAKE))

    def _torch_dtype(self, dtype: np.dtype[Any] | str) -> Any:
        if dtype not in self._torch_dtypes:
            found = getattr(self._torch, str(dtype), None)
            if not isinstance(found, self._torch.dtype):
                raise TypeError(f"torch has no dtype {dtype}, so the result cannot be a tensor")
            self._torch_dtypes[dtype] = found
        return self._torch_dtypes[dtype]

    def _learn_dtype(self, tensor: Any) -> np.dtype[Any] | str:
        if tensor.is_quantized:
            raise TypeError(
                f"the scale of a quantized tensor ({tensor.dtype}) would be lost: "
                "pass tensor.dequantize() or tensor.int_repr()"
            )
        name = str(tensor.dtype).removeprefix("torch.")
        return self._dtypes.setdefault(tensor.dtype, np.dtype(name) if hasattr(np, name) else name)

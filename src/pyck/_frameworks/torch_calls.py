"""A recorded call on tensors: its other arrays become tensors, and its outs are copied into."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from pyck import _ext
from pyck._arrays import transfer
from pyck._arrays.dtypes import as_numpy_dtype
from pyck._arrays.libraries import library_of, torch_adapter
from pyck._ext import NO_STREAM, NeedsFramework
from pyck._frameworks import torch_autograd
from pyck._frameworks.recording import Recording
from pyck._frameworks.torch_programs import Program, torch_dtype


def call(found: Recording, program: Program, arrays: list[Any], outs: Sequence[Any]) -> list[Any]:
    tensors = [each if isinstance(each, torch.Tensor) else _as_tensor(each) for each in arrays]
    written = [out for out in outs if out is not None]
    for out in written:
        _require_writable(out)
    if written and torch.is_grad_enabled() and any(each.requires_grad for each in tensors):
        # The backward pass needs them as they were.
        tensors = [x.clone() if any(x is out for out in written) else x for x in tensors]
    results = list(torch_autograd.run(program, tensors))
    if not written and not found.fortran:
        return results
    for result, out in zip(results, outs, strict=True):
        if out is not None:
            _require_fit(result, out, found.broadcast)
    for k, (result, out) in enumerate(zip(results, outs, strict=True)):
        if out is not None:
            surplus = max(result.ndim - out.ndim, 0)
            results[k] = out.copy_(result[(0,) * surplus] if surplus else result)
        elif found.fortran:
            results[k] = result.permute(tuple(reversed(range(result.ndim))))
    return results


def _as_tensor(array: Any) -> Any:
    """A copy, since torch could not tell if the array changed before the backward pass."""
    memory = library_of(array).unpack(array, NO_STREAM)
    dtype = torch_dtype(as_numpy_dtype(memory.dtype))
    device = "cpu" if memory.device is None else f"cuda:{memory.device.index}"
    if memory.device is not None and not torch_adapter().is_recording():
        with torch._C._DisableFuncTorch():
            empty = torch.empty(memory.shape, dtype=dtype, device=device)
            return _ext.copy(memory, False, empty, None)
    items = transfer.on_host(memory)
    bits = items.reshape(-1).view(f"i{min(items.itemsize, 8)}")
    return torch.from_numpy(np.ascontiguousarray(bits)).view(dtype).reshape(items.shape).to(device)


def _require_writable(out: Any) -> None:
    if not isinstance(out, torch.Tensor):
        raise NeedsFramework(
            f"torch cannot record a write to a {type(out).__name__}: make out a tensor, or pass "
            "tensor.detach()"
        )
    base = out if out._base is None else out._base
    if torch.is_grad_enabled() and base.is_leaf and base.requires_grad:
        raise NeedsFramework(
            f"a leaf tensor of shape {tuple(base.shape)} that requires grad cannot be written to: "
            "pass tensor.detach(), or call under torch.no_grad()"
        )


def _require_fit(result: Any, out: Any, broadcast: bool) -> None:
    if result.device != out.device and (result.ndim or not result.is_cpu):
        raise ValueError(f"the input is on {result.device}, but out is on {out.device}")
    own, shape = tuple(result.shape), tuple(out.shape)
    wanted = (*(1,) * (len(own) - len(shape)), *shape)[-len(own) :]
    if not broadcast and own != shape:
        raise ValueError(f"the result has shape {own}, but out has shape {shape}")
    if any(a != b and a != 1 for a, b in zip(own, wanted, strict=False)):
        raise ValueError(f"cannot broadcast shape {own} into out, of shape {shape}")

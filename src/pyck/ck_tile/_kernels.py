"""GenericPermute and the batched transpose, as calls on arrays."""

import math
import struct
from collections.abc import Callable
from typing import Any

from pyck import _ext
from pyck._ext import Call, Operand
from pyck._port import calls
from pyck._port.integers import Integers, integers

# These follow src/backends/port/ck_tile.cu, and the host arguments of the two kernels.
_TRANSPOSES = 100
_MAX_RANK = 8
_PERMUTE_ARGUMENT = struct.Struct(f"=2Qi{_MAX_RANK}i{_MAX_RANK}i4x")
_TRANSPOSE_ARGUMENT = struct.Struct("=2Q4q8x")


def generic_permute(x: Any, perm: Integers, *, out: Any = None, stream: Any = None) -> Any:
    """`pyck.permute(x, perm)`, by CK's `GenericPermute`.

    `x` has at most 8 axes and 2**31 - 1 items, of 1, 2, 4, 8 or 16 bytes each. The other arguments
    and the result are as for `pyck.permute`, but `out` must have the dtype of `x`.
    """
    call, first = calls.begin(x, stream)
    shape, rank = first.shape, first.rank
    axes = integers(perm, "perm")
    if first.item_bytes not in (1, 2, 4, 8, 16):
        raise TypeError(
            f"generic_permute takes items of 1, 2, 4, 8 or 16 bytes, not {first.dtype}; "
            "pyck.permute takes any"
        )
    if rank > _MAX_RANK or math.prod(shape) >= 2**31:
        raise ValueError(
            f"generic_permute takes at most {_MAX_RANK} axes and 2**31 - 1 items, not shape "
            f"{shape}; pyck.permute takes any"
        )

    def pack(source: int, destination: int) -> bytes:
        unused = (0,) * (_MAX_RANK - rank)
        order = (axis % rank for axis in axes)
        return _PERMUTE_ARGUMENT.pack(source, destination, rank, *shape, *unused, *order, *unused)

    return _run(call, axes, out, first.item_bytes, pack)


def batched_transpose(x: Any, *, out: Any = None, stream: Any = None) -> Any:
    """Swaps the last two axes of `x`, by CK's `BatchedTransposeKernel`.

    `x` has items of 1, 2 or 4 bytes. The other arguments and the result are as for
    `pyck.permute`, but `out` must have the dtype of `x`.
    """
    call, first = calls.begin(x, stream)
    shape, rank = first.shape, first.rank
    if first.item_bytes not in (1, 2, 4):
        raise TypeError(
            f"batched_transpose takes items of 1, 2 or 4 bytes, not {first.dtype}; "
            "pyck.permute takes any"
        )
    if rank < 2:
        raise ValueError(f"batched_transpose needs at least 2 axes, but the shape is {shape}")

    def pack(source: int, destination: int) -> bytes:
        *batches, height, width = shape
        counts = (math.prod(batches), height, width, height * width)
        return _TRANSPOSE_ARGUMENT.pack(source, destination, *counts)

    axes = (*range(rank - 2), rank - 1, rank - 2)
    return _run(call, axes, out, _TRANSPOSES + first.item_bytes, pack)


def _is_dense(operand: Operand) -> bool:
    return operand.is_c_contiguous and operand.data % operand.item_bytes == 0


def _run(
    call: Call, axes: tuple[int, ...], out: Any, instance: int, pack: Callable[[int, int], bytes]
) -> Any:
    """Runs a kernel that needs two dense, aligned and separate buffers, on arrays of any layout."""
    source = call.first
    permuted = source.clone()
    permuted.permute(axes)
    if out is None:
        result = calls.allocate(call, permuted.shape)
    else:
        result = calls.write(call, out)
        if result.dtype is not source.dtype and str(result.dtype) != str(source.dtype):
            raise TypeError(
                f"the input has dtype {source.dtype}, but out has dtype {result.dtype}; "
                "pyck.permute can cast"
            )
        permuted.fit(result, False)

    if result.nbytes > 0:
        target = result if _is_dense(result) else call.temporary(result)
        if not _is_dense(source) or (target is result and _ext.may_overlap(source, result)):
            source = call.copied(source)
        calls.run(call, "ck_tile", instance, pack(source.data, target.data))
        if target is not result:
            _ext.move(call, target, result)
    return calls.result(call, result, out)

"""CK's three element-wise kernels, as calls on arrays."""

import functools
import math
import struct
from collections.abc import Hashable, Sequence
from typing import Any

from pyck import _ext
from pyck._arrays.array_likes import require_plain_arithmetic
from pyck._ext import CACHE_CLEARERS, Call, Operand, layouts_key, may_overlap, packed_addresses
from pyck._port import calls
from pyck.ck._boxes import BOX_BYTES, MOST_TENSORS, box_by_copying, box_of, broadcast
from pyck.ck._functors import Functor
from pyck.ck._instances import LIBRARY, catalogue, packed_functor

# These mirror elementwise_instances.hpp.
_SCALARS = ("float32", "float16", "bfloat16")
_PLAIN, _DUAL, _BATCHED = (struct.pack("i", kernel) for kernel in range(3))
_PADDING = bytes(4)

_MOST_PLANS = 256
_plans: dict[Hashable, tuple[int, bytes]] = {}
CACHE_CLEARERS.append(_plans.clear)


def kernel_elementwise(op: Functor, *inputs: Any, out: Any = None, stream: Any = None) -> Any:
    """`op` of the inputs, which are broadcast together, by CK's `kernel_elementwise`.

    Args:
        op: A functor of as many inputs.
        inputs: Arrays of one dtype, on one device.
        out: Where to write. It may have any strides, and may overlap an input.
        stream: As for `pyck.permute`.

    Returns:
        `out`, or else a new C-contiguous array of the first input's library and dtype.
    """
    return _run(_PLAIN, op, (inputs,), (out,), stream)[0]


def kernel_elementwise_dual(
    op: Functor, inputs_a: Any, inputs_b: Any, *, out: Any = None, stream: Any = None
) -> tuple[Any, Any]:
    """Two problems of `kernel_elementwise` in one launch. They share `op` and the dtypes.

    Args:
        op: A functor.
        inputs_a: The first problem's input, or a tuple or list of its inputs.
        inputs_b: The same for the second problem, whose shape may differ.
        out: A pair, with an array or None for each problem.
        stream: As for `pyck.permute`.

    Returns:
        The two results. Every input is read as it was before the call.
    """
    if out is None:
        out = (None, None)
    elif not isinstance(out, (tuple, list)) or len(out) != 2:
        given = f"{len(out)} entries" if isinstance(out, (tuple, list)) else type(out).__name__
        raise TypeError(f"out must be a pair, with an entry for each problem, not {given}")
    problems = (
        inputs_a if isinstance(inputs_a, (tuple, list)) else (inputs_a,),
        inputs_b if isinstance(inputs_b, (tuple, list)) else (inputs_b,),
    )
    result_a, result_b = _run(_DUAL, op, problems, out, stream)
    return result_a, result_b


def kernel_batched_elementwise(
    op: Functor, *inputs: Any, out: Any = None, stream: Any = None
) -> Any:
    """As `kernel_elementwise`, with axis 0 as the batch, which moves each tensor's pointer.

    An input that is broadcast along that axis is shared among the batches.
    """
    return _run(_BATCHED, op, (inputs,), (out,), stream)[0]


def _run(
    kernel: bytes, op: Functor, problems: Sequence[Sequence[Any]], outs: Sequence[Any], stream: Any
) -> list[Any]:
    call = None
    groups, targets = [], []  # A group is one problem's output, then its inputs.
    for k, arrays in enumerate(problems):
        functor = packed_functor(op, len(arrays))
        for array in arrays:
            require_plain_arithmetic(array)
        if call is None:
            call, first = calls.begin(arrays[0], stream)
            inputs, arrays = [first], arrays[1:]
        else:
            inputs = []
        for array in arrays:
            inputs.append(calls.read(call, array))
        if outs[k] is None:
            target = calls.allocate(call, broadcast(*[x.shape for x in inputs]))
        else:
            target = calls.write(call, outs[k])
        targets.append(target)
        groups.append([target, *inputs])
    assert call is not None
    if functor.needs_bfloat16 and str(target.dtype) != "bfloat16":
        raise TypeError(f"{op!r} needs an out of dtype bfloat16, not {target.dtype}")
    if kernel is _DUAL and may_overlap(targets[0], target):
        raise ValueError("the two outputs overlap each other")
    for group in groups:
        for k in range(1, len(group)):
            for target in targets:
                if may_overlap(group[k], target, target is not group[0]):
                    group[k] = call.copied(group[k])

    key = layouts_key(kernel, groups)
    instance, boxes = _plans.get(key) or _plan(call, kernel, groups, key)
    addresses = packed_addresses(groups, MOST_TENSORS, 2)
    calls.run(call, LIBRARY, instance, addresses + boxes + functor.packed + _PADDING)
    results = []
    for k, target in enumerate(targets):
        if groups[k][0] is not target:
            _ext.move(call, groups[k][0], target)
        results.append(calls.result(call, target, outs[k]))
    return results


def _plan(
    call: Call, kernel: bytes, groups: list[list[Operand]], key: Hashable
) -> tuple[int, bytes]:
    """The instance and its boxes. Tensors that it cannot index are swapped for temporaries."""
    inputs = tuple(x.dtype for group in groups for x in group[1:])
    rows = _rows_for(inputs, tuple(group[0].dtype for group in groups))
    batched = kernel is _BATCHED
    found = [box_of(group, batched) for group in groups]
    boxes = [
        box or box_by_copying(call, group, batched)
        for box, group in zip(found, groups, strict=True)
    ]
    run_length = math.gcd(*(box.run_length for box in boxes))
    instance = next(number for width, number in rows if run_length % width == 0)
    plan = instance, b"".join(box.packed for box in boxes).ljust(2 * BOX_BYTES, b"\0") + kernel
    if all(found):
        if len(_plans) >= _MOST_PLANS:
            _plans.clear()
        _plans[key] = plan
    return plan


@functools.lru_cache(maxsize=64)
def _rows_for(inputs: tuple[Any, ...], outputs: tuple[Any, ...]) -> list[tuple[int, int]]:
    """The width and number of each instance for these dtypes. The last has width 1."""
    count = len(inputs) // len(outputs)
    wanted = ({str(dtype) for dtype in inputs}, {str(dtype) for dtype in outputs}, count)
    rows = catalogue().rows["elementwise"]
    found = [
        (width, number)
        for number, (x, y, arity, width) in rows.items()
        if ({_SCALARS[x]}, {_SCALARS[y]}, arity) == wanted
    ]
    if found:
        return found
    supported = dict.fromkeys(
        f"{n} x {_SCALARS[x]} to {_SCALARS[y]}" for x, y, n, _ in rows.values()
    )
    raise TypeError(
        f"no instance takes inputs of {', '.join(map(str, inputs))} to "
        f"{', '.join(map(str, outputs))}. Supported: {'; '.join(supported)}. "
        + "The two problems must share their dtypes. " * (len(outputs) - 1)
        + "pyck.elementwise takes any dtypes."
    )

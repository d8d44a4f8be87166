"""CK's three element-wise kernels, as calls on arrays."""

import functools
import math
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pyck._ext import Operand, may_overlap
from pyck._port import Call
from pyck.ck._functors import Functor
from pyck.ck._instances import LIBRARY, Program, catalogue, program_of

# These mirror kernels.hpp.
_SCALARS = ("float32", "float16", "bfloat16")
_PLAIN, _DUAL, _BATCHED = (struct.pack("i4x", kernel) for kernel in range(3))
_RANK = 3
_MOST_TENSORS = 6
_POINTERS = [struct.Struct(f"{n}P{8 * (_MOST_TENSORS - n)}x") for n in range(_MOST_TENSORS + 1)]
_BOX = struct.Struct(f"{(1 + _RANK) * (1 + _MOST_TENSORS)}i")
_NO_PROBLEM = bytes(_POINTERS[0].size + _BOX.size)
_LIMIT = 2**31 - 2**12  # Edge tiles count past the last element.

_Axis = tuple[int, tuple[int, ...]]  # a length, and each tensor's stride in elements
_Form = tuple[tuple[int, ...], tuple[int, ...], int]  # a shape, strides in bytes, and an item size


class _Box(NamedTuple):
    packed: bytes
    run_length: int  # of the last axis, if every tensor has stride 1 there; otherwise 1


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
        raise TypeError(f"out must be a pair, with an entry for each problem, not {out!r:.200}")
    problems = [x if isinstance(x, (tuple, list)) else (x,) for x in (inputs_a, inputs_b)]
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
    for arrays in problems:
        program = program_of(op, len(arrays))
    call = Call(problems[0][0], stream)
    inputs = [call.first]
    for array in [array for arrays in problems for array in arrays][1:]:
        inputs.append(call.read(array, "another input"))
    count = op._inputs
    groups = [inputs[start : start + count] for start in range(0, len(inputs), count)]
    targets = [
        call.allocate(_broadcast(*[x.shape for x in group])) if out is None else call.write(out)
        for group, out in zip(groups, outs, strict=True)
    ]
    rows = _rows_for(tuple([x.dtype for x in inputs]), tuple([y.dtype for y in targets]))
    _check_functor(op, program, targets[0])
    if kernel is _DUAL and may_overlap(targets[0], targets[1]):
        raise ValueError("the two outputs overlap each other")

    argument, run_length, staged = b"", 0, []
    for group, target in zip(groups, targets, strict=True):
        tensors = [target, *group]
        for k, x in enumerate(group, 1):
            for y in targets:
                if may_overlap(x, y, y is not target):
                    tensors[k] = call.copied(x)
                    break
        box = _box_of(tensors, kernel is _BATCHED) or _stage(call, tensors, kernel is _BATCHED)
        if tensors[0] is not target:
            staged.append((tensors[0], target))
        argument += _POINTERS[len(tensors)].pack(*[x.data for x in tensors]) + box.packed
        run_length = math.gcd(run_length, box.run_length)
    if kernel is not _DUAL:
        argument += _NO_PROBLEM
    for width, instance in rows:
        if run_length % width == 0:
            call.run(LIBRARY, instance, argument + program.packed + kernel)
            break
    for temporary, target in staged:
        call.move(temporary, target)
    return list(map(call.result, targets, outs))


def _check_functor(op: Functor, program: Program, target: Operand) -> None:
    if program.needs_bfloat16 and str(target.dtype) != "bfloat16":
        raise TypeError(f"{op!r} needs an out of dtype bfloat16, not {target.dtype}")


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
        "pyck.elementwise takes any dtypes."
    )


@functools.lru_cache(maxsize=256)
def _broadcast(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    rank = max(map(len, shapes))
    columns = zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True)
    lengths = [set(column) - {1} or {1} for column in columns]
    if any(len(choices) > 1 for choices in lengths):
        raise ValueError(f"cannot broadcast the shapes {', '.join(map(str, shapes))} together")
    return tuple(map(min, lengths))


def _box_of(tensors: list[Operand], batched: bool) -> _Box | None:
    for x in tensors:
        if x.data % x.item_bytes:
            return None
    return _find_box(batched, *[(x.shape, x.strides, x.item_bytes) for x in tensors])


def _stage(call: Call, tensors: list[Operand], batched: bool) -> _Box:
    """Swaps the tensors for packed temporaries, one at a time, until an instance can index them."""
    shape = tensors[0].shape
    _find_box(batched, *[(x.shape, x.strides, x.item_bytes) for x in tensors])  # Checks the shapes.
    for k in reversed(range(len(tensors))):
        x = tensors[k]
        if x.is_c_contiguous and x.shape == shape and x.data % x.item_bytes == 0:
            continue
        strides = _broadcast_strides(x.shape, x.strides, shape)
        whole = Operand(
            x.data, shape, strides, 1, x.item_bytes, x.dtype, x.device, x.stream, x.owner
        )
        tensors[k] = call.copied(whole) if k else call.temporary(whole)
        if box := _box_of(tensors, batched):
            return box
    raise AssertionError("packed tensors always make a box")


def _broadcast_strides(
    shape: tuple[int, ...], strides: tuple[int, ...], to: tuple[int, ...]
) -> list[int]:
    kept = [0 if length == 1 else stride for length, stride in zip(shape, strides, strict=True)]
    return [0] * (len(to) - len(shape)) + kept


@functools.lru_cache(maxsize=256)
def _find_box(batched: bool, *forms: _Form) -> _Box | None:
    """The lengths and strides for the kernel, or None if it cannot index tensors laid out so."""
    shapes = [form[0] for form in forms]
    shape = shapes[0]
    if _broadcast(*shapes) != shape:
        raise ValueError(f"cannot broadcast {_broadcast(*shapes[1:])} into out, of shape {shape}")
    if batched and not shape:
        raise ValueError("the batched kernel needs an axis 0 for its batches, but the shape is ()")
    batches, size = (shape[0], math.prod(shape[1:])) if batched else (1, math.prod(shape))
    if batches * size == 0:
        return _Box(bytes(_BOX.size), 0)
    if size > _LIMIT or batches * -(-size // 256) > _LIMIT:
        raise ValueError(
            f"no instance supports shape {shape}: a problem, or a batch, has at most {_LIMIT} "
            "elements, and a launch as many blocks. pyck.elementwise takes any size."
        )

    columns = []
    for own_shape, byte_strides, item in forms:
        strides = _broadcast_strides(own_shape, byte_strides, shape)
        if any(stride < 0 or stride % item for stride in strides):
            return None
        columns.append([stride // item for stride in strides])
    axes: list[_Axis] = list(zip(shape, zip(*columns, strict=True), strict=True))
    unit: _Axis = (1, (0,) * len(forms))
    batch = axes.pop(0) if batched else unit
    axes = _merged(axes)
    reaches = [sum((n - 1) * strides[k] for n, strides in axes) for k in range(len(forms))]
    if len(axes) > _RANK or max(*reaches, *batch[1]) > _LIMIT:
        return None
    axes = [batch, *[unit] * (_RANK - len(axes)), *axes]
    table = np.zeros((1 + _MOST_TENSORS, 1 + _RANK), np.int32)
    table[: 1 + len(forms)] = np.transpose([(length, *strides) for length, strides in axes])
    return _Box(table.tobytes(), axes[-1][0] if set(axes[-1][1]) == {1} else 1)


def _merged(axes: list[_Axis]) -> list[_Axis]:
    """In the order of the output's memory, with the axes that step as one joined."""
    merged: list[_Axis] = []
    for length, strides in sorted(axes, key=lambda axis: -axis[1][0]):
        if merged and merged[-1][1] == tuple(length * stride for stride in strides):
            merged[-1] = (merged[-1][0] * length, strides)
        elif length > 1:
            merged.append((length, strides))
    return merged

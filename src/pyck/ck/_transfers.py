"""CK's eight threadwise transfers, as calls that run a fixed instance on float32 arrays.

A side in memory is a matrix, outside of which every index is invalid. A side in registers is an
array whose last two axes are one thread's slice. With `windows=(threads, runs)`, run r of thread t
has its window at `origin + t * thread_step + r * step`; by default the windows tile the matrix.
"""

# ruff: noqa: N802

import functools
import struct
from typing import Any, SupportsIndex

from pyck._ext import Call, Operand, may_overlap
from pyck._port import calls
from pyck._port.integers import Integers, integer, integers
from pyck.ck._functors import Functor, PassThrough
from pyck.ck._instances import LIBRARY, catalogue, packed_functor
from pyck.ck._windows import Matrix, Pair, Windows, pair, require_float32

# These mirror transfers.hpp.
_TRANSFERS = (
    "v1r3",
    "v2",
    "v2_gather",
    "v3",
    "v4",
    "StaticToStatic",
    "StaticToStatic_IntraRow",
    "StaticToStatic_InterRow",
)
_MEMORY_OPS = ("Set", "AtomicAdd", "AtomicMax", "Add")
_GATHERED_ROWS = 4
_STATIC_SHAPE = (16, 16)
_WARP = 32

_MOVE = PassThrough()


@functools.cache
def _instances(transfer: str) -> dict[int, dict[str, object]]:
    """Each instance's template parameters, under the names of the calls' arguments."""
    return {
        number: {
            "slice_lengths": row[1:3],
            "src_vector_dim": row[3],
            "src_scalar_per_vector": row[4],
            "dst_vector_dim": row[5],
            "dst_scalar_per_vector": row[6],
            "in_memory_op": _MEMORY_OPS[row[7]],
            "invalid_as_nan": bool(row[8]),
            "displacement": (0, row[9]),
            "transpose": bool(row[10]),
            "swizzle": bool(row[11]),
            "lanes": tuple(row[12] >> 4 * lane & 15 for lane in range(16)),
        }
        for number, row in catalogue().rows["transfer"].items()
        if _TRANSFERS[row[0]] == transfer
    }


def _choose(transfer: str, **wanted: object) -> int:
    offers = {n: {key: row[key] for key in wanted} for n, row in _instances(transfer).items()}
    for number, offer in offers.items():
        if offer == wanted:
            return number
    asked, *listed = (
        ", ".join(f"{key}={value!r}" for key, value in row.items())
        for row in (wanted, *offers.values())
    )
    raise ValueError(
        f"no instance of ThreadwiseTensorSliceTransfer_{transfer} has {asked}. Supported:\n  "
        + "\n  ".join(listed)
    )


def _vectors(side: str, dim: SupportsIndex, width: SupportsIndex) -> dict[str, int]:
    named = {f"{side}_vector_dim": dim, f"{side}_scalar_per_vector": width}
    return {name: integer(value, name) for name, value in named.items()}


def _launch(
    call: Call,
    instance: int,
    src: Matrix,
    dst: Matrix,
    windows: Windows,
    op: Functor = _MOVE,
    offsets: tuple[int, ...] = (0,) * _GATHERED_ROWS,
) -> None:
    functor = packed_functor(op, 1)
    if functor.needs_bfloat16:
        raise TypeError(f"{op!r} makes bfloat16, but the transfers support only float32")
    if 0 not in windows.counts:
        gathers = struct.pack(f"{_GATHERED_ROWS}i", *offsets)
        argument = src.packed() + dst.packed() + windows.packed() + gathers + functor.unary
        calls.run(call, LIBRARY, instance, argument, shared=False)


def _slice_of(registers: Operand, leading: tuple[str, ...]) -> Pair:
    require_float32(registers, "registers")
    if registers.rank != len(leading) + 2:
        axes = ", ".join((*leading, "rows", "columns"))
        raise ValueError(f"registers must have shape ({axes}), not {registers.shape}")
    return pair(registers.shape[-2:], "the slice's lengths")


def _packed(call: Call, registers: Operand, out: Operand) -> Matrix:
    usable = registers.is_c_contiguous and registers.data % 4 == 0
    return Matrix.registers(
        registers if usable and not may_overlap(registers, out) else call.copied(registers)
    )


def _read(
    call: Call, instance: int, src: Matrix, windows: Windows, rows: int, **options: Any
) -> Any:
    registers = calls.allocate(call, (*windows.counts, rows, windows.lengths[1]))
    _launch(call, instance, src, Matrix.registers(registers), windows, **options)
    return calls.result(call, registers, None)


def ThreadwiseTensorSliceTransfer_v1r3(
    registers: Any,
    *,
    out: Any,
    origin: Integers = (0, 0),
    thread_step: Integers | None = None,
    step: Integers | None = None,
    op: Functor = _MOVE,
    in_memory_op: str = "Set",
    dst_vector_dim: SupportsIndex = 1,
    dst_scalar_per_vector: SupportsIndex = 1,
    stream: Any = None,
) -> Any:
    """Registers to memory: applies `op` of `registers[t, r]` to that run's window of `out`.

    `in_memory_op` is "Set", "AtomicAdd", "AtomicMax" or "Add". Writes outside the matrix are
    dropped. Returns `out`.
    """
    call, first = calls.begin(registers, stream)
    lengths = _slice_of(first, ("threads", "runs"))
    vectors = _vectors("dst", dst_vector_dim, dst_scalar_per_vector)
    instance = _choose("v1r3", slice_lengths=lengths, **vectors, in_memory_op=in_memory_op)
    target = calls.write(call, out)
    dst = Matrix.of(target, origin, "out")
    windows = Windows.over(dst, lengths, first.shape[:2], thread_step, step)
    windows.check(dst, *vectors.values())
    if not in_memory_op.startswith("Atomic"):
        windows.require_separate_threads()
    _launch(call, instance, _packed(call, first, target), dst, windows, op)
    return calls.result(call, target, out)


def ThreadwiseTensorSliceTransfer_v2(
    src: Any,
    *,
    slice_lengths: Integers = (4, 4),
    origin: Integers = (0, 0),
    windows: Integers | None = None,
    thread_step: Integers | None = None,
    step: Integers | None = None,
    src_vector_dim: SupportsIndex = 1,
    src_scalar_per_vector: SupportsIndex = 1,
    invalid_as_nan: bool = False,
    stream: Any = None,
) -> Any:
    """Memory to registers. Returns each run's window, in shape (threads, runs, *slice_lengths).

    Outside the matrix it reads 0, or NaN if `invalid_as_nan`.
    """
    lengths = pair(slice_lengths, "slice_lengths")
    vectors = _vectors("src", src_vector_dim, src_scalar_per_vector)
    instance = _choose("v2", slice_lengths=lengths, **vectors, invalid_as_nan=bool(invalid_as_nan))
    call, first = calls.begin(src, stream)
    matrix = Matrix.of(first, origin, "src")
    grid = Windows.over(matrix, lengths, windows, thread_step, step)
    grid.check(matrix, *vectors.values())
    return _read(call, instance, matrix, grid, lengths[0])


def ThreadwiseTensorSliceTransfer_v2_gather(
    src: Any,
    offsets: Integers,
    *,
    slice_lengths: Integers = (1, 4),
    origin: Integers = (0, 0),
    windows: Integers | None = None,
    thread_step: Integers | None = None,
    step: Integers | None = None,
    src_scalar_per_vector: SupportsIndex = 1,
    invalid_as_nan: bool = False,
    stream: Any = None,
) -> Any:
    """As v2, but row g of each result is the one-row window, read `offsets[g]` elements further on.

    The offsets count elements of memory, not rows, and play no part in validity. Past either end
    of the matrix's memory it reads 0. By default one thread runs along the origin's row.
    """
    lengths, shifts = pair(slice_lengths, "slice_lengths"), integers(offsets, "offsets", 32)
    width = integer(src_scalar_per_vector, "src_scalar_per_vector")
    options = {"src_scalar_per_vector": width, "invalid_as_nan": bool(invalid_as_nan)}
    instance = _choose("v2_gather", slice_lengths=lengths, **options)
    if len(shifts) != _GATHERED_ROWS:
        raise ValueError(f"the instances support {_GATHERED_ROWS} offsets, not {shifts}")
    call, first = calls.begin(src, stream)
    matrix = Matrix.of(first, origin, "src")
    grid = Windows.over(matrix, lengths, windows, thread_step, step)
    if windows is None:
        grid = grid._replace(counts=(1, grid.counts[1]))
    grid.check(matrix, 1, width)
    return _read(call, instance, matrix, grid, len(shifts), offsets=shifts)


def ThreadwiseTensorSliceTransfer_v3(
    src: Any,
    *,
    out: Any,
    slice_lengths: Integers = (4, 4),
    src_origin: Integers = (0, 0),
    dst_origin: Integers = (0, 0),
    windows: Integers | None = None,
    thread_step: Integers | None = None,
    step: Integers | None = None,
    in_memory_op: str = "Set",
    src_vector_dim: SupportsIndex = 1,
    dst_vector_dim: SupportsIndex = 1,
    src_scalar_per_vector: SupportsIndex = 1,
    dst_scalar_per_vector: SupportsIndex = 1,
    stream: Any = None,
) -> Any:
    """Memory to memory: applies each window of `src` to that of `out`, and returns `out`.

    Both windows move by the same steps; by default they tile `out`. Sides with different vector
    dimensions transpose in registers.
    """
    lengths = pair(slice_lengths, "slice_lengths")
    loads = _vectors("src", src_vector_dim, src_scalar_per_vector)
    stores = _vectors("dst", dst_vector_dim, dst_scalar_per_vector)
    instance = _choose("v3", slice_lengths=lengths, **loads, **stores, in_memory_op=in_memory_op)
    call, first = calls.begin(src, stream)
    source, target = first, calls.write(call, out)
    if may_overlap(source, target):
        source = call.copied(source)
    matrix, dst = Matrix.of(source, src_origin, "src"), Matrix.of(target, dst_origin, "out")
    grid = Windows.over(dst, lengths, windows, thread_step, step)
    grid.check(matrix, *loads.values())
    grid.check(dst, *stores.values())
    if not in_memory_op.startswith("Atomic"):
        grid.require_separate_threads()
    _launch(call, instance, matrix, dst, grid)
    return calls.result(call, target, out)


def ThreadwiseTensorSliceTransfer_v4(
    src: Any,
    *,
    slice_lengths: Integers = (4, 4),
    origin: Integers = (0, 0),
    displacement: Integers = (0, 0),
    windows: Integers | None = None,
    thread_step: Integers | None = None,
    step: Integers | None = None,
    src_scalar_per_vector: SupportsIndex = 1,
    stream: Any = None,
) -> Any:
    """As v2, at a static `displacement` from each run's reference point.

    Its descriptor is static and has no pad: `src` is C-contiguous, of shape (16, 16), and every
    window must lie inside it.
    """
    lengths, shift = pair(slice_lengths, "slice_lengths"), pair(displacement, "displacement")
    width = integer(src_scalar_per_vector, "src_scalar_per_vector")
    instance = _choose("v4", slice_lengths=lengths, displacement=shift, src_scalar_per_vector=width)
    call, first = calls.begin(src, stream)
    matrix = Matrix.of(first, origin, "src")
    if matrix.lengths != _STATIC_SHAPE or not first.is_c_contiguous:
        raise ValueError(
            f"the instances support a C-contiguous src of shape {_STATIC_SHAPE}, not one of shape "
            f"{matrix.lengths} and strides {first.strides}"
        )
    displaced = matrix._replace(origin=(matrix.origin[0] + shift[0], matrix.origin[1] + shift[1]))
    grid = Windows.over(displaced, lengths, windows, thread_step, step)
    for dim, length in enumerate(matrix.lengths):
        span = grid.span(displaced, dim)
        if 0 not in grid.counts and (span.start < 0 or span.stop > length):
            raise ValueError(
                f"the windows run from index {span.start} to {span.stop} of dimension {dim}, but "
                f"src has shape {matrix.lengths}"
            )
    return _read(call, instance, matrix, grid, lengths[0])


def _between_registers(
    transfer: str, registers: Any, stream: Any, op: Functor = _MOVE, **options: object
) -> Any:
    call, first = calls.begin(registers, stream)
    rows, columns = lengths = _slice_of(first, ("threads",))
    instance = _choose(transfer, slice_lengths=lengths, **options)
    threads = integer(first.shape[0], "the number of threads", 31)
    if transfer.endswith("Row") and threads % _WARP:
        raise ValueError(
            f"lanes exchange in whole warps of {_WARP}, but there are {threads} threads"
        )
    if options.get("transpose"):
        rows, columns = columns, rows
    result = calls.allocate(call, (threads, rows, 2 * columns if "lanes" in options else columns))
    once = Windows(lengths, (threads, 1), (0, 0), (0, 0))
    _launch(call, instance, _packed(call, first, result), Matrix.registers(result), once, op)
    return calls.result(call, result, None)


def ThreadwiseTensorSliceTransfer_StaticToStatic(
    registers: Any, *, op: Functor = _MOVE, transpose: bool = False, stream: Any = None
) -> Any:
    """Registers to registers: `op` of each `registers[t]`.

    With `transpose` the destination's descriptor is column-major, so each slice is transposed.
    """
    return _between_registers("StaticToStatic", registers, stream, op, transpose=bool(transpose))


def ThreadwiseTensorSliceTransfer_StaticToStatic_IntraRow(
    registers: Any, *, swizzle: bool = False, stream: Any = None
) -> Any:
    """Between the 16 lanes of a row: with `swizzle`, lane c gets lane c // 2 + 8 * (c % 2)."""
    return _between_registers("StaticToStatic_IntraRow", registers, stream, swizzle=bool(swizzle))


def ThreadwiseTensorSliceTransfer_StaticToStatic_InterRow(
    registers: Any, *, lanes: Integers = range(16), swizzle: bool = False, stream: Any = None
) -> Any:
    """As IntraRow; then lane c also fetches the slice of lane `lanes[c]` of its warp's other row.

    Each row of the result is twice as long: the even row of lanes' values, then the odd row's.
    """
    options: dict[str, Any] = {"lanes": integers(lanes, "lanes"), "swizzle": bool(swizzle)}
    return _between_registers("StaticToStatic_InterRow", registers, stream, **options)

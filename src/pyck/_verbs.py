"""The functions that move arrays."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, SupportsIndex, overload

import numpy as np
from numpy.typing import NDArray

from pyck import _dask, _ext
from pyck._arrays import device_array, transfer
from pyck._arrays.array_likes import is_dask
from pyck._arrays.device_array import DeviceArray
from pyck._arrays.dtypes import parse_dtype
from pyck._arrays.libraries import library_of
from pyck._compile import traces
from pyck._compile.arguments import is_constant
from pyck._compile.stacks import Stack, can_join, joins_in_one_pass, stacked
from pyck._ext import (
    ADAPTERS,
    LEGACY_DEFAULT,
    NO_STREAM,
    Call,
    Node,
    Operand,
    Signature,
    begin_move,
    run_traced,
)
from pyck._frameworks import calls
from pyck._graph import joins, patterns, reindexing
from pyck._graph.patterns import rearrangement_for
from pyck._runtime import loader
from pyck._typing import ArrayT, OutT, ScalarT
from pyck._views.operands import node_of
from pyck._views.view import View, evaluate_node

Axes = Sequence[SupportsIndex] | NDArray[Any] | SupportsIndex | None


class Verb:
    """One way to move an array, for the calls that `begin_move` has declined.

    Args:
        move: Finishes a call between arrays of one dtype. It takes the call, then the options.
            None if the job is more than a move.
        express: The same as a node. It takes the input's node, then the options.
        on_dask: It takes the array, the options, `out`, `dtype` and `stream`.
        is_copy: Whether the input is broadcast into `out`, and the first option is the order.
    """

    def __init__(
        self,
        move: Callable[..., Any] | None,
        express: Callable[..., Node],
        on_dask: Callable[..., Any],
        is_copy: bool = False,
    ) -> None:
        self._move, self._express, self._on_dask, self._is_copy = move, express, on_dask, is_copy
        self.traces = traces.new_cache()

    def run_traced(
        self, x: Any, options: tuple[Any, ...], out: Any, dtype: Any, stream: Any
    ) -> Any:
        """For a call that is no plain move between two arrays."""
        missed = None
        if type(x) not in ADAPTERS:  # Its type may yet be one of those.
            library_of(x[0] if type(x) in (list, tuple) and x else x)
        if type(x) in ADAPTERS or (joins_in_one_pass(x) and not isinstance(out, (list, tuple))):
            missed = run_traced(self.traces, (x, dtype, *options), None, out, stream)
            if type(missed) is not Signature:
                return missed
        return self._run(missed, x, options, out, dtype, stream)

    def _run(
        self,
        missed: Signature | None,
        x: Any,
        options: tuple[Any, ...],
        out: Any,
        dtype: Any,
        stream: Any,
    ) -> Any:
        """`missed` is the signature that has no trace, or None."""
        if is_dask(x) or (isinstance(x, (list, tuple)) and x and all(map(is_dask, x))):
            return self._on_dask(x if is_dask(x) else np.stack(x), *options, out, dtype, stream)
        is_diverted = missed is not None and missed.is_diverted
        # Of a list's arrays.
        count = len(x) if joins_in_one_pass(x) and (is_diverted or can_join(x)) else 0
        if not count and not is_diverted:
            missed = missed if type(x) in ADAPTERS else None
            x = stacked(x, stream)
            if (
                self._move
                and dtype is None
                and (call := _begin_any_move(x, out, stream)) is not None
            ):
                return self._move(call, *options)

        def express(parts: Sequence[Any], options: Sequence[Any]) -> Node:
            node = joins.stack(list(map(node_of, parts[:count])), 0) if count else node_of(parts[0])
            return self._express(node, *options)

        fortran = self._is_copy and options[0] == "F"
        if missed is not None and _can_be_traced(missed, max(count, 1), out):
            wanted = None if dtype is None else parse_dtype(dtype)

            def trace(leaves: list[Any]) -> traces.Traced:
                _, _, given = _ext.with_leaves([x, dtype, options], leaves)
                roots, outs = [express(leaves, given)], [-1 if out is None else 0]
                return traces.Traced(roots, None, outs, None, wanted, self._is_copy, fortran)

            return calls.run(self.traces, missed, View, trace)
        if self._is_copy and type(x) is int:
            x = _fitting(x, out, dtype)
        node = express(x if count else [x], options)
        return evaluate_node(node, out, stream, dtype, broadcast=self._is_copy, fortran=fortran)


def _can_be_traced(signature: Signature, arrays: int, out: Any) -> bool:
    leaves = signature.leaves[: signature.arguments]
    options = [leaf for leaf in leaves[arrays:] if type(leaf).__name__ != "SymInt"]
    are_plain = View not in map(type, leaves) and all(map(is_constant, options))
    return are_plain and (out is None or type(out) in ADAPTERS)


def _begin_any_move(x: Any, out: Any, stream: Any) -> Call | None:
    """As `begin_move`, for arrays of any type, and before the CPU's back end is loaded."""
    if type(x) in (View, Stack) or type(out) is View or is_dask(out):
        return None
    reader = library_of(x)
    call = _ext.begin_move_by(x, out, stream, reader, reader if out is None else library_of(out))
    if call is not None and call.device is None:
        loader.cpu()
    return call


@overload
def permute(
    x: NDArray[ScalarT],
    axes: Axes = None,
    *,
    out: None = None,
    dtype: None = None,
    stream: Any = None,
) -> NDArray[ScalarT]: ...
@overload
def permute(
    x: NDArray[Any], axes: Axes = None, *, out: None = None, dtype: Any = None, stream: Any = None
) -> NDArray[Any]: ...
@overload
def permute(
    x: ArrayT, axes: Axes = None, *, out: None = None, dtype: Any = None, stream: Any = None
) -> ArrayT: ...
@overload
def permute(
    x: Any, axes: Axes = None, *, out: OutT, dtype: Any = None, stream: Any = None
) -> OutT: ...
@overload
def permute(
    x: Any, axes: Axes = None, *, out: Any = None, dtype: Any = None, stream: Any = None
) -> Any: ...
def permute(
    x: Any, axes: Axes = None, *, out: Any = None, dtype: Any = None, stream: Any = None
) -> Any:
    """`np.transpose(x, axes)`, materialised: axis `i` of the result is axis `axes[i]` of `x`.

    Args:
        x: A NumPy, torch, CuPy or JAX array, a DLPack or CUDA-array-interface producer, a view,
            or anything that `np.asarray` accepts.
        axes: Each axis of `x` once. The default reverses them.
        out: An array or a view to write to, with the result's shape and device. It may have any
            strides, and may overlap `x`. Another dtype than that of `x` casts.
        dtype: The dtype to cast the result to, as `astype` does.
        stream: The CUDA stream to run on. The default is the current stream of `x`'s library.

    Returns:
        `out`, or else a new C-contiguous array of `x`'s library, on `x`'s device.
    """
    if dtype is None and (result := _ext.permute(x, axes, out, stream)) is not None:
        return result
    return _PERMUTE.run_traced(x, (axes,), out, dtype, stream)


@overload
def copy(
    x: NDArray[ScalarT],
    *,
    out: None = None,
    dtype: None = None,
    order: Literal["C", "F"] = "C",
    stream: Any = None,
) -> NDArray[ScalarT]: ...
@overload
def copy(
    x: NDArray[Any],
    *,
    out: None = None,
    dtype: Any = None,
    order: Literal["C", "F"] = "C",
    stream: Any = None,
) -> NDArray[Any]: ...
@overload
def copy(
    x: ArrayT,
    *,
    out: None = None,
    dtype: Any = None,
    order: Literal["C", "F"] = "C",
    stream: Any = None,
) -> ArrayT: ...
@overload
def copy(
    x: Any, *, out: OutT, dtype: Any = None, order: Literal["C", "F"] = "C", stream: Any = None
) -> OutT: ...
@overload
def copy(
    x: Any,
    *,
    out: Any = None,
    dtype: Any = None,
    order: Literal["C", "F"] = "C",
    stream: Any = None,
) -> Any: ...
def copy(
    x: Any,
    *,
    out: Any = None,
    dtype: Any = None,
    order: Literal["C", "F"] = "C",
    stream: Any = None,
) -> Any:
    """A contiguous copy of `x`; or, given `out`, `np.copyto(out, x, casting="unsafe")`.

    Args:
        x: As for `permute`. It is broadcast to the shape of `out`.
        out: As for `permute`.
        dtype: As for `permute`.
        order: The layout of a new result: "C" for row-major, "F" for column-major.
        stream: As for `permute`.

    Returns:
        `out`, or else a new array of `x`'s library, on `x`'s device.
    """
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    if dtype is None and (result := _ext.copy(x, order == "F", out, stream)) is not None:
        return result
    return _COPY.run_traced(x, (order,), out, dtype, stream)


def _fitting(number: int, out: Any, dtype: Any) -> Any:
    """As in NumPy, a Python integer raises OverflowError where an array's item would wrap."""
    if dtype is None and out is None:
        return number
    stored = node_of(out).type.dtype if dtype is None else parse_dtype(dtype)
    return np.array(number, stored) if stored.kind in "iu" else number


@overload
def rearrange(
    x: NDArray[ScalarT],
    pattern: str,
    /,
    *,
    out: None = None,
    dtype: None = None,
    stream: Any = None,
    **lengths: Any,
) -> NDArray[ScalarT]: ...
@overload
def rearrange(
    x: NDArray[Any],
    pattern: str,
    /,
    *,
    out: None = None,
    dtype: Any = None,
    stream: Any = None,
    **lengths: Any,
) -> NDArray[Any]: ...
@overload
def rearrange(
    x: ArrayT,
    pattern: str,
    /,
    *,
    out: None = None,
    dtype: Any = None,
    stream: Any = None,
    **lengths: Any,
) -> ArrayT: ...
@overload
def rearrange(
    x: Any, pattern: str, /, *, out: OutT, dtype: Any = None, stream: Any = None, **lengths: Any
) -> OutT: ...
@overload
def rearrange(
    x: Any,
    pattern: str,
    /,
    *,
    out: Any = None,
    dtype: Any = None,
    stream: Any = None,
    **lengths: Any,
) -> Any: ...
def rearrange(
    x: Any,
    pattern: str,
    /,
    *,
    out: Any = None,
    dtype: Any = None,
    stream: Any = None,
    **lengths: Any,
) -> Any:
    """`einops.rearrange(x, pattern, **lengths)`, materialised in one pass.

    `x`, `out`, `dtype`, `stream` and the result are as for `permute`. A list of arrays is stacked,
    in the same pass.
    """
    if dtype is None and (call := begin_move(x, out, stream)) is not None:
        return _ext.finish_rearrange(call, rearrangement_for(pattern, call.first.shape, lengths))
    return _REARRANGE.run_traced(x, (pattern, lengths), out, dtype, stream)


def _rearranged(call: Call, pattern: str, lengths: dict[str, Any]) -> Any:
    return _ext.finish_rearrange(call, rearrangement_for(pattern, call.first.shape, lengths))


_PERMUTE = Verb(_ext.finish_permute, reindexing.permute, functools.partial(_dask.permute, permute))
_COPY = Verb(
    lambda call, order: _ext.finish_copy(call, order == "F"),
    lambda node, order: node,
    functools.partial(_dask.copy, copy),
    is_copy=True,
)
_REARRANGE = Verb(_rearranged, patterns.rearrange, functools.partial(_dask.rearrange, permute))


def to_device(x: Any, device: int = 0) -> DeviceArray:
    """A C-contiguous copy of `x` on the CUDA device with that number."""
    index = operator.index(device)
    source = _memory_of(x)
    target = loader.cuda().device(index)
    if source.device is target:
        stream = source.stream or LEGACY_DEFAULT
        _ext.refuse_allocation_in_capture(target, stream)
        result = target.allocate(source, False, LEGACY_DEFAULT)
        _ext.move_operand(source, result, stream)
        return device_array.wrap(result)
    if source.device is not None:
        source = transfer.download(source, source.device)
    return device_array.wrap(transfer.upload(source, target))


def to_numpy(d: Any) -> NDArray[Any]:
    """A C-contiguous copy of `d` on the host. Waits for the work queued on its stream."""
    return copy(d) if type(d) is np.ndarray else transfer.on_host(_memory_of(d))


def _memory_of(x: Any) -> Operand:
    if type(x) not in ADAPTERS and type(x) is not View:
        x = stacked(x, None)
    if type(x) in (View, Stack):  # Under pyck.jit `x.evaluate()` would give a view; this raises.
        (x,) = calls.evaluate(_ext.Graph([x._node]), [None], None)
    return (ADAPTERS.get(type(x)) or library_of(x)).unpack(x, NO_STREAM)

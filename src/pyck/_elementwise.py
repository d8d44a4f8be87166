"""`pyck.elementwise`."""

import types
from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from pyck import _dask, _ext, ops
from pyck._arrays.array_likes import is_dask
from pyck._arrays.dtypes import parse_dtype
from pyck._compile import traces
from pyck._compile.arguments import is_constant
from pyck._ext import ADAPTERS, Node
from pyck._frameworks import calls
from pyck._graph import ufuncs
from pyck._graph.node_types import DType
from pyck._typing import OutT
from pyck._views.operands import node_of, operand_of, values_of
from pyck._views.view import View, evaluate_node

_OPS = (ops.erf, ops.gelu, ops.relu, ops.rsqrt, ops.sigmoid, ops.silu)

_traces = traces.new_cache()


@overload
def elementwise(
    op: Any, *inputs: Any, out: OutT, dtype: Any = None, stream: Any = None
) -> OutT: ...
@overload
def elementwise(
    op: Any, *inputs: Any, out: Any = None, dtype: Any = None, stream: Any = None
) -> Any: ...
def elementwise(
    op: Any, *inputs: Any, out: Any = None, dtype: Any = None, stream: Any = None
) -> Any:
    """Applies `op` to arrays in any layouts, with broadcasting, in one pass.

    Args:
        op: A NumPy ufunc, a function from `pyck.ops`, or a `pyck.ck` functor.
        inputs: Arrays, views and scalars.
        out: An array or a view to write to. The result is broadcast to its shape.
        dtype: The dtype to cast the result to. The default is that of `out`, or else NumPy's.
        stream: As for `pyck.permute`.
    """
    result = _ext.run_traced(_traces, (op, dtype, *inputs), None, out, stream, True)
    if type(result) is not _ext.Signature:
        return result
    if result.call is None and any(map(is_dask, inputs)):
        return _dask.elementwise(elementwise, op, inputs, out, dtype, stream)
    wanted = None if dtype is None else parse_dtype(dtype)
    if not _can_be_traced(op, inputs, out):
        return evaluate_node(_applied(op, inputs, out, wanted), out, stream, wanted, broadcast=True)

    def trace(leaves: list[Any]) -> traces.Traced:
        numbers = [k for k, each in enumerate(inputs, 2) if type(each) not in ADAPTERS]
        roots, outs = [_applied(op, leaves[2:], out, wanted)], [-1 if out is None else 0]
        return traces.Traced(roots, None, outs, dtype=wanted, broadcast=True, numbers=numbers)

    return calls.run(_traces, result, View, trace)


def _can_be_traced(op: Any, inputs: Sequence[Any], out: Any) -> bool:
    """A number is read at each call, so the operation must not depend on its value."""
    if not isinstance(op, (np.ufunc, types.FunctionType)) or not (
        out is None or type(out) in ADAPTERS
    ):
        return False
    others = [each for each in inputs if type(each) not in ADAPTERS]
    if not others:
        return True
    if op not in ufuncs.SINGLE_OPERATIONS or len(others) == len(inputs):
        return False
    return all(isinstance(each, _ext.NUMBER_TYPES) and is_constant(each) for each in others)


def _applied(op: Any, inputs: Sequence[Any], out: Any, dtype: DType | None) -> Node:
    if isinstance(op, np.ufunc):
        rule = ufuncs.rule_for(op)
        _require_inputs(op, op.nin, inputs)
        return rule(*values_of(inputs))
    if any(op is each for each in _OPS):
        _require_inputs(op, 1, inputs)
        result: View = op(View(operand_of(inputs[0])))
        return result._node
    # Only the users of pyck.ck pay for importing it.
    from pyck._views import ck_functors
    from pyck.ck._functors import Functor

    if not isinstance(op, Functor):
        raise TypeError(
            "op must be a NumPy ufunc, a mathematical function of pyck.ops or an instance of a "
            f"pyck.ck functor, not {op!r}"
        )
    _require_inputs(op, op._inputs, inputs)
    stored = dtype if out is None else node_of(out).type.dtype
    return ck_functors.apply(op, values_of(inputs), stored)


def _require_inputs(op: Any, count: int, inputs: Sequence[Any]) -> None:
    if len(inputs) != count:
        name = getattr(op, "__name__", op)
        raise TypeError(f"{name} takes {count} input(s), but was given {len(inputs)}")

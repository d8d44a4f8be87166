"""Changes of dtype: the explicit ones, which round, and those on the way into arithmetic."""

import warnings

from numpy.exceptions import ComplexWarning

from pyck._ext import Node, Step
from pyck._graph.node_types import (
    FLOAT32,
    DType,
    NodeType,
    engine_type_of,
    is_narrow_float,
    native,
    step_of,
)
from pyck._runtime.caches import memoised


def astype(node: Node, dtype: DType, saturate: bool = False, *, warn: bool = True) -> Node:
    """The node as it is stored in `dtype`."""
    node_type = node.type
    if node_type.dtype is dtype is node_type.held and not saturate:
        return node
    steps = _astype_steps(node_type, dtype, saturate)
    if node_type.dtype.kind == "c" and warn and (message := warning_for(node_type.dtype, dtype)):
        warnings.warn(message, ComplexWarning, stacklevel=3)
    return node.then(steps)


def warning_for(old: DType, new: DType) -> str | None:
    if old.kind == "c" and new.kind not in "cb":
        return f"casting {old} to {new} discards the imaginary part"
    return None


@memoised
def _astype_steps(node_type: NodeType, dtype: DType, saturate: bool) -> tuple[Step, ...]:
    if node_type.dtype == node_type.held == dtype and not saturate:
        return ()
    if node_type.engine_type is None or engine_type_of(dtype) is None:
        raise TypeError(
            f"cannot cast dtype {node_type.dtype} to {dtype}: pyck casts only among bool, the "
            "integers, float16, bfloat16, float32, float64, five 8-bit floats, float4_e2m1fn, "
            "complex64 and complex128"
        )
    result = node_type.with_dtype(native(dtype))
    steps = _conversion(node_type, result, saturate)
    if not dtype.isnative:
        steps += (step_of("apply", node_type.with_dtype(dtype), "byteswap"),)
    return steps


def working_dtype(dtype: DType) -> DType:
    """The type in which arithmetic holds values of `dtype`."""
    return FLOAT32 if is_narrow_float(dtype) else dtype


@memoised
def working_steps(node_type: NodeType, dtype: DType) -> tuple[Step, ...]:
    """Takes a node into arithmetic on `dtype`, with no rounding to a narrow float."""
    return _conversion(node_type, node_type.with_dtype(dtype, working_dtype(dtype)), False)


def _conversion(node_type: NodeType, result: NodeType, saturate: bool) -> tuple[Step, ...]:
    steps: tuple[Step, ...] = ()
    if not node_type.held.isnative:
        node_type = node_type.with_dtype(native(node_type.held))
        steps += (step_of("apply", node_type, "byteswap"),)
    if node_type.engine_type != result.engine_type or (saturate and result.dtype.kind not in "biu"):
        return (*steps, step_of("apply", result, "astype_saturating" if saturate else "astype"))
    return steps if node_type.dtype == result.dtype else (*steps, step_of("relabel", result, None))

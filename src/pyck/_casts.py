"""Changes of dtype: the explicit ones, which round, and those on the way into arithmetic."""

import warnings

from numpy.exceptions import ComplexWarning

from pyck._caches import memoised
from pyck._ext import Node, Step
from pyck._forms import (
    FLOAT32,
    DType,
    Form,
    engine_type_of,
    is_narrow_float,
    native,
    step_of,
)


def astype(node: Node, dtype: DType, saturate: bool = False) -> Node:
    """The node as it is stored in `dtype`."""
    form = node.form
    if form.dtype is dtype is form.held and not saturate:
        return node
    steps = _astype_steps(form, dtype, saturate)
    if form.dtype.kind == "c" and dtype.kind not in "cb":
        message = f"casting {form.dtype} to {dtype} discards the imaginary part"
        warnings.warn(message, ComplexWarning, stacklevel=3)
    return node.then(steps)


@memoised
def _astype_steps(form: Form, dtype: DType, saturate: bool) -> tuple[Step, ...]:
    if form.dtype == form.held == dtype and not saturate:
        return ()
    if form.engine_type is None or engine_type_of(dtype) is None:
        raise TypeError(
            f"cannot cast dtype {form.dtype} to {dtype}: pyck casts only among bool, the integers, "
            "float16, bfloat16, float32, float64, four 8-bit floats, complex64 and complex128"
        )
    result = form.with_dtype(native(dtype))
    steps = _conversion(form, result, saturate)
    if not dtype.isnative:
        steps += (step_of("apply", form.with_dtype(dtype), "byteswap"),)
    return steps


def working_dtype(dtype: DType) -> DType:
    """The type in which arithmetic holds values of `dtype`."""
    return FLOAT32 if is_narrow_float(dtype) else dtype


@memoised
def working_steps(form: Form, dtype: DType) -> tuple[Step, ...]:
    """Takes a node into arithmetic on `dtype`, with no rounding to a narrow float."""
    return _conversion(form, form.with_dtype(dtype, working_dtype(dtype)), False)


def _conversion(form: Form, result: Form, saturate: bool) -> tuple[Step, ...]:
    steps: tuple[Step, ...] = ()
    if not form.held.isnative:
        form = form.with_dtype(native(form.held))
        steps += (step_of("apply", form, "byteswap"),)
    if form.engine_type != result.engine_type or (saturate and result.dtype.kind not in "biu"):
        return (*steps, step_of("apply", result, "astype_saturating" if saturate else "astype"))
    return steps if form.dtype == result.dtype else (*steps, step_of("relabel", result, None))

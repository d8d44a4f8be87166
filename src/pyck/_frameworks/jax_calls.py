"""A recorded call on JAX's arrays: XLA runs it, unless it is an eager one that does not suit."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from pyck import _ext
from pyck._arrays import transfer
from pyck._arrays.jax import FORTRAN_REFUSAL, Jax
from pyck._arrays.libraries import library_of
from pyck._compile import evaluation
from pyck._ext import NO_STREAM, Graph, ViewBase
from pyck._formulas.formula import Formula, interned
from pyck._formulas.records import Record
from pyck._frameworks import jax_lowering, jax_primitive
from pyck._frameworks.recording import Recording
from pyck._graph.inputs import read_array
from pyck._runtime.caches import memoised

_MOST_COPIED_BYTES = 1 << 16  # of another library's array, in an eager call


def call(found: Recording, arrays: list[Any], outs: Sequence[Any]) -> list[Any]:
    formula = found.formula
    if found.fortran:
        raise ValueError(FORTRAN_REFUSAL)
    own = [each for each in arrays if isinstance(each, jax.Array)]
    is_eager = not any(isinstance(each, jax.core.Tracer) for each in own)
    has_outs = any(out is not None for out in outs)
    if is_eager and (has_outs or not _suits_xla(formula, arrays)):
        return _run_directly(formula, arrays, outs)
    if has_outs:
        raise TypeError(
            "under JAX's transformations, a function cannot assign to an argument or take out=: "
            "return the new values"
        )
    for _, dtype in formula.results:
        Jax.require_dtype(jax, dtype)
    operands = [each if isinstance(each, jax.Array) else _as_bytes(each) for each in arrays]
    if not is_eager:
        return jax_primitive.bind(formula, operands)
    formula, numbers = _with_changing_scalars_as_inputs(formula)
    return jax_primitive.run_eagerly(*operands, *numbers, formula=formula)


def _suits_xla(formula: Formula, arrays: list[Any]) -> bool:
    others = [read_array(each).first.seen for each in arrays if not isinstance(each, jax.Array)]
    if any(each.device is not None or each.nbytes > _MOST_COPIED_BYTES for each in others):
        return False
    try:
        return bool(jax_lowering.text_of(formula))
    except (TypeError, ValueError):  # Such as one with a big-endian ndarray.
        return False


def _run_directly(formula: Formula, arrays: list[Any], outs: Sequence[Any]) -> list[Any]:
    nodes = list(map(read_array, arrays))
    first = _ext.first_array(map(ViewBase, nodes))
    results = evaluation.evaluate(Graph(formula.apply(nodes)), outs, None, first=first)
    return [new if out is None else out for new, out in zip(results, outs, strict=True)]


def _as_bytes(array: Any) -> Any:
    """A copy that JAX will not narrow. The formula knows its shape and dtype."""
    return transfer.on_host(library_of(array).unpack(array, NO_STREAM)).reshape(-1).view(np.uint8)


@functools.partial(memoised, size=512)
def _first_scalars(_: Any) -> dict[int, bytes | None]:
    return {}


def _with_changing_scalars_as_inputs(formula: Formula) -> tuple[Formula, list[Any]]:
    """Or XLA would compile again for each value. A pad's fill has to stay as it is."""
    fills = {each.operands[-1] for each in formula.records if each.kind == "reindex"}
    scalars = [
        k for k, each in enumerate(formula.records) if each.kind == "scalar" and k not in fills
    ]
    if not scalars:
        return formula, []
    steps, inputs, numbers = list(formula.records), list(formula.inputs), []
    outline = [each._replace(detail=None) if k in scalars else each for k, each in enumerate(steps)]
    seen = _first_scalars((formula.inputs, *outline))
    for k in scalars:
        _, value, dtype, held, _ = steps[k]
        if seen.setdefault(k, value) != value:
            seen[k], steps[k] = None, Record("input", len(inputs), dtype, held, ())
            inputs.append(((), dtype))
            numbers.append(np.frombuffer(value, np.uint8))
    return interned(Formula(tuple(inputs), tuple(steps), formula.roots)), numbers

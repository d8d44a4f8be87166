"""JAX's primitive for a formula, with its rules for each transformation."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jax.sharding import PartitionSpec

from pyck._formulas.formula import Formula, chosen
from pyck._frameworks import jax_lowering
from pyck._runtime.caches import memoised

_PRIMITIVE = Primitive("pyck")
_PRIMITIVE.multiple_results = True


def bind(formula: Formula, operands: list[Any]) -> list[Any]:
    return list(_PRIMITIVE.bind(*_varying_alike(operands), formula=formula))


def _varying_alike(operands: list[Any]) -> list[Any]:
    """Under shard_map, so that the gradient of a shared operand is summed over the devices."""
    types = list(map(jax.typeof, operands))
    if hasattr(types[0], "manual_axis_type"):
        axes = [each.manual_axis_type.varying for each in types]
    else:
        axes = [each.vma for each in types]
    if not (union := frozenset().union(*axes)):
        return operands
    has_pcast = hasattr(jax.lax, "pcast")
    vary = functools.partial(jax.lax.pcast, to="varying") if has_pcast else jax.lax.pvary
    pairs = zip(operands, axes, strict=True)
    return [x if own == union else vary(x, tuple(union - own)) for x, own in pairs]


def run_eagerly(*operands: Any, formula: Formula) -> list[Any]:
    compiled, checks_indices = _compiled(formula)
    try:
        results: list[Any] = compiled(*operands)
        # A result for which there was no room is ready at once, and holds the error.
        if not isinstance(results[0], jax.core.Tracer) and (
            checks_indices or results[0].is_ready()
        ):
            results[0].block_until_ready()
        return results
    except (RuntimeError, ValueError) as error:
        if "RESOURCE_EXHAUSTED" in str(error) or "Out of memory" in str(error):
            raise MemoryError(str(error)) from None
        if found := re.search(
            r"index -?\d+ is out of bounds for axis \d+ with size \d+", str(error)
        ):
            raise IndexError(found[0]) from None
        raise


@functools.partial(memoised, size=512)
def _compiled(formula: Formula) -> tuple[Any, bool]:
    def pyck(*operands: Any) -> Any:
        return _PRIMITIVE.bind(*operands, formula=formula)

    def run(*operands: Any) -> Any:
        with jax.disable_jit(False):
            return jitted(*operands)

    jitted = jax.jit(pyck)
    return run, any(record.kind == "checked" for record in formula.records)


def _result_types(*operands: Any, formula: Formula) -> list[Any]:
    """As in JAX, moves and arithmetic on weakly typed arrays alone give weakly typed results."""
    is_cast = any(each.kind == "apply" and each.detail == "astype" for each in formula.records)
    weak = {each.dtype for each in operands} if all(x.weak_type for x in operands) else set()
    home = operands[-1]
    return [
        home.update(
            shape=shape,
            dtype=dtype,
            weak_type=dtype in weak and not is_cast,
            sharding=jax.NamedSharding(home.sharding.mesh, PartitionSpec(*[None] * len(shape))),
        )
        for shape, dtype in formula.results
    ]


def _bind_needed(formula: Formula, operands: Sequence[Any]) -> list[Any]:
    needed = [operands[k] for k in formula.used]
    return _PRIMITIVE.bind(*needed, formula=formula.keeping(formula.used))  # type: ignore[no-any-return]


def _jvp(primals: Sequence[Any], tangents: Sequence[Any], *, formula: Formula) -> Any:
    results = _PRIMITIVE.bind(*primals, formula=formula)
    given = tuple(type(each) is not ad.Zero for each in tangents)
    reached = formula.reached(given)
    operands = [*primals, *chosen(tangents, given)]
    found = iter(_bind_needed(formula.tangent(given), operands) if any(reached) else ())
    return results, [
        next(found) if own else ad.Zero(jax.typeof(result).to_tangent_aval())
        for result, own in zip(results, reached, strict=True)
    ]


def _transpose(cotangents: Sequence[Any], *operands: Any, formula: Formula) -> list[Any]:
    """The formula is linear in the undefined operands, so its gradient does not read them."""
    wanted = tuple(map(ad.is_undefined_primal, operands))
    given = tuple(type(each) is not ad.Zero for each in cotangents)
    if not any(given):
        return [None] * len(operands)
    seeds = map(_conjugate, chosen(cotangents, given))
    found = iter(_bind_needed(formula.gradient(wanted, given), [*operands, *seeds]))
    return [_conjugate(next(found)) if each else None for each in wanted]


def _conjugate(x: Any) -> Any:
    return jnp.conj(x) if jnp.iscomplexobj(x) else x


def _batch(operands: Sequence[Any], axes: Sequence[Any], *, formula: Formula) -> Any:
    pairs = list(zip(operands, axes, strict=True))
    size = next(x.shape[axis] for x, axis in pairs if axis is not None)
    whole = formula.batched(tuple(axis is not None for axis in axes), size)
    moved = [x if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in pairs]
    return _PRIMITIVE.bind(*moved, formula=whole), [0] * len(whole.roots)


_PRIMITIVE.def_impl(run_eagerly)
_PRIMITIVE.def_abstract_eval(_result_types)
ad.primitive_jvps[_PRIMITIVE] = _jvp
ad.primitive_transposes[_PRIMITIVE] = _transpose
batching.primitive_batchers[_PRIMITIVE] = _batch
for _platform in ("cpu", "cuda"):
    _lowering = functools.partial(jax_lowering.lowered, on_gpu=_platform == "cuda")
    mlir.register_lowering(_PRIMITIVE, mlir.lower_fun(_lowering), _platform)

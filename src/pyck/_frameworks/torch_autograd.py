"""Runs programs under torch's autograd and function transforms, and as the operator pyck::run."""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from pyck._arrays.libraries import torch_adapter
from pyck._ext import NeedsFramework
from pyck._formulas.formula import Formula, Mask, chosen
from pyck._frameworks import running
from pyck._frameworks.torch_programs import (
    Program,
    Stored,
    as_stored,
    derived,
    formula_for,
    formula_of,
    torch_dtype,
)

_ADAPTER = torch_adapter()
_are_transforms_active = torch._C._are_functorch_transforms_active

_library = torch.library.Library("pyck", "DEF")
_library.define(
    "run(str program, Tensor[] inputs, SymInt[] numbers, SymInt[] shapes) -> Tensor[]",
    tags=[getattr(torch.Tag, name) for name in ("pt2_compliant_tag",) if hasattr(torch.Tag, name)],
)
_OPERATOR = torch.ops.pyck.run.default


def run(program: Program, inputs: Sequence[Any]) -> Sequence[Any]:
    if _are_transforms_active():
        levels = torch._C._functorch.get_interpreter_stack()
        if any(level.key() != torch._C._functorch.TransformType.Functionalize for level in levels):
            return _Transformed.apply(program, *inputs)  # type: ignore[no-any-return]
    elif not _ADAPTER.is_recording():
        if _may_be_differentiated(inputs):
            return _Recorded.apply(program, *inputs)  # type: ignore[no-any-return]
        return _compute(program, inputs)
    return _as_operator(program, inputs)


def _may_be_differentiated(inputs: Sequence[Any]) -> bool:
    has_gradients = torch.is_grad_enabled() and any(each.requires_grad for each in inputs)
    return has_gradients or torch.autograd.forward_ad._current_level >= 0


def _as_operator(program: Program, inputs: Sequence[Any]) -> Sequence[Any]:
    stored = program if isinstance(program, Stored) else as_stored(program)
    return _OPERATOR(stored.text, inputs, stored.numbers, stored.shapes)  # type: ignore[no-any-return]


def _compute(program: Program, inputs: Sequence[Any]) -> Sequence[Any]:
    if isinstance(program, Formula):
        try:
            return running.run(program, inputs)
        except NeedsFramework:
            pass
    with torch._C._AutoDispatchBelowAutograd():
        return _as_operator(program, inputs)


def _prepare(ctx: Any, program: Program, inputs: Sequence[Any], results: Sequence[Any]) -> None:
    """Saves only the inputs that the backward pass reads, so that the others may change or go."""
    formula, wanted = formula_of(program), ctx.needs_input_grad[1:]
    ctx.program, ctx.shapes, ctx.saved = program, [each.shape for each in inputs], ()
    ctx.formula = formula
    ctx.set_materialize_grads(False)
    if _are_transforms_active() or torch.autograd.forward_ad._current_level >= 0:
        wanted = tuple(each.is_floating_point() or each.is_complex() for each in inputs)
        ctx.result_types = [(each.shape, each.dtype, each.device) for each in results]
        ctx.save_for_forward(*inputs)
    ctx.reached = reached = formula.reached(wanted)
    if not all(reached):
        ctx.mark_non_differentiable(*chosen(results, [not each for each in reached]))
    if any(reached):
        ctx.saved = _inputs_of_gradient(formula, wanted, reached)
        ctx.save_for_backward(*[inputs[k] for k in ctx.saved])


def _inputs_of_gradient(formula: Formula, wanted: Mask, given: Mask) -> list[int]:
    try:
        gradient = formula.gradient(formula.feeding(wanted, given), given)
        return [k for k in gradient.used if k < len(wanted)]
    except (NotImplementedError, ValueError):  # Only a backward pass that needs it may fail.
        return list(range(len(wanted)))


def _plain(tensor: Any) -> Any:
    return tensor.resolve_conj().resolve_neg() if tensor.is_neg() or tensor.is_conj() else tensor


class _Differentiable(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        given = tuple(
            [g is not None and own for g, own in zip(gradients, ctx.reached, strict=True)]
        )
        wanted = ctx.formula.feeding(ctx.needs_input_grad[1:], given)
        if not any(wanted):
            return (None,) * (1 + len(wanted))
        program, kept = derived(
            ctx.program, "gradient", (wanted, given), lambda: chosen(ctx.shapes, wanted)
        )
        inputs = dict(zip(ctx.saved, ctx.saved_tensors, strict=True))
        inputs.update(enumerate(map(_plain, chosen(gradients, given)), len(wanted)))
        found = iter(run(program, [inputs[k] for k in kept]))
        return None, *[next(found) if each else None for each in wanted]

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> tuple[Any, ...]:
        given = tuple(each is not None for each in tangents)
        reached = ctx.formula.reached(given)
        found: Any = iter(())
        if any(reached):
            shapes = [shape for shape, _, _ in chosen(ctx.result_types, reached)]
            program, kept = derived(ctx.program, "tangent", (given,), lambda: shapes)
            inputs = [*ctx.saved_tensors, *map(_with_memory, chosen(tangents, given))]
            found = iter(run(program, [inputs[k] for k in kept]))
        return tuple(
            next(found) if own else torch.zeros(shape, dtype=dtype, device=device) if may else None
            for own, may, (shape, dtype, device) in zip(
                reached, ctx.reached, ctx.result_types, strict=True
            )
        )


def _with_memory(tangent: Any) -> Any:
    return torch.zeros_like(tangent).clone() if tangent._is_zerotensor() else _plain(tangent)


class _Recorded(_Differentiable):
    @staticmethod
    def forward(ctx: Any, program: Program, *inputs: Any) -> tuple[Any, ...]:
        results = _compute(program, inputs)
        _prepare(ctx, program, inputs, results)
        return tuple(results)


class _Transformed(_Differentiable):
    """The same, in the form that torch.func needs, which costs more to call."""

    @staticmethod
    def forward(program: Program, *inputs: Any) -> tuple[Any, ...]:
        return tuple(_compute(program, inputs))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], results: tuple[Any, ...]) -> None:
        _prepare(ctx, inputs[0], inputs[1:], results)

    @staticmethod
    def vmap(info: Any, axes: Sequence[Any], program: Program, *inputs: Any) -> Any:
        results = run(*_batched(program, inputs, axes[1:], info.batch_size))
        return tuple(results), (0,) * len(results)


def _batched(program: Program, inputs: Sequence[Any], axes: Sequence[Any], size: Any) -> Any:
    def shapes() -> list[Any]:
        types = program.result_types() if isinstance(program, Stored) else program.results
        return [(size, *shape) for shape, _ in types]

    has_batch = tuple(axis is not None for axis in axes)
    whole, kept = derived(program, "batched", (has_batch, size), shapes)
    return whole, [inputs[k] if axes[k] is None else inputs[k].movedim(axes[k], 0) for k in kept]


def _run_kernel(program: str, inputs: list[Any], numbers: list[int], shapes: list[int]) -> Any:
    formula = formula_for(program, tuple(numbers))
    _require_types(formula.results, Stored(program, (), tuple(shapes)))
    with torch.no_grad():
        return running.run(formula, inputs)


@functools.lru_cache(256)
def _require_types(results: tuple[Any, ...], stored: Stored) -> None:
    found = [(shape, torch_dtype(dtype)) for shape, dtype in results]
    if found != stored.result_types():
        raise ValueError(
            f"the function gives {found}, but the graph expects {stored.result_types()}. If its "
            "shapes follow no one rule at all sizes, compile or export with static shapes."
        )


def _fake_kernel(program: str, inputs: list[Any], numbers: list[Any], shapes: list[Any]) -> Any:
    home = next((each for each in inputs if not each.is_cpu), inputs[0])
    types = Stored(program, (), tuple(shapes)).result_types()
    return [home.new_empty(shape, dtype=dtype) for shape, dtype in types]


def _autograd_kernel(program: str, inputs: list[Any], numbers: list[Any], shapes: list[Any]) -> Any:
    stored = Stored(program, tuple(numbers), tuple(shapes))
    if not _may_be_differentiated(inputs):
        return _compute(stored, inputs)
    if _are_transforms_active():
        raise NotImplementedError(
            "torch.func cannot differentiate a pyck program that was exported or traced: use "
            "torch.autograd, or the model itself"
        )
    return list(_Recorded.apply(stored, *inputs))


def _vmap_kernel(info: Any, axes: Any, program: str, inputs: list[Any], *numbers: Any) -> Any:
    stored = Stored(program, *map(tuple, numbers))
    results = _as_operator(*_batched(stored, inputs, axes[1], info.batch_size))
    return list(results), [0] * len(results)


_library.impl("run", _run_kernel, "CompositeExplicitAutograd")
_library.impl("run", _autograd_kernel, "Autograd")
if hasattr(torch.library, "register_vmap"):  # Before torch 2.5, only eager calls work.
    torch.library.register_fake("pyck::run", _fake_kernel, lib=_library)
    torch.library.register_vmap("pyck::run", _vmap_kernel, lib=_library)

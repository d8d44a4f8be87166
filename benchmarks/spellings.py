"""The few operations that pyck, NumPy, torch and numexpr spell differently, for each of them.

A job that is drawn from a seed is written once, with operators, indexing and one of these classes.
Each gives its library the quickest spelling that its users would write.
"""

import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import pyck
from fused_jobs import functional, numpy_dtype, torch

Widths = Sequence[tuple[int, int]]  # for the last axes


class NumPy:
    permute = staticmethod(np.transpose)
    flip = staticmethod(np.flip)
    maximum = staticmethod(np.maximum)
    tan = staticmethod(np.tan)
    tanh = staticmethod(np.tanh)
    roll = staticmethod(np.roll)
    concatenate = staticmethod(np.concatenate)
    stack = staticmethod(np.stack)

    def astype(self, x: Any, dtype: str) -> Any:
        return x.astype(numpy_dtype(dtype), copy=False)

    def finish(self, x: Any, dtype: str) -> Any:
        """A new C-contiguous array."""
        return np.asarray(x).astype(numpy_dtype(dtype), order="C", copy=not x.flags.owndata)

    def pad(self, x: Any, widths: Widths, mode: str) -> Any:
        return np.pad(x, [(0, 0)] * (x.ndim - len(widths)) + list(widths), mode)

    def windows(self, x: Any, axis: int, length: int, step: int) -> Any:
        every = (slice(None),) * axis + (slice(None, None, step),)
        return sliding_window_view(x, length, axis)[every]

    def repeat(self, x: Any, count: int) -> Any:
        """Along the last axis."""
        return np.repeat(x, count, -1)

    def reduce(self, name: str, x: Any, axis: Any, keepdims: bool = False) -> Any:
        """Narrow floats are summed in float32, as the other libraries do."""
        is_narrow = "float" in x.dtype.name and x.itemsize < 4
        options = {"dtype": np.float32} if is_narrow and name in ("mean", "var") else {}
        return getattr(np, name)(x, axis, keepdims=keepdims, **options)

    def softmax(self, x: Any, axis: int) -> Any:
        powers = np.exp(x - x.max(axis, keepdims=True))
        return powers / powers.sum(axis, keepdims=True, dtype="f8" if x.itemsize == 8 else "f4")

    def standardise(self, x: Any, axis: Any) -> Any:
        centred = x - self.reduce("mean", x, axis, True)
        return centred / np.sqrt(self.reduce("var", x, axis, True) + 1e-5)

    def layer_norm(self, x: Any, weight: Any, bias: Any) -> Any:
        return self.standardise(x, -1) * weight + bias

    def rms_norm(self, x: Any, weight: Any) -> Any:
        return x / np.sqrt(self.reduce("mean", x * x, -1, True) + 1e-5) * weight

    def take(self, x: Any, indices: Any, mode: str = "raise") -> Any:
        """Along the first axis."""
        return np.take(x, indices, 0, mode=mode)

    def relu(self, x: Any) -> Any:
        return self.maximum(x, 0)

    def silu(self, x: Any) -> Any:
        return x / (1 + np.exp(-x))

    def gelu(self, x: Any) -> Any:
        """NumPy has no erf. This form is within 0.001 of the exact one."""
        return x / (1 + np.exp(-1.5957691 * x * (1 + 0.044715 * x * x)))


class Reference(NumPy):
    """Holds narrow floats as float32 until the end, as pyck and torch.compile do."""

    def astype(self, x: Any, dtype: str) -> Any:
        return widened(super().astype(x, dtype))

    def reduce(self, name: str, x: Any, axis: Any, keepdims: bool = False) -> Any:
        """NumPy's own sums along an outer axis lose too much."""
        if name not in ("mean", "var"):
            return super().reduce(name, x, axis, keepdims)
        return getattr(np, name)(x, axis, np.float64, keepdims=keepdims)


def widened(x: np.ndarray) -> np.ndarray:
    return x.astype(np.float32) if "float" in x.dtype.name and x.itemsize < 4 else x


class Pyck(NumPy):
    relu = staticmethod(pyck.ops.relu)
    silu = staticmethod(pyck.ops.silu)
    gelu = staticmethod(pyck.ops.gelu)

    def astype(self, x: Any, dtype: str) -> Any:
        return x.astype(dtype)

    finish = astype


class Torch:
    def __getattr__(self, name: str) -> Callable[..., Any]:
        return getattr(functional if name in ("silu", "gelu") else torch, name)

    def astype(self, x: Any, dtype: str) -> Any:
        return x.to(getattr(torch, dtype))

    def finish(self, x: Any, dtype: str) -> Any:
        return x.to(getattr(torch, dtype), memory_format=torch.contiguous_format).contiguous()

    def flip(self, x: Any, axis: int) -> Any:
        return x.flip(axis)

    def pad(self, x: Any, widths: Widths, mode: str) -> Any:
        flat = [width for pair in reversed(widths) for width in pair]
        return functional.pad(x, flat, {"edge": "replicate", "wrap": "circular"}.get(mode, mode))

    def windows(self, x: Any, axis: int, length: int, step: int) -> Any:
        return x.unfold(axis, length, step)

    def repeat(self, x: Any, count: int) -> Any:
        return x.repeat_interleave(count, -1)

    def reduce(self, name: str, x: Any, axis: Any, keepdims: bool = False) -> Any:
        if name == "var":
            return x.var(axis, correction=0, keepdim=keepdims)
        if name == "mean" and not x.is_floating_point():
            return x.mean(axis, keepdims, dtype=torch.float32)
        return getattr(x, "amax" if name == "max" else name)(
            () if axis is None and name == "max" else axis, keepdims
        )

    def standardise(self, x: Any, axis: Any) -> Any:
        variance, mean = torch.var_mean(x, axis, correction=0, keepdim=True)
        return (x - mean) * torch.rsqrt(variance + 1e-5)

    def layer_norm(self, x: Any, weight: Any, bias: Any) -> Any:
        return functional.layer_norm(x, weight.shape, weight, bias)

    def rms_norm(self, x: Any, weight: Any) -> Any:
        return functional.rms_norm(x, weight.shape, weight, 1e-5)

    def take(self, x: Any, indices: Any, mode: str = "raise") -> Any:
        flat = indices.reshape(-1)
        rows = x.index_select(0, flat.int() if flat.itemsize < 4 else flat)
        return rows.view(*indices.shape, *x.shape[1:])


class _Formula:
    """numexpr's text and operands. A move applies to every operand."""

    _names = (f"v{k}" for k in itertools.count())

    def __init__(self, text: str, operands: dict[str, np.ndarray]) -> None:
        self.text, self.operands = text, operands
        self.shape = np.broadcast_shapes(*(each.shape for each in operands.values()))
        self.ndim = len(self.shape)

    @classmethod
    def of(cls, value: Any) -> "_Formula":
        if isinstance(value, _Formula):
            return value
        if isinstance(value, int):
            return cls(str(value), {})
        # As a Python float, it would make the arithmetic float64.
        array, name = (
            np.asarray(value, "f4" if isinstance(value, float) else None),
            next(cls._names),
        )
        if array.dtype.name not in ("float32", "float64", "uint8", "int16", "int32"):
            raise NotImplementedError(f"numexpr has no {array.dtype}")
        return cls(name, {name: array})

    @classmethod
    def call(cls, template: str, *values: Any) -> "_Formula":
        parts = [cls.of(value) for value in values]
        operands = {name: array for part in parts for name, array in part.operands.items()}
        return cls(template.format(*(part.text for part in parts)), operands)

    def moved(self, move: Callable[[np.ndarray], np.ndarray]) -> "_Formula":
        text, operands = self.text, {}
        for old, array in self.operands.items():
            name = next(self._names)
            text = re.sub(rf"\b{old}\b", name, text)
            operands[name] = move(np.broadcast_to(array, self.shape)) if array.ndim else array
        return _Formula(text, operands)

    def __getitem__(self, key: Any) -> "_Formula":
        return self.moved(lambda x: x[key])

    def reshape(self, *shape: int) -> "_Formula":
        return self.moved(lambda x: x.reshape(shape))

    def __neg__(self) -> "_Formula":
        return self.call("(-{})", self)


for _name, _symbol in {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "pow": "**",
    "floordiv": "//",
    "rshift": ">>",
    "lshift": "<<",
    "or": "|",
}.items():
    _template = f"({{}} {_symbol} {{}})"
    setattr(_Formula, f"__{_name}__", lambda a, b, t=_template: a.call(t, a, b))
    setattr(_Formula, f"__r{_name}__", lambda b, a, t=_template: b.call(t, a, b))


class NumExpr:
    """It only computes, so NumPy makes the moves that strides cannot."""

    wrap = staticmethod(_Formula.of)

    def __getattr__(self, name: str) -> Callable[..., _Formula]:
        templates = {
            "maximum": "where({0} > {1}, {0}, {1})",
            "relu": "where({0} > 0, {0}, 0)",
            "silu": "({0} / (1 + exp(-{0})))",
            "tan": "tan({})",
            "tanh": "tanh({})",
        }
        if name in templates:
            return lambda *values: _Formula.call(templates[name], *values)
        return lambda x, *options: x.moved(lambda array: getattr(NumPy(), name)(array, *options))

    def astype(self, x: _Formula, dtype: str) -> _Formula:
        return x * 1.0 if dtype == "float32" else x

    def finish(self, x: _Formula, dtype: str) -> np.ndarray:
        import numexpr

        out = np.empty(x.shape, numpy_dtype(dtype))
        return numexpr.evaluate(x.text, x.operands, out=out, casting="unsafe")

    def concatenate(self, *values: Any) -> NoReturn:
        raise NotImplementedError("numexpr has no erf, and cannot join")

    gelu = concatenate

"""The `fused` suite: each job as pyck and as its peers would be asked for it.

    job = JOBS["swiglu"].scaled(1 / 16)
    inputs = job.make_inputs("cuda")
    assert job.is_right(inputs, job.pyck(*inputs))

Every version allocates its result. The inputs are torch tensors, so running a job needs torch.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import ml_dtypes
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import pyck

try:
    import torch
    from torch.nn import functional
except ImportError:
    torch = functional = None

SUITE = "fused"
E4M3FN_MAX = 448

_CHECKED_AT_ONCE = 2**21


@dataclass(frozen=True)
class Input:
    """Its values are uniform from `low` to `high`."""

    dtype: str
    shape: tuple[int, ...]
    low: float = -4
    high: float = 4

    def empty(self, device: str) -> Any:
        return torch.empty(self.shape, dtype=getattr(torch, self.dtype), device=device)

    def make(self, device: str, seed: int) -> Any:
        generator = torch.Generator(device).manual_seed(seed)
        tensor = self.empty(device)
        if tensor.is_floating_point() and tensor.itemsize == 1:  # torch cannot draw these.
            return replace(self, dtype="float16").make(device, seed).to(tensor.dtype)
        fill = tensor.uniform_ if tensor.is_floating_point() else tensor.random_
        return fill(self.low, self.high, generator=generator)

    def __str__(self) -> str:
        return f"{self.dtype} {'x'.join(map(str, self.shape))}"


@dataclass(frozen=True)
class FusedJob:
    name: str
    inputs: tuple[Input, ...]
    pyck: Callable[..., Any]
    torch: Callable[..., Any]
    numpy: Callable[..., Any]
    numexpr: Callable[..., Any] | None = None
    # How far a result may be from torch's, in units of its type's epsilon. 0: not at all.
    tolerance: float = 0
    suite: str = SUITE

    def scaled(self, factor: float) -> "FusedJob":
        """The job with the first axis of its largest inputs that much as long."""
        largest = self.inputs[0].shape
        shape = (max(round(largest[0] * factor), 1), *largest[1:])
        inputs = (replace(x, shape=shape) if x.shape == largest else x for x in self.inputs)
        return replace(self, inputs=tuple(inputs))

    def recipe(self) -> Callable[[], "FusedJob"]:
        """Makes the job again in another process, where its lambdas cannot travel."""
        return partial(_job_with, self.name, self.inputs)

    def empty_inputs(self, device: str) -> list[Any]:
        return [x.empty(device) for x in self.inputs]

    def make_inputs(self, device: str) -> list[Any]:
        return [x.make(device, seed) for seed, x in enumerate(self.inputs)]

    @cached_property
    def nbytes(self) -> int:
        """The size of a plain copy that reads and writes as many bytes in all."""
        shapes_only = self.empty_inputs("meta")
        return sum(x.nbytes for x in (*shapes_only, *_each(self.torch(*shapes_only)))) // 2

    def is_right(self, inputs: list[Any], results: Any) -> bool:
        """Whether the results are contiguous and hold what is expected."""
        return self.agree(results, self.expected(inputs))

    def expected(self, inputs: list[Any]) -> Any:
        return self.torch(*inputs)

    def agree(self, results: Any, eager_results: Any) -> bool:
        pairs = zip(map(as_tensor, _each(results)), _each(eager_results), strict=True)
        return all(self._matches(actual, expected) for actual, expected in pairs)

    def _matches(self, actual: Any, expected: Any) -> bool:
        if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
            return False
        if not actual.is_contiguous():
            return False
        if torch.equal(*(x.view(-1).view(torch.uint8) for x in (actual, expected))):
            return True
        wide = torch.float64 if expected.dtype == torch.float64 else torch.float32
        parts = (x.view(-1).split(_CHECKED_AT_ONCE) for x in (actual, expected))
        pairs = zip(*parts, strict=True)
        return all(self._is_close(a.to(wide), b.to(wide), expected.dtype) for a, b in pairs)

    def _is_close(self, actual: Any, expected: Any, dtype: Any) -> bool:
        relative = self.tolerance * torch.finfo(dtype).eps
        # A difference of two numbers near 1 keeps their rounding errors, however small it is.
        absolute = self.tolerance * 8 * torch.finfo(torch.float32).eps
        return torch.allclose(actual, expected, relative, absolute)

    def __str__(self) -> str:
        counts = [(x, len(list(same))) for x, same in itertools.groupby(self.inputs)]
        return ", ".join(", ".join([str(x)] * n) if n < 4 else f"{n} of {x}" for x, n in counts)


def _job_with(name: str, inputs: tuple[Input, ...]) -> FusedJob:
    return replace(JOBS[name], inputs=inputs)


def _each(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def as_ndarray(tensor: Any) -> np.ndarray:
    bits = tensor.view(getattr(torch, f"int{8 * tensor.itemsize}")).numpy()
    return bits.view(numpy_dtype(str(tensor.dtype).removeprefix("torch.")))


def as_tensor(array: Any) -> Any:
    if not isinstance(array, np.ndarray):
        return array
    return torch.from_numpy(array.view(f"u{array.itemsize}")).view(getattr(torch, array.dtype.name))


def numpy_dtype(name: str) -> Any:
    return getattr(ml_dtypes, name, name)


def _numexpr(formula: str, shape: tuple[int, ...], dtype: str, **operands: Any) -> np.ndarray:
    import numexpr

    return numexpr.evaluate(formula, operands, out=np.empty(shape, dtype), casting="same_kind")


def _contiguous(tensor: Any, dtype: Any) -> Any:
    """One pass, where .to(dtype).contiguous() would make two."""
    return tensor.to(dtype, memory_format=torch.contiguous_format)


@pyck.fuse
def _image_ingest(x: Any, mean: Any, std: Any) -> Any:
    return ((x.astype("float32") / 255 - mean) / std).permute(0, 3, 1, 2).astype("float16")


def _image_ingest_torch(x: Any, mean: Any, std: Any) -> Any:
    return _contiguous(((x / 255 - mean) / std).permute(0, 3, 1, 2), torch.float16)


def _image_ingest_numpy(x: Any, mean: Any, std: Any) -> Any:
    return ((x / np.float32(255) - mean) / std).transpose(0, 3, 1, 2).astype("float16", order="C")


def _image_ingest_numexpr(x: Any, mean: Any, std: Any) -> Any:
    x, mean, std = x.transpose(0, 3, 1, 2), mean[:, None, None], std[:, None, None]
    return _numexpr("(x/k - m) / s", x.shape, "float16", x=x, k=np.float32(255), m=mean, s=std)


@pyck.fuse
def _fp8_both(x: Any, scale: Any) -> Any:
    small = (x * scale).astype(torch.float8_e4m3fn, saturate=True)
    return small, small.T


def _fp8_both_torch(x: Any, scale: Any) -> Any:
    small = (x * scale).clamp(-E4M3FN_MAX, E4M3FN_MAX).to(torch.float8_e4m3fn)
    return small, small.T.contiguous()


def _fp8_both_numpy(x: Any, scale: Any) -> Any:
    small = (x * scale).clip(-E4M3FN_MAX, E4M3FN_MAX).astype(numpy_dtype("float8_e4m3fn"))
    return small, small.T.copy()


def _bias_relu_numexpr(x: Any, bias: Any) -> Any:
    x = x.transpose(0, 2, 3, 1)
    return _numexpr("where(x + b < 0, 0, x + b)", x.shape, "float16", x=x, b=bias)


def _tile_padding(x: Any) -> tuple[int, int]:
    return -x.shape[0] % 16, -x.shape[1] % 32


@pyck.fuse
def _pad_tile(x: Any) -> Any:
    rows, columns = _tile_padding(x)
    return x.pad([(0, rows), (0, columns)]).rearrange("(m i) (n j) -> m n i j", i=16, j=32)


def _pad_tile_torch(x: Any) -> Any:
    rows, columns = _tile_padding(x)
    padded = functional.pad(x, (0, columns, 0, rows))
    return padded.view(-1, 16, padded.shape[1] // 32, 32).transpose(1, 2).contiguous()


def _pad_tile_numpy(x: Any) -> Any:
    rows, columns = _tile_padding(x)
    padded = np.pad(x, [(0, rows), (0, columns)])
    return padded.reshape(-1, 16, padded.shape[1] // 32, 32).swapaxes(1, 2).copy()


_AROUND_THE_IMAGE = [(0, 0), (1, 1), (1, 1), (0, 0)]


@pyck.fuse
def _im2col(x: Any) -> Any:
    patches = x.pad(_AROUND_THE_IMAGE).windows((3, 3), axis=(1, 2))
    return patches.rearrange("n h w c i j -> (n h w) (i j c)")


def _im2col_torch(x: Any) -> Any:
    patches = functional.pad(x, (0, 0, 1, 1, 1, 1)).unfold(1, 3, 1).unfold(2, 3, 1)
    return patches.permute(0, 1, 2, 4, 5, 3).reshape(-1, 9 * x.shape[3])


def _im2col_numpy(x: Any) -> Any:
    patches = sliding_window_view(np.pad(x, _AROUND_THE_IMAGE), (3, 3), axis=(1, 2))
    return patches.transpose(0, 1, 2, 4, 5, 3).reshape(-1, 9 * x.shape[3])


_JOBS = (
    FusedJob(
        "image_ingest",
        (
            Input("uint8", (1024, 224, 224, 3), 0, 256),
            Input("float32", (3,), 0.4, 0.5),
            Input("float32", (3,), 0.2, 0.3),
        ),
        pyck=_image_ingest,
        torch=_image_ingest_torch,
        numpy=_image_ingest_numpy,
        numexpr=_image_ingest_numexpr,
        tolerance=1,  # On a GPU, torch multiplies by 1/255.
    ),
    FusedJob(
        "cast_transpose",
        (Input("float32", (8192, 8192)),),
        pyck=lambda x: pyck.permute(x, dtype=torch.bfloat16),
        torch=lambda x: _contiguous(x.T, torch.bfloat16),
        numpy=lambda x: x.T.astype(numpy_dtype("bfloat16"), order="C"),
    ),
    FusedJob(
        "fp8_both",
        (Input("bfloat16", (16384, 8192)), Input("float32", (1,), 120, 130)),
        pyck=_fp8_both,
        torch=_fp8_both_torch,
        numpy=_fp8_both_numpy,
    ),
    FusedJob(
        "bias_relu_nhwc",
        (Input("float16", (128, 256, 56, 56)), Input("float16", (256,))),
        pyck=pyck.fuse(lambda x, bias: pyck.ops.relu(x.permute(0, 2, 3, 1) + bias)),
        torch=lambda x, bias: torch.relu(x.permute(0, 2, 3, 1) + bias).contiguous(),
        numpy=lambda x, bias: np.maximum(x.transpose(0, 2, 3, 1) + bias, 0, order="C"),
        numexpr=_bias_relu_numexpr,
    ),
    FusedJob(
        "antisymmetrise",
        (Input("float64", (28, 28, 200, 200)),),
        pyck=pyck.fuse(lambda t: 2 * t - t.mT),
        torch=lambda t: 2 * t - t.mT,
        numpy=lambda t: 2 * t - t.mT,
        numexpr=lambda t: _numexpr("2*t - u", t.shape, "float64", t=t, u=t.mT),
    ),
    FusedJob(
        "swiglu",
        (Input("bfloat16", (8192, 14336)),) * 2,
        pyck=pyck.fuse(lambda a, b: pyck.ops.silu(a) * b),
        torch=lambda a, b: functional.silu(a) * b,
        numpy=lambda a, b: (a / (1 + np.exp(-a, dtype="float32")) * b).astype(a.dtype),
        tolerance=2,  # Eager torch rounds twice.
    ),
    FusedJob(
        "pad_tile",
        (Input("float16", (14328, 8168)),),
        pyck=_pad_tile,
        torch=_pad_tile_torch,
        numpy=_pad_tile_numpy,
    ),
    FusedJob(
        "im2col",
        (Input("float16", (64, 56, 56, 64)),),
        pyck=_im2col,
        torch=_im2col_torch,
        numpy=_im2col_numpy,
    ),
)
JOBS = {job.name: job for job in _JOBS}

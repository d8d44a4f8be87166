"""How pyck and each peer are asked for a job, and which peers can run here."""

import importlib.util
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import pyck
import transposers
from cases import Case
from devices import Device
from fused_jobs import FusedJob, as_ndarray
from results import PYCK

for _name, _value in {
    # JAX would otherwise take most of the GPU's memory when it starts.
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "JAX_COMPILATION_CACHE_DIR": str(Path(__file__).resolve().parents[1] / ".benchmarks" / "jax"),
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    # Or torch.compile would start a pool of processes, while something else is timed.
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}.items():
    os.environ.setdefault(_name, _value)

# Launches one job, and returns what will hold its result.
Job = Callable[[], Any]


@dataclass(frozen=True)
class Contender:
    """`prepare` takes a Device and a Case; or, for the fused suite, a FusedJob and its inputs.

    `precompile` takes the device's name and the case, and fills the peer's cache on the disk. It
    does so on `share_of_cores`. A peer that is no module says for itself why it `is_missing`.
    """

    name: str
    module: str
    devices: tuple[str, ...]
    prepare: Callable[[Any, Any], Job]
    precompile: Callable[[str, Any], object] | None = None
    share_of_cores: float = 0
    is_missing: Callable[[], str | None] | None = None

    def why_missing(self) -> str | None:
        if self.is_missing:
            return self.is_missing()
        return None if importlib.util.find_spec(self.module) else f"{self.module} is not installed"


def _pyck(device: Device, case: Case) -> Job:
    x, out = device.arrays(case)
    return lambda: pyck.permute(x, case.axes, out=out)


def _with_copyto(library: Any, device: Device, case: Case) -> Job:
    x, out = map(library.asarray, device.arrays(case))

    def job() -> Any:
        library.copyto(out, x.transpose(case.axes))
        return out

    return job


def _numpy(device: Device, case: Case) -> Job:
    return _with_copyto(np, device, case)


def _cupy(device: Device, case: Case) -> Job:
    import cupy

    return _with_copyto(cupy, device, case)


def _precompile_cupy(device: str, case: Case) -> None:
    import cupy

    x = cupy.empty((2,) * len(case.shape), case.dtype)  # Its kernels serve any lengths.
    cupy.copyto(cupy.empty_like(x), x.transpose(case.axes))


def _torch(device: Device, case: Case) -> Job:
    import torch

    x, out = map(torch.as_tensor, device.arrays(case))
    return lambda: out.copy_(x.permute(case.axes))


def _compiled(function: Callable[..., Any], inputs: list[Any], backend: Any = "inductor") -> Job:
    import torch

    torch.compiler.reset()  # After a few shapes it would stop compiling this function.
    job = partial(torch.compile(function, dynamic=False, fullgraph=True, backend=backend), *inputs)
    job()
    return job


def _compile_only(graph: Any, inputs: list[Any]) -> Callable[..., Any]:
    """A back end that runs nothing: a first run tunes the kernels, which needs a quiet device."""
    import torch

    torch._dynamo.lookup_backend("inductor")(graph, inputs)
    return lambda *_: [None] * len(graph.graph.output_node().args[0])


def _permuting(case: Case) -> Callable[[Any], Any]:
    if case.dtype.kind == "c":
        raise NotImplementedError("torch.compile generates no code for complex numbers")
    axes = case.axes
    return lambda x: x.permute(axes).contiguous()


def _torch_compile(device: Device, case: Case) -> Job:
    return _compiled(_permuting(case), [device.arrays(case)[0]])


def _precompile_torch(device: str, case: Case) -> None:
    import torch

    x = torch.empty(case.shape, dtype=getattr(torch, case.dtype.name), device=device)
    _compiled(_permuting(case), [x], _compile_only)


def _precompile_jax(device: str, case: Case) -> Callable[[Any], Any]:
    import jax

    jax.config.update("jax_enable_x64", True)
    sharding = jax.sharding.SingleDeviceSharding(jax.devices(device)[0])
    x = jax.ShapeDtypeStruct(case.shape, case.dtype, sharding=sharding)
    return jax.jit(lambda x: x.transpose(case.axes)).lower(x).compile()


def _jax(device: Device, case: Case) -> Job:
    import jax

    compiled = _precompile_jax(device.name, case)
    return partial(compiled, jax.dlpack.from_dlpack(device.arrays(case)[0]))


def _precompile_pyck(device: str, job: FusedJob) -> None:
    if device != "cpu":
        job.pyck(*job.empty_inputs(device))


def _precompile_fused(device: str, job: FusedJob) -> None:
    _compiled(job.torch, job.empty_inputs(device), _compile_only)


def _fused_numexpr(job: FusedJob, inputs: list[Any]) -> Job:
    if job.numexpr is None:
        raise NotImplementedError(
            "numexpr has no bfloat16 or fp8, and does not pad, join or gather"
        )
    return partial(job.numexpr, *map(as_ndarray, inputs))


PERMUTING = (
    Contender(PYCK, "pyck", ("cpu", "cuda"), _pyck),
    Contender("numpy", "numpy", ("cpu",), _numpy),
    Contender("torch", "torch", ("cpu", "cuda"), _torch),
    Contender("cupy", "cupy", ("cuda",), _cupy, _precompile_cupy, 1 / 16),
    Contender("jax", "jax", ("cuda",), _jax, _precompile_jax, 3 / 16),
    Contender("torch.compile", "torch", ("cuda",), _torch_compile, _precompile_torch, 3 / 4),
    Contender("HPTT", "", ("cpu",), transposers.hptt, is_missing=transposers.hptt_is_missing),
    Contender(
        "cuTENSOR", "", ("cuda",), transposers.cutensor, is_missing=transposers.cutensor_is_missing
    ),
)
FUSING = (
    Contender(
        PYCK, "pyck", ("cpu", "cuda"), lambda job, x: partial(job.pyck, *x), _precompile_pyck, 1 / 4
    ),
    Contender("numpy", "numpy", ("cpu",), lambda job, x: partial(job.numpy, *map(as_ndarray, x))),
    Contender("numexpr", "numexpr", ("cpu",), _fused_numexpr),
    Contender("torch", "torch", ("cpu", "cuda"), lambda job, x: partial(job.torch, *x)),
    Contender(
        "torch.compile",
        "torch",
        ("cpu", "cuda"),
        lambda job, x: _compiled(job.torch, x),
        _precompile_fused,
        3 / 4,
    ),
)

"""How pyck and each peer are asked for a job, and which peers can run here."""

import importlib.util
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import pyck
from cases import Case
from devices import Device
from fused_jobs import FusedJob, as_ndarray

# JAX would otherwise take most of the GPU's memory when it starts.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# Launches one job, and returns what will hold its result.
Job = Callable[[], Any]


@dataclass(frozen=True)
class Contender:
    """`prepare` takes a Device and a Case; or, for the fused suite, a FusedJob and its inputs."""

    name: str
    module: str
    devices: tuple[str, ...]
    prepare: Callable[[Any, Any], Job]

    def is_installed(self) -> bool:
        return importlib.util.find_spec(self.module) is not None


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


def _torch(device: Device, case: Case) -> Job:
    import torch

    x, out = (torch.as_tensor(array, device=device.name) for array in device.arrays(case))
    return lambda: out.copy_(x.permute(case.axes))


def _torch_compile(device: Device, case: Case) -> Job:
    import torch

    if case.dtype.kind == "c":
        raise NotImplementedError("torch.compile generates no code for complex numbers")
    x = torch.as_tensor(device.arrays(case)[0], device=device.name)
    axes = case.axes
    torch.compiler.reset()  # After a few shapes it would stop compiling this function.
    compiled = torch.compile(lambda x: x.permute(axes).contiguous(), dynamic=False, fullgraph=True)
    return lambda: compiled(x)


def _jax(device: Device, case: Case) -> Job:
    import jax

    jax.config.update("jax_enable_x64", True)
    x = jax.device_put(device.host_input(case), jax.devices(device.name)[0])
    jitted = jax.jit(lambda x: x.transpose(case.axes))
    return lambda: jitted(x)


def _fused_torch_compile(job: FusedJob, inputs: list[Any]) -> Job:
    import torch

    torch.compiler.reset()
    return partial(torch.compile(job.torch, dynamic=False, fullgraph=True), *inputs)


def _fused_numexpr(job: FusedJob, inputs: list[Any]) -> Job:
    if job.numexpr is None:
        raise NotImplementedError("numexpr has no bfloat16 or fp8, and does not pad")
    return partial(job.numexpr, *map(as_ndarray, inputs))


PYCK = "pyck"
PERMUTING = (
    Contender(PYCK, "pyck", ("cpu", "cuda"), _pyck),
    Contender("numpy", "numpy", ("cpu",), _numpy),
    Contender("torch", "torch", ("cpu", "cuda"), _torch),
    Contender("cupy", "cupy", ("cuda",), _cupy),
    Contender("jax", "jax", ("cuda",), _jax),
    Contender("torch.compile", "torch", ("cuda",), _torch_compile),
)
FUSING = (
    Contender(PYCK, "pyck", ("cpu", "cuda"), lambda job, x: partial(job.pyck, *x)),
    Contender("numpy", "numpy", ("cpu",), lambda job, x: partial(job.numpy, *map(as_ndarray, x))),
    Contender("numexpr", "numexpr", ("cpu",), _fused_numexpr),
    Contender("torch", "torch", ("cpu", "cuda"), lambda job, x: partial(job.torch, *x)),
    Contender("torch.compile", "torch", ("cpu", "cuda"), _fused_torch_compile),
)

"""How pyck and each peer are asked for a permute, and which peers can run here."""

import importlib.util
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import pyck
from cases import Case
from devices import Device

# JAX would otherwise take most of the GPU's memory when it starts.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# Launches one permute, and returns the array that will hold its result.
Job = Callable[[], Any]


@dataclass(frozen=True)
class Contender:
    name: str
    module: str
    devices: tuple[str, ...]
    prepare: Callable[[Device, Case], Job]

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


PYCK = Contender("pyck", "pyck", ("cpu", "cuda"), _pyck)
PEERS = (
    Contender("numpy", "numpy", ("cpu",), _numpy),
    Contender("torch", "torch", ("cpu", "cuda"), _torch),
    Contender("cupy", "cupy", ("cuda",), _cupy),
    Contender("jax", "jax", ("cuda",), _jax),
    Contender("torch.compile", "torch", ("cuda",), _torch_compile),
)

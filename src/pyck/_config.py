"""What this installation holds, and what this machine can run."""

import sys

import numpy as np

from pyck._ext import __version__
from pyck._runtime import loader
from pyck._runtime.thread_count import get_num_threads


def available_backends() -> tuple[str, ...]:
    """The back ends that work in this process, of "cpu" and "cuda". Starts the CUDA driver."""
    available = []
    for name, load in (("cpu", loader.cpu), ("cuda", loader.cuda)):
        try:
            load()
        except RuntimeError:
            continue
        available.append(name)
    return tuple(available)


def get_include() -> str:
    """The folder to give a C++ compiler so that it finds pyck's `ck/` headers."""
    return loader.INCLUDE_FOLDER


def show_config() -> None:
    """Prints versions, back ends and devices, and why any back end is missing."""
    print(f"pyck {__version__}, NumPy {np.__version__}, Python {sys.version.split()[0]}")
    for name, describe in (("cpu", _describe_cpu), ("cuda", _describe_cuda)):
        try:
            print(f"{name}: {describe()}")
        except (RuntimeError, ValueError, MemoryError) as error:
            print(f"{name}: unavailable: {error}")
    print(f"headers: {get_include()}")


def _describe_cpu() -> str:
    backend = loader.cpu().backend
    return (
        f"{backend.name}, built by {backend.compiler}\n"
        f"  threads: {get_num_threads()}\n"
        f"  runnable levels: {', '.join(loader.runnable_cpu_levels())}"
    )


def _describe_cuda() -> str:
    backend = loader.cuda()
    lines = [f"{backend.name}, built by {backend.compiler}"]
    for device in map(backend.device, range(backend.device_count)):
        why = loader.why_unusable(device)
        lines.append(f"  device {device.index}: {device.describe()}" + (f": {why}" if why else ""))
    return "\n".join(lines)

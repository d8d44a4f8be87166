"""Chooses the back-end libraries and opens each on first use."""

import contextlib
import ctypes
import os
import re
from collections.abc import Iterator

from pyck import _ext
from pyck._runtime import shared_libraries
from pyck._runtime.cuda_images import why_not_runnable
from pyck._runtime.thread_count import get_num_threads

# Beside the extension, which an editable install keeps apart from the Python sources.
PACKAGE_FOLDER = os.path.dirname(os.path.abspath(_ext.__file__))
INCLUDE_FOLDER = os.path.join(PACKAGE_FOLDER, "include")

_X86_LEVELS = ("x86-64-v2", "x86-64-v3", "x86-64-v4")
_CPU_LEVELS = (*_X86_LEVELS, "neon")
_CUDA_LIBRARIES = ("cuda", "cuda-emulation")
_REINSTALL = "reinstall pyck"

_opened: dict[str, _ext.Backend] = {}
_ports: dict[tuple[str, _ext.Device], _ext.Backend] = {}
_cuda: _ext.Backend | None = None


def cpu() -> _ext.Device:
    """The device that moves host arrays."""
    if (device := _ext.get_cpu()) is None:
        device = _open_cpu(_choose_cpu_level())
        _ext.set_cpu(device)
    return device


def cuda() -> _ext.Backend:
    """The back end that moves device arrays. Raises RuntimeError, saying why, if there is none."""
    global _cuda
    if _cuda is None:
        _cuda = _open_cuda("cuda")
    _cuda.require_enabled()
    return _cuda


def port(name: str, device: _ext.Device) -> _ext.Backend:
    """The library of that name's fixed instances for the back end of `device`."""
    device.backend.require_enabled()
    found = _ports.get((name, device))
    if found is None:
        found = _ports[name, device] = _open(f"{name}-{device.backend.name}")
    return found


@contextlib.contextmanager
def using(name: str) -> Iterator[None]:
    """Makes the named library serve its target, in every thread. For tests and benchmarks."""
    global _cuda
    previous_cpu, previous_cuda = _ext.get_cpu(), _cuda
    if name in _CUDA_LIBRARIES:
        _cuda = _open_cuda(name)
    else:
        _ext.set_cpu(_open_cpu(_runnable_level(name, "the CPU level")))
    try:
        yield
    finally:
        if name in _CUDA_LIBRARIES:
            _cuda = previous_cuda
        else:
            _ext.set_cpu(previous_cpu)


def is_built(name: str) -> bool:
    return os.path.isfile(library_path(name))


def runnable_cpu_levels() -> tuple[str, ...]:
    """The levels that are built and that this processor can run, the best last."""
    x86_level = _ext.x86_64_level()
    supported = _X86_LEVELS[: x86_level - 1] if x86_level else ("neon",)
    return tuple(level for level in supported if is_built(level))


def library_path(name: str) -> str:
    return os.path.join(PACKAGE_FOLDER, "lib", f"libpyck_{name}.so")


def _choose_cpu_level() -> str:
    if wanted := os.environ.get("PYCK_CPU_LEVEL", "").strip():
        return _runnable_level(wanted, "PYCK_CPU_LEVEL")
    if levels := runnable_cpu_levels():
        return levels[-1]
    built = ", ".join(filter(is_built, _CPU_LEVELS)) or "none"
    raise RuntimeError(
        f"this processor can run none of pyck's CPU back ends (installed: {built}). "
        "pyck needs x86-64-v2 or AArch64; on such a machine, reinstall it."
    )


def _runnable_level(wanted: str, setting: str) -> str:
    name = wanted.lower().replace("_", "-")
    level = next((level for level in _CPU_LEVELS if level in (name, f"x86-64-{name}")), None)
    if level is None:
        raise ValueError(f"{setting} is {wanted!r}, but must be one of {', '.join(_CPU_LEVELS)}")
    runnable = runnable_cpu_levels()
    if level not in runnable:
        why = "this processor cannot run it" if is_built(level) else "pyck was built without it"
        raise RuntimeError(f"{setting} is {wanted!r}, but {why}. Use one of {', '.join(runnable)}.")
    return level


def _open_cpu(level: str) -> _ext.Device:
    get_num_threads()  # Settles the default before the first job reads it.
    return _open(level).device(0)


def _open_cuda(name: str) -> _ext.Backend:
    if not is_built(name):
        raise RuntimeError(
            f"pyck was built without its {name} back end. "
            "Reinstall it from source with nvcc on PATH."
        )
    shared_libraries.load(library_path(name), _REINSTALL)  # Its errors are not the GPU's.
    try:
        backend = _open(name)
    except RuntimeError as error:
        raise RuntimeError(
            f"pyck cannot use CUDA: {error}. Check that nvidia-smi shows a GPU."
        ) from None
    reasons = [why_unusable(backend.device(index)) for index in range(backend.device_count)]
    if all(reasons):
        raise RuntimeError(f"pyck cannot use CUDA: {reasons[0]}")
    return backend


def why_unusable(device: _ext.Device) -> str | None:
    backend = device.backend
    if not (nvcc := re.match(r"nvcc (\d+)\.(\d+)", backend.compiler)):
        return None  # The emulation.
    toolkit = int(nvcc[1]), int(nvcc[2])
    return why_not_runnable(
        backend.architectures, toolkit, backend.driver_version, device.architecture()
    )


def _open(name: str) -> _ext.Backend:
    if name in _opened:
        return _opened[name]
    path = library_path(name)
    try:
        get_backend = _ext.making_room(shared_libraries.load, path, _REINSTALL).pyck_get_backend
    except AttributeError as error:
        raise RuntimeError(f"cannot load {path} ({error}); {_REINSTALL}") from None
    get_backend.restype = ctypes.c_void_p
    table = get_backend()
    version = ctypes.c_uint32.from_address(table).value
    if version != _ext.ABI_VERSION:
        raise RuntimeError(
            f"{path} has ABI version {version}, but this pyck needs {_ext.ABI_VERSION}; "
            f"{_REINSTALL}"
        )
    # Threads may race to here. All get the same object, and no lock can be inherited by a fork.
    return _opened.setdefault(name, _ext.Backend(table))


def _disable_cuda_after_fork() -> None:
    for name in _opened.keys() & _CUDA_LIBRARIES:
        _opened[name].disabled_because = (
            "CUDA cannot be used in a process forked from one that has used it. "
            "Start the process with multiprocessing's 'spawn' method."
        )


os.register_at_fork(after_in_child=_disable_cuda_after_fork)

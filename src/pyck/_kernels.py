"""The CUDA kernels that plans ask for: from this process, from the disk, or from the compiler."""

import collections
import functools
import hashlib
import importlib
import os
import warnings
from collections.abc import Callable, Sequence
from types import ModuleType

from pyck import _disk_cache, _nvrtc
from pyck._config import get_include
from pyck._ext import Device

_EMULATED = 0  # As an architecture.
_NO_NVRTC = (
    "this expression needs a CUDA kernel that is compiled at run time, but NVRTC 12 or later was "
    "not found. Install it with: pip install nvidia-cuda-nvrtc (or nvidia-cuda-nvrtc-cu12, if "
    "the driver is older than CUDA 13), or set CUDA_HOME to a CUDA toolkit."
)
_CHECK_NVRTC = "Check that {} suits this GPU, and is not of a later major version than the driver."

# How many kernels this process has "compiled", and how many it has "read" from the disk.
counts: collections.Counter[str] = collections.Counter()

# By architecture and source. A kernel is never unloaded, since a CUDA graph may hold it.
_loaded: dict[tuple[int, str], int] = {}


def kernels_for(device: Device, requests: Sequence[tuple[str, bool]]) -> list[int]:
    """A handle for each (source, required), or 0 for an optional one that cannot be compiled."""
    architecture = device.architecture()
    missing = {source for source, _ in requests if (architecture, source) not in _loaded}
    is_required = any(required and source in missing for source, required in requests)
    compiler = _compiler_for(architecture)
    if missing and (path := compiler.find()):
        try:
            for source, image in images_of(compiler, path, architecture, missing).items():
                loadable = compiler.entry_point(image) if architecture == _EMULATED else image
                _loaded[architecture, source] = device.load_kernel(loadable)
        except RuntimeError as error:
            if is_required:
                raise RuntimeError(f"{error}\n{_CHECK_NVRTC.format(path)}") from None
            warnings.warn(f"pyck uses a slower kernel: {error}", RuntimeWarning, stacklevel=2)
    elif is_required:
        raise RuntimeError(_NO_NVRTC)
    return [_loaded.get((architecture, source), 0) for source, _ in requests]


def compile_with_nvrtc(source: str, architecture: str = "sm_90") -> bytes:
    """Needs no GPU, and uses no cache. For tests."""
    if (path := _nvrtc.find()) is None:
        raise RuntimeError(_NO_NVRTC)
    return _nvrtc.compile_source(path, source, int(architecture.removeprefix("sm_")), get_include())


def images_of(
    compiler: ModuleType, path: str, architecture: int, sources: set[str]
) -> dict[str, bytes]:
    include, status = get_include(), os.stat(path)
    # The compiler is known by its file, since loading it would cost more than all the rest.
    setting = f"{path} {status.st_size} {status.st_mtime_ns} {compiler.OPTIONS} {architecture}"
    keys = {each: _disk_cache.key_of(setting, _digest_of(include), each) for each in sources}
    images = {source: image for source, key in keys.items() if (image := _disk_cache.load(key))}
    counts["read"] += len(images)

    def build(source: str) -> None:
        images[source] = compiler.compile_source(path, source, architecture, include)
        _disk_cache.store(keys[source], images[source])

    missing = sources - images.keys()
    if len(missing) > 1:
        _try_in_parallel(build, missing)
    for source in missing - images.keys():
        build(source)
    counts["compiled"] += len(missing)
    return images


def _try_in_parallel(build: Callable[[str], None], sources: set[str]) -> None:
    """Leaves some unbuilt if there is no room for a thread."""
    from concurrent.futures import ThreadPoolExecutor  # Slow to import.

    with ThreadPoolExecutor(len(os.sched_getaffinity(0)), "pyck-compile") as pool:
        try:
            results = pool.map(build, sources)
        except RuntimeError:
            return
        list(results)


def _compiler_for(architecture: int) -> ModuleType:
    return importlib.import_module("pyck._host_compiler") if architecture == _EMULATED else _nvrtc


@functools.cache
def _digest_of(include: str) -> str:
    digest = hashlib.sha256()
    for folder, subfolders, names in os.walk(include, followlinks=True):
        subfolders.sort()
        for name in sorted(names):
            path = os.path.join(folder, name)
            with open(path, "rb", buffering=0) as header:
                digest.update(os.fsencode(path[len(include) :]) + b"\0" + header.read() + b"\0")
    return digest.hexdigest()

"""The CUDA kernels that plans ask for: from this process, from the disk, or from the compiler."""

import collections
import functools
import hashlib
import importlib
import os
import threading
import warnings
from collections.abc import Callable, Sequence
from types import ModuleType

from pyck._ext import Device, in_standard_float_mode
from pyck._runtime import loader
from pyck._runtime.jit import disk_cache, nvrtc

_EMULATED = 0  # As an architecture.
_NEWEST_DRIVER = 99  # As a major version.

# NVRTC recurses deeply, and the caller's stack may be small.
_COMPILER_STACK_BYTES = 16 << 20

# How many kernels this process has "compiled", and how many it has "read" from the disk.
counts: collections.Counter[str] = collections.Counter()

# By architecture and the source's digest. A kernel is never unloaded: a CUDA graph may hold it.
_loaded: dict[tuple[int, str], int] = {}

_starting_threads = threading.Lock()


def kernels_for(device: Device, requests: Sequence[tuple[str, bool]]) -> list[int]:
    """A handle for each (source, required), or 0 for an optional one that cannot be compiled."""
    architecture = device.architecture()
    keys = {source: (architecture, disk_cache.key_of(source)) for source, _ in requests}
    missing = {source for source, key in keys.items() if key not in _loaded}
    compiler, driver = _compiler_for(architecture), device.backend.driver_version[0]
    failures = []
    for path in compiler.find(driver) if missing else ():
        try:
            for source, image in images_of(compiler, path, architecture, missing).items():
                loadable = compiler.entry_point(image) if architecture == _EMULATED else image
                _loaded[keys[source]] = device.load_kernel(loadable)
            break
        except RuntimeError as error:
            failures.append(f"{path}: {error}")
    else:
        if any(required and keys[source] not in _loaded for source, required in requests):
            raise RuntimeError("\n".join([*failures, _advice(driver, bool(failures))]))
        if failures:
            warnings.warn(f"pyck uses a slower kernel: {failures[0]}", RuntimeWarning, stacklevel=2)
    return [_loaded.get(keys[source], 0) for source, _ in requests]


def _advice(driver: int, found_one: bool) -> str:
    package = "nvidia-cuda-nvrtc-cu12" if driver == 12 else "nvidia-cuda-nvrtc"
    lack = "no copy of NVRTC could build it" if found_one else "no suitable NVRTC was found"
    return (
        f"this expression needs a CUDA kernel that is compiled at run time, but {lack}. It must be "
        f"version 12 or later, and no later than the driver's CUDA {driver}. Install it with: "
        f"pip install --upgrade {package}, or set CUDA_HOME to a CUDA toolkit."
    )


def compile_with_nvrtc(source: str, architecture: str = "sm_90") -> bytes:
    """Needs no GPU, and uses no cache. For tests."""
    for path in nvrtc.find(_NEWEST_DRIVER):
        return nvrtc.compile_source(path, source, int(architecture[3:]), loader.INCLUDE_FOLDER)
    raise RuntimeError("no NVRTC was found")


def images_of(
    compiler: ModuleType, path: str, architecture: int, sources: set[str]
) -> dict[str, bytes]:
    include, status = loader.INCLUDE_FOLDER, os.stat(path)
    # The compiler is known by its file, since loading it would cost more than all the rest.
    setting = f"{path} {status.st_size} {status.st_mtime_ns} {compiler.OPTIONS} {architecture}"
    keys = {each: disk_cache.key_of(setting, _digest_of(include), each) for each in sources}
    images = {source: image for source, key in keys.items() if (image := disk_cache.load(key))}
    counts["read"] += len(images)

    def build(source: str) -> None:
        arguments = path, source, architecture, include
        images[source] = in_standard_float_mode(compiler.compile_source, *arguments)
        disk_cache.store(keys[source], images[source])

    if missing := sources - images.keys():
        _call_on_large_stacks(build, missing)
    for source in missing - images.keys():
        build(source)
    counts["compiled"] += len(missing)
    return images


def _call_on_large_stacks(build: Callable[[str], None], sources: set[str]) -> None:
    """In parallel. Leaves some unbuilt if there is no room for a thread."""
    from concurrent.futures import ThreadPoolExecutor  # Slow to import.

    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)), "pyck-compile")
    with _starting_threads:
        usual = threading.stack_size(_COMPILER_STACK_BYTES)
        try:
            results = pool.map(build, sources)
        except RuntimeError:
            pool.shutdown(cancel_futures=True)
            return
        finally:
            threading.stack_size(usual)
    pool.shutdown(wait=False)  # So that Ctrl-C need not wait for the compiler.
    list(results)


def _compiler_for(architecture: int) -> ModuleType:
    return (
        importlib.import_module("pyck._runtime.jit.host_compiler")
        if architecture == _EMULATED
        else nvrtc
    )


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

"""Finds NVRTC, NVIDIA's run-time compiler, and calls it through ctypes."""

import contextlib
import ctypes
import functools
import glob
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from pyck._runtime import shared_libraries

# Arithmetic must give the bits that it gives on the CPU.
OPTIONS = (
    "--std=c++17",
    "-default-device",
    "--fmad=false",
    "--prec-div=true",
    "--prec-sqrt=true",
    "--ftz=false",
)

_OLDEST_MAJOR_VERSION = 12
_LIBRARY_NAME = re.compile(r"libnvrtc(?:-[0-9a-f]+)?\.so\.(\d+)[.\d]*")
_OUT_OF_MEMORY = 1  # As an nvrtcResult.
_PACKAGE_FOLDERS = ("nvidia/cu[0-9]*/lib", "nvidia/cuda_nvrtc/lib", "torch/lib")


def find(driver_major: int) -> Iterator[str]:
    """The path of each copy whose code that driver can load. None is loaded to find that out.

    A copy that is loaded already comes first.
    """
    seen = set()
    for path in _candidates():
        match = _LIBRARY_NAME.fullmatch(os.path.basename(path))
        if match and _OLDEST_MAJOR_VERSION <= int(match[1]) <= driver_major:
            path = os.path.realpath(path)
            if os.path.isfile(path) and path not in seen:
                seen.add(path)
                yield path


def _candidates() -> Iterator[str]:
    yield from shared_libraries.loaded_paths("libnvrtc")
    for folder in _folders():
        yield from sorted(glob.glob(os.path.join(folder, "libnvrtc*.so.*")), reverse=True)


def _folders() -> Iterator[str]:
    """As glob patterns. None is relative, which would run code from the working folder."""

    def absolute(paths: list[str]) -> list[str]:
        return [glob.escape(path) for path in paths if os.path.isabs(path)]

    def listed_in(variable: str) -> list[str]:
        return os.environ.get(variable, "").split(os.pathsep)

    for packages in absolute(sys.path):
        yield from (os.path.join(packages, folder) for folder in _PACKAGE_FOLDERS)
    compilers = filter(os.path.isfile, (os.path.join(each, "nvcc") for each in listed_in("PATH")))
    toolkits = [os.path.dirname(os.path.dirname(os.path.realpath(each))) for each in compilers]
    for root in absolute([*listed_in("CUDA_HOME"), *listed_in("CUDA_PATH"), sys.prefix, *toolkits]):
        yield from (os.path.join(root, "lib64"), os.path.join(root, "lib"))
    yield from absolute(listed_in("LD_LIBRARY_PATH"))
    yield from ("/usr/local/cuda/lib64", "/usr/lib/*-linux-gnu", "/usr/lib64")


def compile_source(path: str, source: str, architecture: int, include: str) -> bytes:
    """A cubin for the architecture, or PTX if that is newer than the NVRTC at `path`."""
    nvrtc = _load(path)
    target = _target_for(nvrtc, architecture)
    options = [*OPTIONS, f"--gpu-architecture={target}", f"--include-path={include}"]
    encoded = (ctypes.c_char_p * len(options))(*map(os.fsencode, options))
    program = ctypes.c_void_p()
    _call(nvrtc, "CreateProgram", ctypes.byref(program), source.encode(), b"pyck.cu", 0, None, None)
    try:
        status = nvrtc.nvrtcCompileProgram(program, len(options), encoded)
        if status == _OUT_OF_MEMORY:
            raise MemoryError("NVRTC has no room to compile a kernel")
        if status:
            log = _fetch(nvrtc, program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
            raise RuntimeError(f"{path} could not compile a kernel for {target}:\n{log}")
        return _fetch(nvrtc, program, "CUBIN" if target.startswith("sm_") else "PTX")
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


@functools.cache
def _load(path: str) -> ctypes.CDLL:
    # NVRTC opens its companion by name, from a folder that need not be on the search path.
    folder = glob.escape(os.path.dirname(path))
    for companion in glob.glob(os.path.join(folder, "libnvrtc-builtins.so.*")):
        with contextlib.suppress(OSError):
            ctypes.CDLL(companion)
    nvrtc = shared_libraries.load(path, "reinstall NVRTC")
    nvrtc.nvrtcGetErrorString.restype = ctypes.c_char_p
    return nvrtc


def _target_for(nvrtc: ctypes.CDLL, architecture: int) -> str:
    count = ctypes.c_int()
    _call(nvrtc, "GetNumSupportedArchs", ctypes.byref(count))
    supported = (ctypes.c_int * count.value)()
    _call(nvrtc, "GetSupportedArchs", supported)
    older = [each for each in supported if each <= architecture]
    if not older:
        raise RuntimeError(
            f"this NVRTC compiles for sm_{min(supported)} and later, not for sm_{architecture}. "
            "Install an older one."
        )
    return f"sm_{architecture}" if architecture in older else f"compute_{max(older)}"


def _fetch(nvrtc: ctypes.CDLL, program: ctypes.c_void_p, product: str) -> bytes:
    size = ctypes.c_size_t()
    _call(nvrtc, f"Get{product}Size", program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    _call(nvrtc, f"Get{product}", program, buffer)
    return buffer.raw


def _call(nvrtc: ctypes.CDLL, name: str, *arguments: Any) -> None:
    if status := getattr(nvrtc, f"nvrtc{name}")(*arguments):
        kind = MemoryError if status == _OUT_OF_MEMORY else RuntimeError
        raise kind(f"nvrtc{name} failed: {nvrtc.nvrtcGetErrorString(status).decode()}")

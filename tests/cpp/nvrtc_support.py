"""Compiles the headers with NVRTC, by a path that shares no code with pyck's."""

import ctypes
import functools
import importlib.metadata
from fnmatch import fnmatch

import pytest

from cpp_support import COMMON_FLAGS


@functools.cache
def load_nvrtc():
    try:
        files = importlib.metadata.files("nvidia-cuda-nvrtc")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("nvidia-cuda-nvrtc is not installed")
    # NVRTC opens its built-ins by name alone, so they must be loaded already.
    paths = [
        file.locate()
        for pattern in ("libnvrtc-builtins.so*", "libnvrtc.so*")
        for file in files
        if fnmatch(file.name, pattern)
    ]
    return [ctypes.CDLL(path) for path in paths][-1]


def compile_with_nvrtc(source):
    """The PTX of a source that must compile without a word from the compiler."""
    nvrtc, program = load_nvrtc(), ctypes.c_void_p()

    def fetch(what):
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, text)
        return text.value.decode()

    options = [flag.encode() for flag in [*COMMON_FLAGS, "-arch=compute_80", "-default-device"]]
    assert not nvrtc.nvrtcCreateProgram(
        ctypes.byref(program), source.encode(), b"test.cu", 0, None, None
    )
    try:
        status = nvrtc.nvrtcCompileProgram(
            program, len(options), (ctypes.c_char_p * len(options))(*options)
        )
        if status != 0 or fetch("ProgramLog"):
            pytest.fail(f"{source[:200]}\n{fetch('ProgramLog')[:8000]}", pytrace=False)
        return fetch("PTX")
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))

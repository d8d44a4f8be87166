"""What stands for NVRTC and the driver's loader under the host emulation of CUDA. For tests."""

import atexit
import ctypes
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

OPTIONS = ("-std=c++17", "-O0", "-ffp-contract=off", "-DCK_EMULATE_CUDA", "-fPIC")


def find(driver_major: int) -> list[str]:
    path = shutil.which(os.environ.get("CXX", "c++"))
    return [os.path.abspath(path)] if path else []


def compile_source(path: str, source: str, architecture: int, include: str) -> bytes:
    compiler = (path, *OPTIONS, "-I", include)
    headers = "\n".join(line for line in source.splitlines() if line.startswith("#include"))
    prelude = os.path.join(_precompiled(compiler, headers).name, "prelude.hpp")
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernel.so")
        _run([*compiler, "-shared", "-include", prelude, "-xc++", "-", f"-o{library}"], source)
        return library.read_bytes()


@functools.cache
def _precompiled(compiler: tuple[str, ...], headers: str) -> "tempfile.TemporaryDirectory[str]":
    """Parsing the headers is otherwise about half of each compilation."""
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    prelude = Path(folder.name, "prelude.hpp")
    prelude.write_text(headers)
    _run([*compiler, "-xc++-header", str(prelude), f"-o{prelude}.gch"], "")
    return folder


def _run(command: list[str], source: str) -> None:
    run = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    if run.returncode:
        raise RuntimeError(f"{command[0]} could not compile a kernel:\n{run.stderr}")


def entry_point(image: bytes) -> int:
    """Loads the library for good."""
    with tempfile.NamedTemporaryFile(suffix=".so") as file:
        file.write(image)
        file.flush()
        return ctypes.cast(ctypes.CDLL(file.name).pyck_emulate, ctypes.c_void_p).value or 0

"""Compiles and runs C++ test programs, for the host, the CUDA emulation or a real GPU.

Environment:
    CXX                 the host compiler (default: g++)
    PYCK_CXX_FLAGS      more flags for the host compiler, such as -fsanitize=address,undefined
    PYCK_NVCC_FLAGS     more flags for nvcc
    PYCK_RUN_WRAPPER    a command to run each program under, such as compute-sanitizer
    PYCK_REFERENCE_DIR  the folder of upstream's vectors (default: ../shared/reference)
"""

import ctypes
import functools
import json
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
INCLUDE = ROOT / "include"

HOST, EMULATION, GPU = "host", "emulation", "gpu"
ON_GPU = pytest.param(GPU, marks=pytest.mark.gpu)
TARGETS = [HOST, EMULATION, ON_GPU]

CXX = os.environ.get("CXX", "g++")
COMMON_FLAGS = ["-std=c++17", f"-I{INCLUDE}", f"-I{HERE}"]
WARNINGS = ["-Wall", "-Wextra", "-Werror"]
NVCC_WARNINGS = ["-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror"]


def _words(variable):
    return shlex.split(os.environ.get(variable, ""))


def require(program):
    """Skips the test unless `program` is on the PATH."""
    if shutil.which(program) is None:
        pytest.skip(f"{program} is not on the PATH")
    return program


@functools.cache
def has_gpu():
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    return not driver.cuInit(0) and not driver.cuDeviceGetCount(ctypes.byref(count)) and count.value


@functools.cache
def reference(name):
    """The vectors that upstream printed into the file `name`. Skips the test if it is absent."""
    path = Path(os.environ.get("PYCK_REFERENCE_DIR", ROOT.parent / "shared" / "reference")) / name
    if not path.is_file():
        pytest.skip(f"there is no {path}: set PYCK_REFERENCE_DIR to its folder")
    return json.loads(path.read_text())


def execute(command, **options):
    """The standard output of a command that must succeed."""
    result = subprocess.run(command, capture_output=True, check=False, **options)
    if result.returncode != 0:
        output = (result.stderr + result.stdout).decode(errors="replace")[:8000]
        shown = shlex.join(map(str, command))
        pytest.fail(f"{shown} exited with {result.returncode}:\n{output}", pytrace=False)
    return result.stdout


@functools.cache
def _scratch():
    # One for each process, so that parallel workers share nothing. It goes when they exit.
    return tempfile.TemporaryDirectory(prefix="pyck-cpp-")


def as_file(source):
    """`source` is the Path of a C++ file, or the text of one."""
    if isinstance(source, Path):
        return source
    path = Path(tempfile.mkdtemp(dir=_scratch().name)) / "generated.cpp"
    path.write_text(source)
    return path


def compiler(target):
    """The start of a command that compiles for `target`, with warnings as errors."""
    if target != GPU:
        defines = ["-DCK_EMULATE_CUDA"] if target == EMULATION else []
        flags = [*COMMON_FLAGS, *WARNINGS, *defines, "-O0", "-pthread", *_words("PYCK_CXX_FLAGS")]
        return [require(CXX), *flags]
    if not has_gpu():
        pytest.skip("there is no GPU")
    flags = [*COMMON_FLAGS, *NVCC_WARNINGS, "-arch=native", *_words("PYCK_NVCC_FLAGS")]
    return [require("nvcc"), *flags, "-x", "cu"]


@functools.cache
def build(source, target=HOST, flags=()):
    """The path of the program built from `source`, a Path or text. `flags` is a tuple."""
    program = Path(tempfile.mkdtemp(dir=_scratch().name)) / "program"
    execute([*compiler(target), *flags, as_file(source), "-o", program])
    return program


def command_for(source, target=HOST, flags=()):
    """Builds a program, and gives the command that runs it."""
    return [*_words("PYCK_RUN_WRAPPER"), build(source, target, flags)]


def run(source, target=HOST, *arguments, stdin=b"", flags=()):
    """Builds and runs a program, which must succeed, and gives its standard output as text."""
    command = [*command_for(source, target, flags), *map(str, arguments)]
    return execute(command, input=stdin).decode()


def run_on_arrays(source, target, test, *arrays):
    """Runs one test of a program that includes check.hpp.

    The test takes `arrays` in order with `check::receive`. The result lists the bytes of each array
    that it gave to `check::send`.
    """
    blobs = [np.ascontiguousarray(array).tobytes() for array in arrays]
    stdin = b"".join(np.int64(len(blob)).tobytes() + blob for blob in blobs)
    with tempfile.NamedTemporaryFile() as replies:
        run(source, target, test, replies.name, stdin=stdin)
        results = []
        while size := replies.read(8):
            results.append(replies.read(int(np.frombuffer(size, np.int64)[0])))
    return results


def compile_errors(source):
    """What the host compiler says about a program that it must reject."""
    command = [*compiler(HOST), "-fsyntax-only", as_file(source)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode != 0, "the compiler accepted the program"
    return result.stderr

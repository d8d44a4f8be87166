"""What stands for NVRTC and the driver's loader under the host emulation of CUDA. For tests."""

import ctypes
import os
import shutil
import subprocess
import tempfile

OPTIONS = ("-std=c++17", "-O0", "-ffp-contract=off", "-DCK_EMULATE_CUDA", "-shared", "-fPIC")


def find() -> str | None:
    path = shutil.which(os.environ.get("CXX", "c++"))
    return path and os.path.abspath(path)


def compile_source(path: str, source: str, architecture: int, include: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        library = os.path.join(folder, "kernel.so")
        command = [path, *OPTIONS, "-I", include, "-x", "c++", "-", "-o", library]
        run = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
        if run.returncode:
            raise RuntimeError(f"{path} could not compile a kernel:\n{run.stderr}")
        with open(library, "rb") as file:
            return file.read()


def entry_point(image: bytes) -> int:
    """Loads the library for good."""
    with tempfile.NamedTemporaryFile(suffix=".so") as file:
        file.write(image)
        file.flush()
        return ctypes.cast(ctypes.CDLL(file.name).pyck_emulate, ctypes.c_void_p).value or 0

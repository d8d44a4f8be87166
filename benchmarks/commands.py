"""Times a command that turns a file or a folder into another.

It starts with its input out of the page cache, and ends with its output on the disk.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

# `python -m pyck`, and then its peak: ru_maxrss would include this process's.
_PYCK = """
import atexit, runpy
atexit.register(lambda: print(open("/proc/self/status").read()))
runpy.run_module("pyck", run_name="__main__")
"""


class Run(NamedTuple):
    seconds: float
    peak_bytes: int

    def beside(self, copy: float) -> str:
        return (
            f"peak {self.peak_bytes / 1e6:.0f} MB, {self.seconds:.1f} s; cp {copy:.1f} s; "
            f"cp time / pyck time {copy / self.seconds:.2f}"
        )


def time_pyck(words: Sequence[str], source: Path, target: Path) -> Run:
    seconds, status = _timed([sys.executable, "-c", _PYCK, *words], source, target)
    return Run(seconds, 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1]))


def time_copy(source: Path, target: Path) -> float:
    """The copy is deleted."""
    seconds, _ = _timed(["cp", "-r", "--reflink=never", "--sparse=never"], source, target)
    (shutil.rmtree if target.is_dir() else os.unlink)(target)
    return seconds


def _timed(command: Sequence[str], source: Path, target: Path) -> tuple[float, str]:
    os.sync()
    for path in _files_at(source):
        with open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    start = time.perf_counter()
    printed = subprocess.check_output([*command, source, target], text=True)
    for path in _files_at(target):
        with open(path, "rb") as file:
            os.fsync(file.fileno())
    return time.perf_counter() - start, printed


def _files_at(path: Path) -> list[Path]:
    return list(path.iterdir()) if path.is_dir() else [path]

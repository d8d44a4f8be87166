"""What a long command may spend of memory, and how it shows its progress."""

import contextlib
import math
import resource
import sys
import threading
from typing import Any

from tqdm import tqdm

import pyck
from pyck._cli.text import show_size

# What the process may gain beside its buffers: plans, library code, the rounding of each
# buffer to huge pages, and every thread's stack and scratch space.
_SLACK_BYTES = 16 << 20
_SLACK_BYTES_PER_THREAD = 2 << 20
_LEAST_ROOM = 4 << 20


def _resident_bytes() -> int:
    """This process's peak, or what comes nearest to it on a system that does not tell."""
    with contextlib.suppress(OSError), open("/proc/self/status", "rb") as file:
        sizes = [int(line.split()[1]) for line in file if line.startswith((b"VmHWM:", b"VmRSS:"))]
        if sizes:
            return 1024 * max(sizes)
    # This includes the peak of the process that started this one.
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def room_for_buffers(memory: int) -> int:
    """In bytes. It lowers the number of threads to what fits."""
    room = memory - _resident_bytes() - _SLACK_BYTES
    if room < _LEAST_ROOM:
        least = math.ceil((memory - room + _LEAST_ROOM) / 10**7 + 0.2) * 10**7
        raise ValueError(
            f"--memory is {show_size(memory)}, but it must also hold Python and NumPy: "
            f"give at least {show_size(least).replace(' ', '')}"
        )
    helpers = min(pyck.get_num_threads() - 1, room // 4 // _SLACK_BYTES_PER_THREAD)
    pyck.set_num_threads(1 + helpers)
    return room - helpers * _SLACK_BYTES_PER_THREAD


def progress_bar(total: int) -> "tqdm[Any]":
    """Shown on a terminal only. It counts no bytes aloud, since each is moved more than once."""
    tqdm.set_lock(threading.RLock())  # Its own is a semaphore, which a signal would leak.
    layout = "{l_bar}{bar}| {elapsed}, {remaining} left"
    is_shown = sys.stderr is not None and sys.stderr.isatty()
    return tqdm(total=total, disable=not is_shown, bar_format=layout)

"""How many threads a CPU call may use."""

import contextlib
import math
import operator
import os
import threading
from collections.abc import Iterator

from pyck import _ext

MAX_THREADS = 1024

_lock = threading.Lock()
_count = 0  # Zero until it is set or first read.
_restraints = 0  # How many blocks of `on_one_thread` are running.


def set_num_threads(n: int) -> None:
    """Lets each later CPU call in this process use up to `n` threads, the caller's included."""
    global _count
    count = operator.index(n)
    if not 1 <= count <= MAX_THREADS:
        raise ValueError(f"the number of threads must be from 1 to {MAX_THREADS}, not {n}")
    with _lock:
        _count = count
        _restrain(0)


def get_num_threads() -> int:
    """The most threads that a CPU call uses.

    The default is `PYCK_NUM_THREADS`, or else the least of `OMP_NUM_THREADS`, the cores that this
    process may run on, and its cgroup's CPU quota. It is read at first use.
    """
    if not _count:
        set_num_threads(_default_count())
    return _count


@contextlib.contextmanager
def on_one_thread() -> Iterator[None]:
    """While any thread is in this block, each CPU call stays on its caller's thread."""
    with _lock:
        _restrain(1)
    try:
        yield
    finally:
        with _lock:
            _restrain(-1)


def _restrain(change: int) -> None:
    """Requires: the lock is held."""
    global _restraints
    _restraints += change
    _ext.set_thread_count(1 if _restraints > 0 else _count)


def _forget_other_threads() -> None:
    global _lock
    _lock = threading.Lock()
    _restrain(-_restraints)


os.register_at_fork(after_in_child=_forget_other_threads)


def _default_count() -> int:
    if text := os.environ.get("PYCK_NUM_THREADS", "").strip():
        count = _positive_integer(text)
        if count is None or count > MAX_THREADS:
            raise ValueError(
                f"PYCK_NUM_THREADS must be an integer from 1 to {MAX_THREADS}, not {text!r}"
            )
        return count
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # OpenMP takes a list, one count for each level of nesting, and ignores what it cannot read.
    openmp = _positive_integer(os.environ.get("OMP_NUM_THREADS", "").split(",")[0])
    return min(cores or 1, openmp or MAX_THREADS, MAX_THREADS, *cgroup_quotas())


def cgroup_quotas(
    membership: str = "/proc/self/cgroup", mount: str = "/sys/fs/cgroup"
) -> Iterator[int]:
    """The CPU quota, in cores rounded up, of each group that holds this process and has one."""
    for line in _read(membership).splitlines():
        controllers, _, group = line.partition(":")[2].partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        # Ancestors limit it too, and a container sees its own group at the root of the mount.
        names = [name for name in group.split("/") if name]
        for depth in range(len(names) + 1):
            folder = os.path.join(mount, "cpu" if controllers else "", *names[:depth])
            words = " ".join(_read(os.path.join(folder, file)) for file in files).split()
            match [_positive_integer(word) for word in words]:
                case [int(quota), int(period)]:
                    yield math.ceil(quota / period)


def _positive_integer(text: str) -> int | None:
    try:
        value = int(text)
    except ValueError:
        return None
    return value if value > 0 else None


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            return file.read()
    except OSError:
        return ""

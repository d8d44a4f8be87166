"""Opens shared libraries, and says why one would not open."""

import contextlib
import ctypes
import os

_NO_ROOM = ("failed to map segment", "cannot allocate memory", "cannot map zero-fill pages")
_TOO_OLD = {"GLIBCXX_": "libstdc++", "CXXABI_": "libstdc++", "GLIBC_": "glibc", "GCC_": "libgcc"}


def load(path: str, remedy: str) -> ctypes.CDLL:
    """Raises MemoryError or RuntimeError. `remedy` is the advice for a damaged library."""
    try:
        return ctypes.CDLL(path)
    except OSError as error:
        why = str(error)
    failure = f"cannot load {path} ({why})"
    if any(words in why.lower() for words in _NO_ROOM):
        if os.statvfs(path).f_flag & os.ST_NOEXEC:
            raise RuntimeError(f"{failure}: its file system is mounted noexec")
        raise MemoryError(f"{failure}: the process has no memory or address space left")
    for symbol, library in _TOO_OLD.items():
        if f"version `{symbol}" in why:
            raise RuntimeError(
                f"{failure}: the {library} of this process is older than the one that it was "
                f"built with. Update {library} (conda brings its own), or build from source here."
            )
    raise RuntimeError(f"{failure}; {remedy}")


def loaded_paths(name: str) -> list[str]:
    """Of the libraries in this process whose file names start so."""
    with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as maps:
        lines = [line for line in maps if os.fsencode(f"/{name}") in line]
        return [os.fsdecode(line[line.index(b"/") :].rstrip()) for line in lines]
    return []

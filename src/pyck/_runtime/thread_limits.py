"""Puts pyck's threads under threadpoolctl.

pyck does not import threadpoolctl, which takes time and sets an environment variable.
"""

import ctypes
import os
from typing import Any

from pyck._ext import __version__
from pyck._runtime import loader, thread_count


def register(threadpoolctl: Any) -> None:
    levels = loader.runnable_cpu_levels()
    if not levels or not hasattr(threadpoolctl, "register"):  # It came in version 3.2.
        return
    # threadpoolctl sees only loaded libraries, and a limit may come before pyck's first call.
    path = loader.library_path(levels[-1])
    try:
        ctypes.CDLL(path)
    except OSError:
        return  # The first call will say why.

    class PyckController(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "pyck"
        filename_prefixes = (os.path.basename(path).removesuffix(".so"),)

        def get_num_threads(self) -> int:
            return thread_count.get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            # One limit goes to every library, so a count that others accept must not raise here.
            thread_count.set_num_threads(min(max(num_threads, 1), thread_count.MAX_THREADS))

        def get_version(self) -> str:
            return __version__

        def set_additional_attributes(self) -> None:
            """There are none."""

    threadpoolctl.register(PyckController)

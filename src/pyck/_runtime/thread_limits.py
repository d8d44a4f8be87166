"""Puts pyck's threads under threadpoolctl, whichever of the two is imported first.

pyck does not import threadpoolctl, which takes time and sets an environment variable.
"""

import ctypes
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from pyck._ext import __version__
from pyck._runtime import loader, thread_count

_NAME = "threadpoolctl"


def register_now_or_on_import() -> None:
    if (module := sys.modules.get(_NAME)) is not None:
        _register(module)
    else:
        sys.meta_path.insert(0, _Finder())


def _register(threadpoolctl: Any) -> None:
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


class _Finder:
    """Finds threadpoolctl through the finders after it, and adds the registration to its loader."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != _NAME:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    def __init__(self, wrapped: Any) -> None:
        self._loader = wrapped

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        _register(module)

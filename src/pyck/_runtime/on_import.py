"""Tells another library about pyck, whichever of the two is imported first."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_actions: dict[str, Callable[[Any], None]] = {}


def on_import(name: str, action: Callable[[Any], None]) -> None:
    """Calls `action` with the module: now if it is imported, and otherwise when it is."""
    if (module := sys.modules.get(name)) is not None:
        action(module)
        return
    if not _actions:
        sys.meta_path.insert(0, _Finder())
    _actions[name] = action


class _Finder:
    """Finds a module through the finders after it, and adds its action to its loader."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in _actions:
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
        _actions[module.__name__](module)

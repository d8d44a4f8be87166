"""Moves tensors between layouts at the speed of a plain copy, on the CPU and on CUDA."""

# Before the extension, which Cython lets crash if Ctrl-C interrupts an import of its own.
import numpy as _numpy  # noqa: F401

from pyck import ops
from pyck._arrays.device_array import DeviceArray
from pyck._config import available_backends, get_include, show_config
from pyck._ext import __version__
from pyck._fusion import elementwise, evaluate, explain, fuse, view
from pyck._runtime import thread_limits
from pyck._runtime.thread_count import get_num_threads, set_num_threads
from pyck._verbs import copy, permute, rearrange, to_device, to_numpy

__all__ = [
    "DeviceArray",
    "__version__",
    "available_backends",
    "copy",
    "elementwise",
    "evaluate",
    "explain",
    "fuse",
    "get_include",
    "get_num_threads",
    "ops",
    "permute",
    "rearrange",
    "set_num_threads",
    "show_config",
    "to_device",
    "to_numpy",
    "view",
]

thread_limits.register_now_or_on_import()


def __getattr__(name: str) -> object:
    """Imports `pyck.ck` and `pyck.ck_tile` on first use."""
    if name not in ("ck", "ck_tile"):
        raise AttributeError(f"module 'pyck' has no attribute {name!r}")
    import importlib

    return importlib.import_module(f"pyck.{name}")

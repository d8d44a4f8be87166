"""Array code in one pass over memory, at about the speed of a plain copy, on the CPU and on CUDA.

    import numpy as np
    import pyck

    images = np.zeros((64, 224, 224, 3), np.uint8)
    planes = pyck.permute(images, (0, 3, 1, 2))

    @pyck.jit
    def normalise(images, mean, std):
        return ((images.astype("float32") / 255 - mean) / std).permute(0, 3, 1, 2)

    batch = normalise(images, np.float32([0.5, 0.5, 0.4]), np.float32([0.2, 0.2, 0.3]))

NumPy, torch, CuPy and JAX arrays go in, and the same kind comes out.

    permute, copy, rearrange, elementwise    one move or operation
    repeat, reduce                           as in einops
    quantize, dequantize, Quantized          fp8, int8, MXFP8, MXFP4 and NVFP4
    jit, fuse                                a whole function in one pass
    view, View, evaluate                     the same, an expression at a time
    explain                                  what a call would do, and what would make it slow
    ops                                      relu, gelu and the others that NumPy lacks
    torch                                    import it for torch.compile
    ck, ck_tile                              Composable Kernel's API
"""

# Before the extension, which Cython lets crash if Ctrl-C interrupts an import of its own.
import numpy as _numpy  # noqa: F401

from pyck import ops
from pyck._arrays.device_array import DeviceArray
from pyck._config import available_backends, get_include, show_config
from pyck._elementwise import elementwise
from pyck._explain import explain
from pyck._ext import __version__
from pyck._fusion import evaluate, fuse, view
from pyck._jit import jit
from pyck._patterns import reduce, repeat
from pyck._quantisation.quantized import Quantized
from pyck._quantisation.verbs import dequantize, quantize
from pyck._runtime import thread_limits as _thread_limits
from pyck._runtime.on_import import on_import as _on_import
from pyck._runtime.thread_count import get_num_threads, set_num_threads
from pyck._verbs import copy, permute, rearrange, to_device, to_numpy
from pyck._views import einops_backend as _einops_backend
from pyck._views.view import View

__all__ = [
    "DeviceArray",
    "Quantized",
    "View",
    "__version__",
    "available_backends",
    "copy",
    "dequantize",
    "elementwise",
    "evaluate",
    "explain",
    "fuse",
    "get_include",
    "get_num_threads",
    "jit",
    "ops",
    "permute",
    "quantize",
    "rearrange",
    "reduce",
    "repeat",
    "set_num_threads",
    "show_config",
    "to_device",
    "to_numpy",
    "view",
]

_on_import("threadpoolctl", _thread_limits.register)
_on_import("einops._backends", _einops_backend.register)


def __getattr__(name: str) -> object:
    """Imports `pyck.ck` and `pyck.ck_tile` on first use."""
    if name not in ("ck", "ck_tile"):
        raise AttributeError(f"module 'pyck' has no attribute {name!r}")
    import importlib

    return importlib.import_module(f"pyck.{name}")

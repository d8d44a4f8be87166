"""Finds the library that an array belongs to, importing none that the caller has not."""

import sys
from typing import Any

import numpy as np

from pyck._arrays import torch
from pyck._arrays.cupy import CuPy
from pyck._arrays.device_array import DeviceArray
from pyck._arrays.generic import AnyProducer, DeviceArrays, NdarraySubclasses, Operands
from pyck._arrays.jax import Jax
from pyck._ext import (
    ADAPTERS,
    Adapter,
    Ndarrays,
    Operand,
    Torch,
)

_FRAMEWORKS = (
    ("torch", "Tensor", torch.adapter_for),
    ("cupy", "ndarray", CuPy),
    ("jax", "Array", Jax),
)
_NDARRAY_SUBCLASSES = NdarraySubclasses()
_ANY_PRODUCER = AnyProducer()

# The types of frameworks join these as they are met.
ADAPTERS.update({np.ndarray: Ndarrays(), DeviceArray: DeviceArrays(), Operand: Operands()})


def library_of(array: Any) -> Adapter:
    if (library := ADAPTERS.get(type(array))) is not None:
        return library
    if isinstance(array, np.ndarray):
        return _NDARRAY_SUBCLASSES
    for module_name, class_name, adapter in _FRAMEWORKS:
        module = sys.modules.get(module_name)
        if isinstance(array, getattr(module, class_name, ())):
            return ADAPTERS.setdefault(type(array), adapter(module))
    return _ANY_PRODUCER


def torch_adapter() -> Torch:
    """Requires: torch has been imported."""
    module = sys.modules["torch"]
    if not isinstance(adapter := ADAPTERS.get(module.Tensor), Torch):
        adapter = ADAPTERS[module.Tensor] = torch.adapter_for(module)
    return adapter

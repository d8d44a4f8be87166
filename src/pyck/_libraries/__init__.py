"""Finds the library that an array belongs to, importing none that the caller has not."""

import sys
from typing import Any

import numpy as np

from pyck._device_array import DeviceArray
from pyck._libraries.base import Library
from pyck._libraries.cupy import CuPy
from pyck._libraries.generic import AnyProducer, DeviceArrays, NumPy
from pyck._libraries.jax import Jax
from pyck._libraries.torch import Torch

_FRAMEWORKS = (("torch", "Tensor", Torch), ("cupy", "ndarray", CuPy), ("jax", "Array", Jax))
_NUMPY = NumPy()
_ANY_PRODUCER = AnyProducer()
_by_type: dict[type, Library] = {np.ndarray: _NUMPY, DeviceArray: DeviceArrays()}


def library_of(array: Any) -> Library:
    if (library := _by_type.get(type(array))) is not None:
        return library
    if isinstance(array, np.ndarray):
        return _NUMPY
    for module_name, class_name, adapter in _FRAMEWORKS:
        module = sys.modules.get(module_name)
        if isinstance(array, getattr(module, class_name, ())):
            return _by_type.setdefault(type(array), adapter(module))
    return _ANY_PRODUCER

"""Finds the library that an array belongs to, importing none that the caller has not."""

import sys
from typing import Any

import numpy as np

from pyck._arrays.adapter import require_version
from pyck._arrays.cupy import CuPy
from pyck._arrays.device_array import DeviceArray
from pyck._arrays.dlpack import NO_AMD
from pyck._arrays.generic import AnyProducer, DeviceArrays, NdarraySubclasses, Operands
from pyck._arrays.jax import Jax
from pyck._arrays.stacks import Stacks, is_stack
from pyck._ext import Adapter, Backend, Ndarrays, Operand, Torch
from pyck._runtime import loader
from pyck._runtime.streams import refuse_allocation_in_capture


def _torch(torch: Any) -> Torch:
    def cuda() -> Backend:
        if torch.version.hip:
            raise ValueError(f"the tensor is on a GPU of torch's ROCm build: {NO_AMD}")
        return loader.cuda()

    require_version(torch, "2.1")
    return Torch(torch, cuda, refuse_allocation_in_capture)


_FRAMEWORKS = (("torch", "Tensor", _torch), ("cupy", "ndarray", CuPy), ("jax", "Array", Jax))
_NDARRAY_SUBCLASSES = NdarraySubclasses()
_ANY_PRODUCER = AnyProducer()
_STACKS = Stacks()

# Types that are known to be arrays and no more. Those of frameworks join as they are met.
ADAPTERS: dict[type, Adapter] = {
    np.ndarray: Ndarrays(),
    DeviceArray: DeviceArrays(),
    Operand: Operands(),
}


def library_of(array: Any) -> Adapter:
    if (library := ADAPTERS.get(type(array))) is not None:
        return library
    if isinstance(array, np.ndarray):
        return _NDARRAY_SUBCLASSES
    for module_name, class_name, adapter in _FRAMEWORKS:
        module = sys.modules.get(module_name)
        if isinstance(array, getattr(module, class_name, ())):
            return ADAPTERS.setdefault(type(array), adapter(module))
    return _STACKS if is_stack(array) else _ANY_PRODUCER

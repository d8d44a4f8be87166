"""The types in the signatures of public functions."""

from typing import Any, ParamSpec, Protocol, TypeVar, overload

import numpy as np


class Array(Protocol):
    """An array of NumPy, torch, CuPy or JAX, or a DeviceArray. A view is none."""

    @property
    def ndim(self) -> int: ...
    def __dlpack_device__(self) -> Any: ...


ArrayT = TypeVar("ArrayT", bound=Array)
ScalarT = TypeVar("ScalarT", bound=np.generic)
OutT = TypeVar("OutT", bound=Array)
Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Result_co = TypeVar("Result_co", covariant=True)


class Fused(Protocol[Parameters, Result_co]):
    """A function under `fuse` or `jit`. A call with `out` or `stream` goes unchecked."""

    __name__: str

    @overload
    def __call__(self, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result_co: ...
    @overload
    def __call__(self, /, *args: Any, out: Any, **kwargs: Any) -> Result_co: ...
    @overload
    def __call__(self, /, *args: Any, stream: Any, **kwargs: Any) -> Result_co: ...
    def __get__(self, instance: Any, owner: Any = None, /) -> "Fused[..., Result_co]": ...

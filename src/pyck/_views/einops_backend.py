"""Lets einops's own functions take views. They find a library by a back end, not by a namespace."""

from typing import Any

import numpy as np

from pyck._views.view import View

_backends: list[type] = []  # einops holds them only weakly.


def register(module: Any) -> None:
    """`module` is `einops._backends`."""

    class PyckBackend(module.AbstractBackend):  # type: ignore[misc]
        framework_name = "pyck"

        def is_appropriate_type(self, tensor: Any) -> bool:
            return type(tensor) is View

        def is_float_type(self, x: View) -> bool:
            return "float" in x.dtype.name

        def stack_on_zeroth_dimension(self, tensors: list[Any]) -> Any:
            return np.stack(tensors)

        def concat(self, tensors: list[Any], axis: int) -> Any:
            return np.concatenate(tensors, axis)

        def add_axis(self, x: Any, new_position: int) -> Any:
            return np.expand_dims(x, new_position)

        def tile(self, x: Any, repeats: list[int]) -> Any:
            return np.tile(x, repeats)

    _backends.append(PyckBackend)

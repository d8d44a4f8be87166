"""The array API standard, as far as views have it. NumPy's own functions pass views on to pyck."""

from typing import Any

import numpy as np

from pyck._graph.ufuncs import RULES
from pyck._views.dispatch import NUMPY_FUNCTIONS
from pyck._views.operands import node_of
from pyck._views.view import View

_OF_NUMPY = ("e", "inf", "nan", "newaxis", "pi", "can_cast", "finfo", "iinfo", "isdtype")


def asarray(obj: Any, /, *, dtype: Any = None, copy: bool | None = None) -> View:
    view = obj if type(obj) is View else View(node_of(obj))
    return view.astype(view.dtype if dtype is None else dtype, copy=bool(copy))


def __getattr__(name: str) -> Any:
    found = None if name.startswith("_") else vars(np).get(name)
    is_dtype = isinstance(found, type) and issubclass(found, (np.number, np.bool_))
    if (
        is_dtype
        or name in _OF_NUMPY
        or (callable(found) and (found in RULES or found in NUMPY_FUNCTIONS))
    ):
        return found
    raise AttributeError(f"the array namespace of pyck's views has no {name!r}")

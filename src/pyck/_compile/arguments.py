"""Keys for the arguments of a traced function that the extension does not know by their type."""

import io
import pickle
import sys
import types
from collections.abc import Hashable
from typing import Any

import numpy as np

from pyck._arrays.array_likes import is_array
from pyck._ext import CONSTANT_TYPES, ViewBase

# They have no value but their identity.
_NAMED = (type, types.FunctionType, types.ModuleType, np.ufunc)


def stands_for_array(value: Any) -> bool:
    converts = hasattr(type(value), "__array__") and not isinstance(value, (ViewBase, np.generic))
    return converts or is_array(value)


def shares_memory(value: Any) -> bool:
    """As `stands_for_array`, and true of a buffer too, which a trace must not keep reading."""
    if stands_for_array(value):
        return True
    if isinstance(value, (bytes, np.generic, ViewBase)):
        return False
    try:
        memoryview(value).release()
    except TypeError:
        return hasattr(value, "__array_interface__") or hasattr(value, "__array_struct__")
    return True


def is_constant(value: Any) -> bool:
    """Whether its type belongs in CONSTANT_TYPES, to which it is then added."""
    kind = type(value)
    if kind in CONSTANT_TYPES:
        return True
    if isinstance(value, np.generic):  # Its type and its bytes must tell all.
        is_plain = not isinstance(value, (np.flexible, np.datetime64, np.timedelta64))
        belongs = is_plain and kind is value.dtype.type
    elif isinstance(value, np.dtype):
        belongs = not isinstance(value, np.dtypes.VoidDType)  # A record can be given other names.
    else:
        belongs = isinstance(value, (type, types.FunctionType)) or kind is _torch_dtype()
    if belongs:
        CONSTANT_TYPES.add(kind)
    return belongs


def _torch_dtype() -> Any:
    return getattr(sys.modules.get("torch"), "dtype", None)


def key_of(value: Any) -> tuple[bytes, tuple[Hashable, ...]]:
    """Changes with the value, and with anything that it holds.

    Equality would not do: it overlooks a changed attribute, and takes 2 for 2.0. A pickle does not.
    """
    pickler = _KeyPickler()
    try:
        pickler.dump(value)
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
        raise TypeError(
            f"pyck.jit traces a function again when an argument changes, but it cannot tell that "
            f"of a {type(value).__name__}: {error}. Pass arrays, numbers and strings, alone or in "
            "tuples, lists and plain dicts whose keys are strings or integers; or use pyck.fuse, "
            "which runs the function at every call."
        ) from None
    return pickler.file.getvalue(), tuple(pickler.by_identity)


class _KeyPickler(pickle.Pickler):
    def __init__(self) -> None:
        self.file = io.BytesIO()
        self.by_identity: list[Hashable] = []
        super().__init__(self.file)

    def persistent_id(self, value: Any) -> int | None:
        kind: Any = type(value)
        if isinstance(value, _NAMED):
            self.by_identity.append(value)
            return len(self.by_identity)
        if isinstance(value, ViewBase) or shares_memory(value):
            raise TypeError("it holds an array")
        if value is not None and kind.__eq__ is object.__eq__:
            self.by_identity.append(value)  # Two sentinels have the same pickle.
        return None

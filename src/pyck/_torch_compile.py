"""Has torch.compile put each call of pyck in its graph whole, and not trace pyck's own Python."""

import functools
import gc
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import pyck
from pyck import _ext, _fusion, _jit
from pyck._arrays.adapter import has_version, require_version
from pyck._frameworks import torch_autograd, torch_tracing  # noqa: F401
from pyck._fusion import Handle

require_version(torch, "2.8")

# The compiler's graph can hold these. Any other argument stands there as the name of a constant.
_PLAIN = (torch.Tensor, torch.dtype, int, float, complex, str, type(None))
_PASSES_OBJECTS = has_version(torch, "2.13")
_NAMED_TYPES = (type, types.FunctionType, np.ufunc, np.dtype, slice, type(...))
_CONSTANT, _NAMED = "pyck constant", "pyck named tuple"

_constants: dict[str, Any] = {}
_structures: list[Any] = [None]
_containers = types.ModuleType("containers")


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _name_of(value: Any) -> str:
    _constants[name := str(id(value))] = value
    return name


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _name_at(address: int) -> str:
    """Before torch 2.13 the compiler passes no other object, but it gives and guards its id."""
    if str(address) not in _constants:
        found = [each for each in gc.get_objects() if id(each) == address]
        if not found:
            raise TypeError("under torch.compile, pyck takes no object that the compiled code made")
        _name_of(found[0])
    return str(address)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _require_guarded(function: Any) -> None:
    if not _PASSES_OBJECTS and (function.__closure__ or function.__defaults__):
        raise TypeError(
            f"before torch 2.13, torch.compile cannot tell {function!r} from others of the same "
            "code, so it cannot be an argument of pyck's: pass the values that it holds"
        )


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _ask(question: str, *path: int) -> Any:
    """About a part of the last call's result. The compiler takes only simple values from here."""
    part, key = _structures[0], None
    for k in path:
        key = list(part)[k] if isinstance(part, dict) else k
        part = part[key]
    if question == "key":
        return key
    if question == "size":
        return len(part) if isinstance(part, (dict, list, tuple)) else part
    setattr(_containers, name := f"type_{id(type(part))}", type(part))
    return name if isinstance(part, (dict, list, tuple)) else None


def _for_graph(value: Any) -> Any:
    if type(value) is dict:
        return {name: _for_graph(each) for name, each in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return _NAMED, _name_of(type(value)), tuple([_for_graph(each) for each in value])
    if type(value) is list or type(value) is tuple or type(value) is torch.Size:
        items = [_for_graph(each) for each in value]
        return items if type(value) is list else tuple(items)
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, types.FunctionType):
        id(value)  # The compiler then guards on which closure it is.
        _require_guarded(value)
    is_passed = _PASSES_OBJECTS or isinstance(value, _NAMED_TYPES)
    return _CONSTANT, _name_of(value) if is_passed else _name_at(id(value))


def _from_graph(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _from_graph(each) for name, each in value.items()}
    mark = value[0] if isinstance(value, tuple) and value and isinstance(value[0], str) else None
    if mark == _NAMED:
        return _constants[value[1]](*_from_graph(value[2]))
    if mark == _CONSTANT:
        return _constants[value[1]]
    if isinstance(value, (list, tuple)):
        return (tuple if isinstance(value, tuple) else list)(map(_from_graph, value))
    return value


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _in_graph(call: Any) -> tuple[Any, ...]:
    """The compiler does not look inside, and later traces down to the operator."""
    function, args, kwargs = _from_graph(call)
    token = torch_tracing.is_compiling.set(not torch.compiler.is_exporting())
    try:
        result = function(*args, **kwargs)
    finally:
        torch_tracing.is_compiling.reset(token)
    leaves = [] if result is None else _ext.leaves_of(result)
    _structures[0] = None if result is None else _ext.with_leaves([result], range(len(leaves)))[0]
    return tuple(leaves)


def _rebuilt(leaves: tuple[Any, ...], *path: int) -> Any:
    name, size = _ask("type", *path), _ask("size", *path)
    if name is None:
        return None if size is None else leaves[size]
    kind = getattr(_containers, name)
    items = [_rebuilt(leaves, *path, k) for k in range(size)]
    if issubclass(kind, dict):
        return kind([(_ask("key", *path, k), item) for k, item in enumerate(items)])
    return kind(items) if kind is list or kind is tuple else kind(*items)


def _call(name: str, args: Any, kwargs: Any) -> Any:
    leaves = _in_graph(((_CONSTANT, name), _for_graph(args), _for_graph(kwargs)))
    return _rebuilt(leaves)


def _run_fused(name: str, args: Any, kwargs: Any, out: Any, stream: Any) -> Any:
    return _fusion.call_fused(Handle.by_name[name], args, kwargs, out, stream, is_compiled=True)


def _run_jitted(name: str, args: Any, kwargs: Any, out: Any, stream: Any) -> Any:
    return pyck.jit(Handle.by_name[name].function)(*args, out=out, stream=stream, **kwargs)


_RUN_FUSED, _RUN_JITTED, _A_MISS = _name_of(_run_fused), _name_of(_run_jitted), _ext.Signature()


def _fused(handle: Handle, *rest: Any) -> Any:
    return _call(_RUN_FUSED, (handle.name, *rest), {})


def _untraced(jitted: _jit.Jitted, _: Any, *rest: Any) -> Any:
    return _call(_RUN_JITTED, (jitted._handle.name, *rest), {})


def _miss(*_: Any) -> Any:
    """Leads a function under `jit` to `call_untraced`, at no cost to its eager calls."""
    return _A_MISS


def _calling(function: Callable[..., Any]) -> Callable[..., Any]:
    name = _name_of(function)
    return lambda *args, **kwargs: _call(name, args, kwargs)


_VERBS = (pyck.permute, pyck.copy, pyck.rearrange, pyck.repeat, pyck.reduce, pyck.elementwise)
_OPS = [getattr(pyck.ops, name) for name in pyck.ops.__all__]
_SUBSTITUTES = {
    _fusion.call_fused: _fused,
    _jit.call_untraced: _untraced,
    _jit.bound_to: lambda jitted, instance: functools.partial(jitted, instance),
    _ext.run_traced: _miss,
    **{verb: _calling(verb) for verb in _VERBS},
    **{op: _calling(pyck.jit(op)) for op in _OPS},
}
for _function, _substitute in _SUBSTITUTES.items():
    torch.compiler.substitute_in_graph(_function, skip_signature_check=True)(_substitute)

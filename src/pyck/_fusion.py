"""The functions that make views and evaluate them."""

import functools
import itertools
import sys
import weakref
from collections.abc import Callable
from typing import Any, ClassVar, overload

from pyck import _ext
from pyck._arrays.array_likes import is_array, warn_of_whole_read
from pyck._compile.arguments import stands_for_array
from pyck._compile.traces import Traced
from pyck._ext import ADAPTERS, Bundle, Node, Source
from pyck._frameworks import calls
from pyck._typing import Fused, Parameters, Result
from pyck._views import assignment, ck_descriptors, sharing
from pyck._views.operands import node_of, operand_of
from pyck._views.view import View, Views, evaluate_node, evaluate_nodes, returned_view


def view(x: Any, descriptor: Any = None) -> View:
    """A lazy view of `x`, which its methods, operators and NumPy's ufuncs turn into expressions.

    Args:
        x: Any array that `pyck.permute` takes, or a view.
        descriptor: A `pyck.ck` tensor descriptor. If given, `x` is a flat buffer, and the view's
            element `i` is `x[descriptor.offset(i)]`, or zero where that index is not valid.
    """
    if type(x) not in ADAPTERS:
        warn_of_whole_read(x, stacklevel=3)
    node = node_of(x)
    if descriptor is not None:
        node = ck_descriptors.read_through(node, descriptor)
    return View(node, x) if type(x) is View else View(node, None, is_array(x))


def evaluate(*views: Any, out: Any = None, stream: Any = None) -> tuple[Any, ...]:
    """Computes several views together, reading the inputs that they share once.

    Args:
        views: Views, all on one device. Every input is read as it was before the call.
        out: A tuple with an array, a view or None for each of `views`.
        stream: As for `pyck.permute`.

    Returns:
        A tuple with the `out`, or else a new array, of each view.
    """
    return _evaluate_all([node_of(each) for each in views], out, stream, None)


@overload
def fuse(function: Callable[..., Views]) -> Fused[..., Any]: ...
@overload
def fuse(function: Callable[Parameters, Result]) -> Fused[Parameters, Result]: ...
def fuse(function: Callable[..., Any]) -> Any:
    """A decorator: calls `function` with its arrays as views, and evaluates what it returns.

    The function returns a view, a tuple or list of views, or a `Quantized`. The decorated function
    also takes `out=` and `stream=`, as `evaluate` does. If another fused function calls it on
    views, without those two, it returns its views, which so join that function's pass.
    """
    if not callable(function):
        raise TypeError(f"fuse takes a function, not {function!r}")

    handle = Handle(function)

    @functools.wraps(function)
    def fused(*args: Any, out: Any = None, stream: Any = None, **kwargs: Any) -> Any:
        return call_fused(handle, args, kwargs, out, stream)

    return fused


class Handle:
    """A function under a name of its own. torch.compile would mistake one closure for another."""

    by_name: ClassVar["weakref.WeakValueDictionary[str, Handle]"] = weakref.WeakValueDictionary()
    _numbers = itertools.count()

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.name = function, str(next(self._numbers))
        self.by_name[self.name] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return Handle, (self.function,)


def call_fused(
    handle: Handle,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    out: Any,
    stream: Any,
    is_compiled: bool = False,
) -> Any:
    """Kept apart from the closure, whose globals travel with it when it is pickled by value."""
    function, values = handle.function, (*args, *kwargs.values()) if kwargs else args
    try:
        arguments, is_complete = _ext.view_arrays(values, View)
    except _ext.SymbolicShape:
        arguments, is_complete = list(values), False
    if not is_complete or is_compiled:
        if out is stream is None and _is_traced_by_torch(args, kwargs):
            return _call_in_torch_trace(handle, args, kwargs)
        arguments = list(map(as_argument, arguments))
    first = _ext.first_array(arguments)
    if kwargs:
        kwargs = dict(zip(kwargs, arguments[len(args) :], strict=True))
        del arguments[len(args) :]
    outer = assignment.writes.get()
    is_nested = (
        outer is not None and any(map(is_lazy, values)) and assignment.joins_caller(out, stream)
    )
    writes = [] if outer is None else outer
    token = assignment.writes.set(writes)
    # Under pyck.jit too, `+=` in this function binds a name.
    tracing = None if outer is None else sharing.tracing.set(None)
    try:
        returned = function(*arguments, **kwargs)
    except MemoryError:
        _ext.drop_caches()
        raise
    finally:
        assignment.writes.reset(token)
        if tracing is not None:
            sharing.tracing.reset(tracing)
    if isinstance(returned, Bundle):
        if is_nested:
            return returned
        if writes:
            assignment.check_reads([node_of(each) for each in returned._arrays], writes)
        return _evaluate_bundle(returned, out, stream)
    is_several = isinstance(returned, (tuple, list))
    if is_nested:
        views = [
            returned_view(function, each) for each in (returned if is_several else (returned,))
        ]
        return tuple(views) if is_several else views[0]
    if is_several:
        nodes = [returned_view(function, each)._node for each in returned]
    else:
        nodes = [returned_view(function, returned)._node]
    if writes:
        assignment.check_reads(nodes, writes)
    if is_several:
        return _evaluate_all(nodes, out, stream, first)
    if type(out) is tuple:
        return _evaluate_all(nodes, out, stream, first)[0]
    return evaluate_node(nodes[0], out, stream, first=first)


def _is_traced_by_torch(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    leaves = _ext.leaves_of((args, kwargs)) if "torch" in sys.modules else []
    return View not in map(type, leaves) and calls.is_torch_tracing(leaves)


def _call_in_torch_trace(handle: Handle, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    def trace(leaves: list[Any]) -> Traced:
        token = assignment.writes.set([])  # As if a fused function called it, so it gives views.
        try:
            own_args, own_kwargs = _ext.with_leaves((args, kwargs), leaves)
            returned = call_fused(handle, own_args, own_kwargs, None, None)
        finally:
            assignment.writes.reset(token)
        roots = [node_of(each) for each in _ext.leaves_of(returned)]
        (structure,) = _ext.with_leaves([returned], [None] * len(roots))
        return Traced(roots, structure, [-1] * len(roots))

    given = _ext.leaves_of((args, kwargs))
    return calls.run_in_torch_trace(given, len(given), View, trace, is_repeatable=False)


def as_argument(value: Any) -> Any:
    """A view, if the value stands for an array; or a bundle of them."""
    if isinstance(value, Bundle):
        return _ext.with_leaves([value], map(as_argument, value._arrays))[0]
    if not stands_for_array(value):
        return value
    warn_of_whole_read(value, stacklevel=5)
    return View(operand_of(value), None, True)


def is_lazy(value: Any) -> bool:
    return type(value) is View or (isinstance(value, Bundle) and View in map(type, value._arrays))


def as_codes_for(part: View, out: Any) -> View:
    """A bundle's part, to be written to `out`. A cast would change what it means."""
    wanted = view(out).dtype
    if wanted.name == part.dtype.name:
        return part
    if wanted.name == "uint8" and part.itemsize == 1:
        return part.view(wanted)
    raise TypeError(f"a part of out has dtype {wanted}, but that of the result has {part.dtype}")


def _evaluate_bundle(returned: Bundle, out: Any, stream: Any) -> Any:
    parts, outs = list(map(view, returned._arrays)), None
    if out is not None:
        if not isinstance(out, Bundle) or out._label != returned._label:
            raise ValueError(f"the function returns {returned!r}, but out is {out!r}")
        outs = out._arrays
        pairs = zip(parts, outs, strict=True)
        parts = [part if each is None else as_codes_for(part, each) for part, each in pairs]
    return _ext.with_leaves([returned], evaluate(*parts, out=outs, stream=stream))[0]


def _evaluate_all(
    nodes: list[Node], out: Any, stream: Any, first: Source | None
) -> tuple[Any, ...]:
    outs = [None] * len(nodes) if out is None else out if isinstance(out, tuple | list) else [out]
    if len(outs) != len(nodes):
        raise ValueError(f"out must be a tuple of {len(nodes)}, one for each view, not {len(outs)}")
    return tuple(evaluate_nodes(nodes, outs, stream, first))

"""The functions that make, evaluate and explain views."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pyck import _dask, _ext, ops
from pyck._arrays.array_likes import is_array, is_dask, warn_of_whole_read
from pyck._arrays.dtypes import parse_dtype
from pyck._arrays.libraries import ADAPTERS
from pyck._compile import evaluation
from pyck._ext import Node, Source
from pyck._graph import ufuncs
from pyck._graph.inputs import read_array
from pyck._graph.node_types import input_step
from pyck._views import assignment, ck_descriptors
from pyck._views.view import View, destination_of, evaluate_node, node_of, operand_of, values_of

_OPS = tuple(getattr(ops, name) for name in ops.__all__)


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


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """A decorator: calls `function` with its arrays as views, and evaluates what it returns.

    The function returns a view, or a tuple or list of views. The decorated function also takes
    `out=` and `stream=`, as `evaluate` does. If another fused function calls it on views, without
    those two, it returns its views, which so join that function's pass.
    """
    if not callable(function):
        raise TypeError(f"fuse takes a function, not {function!r}")

    @functools.wraps(function)
    def fused(*args: Any, out: Any = None, stream: Any = None, **kwargs: Any) -> Any:
        return _call_fused(function, args, kwargs, out, stream)

    return fused


def elementwise(
    op: Any, *inputs: Any, out: Any = None, dtype: Any = None, stream: Any = None
) -> Any:
    """Applies `op` to arrays in any layouts, with broadcasting, in one pass.

    Args:
        op: A NumPy ufunc, a function from `pyck.ops`, or a `pyck.ck` functor.
        inputs: Arrays, views and scalars.
        out: An array or a view to write to. The result is broadcast to its shape.
        dtype: The dtype to cast the result to. The default is that of `out`, or else NumPy's.
        stream: As for `pyck.permute`.
    """
    if any(map(is_dask, inputs)):
        return _dask.elementwise(op, inputs, out, dtype, stream)
    wanted = None if dtype is None else parse_dtype(dtype)
    if isinstance(op, np.ufunc):
        rule = ufuncs.rule_for(op)
        _require_inputs(op.__name__, op.nin, inputs)
        node = rule(*values_of(inputs))
    elif any(op is each for each in _OPS):
        _require_inputs(op.__name__, 1, inputs)
        node = op(View(operand_of(inputs[0])))._node
    else:
        # Only the users of pyck.ck pay for importing it.
        from pyck._views import ck_functors
        from pyck.ck._functors import Functor

        if not isinstance(op, Functor):
            raise TypeError(
                "op must be a NumPy ufunc, a function of pyck.ops or an instance of a pyck.ck "
                f"functor, not {op!r}"
            )
        _require_inputs(repr(op), op._inputs, inputs)
        stored = wanted if out is None else node_of(out).type.dtype
        node = ck_functors.apply(op, values_of(inputs), stored)
    return evaluate_node(node, out, stream, wanted, broadcast=True)


def explain(v: Any) -> str:
    """How `v` would be evaluated: its axes, CK instance, tile, vector width and bytes moved.

    The text is for people, and may change in any release. Nothing is compiled or run.
    """
    return evaluation.explain(node_of(v))


def _call_fused(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    out: Any,
    stream: Any,
) -> Any:
    """Kept apart from the closure, whose globals travel with it when it is pickled by value."""
    values = (*args, *kwargs.values()) if kwargs else args
    arguments, first = _ext.viewed(values, ADAPTERS, input_step, View, _as_argument)
    if kwargs:
        kwargs = dict(zip(kwargs, arguments[len(args) :], strict=True))
        del arguments[len(args) :]
    outer = assignment.writes.get()
    is_nested = outer is not None and out is None and stream is None and View in map(type, values)
    writes = [] if outer is None else outer
    token = assignment.writes.set(writes)
    try:
        returned = function(*arguments, **kwargs)
    except MemoryError:
        _ext.drop_caches()
        raise
    finally:
        assignment.writes.reset(token)
    is_several = isinstance(returned, (tuple, list))
    if is_nested:
        views = [_as_view(function, each) for each in (returned if is_several else (returned,))]
        return tuple(views) if is_several else views[0]
    if is_several:
        nodes = [_as_view(function, each)._node for each in returned]
    else:
        nodes = [_as_view(function, returned)._node]
    if writes:
        assignment.check_reads(nodes, writes)
    if is_several:
        return _evaluate_all(nodes, out, stream, first)
    if type(out) is tuple:
        return _evaluate_all(nodes, out, stream, first)[0]
    return evaluate_node(nodes[0], out, stream, first=first)


def _as_argument(value: Any) -> Any:
    """For a value whose type has no adapter yet."""
    converts = hasattr(type(value), "__array__") and not isinstance(value, (View, np.generic))
    if not (converts or is_array(value)):
        return value
    warn_of_whole_read(value, stacklevel=5)
    return View(operand_of(value), None, True)


def _as_view(function: Callable[..., Any], value: Any) -> View:
    if type(value) is View:
        return value
    if is_array(value) or isinstance(value, np.generic):
        return View(read_array(value), None, True)
    raise TypeError(
        f"{getattr(function, '__name__', function)} must return a view or a tuple of views, "
        f"but returned {value!r}"
    )


def _require_inputs(name: str, count: int, inputs: Sequence[Any]) -> None:
    if len(inputs) != count:
        raise TypeError(f"{name} takes {count} input(s), but was given {len(inputs)}")


def _evaluate_all(
    nodes: list[Node], out: Any, stream: Any, first: Source | None
) -> tuple[Any, ...]:
    outs = [None] * len(nodes) if out is None else out if isinstance(out, tuple | list) else [out]
    if len(outs) != len(nodes):
        raise ValueError(f"out must be a tuple of {len(nodes)}, one for each view, not {len(outs)}")
    destinations = list(map(destination_of, outs))
    results = evaluation.evaluator.evaluate(nodes, destinations, stream, None, False, False, first)
    return tuple(new if given is None else given for given, new in zip(outs, results, strict=True))

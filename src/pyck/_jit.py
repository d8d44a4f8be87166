"""`pyck.jit`."""

import contextlib
import functools
import sys
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, overload

from pyck import _ext
from pyck._compile import traces
from pyck._compile.evaluation import array_under
from pyck._ext import Bundle, Signature, run_traced
from pyck._frameworks import calls
from pyck._fusion import Handle, as_argument, as_codes_for
from pyck._graph import reindexing, watching
from pyck._typing import Fused, Parameters, Result
from pyck._views import assignment, sharing
from pyck._views.view import View, Views, evaluate_nodes, returned_view


@overload
def jit(function: Callable[..., Views]) -> Fused[..., Any]: ...
@overload
def jit(function: Callable[Parameters, Result]) -> Fused[Parameters, Result]: ...
def jit(function: Callable[..., Any]) -> Any:
    """A decorator: as `fuse`, but `function` runs only once for each signature of its arguments.

    A signature is the library, dtype, shape, strides, alignment and device of each array, and the
    value of every other argument. So pass a number that changes often as a 0-d array. Whatever the
    function reads from elsewhere is read when it is traced, except the items of an array that it
    combines with a view.

    Arguments and results may be `Quantized`, and tuples, lists and dicts of arrays. The decorated
    function also takes `out=`, in the same containers as the result, and `stream=`. Assignments
    mean what they do in NumPy, and may change the arguments.
    """
    if not callable(function):
        raise TypeError(f"jit takes a function, not {function!r}")
    return Jitted(function)


class Jitted:
    """A function under `pyck.jit`."""

    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._traces, self._handle = traces.new_cache(), Handle(function)

    def __call__(self, /, *args: Any, out: Any = None, stream: Any = None, **kwargs: Any) -> Any:
        result = run_traced(self._traces, args, kwargs, out, stream)
        if type(result) is Signature:
            return call_untraced(self, result, args, kwargs, out, stream)
        return result

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else bound_to(self, instance)

    def __repr__(self) -> str:
        return f"pyck.jit({self.__wrapped__!r})"

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Without its traces. By name if another process can import it, or as its function."""
        name = getattr(self, "__qualname__", "")
        found: Any = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        if found is not self:
            return jit, (self.__wrapped__,)
        return name if self.__module__ != "__main__" else (jit, (self._function,))

    @functools.cached_property
    def _function(self) -> Callable[..., Any]:
        """The function, under a name that leads `pickle` to it, since its own leads here."""
        function = self.__wrapped__
        named = functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))
        named.__qualname__ += "._function"
        return named

    def _on_views(self, leaves: list[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """What the function returns for these in place of the leaves of its arguments."""
        args, kwargs = _ext.with_leaves((args, kwargs), leaves)
        outer = assignment.writes.get()
        writes = assignment.writes.set([] if outer is None else outer)
        tracing = sharing.tracing.set(sharing.tracing.get() or _ext.next_epoch())
        try:
            with _refusing_lost_changes(args, kwargs):
                return self.__wrapped__(*args, **kwargs)
        finally:
            sharing.tracing.reset(tracing)
            assignment.writes.reset(writes)

    def _traced(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], out: Any, leaves: list[Any]
    ) -> traces.Traced:
        first = _ext.first_array(leaves)
        before = sharing.mark_arguments(leaves)
        returned = self._on_views(leaves, args, kwargs)
        changed = [k for k, node in before.items() if leaves[k]._node is not node]
        if type(returned) is View and out is None and not changed:  # The common case.
            return traces.Traced([returned._node], None, [-1], first)
        views: list[View] = []
        outs: list[int] = []
        structure = ...
        if returned is not None or out is not None or not changed:
            views = [returned_view(self.__wrapped__, each) for each in _ext.leaves_of(returned)]
            (structure,) = _ext.with_leaves([returned], [None] * len(views))
            views, outs = fitted_to(out, structure, views)
        # An argument that is returned is its own result.
        roots, assigned = [each._node for each in views], {}
        for leaf in changed:
            root = next(
                (k for k, each in enumerate(views) if each is leaves[leaf] and outs[k] < 0),
                len(roots),
            )
            box = sharing.changed_box(leaves[leaf])
            roots[root : root + 1] = [reindexing.index(leaves[leaf]._node, box)]
            outs[root : root + 1] = [-1]
            assigned[root] = leaf, array_under(reindexing.index(before[leaf], box))[1]
        return traces.Traced(roots, structure, outs, first, assigned=assigned)


def bound_to(jitted: Jitted, instance: Any) -> Any:
    """It is no method, so that pyck.torch can stand in for it."""
    return types.MethodType(jitted, instance)


def call_untraced(
    jitted: Jitted,
    signature: Signature,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    out: Any,
    stream: Any,
) -> Any:
    """It is no method, so that pyck.torch can stand in for it."""
    leaves = () if signature.call else signature.leaves[: signature.arguments]
    if View not in map(type, leaves):
        trace = functools.partial(jitted._traced, args, kwargs, out)
        return calls.run(jitted._traces, signature, View, functools.partial(calls.watched, trace))

    # A view has no signature, so the function runs now, as it would under `fuse`.
    if assignment.joins_caller(out, stream):
        return jitted._on_views(list(map(as_argument, leaves)), args, kwargs)
    traced = jitted._traced(args, kwargs, out, list(map(as_argument, leaves)))
    if traced.assigned:
        sharing.refuse(
            "an assignment to an argument in a call with out= or stream=", "Leave those out."
        )
    outs = [None if k < 0 else signature.leaves[len(leaves) + k] for k in traced.outs]
    results = evaluate_nodes(traced.roots, outs, stream, traced.first)
    return _ext.with_leaves([traced.structure], results)[0]


@contextlib.contextmanager
def _refusing_lost_changes(*trees: Any) -> Iterator[None]:
    """A function gets copies of its arguments' containers, and its arrays are read later."""

    def contents() -> tuple[str, list[Any]]:
        """The leaves come too, which keeps their ids in use."""
        leaves = [leaf for tree in trees for leaf in _ext.leaves_of(tree)]
        return repr(_ext.with_leaves(trees, map(id, leaves))), leaves

    before = contents()
    reads = [] if (callers := watching.reads.get()) is None else callers
    token = watching.reads.set(reads)
    try:
        yield
    finally:
        watching.reads.reset(token)
    if contents()[0] != before[0]:
        sharing.refuse(
            "a change to a list or a dict that is an argument",
            "Return the new values, or assign to an array's items, as in d[name][...] = new.",
        )
    for array, state in reads if callers is None else ():
        if watching.state_of(array) != state:
            sharing.refuse(
                f"a change to an array of shape {tuple(array.shape)} after it has met a view",
                "It is read only when the pass runs, so give the view a copy of it.",
            )


def fitted_to(out: Any, structure: Any, views: list[View]) -> tuple[list[View], list[int]]:
    """The leaves of a result as they are to be written, and the number of each one's out, or -1."""
    leaves = _ext.leaves_of(out)
    numbers = [-1 if leaf is None else k for k, leaf in enumerate(leaves)]
    (numbered,) = _ext.with_leaves([out], numbers)
    if structure is None and type(numbered) is tuple and len(numbered) == 1:
        (numbered,) = numbered
    bundled: list[int] = []
    try:
        outs = _paired(structure, numbered, bundled)
    except LookupError:
        wanted, given = (_outline(each) for each in (structure, out))
        raise ValueError(f"the function returns {wanted}, but out is {given}") from None
    pairs = zip(views, outs, strict=True)
    return [as_codes_for(each, leaves[k]) if k in bundled else each for each, k in pairs], outs


def _paired(structure: Any, numbered: Any, bundled: list[int]) -> list[int]:
    """Those of the numbers that are parts of bundles are also added to `bundled`."""
    if numbered == -1:
        return [-1] * len(_ext.leaves_of(structure))
    if structure is None and type(numbered) is int:
        return [numbered]
    if isinstance(structure, Bundle) and isinstance(numbered, Bundle):
        if structure._label != numbered._label:
            raise LookupError
        parts = _paired(structure._arrays, numbered._arrays, bundled)
        bundled += (k for k in parts if k >= 0)
        return parts
    for kind in (Sequence, Mapping):
        if (
            isinstance(structure, kind)
            and isinstance(numbered, kind)
            and len(structure) == len(numbered)
        ):
            names = structure if kind is Mapping else range(len(structure))
            return [k for name in names for k in _paired(structure[name], numbered[name], bundled)]
    raise LookupError


def _outline(tree: Any) -> str:
    (outline,) = _ext.with_leaves([tree], [...] * len(_ext.leaves_of(tree)))
    return repr(outline).replace("Ellipsis", "array")

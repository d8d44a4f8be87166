"""Lazy views: the methods, operators and NumPy protocols that build expressions."""

import importlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NoReturn, final

import numpy as np
from numpy.typing import NDArray

from pyck._arrays.array_likes import is_array
from pyck._arrays.dtypes import parse_dtype
from pyck._compile.stacks import read_value
from pyck._ext import Graph, Node, Source, ViewBase
from pyck._frameworks.calls import evaluate
from pyck._graph import (
    arithmetic,
    casts,
    description,
    padding,
    patterns,
    reindexing,
    reinterpreting,
    ufuncs,
)
from pyck._graph.missing import missing
from pyck._graph.node_types import engine_type_of
from pyck._views import assignment, ck_descriptors, indexing, sharing
from pyck._views.dispatch import assign_result, call_numpy, require_same_kind
from pyck._views.operands import node_beside, node_of, value_of, values_of
from pyck._views.selection import Selection

# By the names that torch's augmented assignments go under.
_IN_PLACE_IN_TORCH: dict[str, np.ufunc] = {
    "add_": np.add,
    "sub_": np.subtract,
    "mul_": np.multiply,
    "div_": np.divide,
    "floor_divide_": np.floor_divide,
    "remainder_": np.remainder,
    "pow_": np.power,
    "__iand__": np.bitwise_and,
    "__ior__": np.bitwise_or,
    "__ixor__": np.bitwise_xor,
    "__ilshift__": np.left_shift,
    "__irshift__": np.right_shift,
}


def _unary(ufunc: np.ufunc) -> Callable[["View"], "View"]:
    rule = ufuncs.RULES[ufunc]
    return lambda self: View(rule(self._node))


def _binary(ufunc: np.ufunc) -> Callable[["View", Any], "View"]:
    rule = ufuncs.RULES[ufunc]
    return lambda self, other: View(
        rule(self._node, other._node if type(other) is View else value_of(other))
    )


def _reflected(ufunc: np.ufunc) -> Callable[["View", Any], "View"]:
    rule = ufuncs.RULES[ufunc]
    return lambda self, other: View(rule(value_of(other), self._node))


def _augmented(ufunc: np.ufunc, symbol: str) -> Callable[["View", Any], "View"]:
    rule = ufuncs.RULES[ufunc]

    def rebind(self: "View", other: Any) -> "View":
        result = rule(self._node, value_of(other))
        # NumPy has a scalar for a result with no axes, and binds its name anew.
        if sharing.tracing.get() and (self.shape or self._is_array or self._base is not self):
            assign_result(ufunc, self, result)
            return self
        assignment.check_augmented(self, result, symbol)
        return View(result)

    return rebind


def _method(function: Any) -> Callable[..., "View"]:
    """The method that does what NumPy's function does on a view."""

    def method(self: "View", *args: Any, **kwargs: Any) -> Any:
        return call_numpy(function, (self, *args), kwargs)

    method.__name__, method.__doc__ = function.__name__, f"As `np.{function.__name__}`."
    return method


@final
class View(ViewBase):
    """An array that is described but not yet computed. `pyck.view` makes one.

    It keeps its arrays alive, and reads them each time that it is evaluated. It is immutable,
    except under `pyck.jit`.
    """

    __module__ = "pyck"
    __slots__ = ("__weakref__",)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._node.type.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._node.type.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self._node.type.nbytes

    @property
    def T(self) -> "View":  # noqa: N802
        """The view with its axes reversed."""
        return self.permute()

    @property
    def mT(self) -> "View":  # noqa: N802
        """The view with its last two axes exchanged."""
        if self.ndim < 2:
            raise ValueError(f"mT needs two axes or more, but the view has shape {self.shape}")
        return self.permute(*range(self.ndim - 2), -1, -2)

    @property
    def real(self) -> "View":
        return View(ufuncs.real(self._node), self)

    @property
    def imag(self) -> "View":
        return View(ufuncs.imag(self._node), self if self.dtype.kind == "c" else None)

    def conj(self) -> "View":
        return View(ufuncs.RULES[np.conjugate](self._node)) if self.dtype.kind == "c" else self

    def permute(self, *axes: Any) -> "View":
        """As `ndarray.transpose`: axis `i` of the result is axis `axes[i]`."""
        return View(
            reindexing.permute(self._node, axes[0] if len(axes) == 1 else axes or None), self
        )

    transpose, conjugate = permute, conj

    def reshape(self, *shape: Any, order: Literal["C", "F"] = "C") -> "View":
        """As `ndarray.reshape`. It never copies, whatever the view."""
        lengths = shape[0] if len(shape) == 1 else shape
        if order == "C":
            return sharing.reshaped(self, reindexing.reshape(self._node, lengths))
        if order != "F":
            raise ValueError(f"a view has no layout, so order must be 'C' or 'F', not {order!r}")
        return self.T.reshape(reindexing.as_integers(lengths, "a shape")[::-1]).T

    def flatten(self, order: Literal["C", "F"] = "C") -> "View":
        return self.copy().reshape(-1, order=order).copy()

    def copy(self, order: Literal["C", "F", "A", "K"] = "C") -> "View":
        """The same values, which an assignment to either leaves apart. It reads nothing."""
        copy = View(self._node)
        if order == "C" and sharing.tracing.get():
            sharing.mark_contiguous(copy)
        return copy

    def view(self, dtype: Any = None) -> "View":
        """As `ndarray.view`: the same bytes, as items of another dtype."""
        wanted = self.dtype if dtype is None else parse_dtype(dtype)
        if wanted == self.dtype:
            return View(self._node, self)
        return sharing.perhaps_sharing(self, reinterpreting.view_as(self._node, wanted))

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> "View":
        """As `np.clip`."""
        return call_numpy(np.clip, (self, min, max), {"out": out})  # type: ignore[no-any-return]

    def fill(self, value: Any) -> None:
        self[...] = value

    sum, prod, mean, var, std = map(_method, (np.sum, np.prod, np.mean, np.var, np.std))
    max, min, any, all = map(_method, (np.max, np.min, np.any, np.all))
    argmax, argmin, trace = map(_method, (np.argmax, np.argmin, np.trace))
    ravel, squeeze, swapaxes, diagonal = map(
        _method, (np.ravel, np.squeeze, np.swapaxes, np.diagonal)
    )
    repeat, take, round = map(_method, (np.repeat, np.take, np.round))

    def broadcast_to(self, shape: Any) -> "View":
        return View(reindexing.broadcast_to(self._node, shape), self)

    def rearrange(self, pattern: str, /, **lengths: Any) -> "View":
        """As `einops.rearrange`."""
        return sharing.reshaped(self, patterns.rearrange(self._node, pattern, lengths))

    def pad(
        self,
        pad_width: Any,
        mode: Literal["constant", "edge", "reflect", "symmetric", "wrap"] = "constant",
        *,
        constant_values: Any = 0,
        fill: Any = None,
    ) -> "View":
        """As `np.pad`, except that a constant which the dtype cannot hold raises ValueError.

        `fill` is instead an array or a list that broadcasts to the result, such as one pixel.
        """
        if fill is None:
            return View(padding.pad(self._node, pad_width, mode, constant_values))
        if mode != "constant" or type(constant_values) is not int or constant_values:
            raise ValueError(
                f"fill has no use with mode {mode!r} and constant_values={constant_values!r}"
            )
        return View(
            padding.pad_with(self._node, pad_width, node_beside(fill, self._node, self.dtype))
        )

    def windows(
        self, window_shape: Any, axis: Any = None, *, step: Any = 1, dilation: Any = 1
    ) -> "View":
        """As NumPy's `sliding_window_view`: the axes within a window come last.

        Args:
            window_shape: The window's length along each axis in `axis`.
            axis: The axes to slide along; by default all of them.
            step: The distance between windows, for all of those axes or for each.
            dilation: The distance between the elements of a window, likewise.
        """
        return View(reindexing.windows(self._node, window_shape, axis, step, dilation), self)

    def transform(
        self,
        transforms: Sequence[Any],
        lower_dims: Sequence[Sequence[int]],
        upper_dims: Sequence[Sequence[int]],
    ) -> "View":
        """As `pyck.ck.transform_tensor_descriptor`. Positions that a pad rejects read as zero."""
        return View(ck_descriptors.transform(self._node, transforms, lower_dims, upper_dims))

    def astype(self, dtype: Any, *, saturate: bool = False, copy: bool = True) -> "View":
        """Rounds to `dtype`. With `saturate`, values past its range give its nearest limit."""
        node = casts.astype(self._node, parse_dtype(dtype), bool(saturate))
        return View(node) if copy or node is not self._node else self

    def evaluate(self, *, out: Any = None, stream: Any = None) -> Any:
        """Computes the view in one pass.

        Args:
            out: An array or a view to write to, of the same shape. Another dtype casts.
            stream: As for `pyck.permute`.

        Returns:
            `out`, or else a new C-contiguous array of the library of the view's first array.
        """
        return evaluate_node(self._node, out, stream)

    def __getitem__(self, key: Any) -> "View":
        return indexing.get(self, key)  # type: ignore[no-any-return]

    def __setitem__(self, key: Any, value: Any) -> None:
        indexing.assign(self, key, value)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a view with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["View"]:
        return map(self.__getitem__, range(len(self)))

    def __round__(self, ndigits: int = 0) -> "View":
        return self.round(ndigits)

    def __matmul__(self, other: Any) -> NoReturn:
        raise missing("matmul")

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        """The parts of the array API standard that views have."""
        return importlib.import_module("pyck._views.namespace")

    def __bool__(self) -> NoReturn:
        raise TypeError("a view has no truth value: evaluate it first, or use np.where")

    def __repr__(self) -> str:
        device = self._node.first.seen.device or "cpu"
        expression = description.expression_of(self._node)
        return f"<pyck.View of shape {self.shape} and dtype {self.dtype} on {device}: {expression}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a view cannot be pickled or copied: evaluate it first")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if sharing.tracing.get():
            sharing.refuse(
                f"the use of the values of a view of shape {self.shape}, which has none yet",
                "Leave out np.asarray and np.array, and use np.stack on a list of views. For "
                "table[v] write pyck.view(table)[v], and make an array that is assigned to with "
                "np.zeros_like(v, shape=...).",
            )
        if (device := self._node.first.seen.device) is not None:
            raise TypeError(
                f"a view on {device} does not move to the host implicitly: use pyck.to_numpy"
            )
        if copy is not None and not copy:
            raise ValueError("a view cannot become an array without a copy")
        # NumPy makes the casts that pyck does not.
        castable = dtype is not None and engine_type_of(self.dtype) and engine_type_of(dtype)
        result = np.empty(self.shape, dtype if castable else self.dtype)
        self.evaluate(out=result)
        return np.asarray(result, dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        (out,) = options.pop("out", (None,))
        if method != "__call__":
            return call_numpy(getattr(np.ufunc, method), (ufunc, *inputs), {**options, "out": out})
        rule = ufuncs.rule_for(ufunc)
        mask = options.pop("where", True) if out is not None else True
        if options:
            raise TypeError(f"{ufunc.__name__} of a view takes out, but not {', '.join(options)}")
        node = rule(*values_of(inputs))
        if out is None:
            return View(node)
        destination = node_of(out)
        require_same_kind(ufunc.__name__, node, destination)
        if mask is not True:
            node = arithmetic.where(
                value_of(mask), casts.astype(node, destination.type.dtype), destination
            )
        if type(out) is View and sharing.tracing.get():
            assign_result(ufunc, out, node)
            return out
        if earlier := assignment.writes.get():
            assignment.check_reads([node], earlier)
        evaluate_node(node, out, None, broadcast=True)
        assignment.note_write(destination)
        return out

    def __array_function__(
        self, function: Callable[..., Any], types: Any, args: Any, kwargs: dict[str, Any]
    ) -> Any:
        return call_numpy(function, args, kwargs)

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        """Without this, `tensor += view` would bind the name to a view, and write nothing."""
        name = getattr(function, "__name__", "function")
        ufunc = _IN_PLACE_IN_TORCH.get(name)
        if ufunc is None or kwargs or len(args) != 2 or type(args[1]) is not View:
            # In an operator, torch turns this into NotImplemented, and the view takes over.
            raise TypeError(
                f"torch's {name} does not take a view: use NumPy's function or one of pyck.ops, "
                "which keep one pass on any device, or evaluate it first"
            )
        try:
            return args[1].__array_ufunc__(ufunc, "__call__", *args, out=args[:1])
        except TypeError as error:  # torch would swallow it, and Python then try `tensor + view`.
            raise RuntimeError(str(error)) from None

    __neg__, __pos__ = _unary(np.negative), _unary(np.positive)
    __abs__, __invert__ = _unary(np.absolute), _unary(np.invert)
    __add__, __radd__ = _binary(np.add), _reflected(np.add)
    __sub__, __rsub__ = _binary(np.subtract), _reflected(np.subtract)
    __mul__, __rmul__ = _binary(np.multiply), _reflected(np.multiply)
    __truediv__, __rtruediv__ = _binary(np.divide), _reflected(np.divide)
    __floordiv__, __rfloordiv__ = _binary(np.floor_divide), _reflected(np.floor_divide)
    __mod__, __rmod__ = _binary(np.remainder), _reflected(np.remainder)
    __pow__, __rpow__ = _binary(np.power), _reflected(np.power)
    __and__, __rand__ = _binary(np.bitwise_and), _reflected(np.bitwise_and)
    __or__, __ror__ = _binary(np.bitwise_or), _reflected(np.bitwise_or)
    __xor__, __rxor__ = _binary(np.bitwise_xor), _reflected(np.bitwise_xor)
    __lshift__, __rlshift__ = _binary(np.left_shift), _reflected(np.left_shift)
    __rshift__, __rrshift__ = _binary(np.right_shift), _reflected(np.right_shift)
    __iadd__, __isub__ = _augmented(np.add, "+"), _augmented(np.subtract, "-")
    __imul__, __itruediv__ = _augmented(np.multiply, "*"), _augmented(np.divide, "/")
    __ifloordiv__, __imod__ = _augmented(np.floor_divide, "//"), _augmented(np.remainder, "%")
    __ipow__, __iand__ = _augmented(np.power, "**"), _augmented(np.bitwise_and, "&")
    __ior__, __ixor__ = _augmented(np.bitwise_or, "|"), _augmented(np.bitwise_xor, "^")
    __ilshift__, __irshift__ = _augmented(np.left_shift, "<<"), _augmented(np.right_shift, ">>")
    __lt__, __le__ = _binary(np.less), _binary(np.less_equal)
    __gt__, __ge__ = _binary(np.greater), _binary(np.greater_equal)
    __eq__, __ne__ = _binary(np.equal), _binary(np.not_equal)  # type: ignore[assignment]


# What a fused function that is annotated with views returns. Its callers pass and get arrays.
Views = View | Sequence[View] | Mapping[Any, View]


def returned_view(function: Callable[..., Any], value: Any) -> View:
    """For one of the results of a fused function."""
    if type(value) is View:
        return value
    if isinstance(value, Selection):
        raise missing("indexing by a mask")
    if is_array(value) or isinstance(value, np.generic):
        return View(read_value(value), None, True)
    raise TypeError(
        f"{getattr(function, '__name__', function)} must return a view or a tuple of views "
        "(under jit, also lists, and dicts with strings or integers as keys), "
        f"but returned {value!r}"
    )


def evaluate_node(
    node: Node,
    out: Any,
    stream: Any,
    dtype: Any = None,
    *,
    broadcast: bool = False,
    fortran: bool = False,
    first: Source | None = None,
) -> Any:
    """One result, from a caller's `out` and `dtype`. The options are those of `evaluate`."""
    wanted = None if dtype is None else parse_dtype(dtype)
    if out is not None and sharing.tracing.get():
        return _assign_out(out, node, wanted, broadcast)
    graph = Graph([node])
    if graph.is_traced and assignment.joins_caller(out, stream):
        return _as_result(node, wanted)
    (result,) = evaluate(graph, (out,), stream, wanted, broadcast, fortran, first)
    return result if out is None else out


def evaluate_nodes(
    nodes: list[Node], outs: Sequence[Any], stream: Any, first: Source | None
) -> list[Any]:
    """The out of each node, or a new array where that is None."""
    if not nodes:
        return []
    if sharing.tracing.get() and any(out is not None for out in outs):
        return [
            _as_result(node, None) if out is None else _assign_out(out, node, None, False)
            for node, out in zip(nodes, outs, strict=True)
        ]
    graph = Graph(nodes)
    if graph.is_traced and all(assignment.joins_caller(out, stream) for out in outs):
        return [_as_result(node, None) for node in nodes]
    results = evaluate(graph, outs, stream, first=first)
    return [new if out is None else out for out, new in zip(outs, results, strict=True)]


def _assign_out(out: Any, node: Node, dtype: np.dtype[Any] | None, broadcast: bool) -> View:
    if type(out) is not View:
        sharing.refuse_foreign(node_of(out).type.shape)
    if dtype is not None and dtype != out.dtype:
        raise TypeError(f"dtype={dtype} was given, but out has dtype {out.dtype}")
    if not broadcast and node.type.shape != out.shape:
        raise ValueError(f"the result has shape {node.type.shape}, but out has shape {out.shape}")
    sharing.assign(out, node)
    return out


def _as_result(node: Node, dtype: np.dtype[Any] | None) -> View:
    """Under pyck.jit there are no values yet, so a new array stays a view, in the same pass."""
    return View(casts.astype(node, node.type.dtype if dtype is None else dtype))

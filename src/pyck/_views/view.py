"""Lazy views: the methods, operators and NumPy protocols that build expressions."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NoReturn, final

import numpy as np
from numpy.typing import NDArray

from pyck._arrays.array_likes import is_array, require_plain_arithmetic
from pyck._arrays.dtypes import parse_dtype
from pyck._compile.evaluation import evaluate
from pyck._compile.stacks import read_value
from pyck._ext import ADAPTERS, Graph, Node, Source, ViewBase
from pyck._graph import casts, description, padding, patterns, reindexing, ufuncs
from pyck._graph.arithmetic import Value
from pyck._graph.inputs import read_array
from pyck._graph.missing import missing
from pyck._graph.node_types import engine_type_of, scalar
from pyck._views import assignment, ck_descriptors

# NumPy's functions that take views. numpy_functions.py fills it.
NUMPY_FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {}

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
        assignment.check_augmented(self, result, symbol)
        return View(result)

    return rebind


@final
class View(ViewBase):
    """An array that is described but not yet computed. `pyck.view` makes one.

    It is immutable, keeps its arrays alive, and reads them each time that it is evaluated.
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

    def reshape(self, *shape: Any) -> "View":
        """As `ndarray.reshape`, in C order. It never copies, whatever the view."""
        return View(reindexing.reshape(self._node, shape[0] if len(shape) == 1 else shape), self)

    def broadcast_to(self, shape: Any) -> "View":
        return View(reindexing.broadcast_to(self._node, shape), self)

    def rearrange(self, pattern: str, /, **lengths: Any) -> "View":
        """As `einops.rearrange`."""
        return View(patterns.rearrange(self._node, pattern, lengths), self)

    def pad(
        self,
        pad_width: Any,
        mode: Literal["constant", "edge", "reflect", "wrap"] = "constant",
        *,
        constant_values: Any = 0,
    ) -> "View":
        """As `np.pad`, except that a constant which the dtype cannot hold raises ValueError."""
        return View(padding.pad(self._node, pad_width, mode, constant_values))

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

    def astype(self, dtype: Any, *, saturate: bool = False) -> "View":
        """Rounds to `dtype`. With `saturate`, values past its range give its nearest limit."""
        return View(casts.astype(self._node, parse_dtype(dtype), bool(saturate)))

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
        node = reindexing.index(self._node, key)
        is_scalar = not node.type.shape and not _has_ellipsis(key)  # Which NumPy copies.
        return View(node, None if is_scalar else self)

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        assignment.refuse_under_jit("an assignment to a view's elements")
        raise TypeError("a view is immutable: to write through it, use pyck.copy(x, out=view[...])")

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a view with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["View"]:
        return map(self.__getitem__, range(len(self)))

    def __bool__(self) -> NoReturn:
        raise TypeError("a view has no truth value: evaluate it first, or use np.where")

    def __repr__(self) -> str:
        device = self._node.first.seen.device or "cpu"
        expression = description.expression_of(self._node)
        return f"<pyck.View of shape {self.shape} and dtype {self.dtype} on {device}: {expression}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a view cannot be pickled or copied: evaluate it first")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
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
        if method != "__call__":
            raise missing(f"{ufunc.__name__}.{method}")
        rule = ufuncs.rule_for(ufunc)
        (out,) = options.pop("out", (None,))
        if options:
            raise TypeError(f"{ufunc.__name__} of a view takes out, but not {', '.join(options)}")
        node = rule(*values_of(inputs))
        if out is None:
            return View(node)
        # NumPy's default rule for casting, which is what `array += view` must obey.
        destination = node_of(out)
        out_dtype = destination.type.dtype
        if not np.can_cast(node.type.dtype, out_dtype, "same_kind"):
            raise TypeError(
                f"{ufunc.__name__} gives dtype {node.type.dtype}, which is not of the kind of "
                f"out's dtype {out_dtype}. Use astype, or evaluate(out=...)."
            )
        if earlier := assignment.writes.get():
            assignment.check_reads([node], earlier)
        evaluate_node(node, out, None, broadcast=True)
        assignment.note_write(destination)
        return out

    def __array_function__(
        self, function: Callable[..., Any], types: Any, args: Any, kwargs: dict[str, Any]
    ) -> Any:
        if function not in NUMPY_FUNCTIONS:
            raise missing(function.__name__)
        return _call_as(function.__name__, NUMPY_FUNCTIONS[function], args, kwargs)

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


def _call_as(name: str, ours: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Says which arguments it takes, if they are fewer than NumPy's."""
    try:
        return ours(*args, **kwargs)
    except TypeError:
        signature = inspect.signature(ours)
        try:
            signature.bind(*args, **kwargs)
        except TypeError as error:
            names = ", ".join(signature.parameters)
            raise TypeError(f"{name} of a view takes ({names}): {error}") from None
        raise


def _has_ellipsis(key: Any) -> bool:
    return any(item is ... for item in (key if isinstance(key, tuple) else (key,)))


def node_of(x: Any) -> Node:
    if type(x) is View:
        return x._node
    return read_array(x) if type(x) in ADAPTERS else read_value(x)


def operand_of(x: Any) -> Node:
    """As `node_of`, for arithmetic."""
    if type(x) is View:
        return x._node
    require_plain_arithmetic(x)
    return read_value(x)


def value_of(x: Any) -> Value:
    """An operand of arithmetic."""
    kind = type(x)
    if kind is View:
        return x._node  # type: ignore[no-any-return]
    if kind is int or kind is float or kind is complex:
        return x  # type: ignore[no-any-return]
    if kind is bool:
        return scalar(np.bool_(x))
    if isinstance(x, np.generic):
        return scalar(x)
    return operand_of(x)


def values_of(operands: Sequence[Any]) -> list[Value]:
    """Operands of arithmetic, of which at least one is an array."""
    values = [value_of(each) for each in operands]
    if values and not any(isinstance(each, Node) and not each.type.constant for each in values):
        # A NumPy scalar is as strong as an array, so it goes before any Python number.
        position = next((k for k, each in enumerate(values) if isinstance(each, Node)), 0)
        values[position] = read_value(operands[position])
    return values


def returned_view(function: Callable[..., Any], value: Any) -> View:
    """For one of the results of a fused function."""
    if type(value) is View:
        return value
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
    if out is not None:
        assignment.refuse_under_jit("a write to an array, by out=")
    graph = Graph([node])
    wanted = None if dtype is None else parse_dtype(dtype)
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
    if any(out is not None for out in outs):
        assignment.refuse_under_jit("a write to an array, by out=")
    graph = Graph(nodes)
    if graph.is_traced and all(assignment.joins_caller(out, stream) for out in outs):
        return [_as_result(node, None) for node in nodes]
    results = evaluate(graph, outs, stream, first=first)
    return [new if out is None else out for out, new in zip(outs, results, strict=True)]


def _as_result(node: Node, dtype: np.dtype[Any] | None) -> View:
    """Under pyck.jit there are no values yet, so a new array stays a view, in the same pass."""
    return View(casts.astype(node, node.type.dtype if dtype is None else dtype))

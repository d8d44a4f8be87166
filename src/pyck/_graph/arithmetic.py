"""The engine's operations on nodes, with NumPy's promotion and broadcasting."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pyck import _ext
from pyck._ext import Node, Step
from pyck._graph import casts, reindexing
from pyck._graph.node_types import (
    BOOL,
    DType,
    NodeType,
    is_narrow_float,
    native,
    node_type_of,
    require_numbers,
    scalar,
    scalar_step,
    step_of,
)
from pyck._graph.small_arrays import on_one_device
from pyck._runtime.caches import memoised, remember

# A Python number is weak: it takes the type of what it meets.
Value = Node | int | float | complex
Typing = NodeType | type
Recipe = tuple[Step, tuple[tuple[Step, ...] | Step, ...]]

# The engine runs these with the operands exchanged.
MIRRORED = {"greater": "less", "greater_equal": "less_equal"}


def where(condition: Value, if_true: Value, if_false: Value) -> Node:
    given = condition, if_true, if_false
    condition, *choices = on_one_device(given) or given
    operands = (truth(condition), *choices)
    step, preparations = _where_recipe(*map(typing_of, operands))
    return _ext.combine(step, preparations, operands)


def truth(value: Value) -> Node:
    return casts.astype(value, BOOL) if isinstance(value, Node) else _number(value, BOOL)


def converted(value: Value, dtype: DType) -> Node:
    """The value as arithmetic on `dtype` holds it."""
    if not isinstance(value, Node):
        value = _number(value, casts.working_dtype(dtype))
    return value.then(casts.working_steps(value.type, dtype))


def _number(value: complex, dtype: DType) -> Node:
    return scalar(_ext.in_standard_float_mode(dtype.type, value))


def promoted(like: np.ufunc, *operands: Value) -> list[Node]:
    """The operands, in the types that NumPy picks for the ufunc `like`."""
    dtypes = loop_of(like, *map(typing_of, operands))
    return [converted(*pair) for pair in zip(operands, dtypes, strict=False)]


def typing_of(value: Value) -> Typing:
    return value.type if isinstance(value, Node) else type(value)


@memoised
def loop_of(ufunc: np.ufunc, *typings: Typing) -> tuple[DType, ...]:
    """The dtypes of the operands, and then of the result."""
    return ufunc.resolve_dtypes((*_dtypes_to_promote(typings, ufunc.__name__), None))


@memoised
def common_dtype(name: str, *typings: Typing) -> DType:
    dtypes = _dtypes_to_promote(typings, name)
    try:
        return np.result_type(*(each() if isinstance(each, type) else each for each in dtypes))
    except TypeError:  # ml_dtypes promotes some pairs only in ufuncs.
        strong = [each for each in dtypes if not isinstance(each, type)]
        dtype = functools.reduce(lambda a, b: np.add.resolve_dtypes((a, b, None))[-1], strong)
        return np.add.resolve_dtypes((dtype, complex, None))[-1] if complex in dtypes else dtype


def _dtypes_to_promote(typings: Sequence[Typing], name: str) -> list[Any]:
    node_types = [each for each in typings if isinstance(each, NodeType)]
    for node_type in node_types:
        require_numbers(name, node_type)
    # Some versions of ml_dtypes let a Python number widen their types.
    narrow = next(
        (native(node_type.dtype) for node_type in node_types if is_narrow_float(node_type.dtype)),
        None,
    )
    stand_ins = {} if narrow is None else {int: narrow, float: narrow}
    return [
        native(each.dtype) if isinstance(each, NodeType) else stand_ins.get(each, each)
        for each in typings
    ]


def _recipe(operation: str, like: np.ufunc, *typings: Typing) -> Recipe:
    *dtypes, result = loop_of(like, *typings)
    held = casts.working_dtype(dtypes[0]).name
    if len(set(dtypes)) > 1 or not _ext.is_defined(MIRRORED.get(operation, operation), held):
        given = " and ".join(
            str(t.dtype) if isinstance(t, NodeType) else t.__name__ for t in typings
        )
        raise TypeError(f"pyck has no {operation} for {given}")
    return _recipe_in(operation, typings, dtypes, result)


@functools.cache
def rule(operation: str, like: np.ufunc) -> Callable[..., Node]:
    """The engine's operation, in the types that NumPy picks for the ufunc `like`."""

    def applied(*operands: Value) -> Node:
        try:
            node = _ext.apply_recipe(applied, operands)
            if node is None:
                typings = tuple(map(typing_of, operands))
                recipe = _recipe(operation, like, *typings)
                remember(_ext.RECIPES, (applied, *typings), recipe)
                node = _ext.combine(*recipe, operands)
        except ValueError:  # Looking at the devices first would slow every operation down.
            if (moved := on_one_device(operands)) is None:
                raise
            return applied(*moved)
        return node

    return applied


def apply(operation: str, like: np.ufunc, *operands: Value) -> Node:
    return rule(operation, like)(*operands)


@memoised
def _where_recipe(condition: Typing, *choices: Typing) -> Recipe:
    dtype = common_dtype("where", *choices)
    step, preparations = _recipe_in("where", (condition, *choices), (BOOL, dtype, dtype), dtype)
    node_types = [
        each for each in choices if isinstance(each, NodeType) and each.held == each.dtype == dtype
    ]
    if len(node_types) < len(choices) or step.type.held == dtype:
        return step, preparations
    # A choice among narrow floats as they are stored keeps their bits.
    stored = step_of("apply", step.type.with_dtype(dtype), "where")
    return stored, (preparations[0], *(_spread(node_type, step.type) for node_type in node_types))


def _recipe_in(
    operation: str, typings: Sequence[Typing], dtypes: Sequence[DType], result: DType
) -> Recipe:
    node_types = [each for each in typings if isinstance(each, NodeType)]
    shape = reindexing.common_shape([(), *(node_type.shape for node_type in node_types)])
    constant = all(node_type.constant for node_type in node_types)
    whole = node_type_of(shape, result, casts.working_dtype(result), constant)
    preparations: list[tuple[Step, ...] | Step] = []
    for typing, dtype in zip(typings, dtypes, strict=True):
        if isinstance(typing, NodeType):
            steps = casts.working_steps(typing, dtype)
            preparations.append(steps + _spread(steps[-1].type if steps else typing, whole))
        else:
            preparations.append(scalar_step(casts.working_dtype(dtype)))
    return step_of("apply", whole, operation), tuple(preparations)


def _spread(node_type: NodeType, whole: NodeType) -> tuple[Step, ...]:
    return (
        ()
        if node_type.constant
        else reindexing.broadcast_steps(node_type, whole.shape, "broadcast")
    )

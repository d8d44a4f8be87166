"""Types and steps: all that a node is, apart from its arrays and scalars.

Both are interned, so that work on them is memoised and plans are found by identity. An entry that
falls out of a cache only costs that work again.
"""

import functools
import math
from collections.abc import Hashable
from typing import Any, Literal, final

import numpy as np

from pyck import _ext
from pyck._ext import MAX_RANK, Node, Step
from pyck._runtime.caches import CACHE_SIZE, charge, memoised

DType = np.dtype[Any]
Shape = tuple[int, ...]

# A "broadcast" is a "reindex" that only arithmetic makes, and that a scalar can do without.
# A "relabel" changes the type of a node but not its value.
# A "checked" is indices, unchanged, that a call must first find to be in range.
# A "like" spreads a scalar over a shape, and a "count" is 0, 1, 2 and so on. Their last operand is
# an array that gives them a device and a library, and is not read.
# A "scatter" adds items up at their indices, as the gradient of a "take" does.
StepKind = Literal[
    "input", "scalar", "apply", "reindex", "broadcast", "relabel", "reduce", "concatenate", "take",
    "checked", "like", "count", "scatter",
]  # fmt: skip

MAX_BYTES = 2**62

# About what a type, a field of its dtype, a step or a transform of its stage takes in the caches.
_BYTES_PER_ITEM = 400

BOOL = np.dtype(np.bool_)
FLOAT32 = np.dtype(np.float32)


@final
class NodeType:
    """The shape and type of a node.

    Attributes:
        dtype: What the caller sees.
        held: The dtype of the node's value: float32 for a narrow float that is yet to be rounded,
            and otherwise `dtype`.
        engine_type: The engine's name for `held`, or None if such items can only be moved.
        constant: Whether the node is made of scalars alone, and so fits any shape.
    """

    __slots__ = ("constant", "dtype", "engine_type", "held", "nbytes", "shape")

    def __init__(self, shape: Shape, dtype: DType, held: DType, constant: bool) -> None:
        if len(shape) > MAX_RANK:
            raise ValueError(f"shape {shape} has {len(shape)} axes, but the limit is {MAX_RANK}")
        if math.prod(max(n, 1) for n in (*shape, dtype.itemsize)) >= MAX_BYTES:
            raise ValueError(
                f"shape {shape} of dtype {dtype} is too large: the limit is 2**62 bytes"
            )
        self.shape = shape
        self.dtype = dtype
        self.held = held
        self.constant = constant
        self.engine_type = engine_type_of(held)
        self.nbytes = math.prod(shape) * dtype.itemsize
        charge(_BYTES_PER_ITEM * (1 + len(dtype.names or ())) + 32 * len(shape))

    def with_shape(self, shape: Shape) -> "NodeType":
        return node_type_of(shape, self.dtype, self.held, False)

    def with_dtype(self, dtype: DType, held: DType | None = None) -> "NodeType":
        return node_type_of(self.shape, dtype, dtype if held is None else held, self.constant)


@memoised
def node_type_of(shape: Shape, dtype: DType, held: DType, constant: bool) -> NodeType:
    # Dtypes that differ only in metadata are equal, so one caller's would reach another's results.
    if dtype.metadata and dtype.kind in "biufcSUMm":
        return NodeType(shape, np.dtype(dtype.str), np.dtype(held.str), constant)
    return NodeType(shape, dtype, held, constant)


@functools.partial(memoised, size=4 * CACHE_SIZE)
def step_of(kind: StepKind, node_type: NodeType, detail: Hashable) -> Step:
    held_bytes = _BYTES_PER_ITEM * (1 + len(detail) if isinstance(detail, tuple) else 1)
    charge(held_bytes)
    return Step(kind, node_type, detail, held_bytes)


@memoised
def scalar_step(dtype: DType) -> Step:
    return step_of("scalar", node_type_of((), dtype, dtype, True), None)


def scalar(value: np.generic) -> Node:
    return _ext.scalar_node(scalar_step(value.dtype), value.tobytes())


@memoised
def engine_type_of(dtype: DType) -> str | None:
    return dtype.name if dtype.names is None and dtype.name in _ext.DATA_TYPES else None


def is_only_cast(dtype: DType) -> bool:
    return engine_type_of(dtype) in ("float8_e8m0fnu", "float4_e2m1fn", "int4", "uint4")


def require_engine_type(name: str, node_type: NodeType) -> None:
    if node_type.engine_type is None:
        raise TypeError(f"{name} is not defined for dtype {node_type.dtype}, which pyck only moves")


def require_numbers(name: str, node_type: NodeType) -> None:
    require_engine_type(name, node_type)
    if is_only_cast(node_type.dtype):
        raise TypeError(
            f"{name} is not defined for dtype {node_type.dtype}, which pyck only moves and casts: "
            "widen it with astype first"
        )


def is_float(dtype: DType) -> bool:
    return "float" in (engine_type_of(dtype) or "")


def is_narrow_float(dtype: DType) -> bool:
    """Of those that arithmetic takes."""
    return dtype.itemsize < 4 and is_float(dtype) and not is_only_cast(dtype)


def native(dtype: DType) -> DType:
    return dtype if dtype.isnative else dtype.newbyteorder("=")

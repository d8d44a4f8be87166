"""Descriptors, which say where each element of a tensor lives, and coordinates over them."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, SupportsIndex, final

import numpy as np
from numpy.typing import NDArray

from pyck._ext import DescriptorValue
from pyck._port.integers import Integers, integer, integers
from pyck.ck import _pictures
from pyck.ck._transforms import Transform

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# One transform of a stage: its kind, its parameters, and its lower and upper dimensions.
Link = tuple[str, tuple[int, ...], tuple[int, ...], tuple[int, ...]]
Stage = tuple[Link, ...]


@final
class TensorDescriptor:
    """A chain of transforms from an index to an offset. Immutable, and compared by value.

    `make_naive_tensor_descriptor` and its relatives make one, and `transform_tensor_descriptor`
    adds a stage to it.
    """

    __slots__ = ("_stages", "_value")

    def __init__(self, value: DescriptorValue, stages: tuple[Stage, ...], /) -> None:
        self._value = value
        self._stages = stages  # Stage 0 is the naive transform, down to the offset.

    @property
    def lengths(self) -> tuple[int, ...]:
        return self._value.lengths

    @property
    def element_size(self) -> int:
        """The product of the lengths."""
        return math.prod(self.lengths)

    @property
    def element_space_size(self) -> int:
        """How many elements the buffer below the naive descriptor has."""
        return self._value.element_space_size

    def offset(self, index: Integers) -> int:
        """CK's `CalculateOffset`, in elements. It tests no validity."""
        return self._value.coordinate(integers(index, "the index"))[0][0]

    def is_valid(self, index: Integers) -> bool:
        """Whether the index is inside the lengths, and no pad rejects it."""
        return self._value.is_valid(integers(index, "the index"))

    def offsets(self) -> NDArray[np.int64]:
        """`offset` of every index, valid or not, as an array of shape `lengths`."""
        return self._value.tabulate()[0]

    def plot(self) -> "Figure":
        """Draws the offsets and the padding. The last dimension runs across, the others down."""
        _pictures.require_drawable(self.lengths)
        return _pictures.draw_offsets(*self._value.tabulate())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorDescriptor) and self._stages == other._stages

    def __hash__(self) -> int:
        return hash(self._stages)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self._stages,)

    def __repr__(self) -> str:
        chain = " -> ".join(", ".join(link[0] for link in stage) for stage in self._stages)
        return (
            f"<TensorDescriptor of lengths {self.lengths} over {self.element_space_size} "
            f"elements: {chain}>"
        )


def _naive(kind: str, value: DescriptorValue) -> TensorDescriptor:
    link = (kind, value.naive_parameters, (0,), tuple(range(len(value.lengths))))
    return TensorDescriptor(value, ((link,),))


def _with_stage(descriptor: TensorDescriptor, stage: Stage) -> TensorDescriptor:
    return TensorDescriptor(descriptor._value.transformed(stage), (*descriptor._stages, stage))


def _rebuild(stages: tuple[Stage, ...]) -> TensorDescriptor:
    ((kind, numbers, _, dimensions),) = stages[0]
    rank = len(dimensions)
    if kind == "embed":
        descriptor = make_naive_tensor_descriptor(numbers[:rank], numbers[rank:])
    else:
        descriptor = make_naive_tensor_descriptor_packed(numbers)
    for stage in stages[1:]:
        descriptor = _with_stage(descriptor, stage)
    return descriptor


def make_naive_tensor_descriptor(lengths: Integers, strides: Integers) -> TensorDescriptor:
    """offset = the sum of index[k] * strides[k]. Strides count elements."""
    numbers = (
        integers(lengths, "the lengths of stage 0"),
        integers(strides, "the strides of stage 0"),
    )
    return _naive("embed", DescriptorValue.strided(*numbers))


def make_naive_tensor_descriptor_packed(lengths: Integers) -> TensorDescriptor:
    """Row-major, without gaps."""
    return _naive("unmerge", DescriptorValue.packed(integers(lengths, "the lengths of stage 0")))


def make_naive_tensor_descriptor_aligned(
    lengths: Integers, align: SupportsIndex
) -> TensorDescriptor:
    """Row-major, with each row starting at a multiple of `align` elements."""
    checked = integers(lengths, "the lengths of stage 0")
    return _naive("embed", DescriptorValue.aligned(checked, integer(align, "align")))


def links_of(
    transforms: Iterable[Transform],
    lower_dims: Iterable[Integers],
    upper_dims: Iterable[Integers],
    number: int,
) -> Stage:
    """Reads the arguments of stage `number`. How they fit together is left to the engine."""
    parts, lowers, uppers = list(transforms), list(lower_dims), list(upper_dims)
    if not len(parts) == len(lowers) == len(uppers):
        raise ValueError(
            f"stage {number}: there are {len(parts)} transforms, but the lower dimensions are "
            f"{lowers} and the upper {uppers}. Give each transform one list of each."
        )
    links = []
    for t, (part, lower, upper) in enumerate(zip(parts, lowers, uppers, strict=True)):
        if not isinstance(part, Transform):
            raise TypeError(f"stage {number}: {part!r} is not from a make_*_transform function")
        where = f"dimensions of transform {t} in stage {number}"
        ids = integers(lower, f"the lower {where}", 32), integers(upper, f"the upper {where}", 32)
        links.append((part._kind, part._parameters, *ids))
    return tuple(links)


def checked_descriptor(descriptor: object) -> TensorDescriptor:
    if not isinstance(descriptor, TensorDescriptor):
        raise TypeError(f"expected a tensor descriptor from pyck.ck, not {descriptor!r}")
    return descriptor


def transform_tensor_descriptor(
    descriptor: TensorDescriptor,
    transforms: Iterable[Transform],
    lower_dims: Iterable[Integers],
    upper_dims: Iterable[Integers],
) -> TensorDescriptor:
    """Adds a stage: transform t consumes the dimensions `lower_dims[t]`, and makes `upper_dims[t]`.

    Raises:
        ValueError: The stage does not fit. The message names the dimension and the stage, counting
            the naive descriptor as stage 0.
    """
    number = len(checked_descriptor(descriptor)._stages)
    return _with_stage(descriptor, links_of(transforms, lower_dims, upper_dims, number))


@final
class TensorCoordinate:
    """Every hidden index of one position. `move_tensor_coordinate` changes it in place."""

    __slots__ = ("_hidden_index", "_index")

    def __init__(self, descriptor: TensorDescriptor, index: Integers, /) -> None:
        self._index = integers(index, "the index")
        self._hidden_index = checked_descriptor(descriptor)._value.coordinate(self._index)[0]

    @property
    def index(self) -> tuple[int, ...]:
        return self._index

    @property
    def offset(self) -> int:
        return self._hidden_index[0]

    @property
    def hidden_index(self) -> tuple[int, ...]:
        """The offset, and then the upper index of each transform in the order they were added."""
        return self._hidden_index

    def __repr__(self) -> str:
        return f"<TensorCoordinate at {self.index}, offset {self.offset}>"


@final
class TensorCoordinateStep:
    """A difference of indices, which can be used many times."""

    __slots__ = ("_index_diff",)

    def __init__(self, descriptor: TensorDescriptor, index_diff: Integers, /) -> None:
        self._index_diff = integers(index_diff, "the step")
        _require_rank(descriptor, self._index_diff)

    @property
    def index_diff(self) -> tuple[int, ...]:
        return self._index_diff

    def __repr__(self) -> str:
        return f"<TensorCoordinateStep of {self.index_diff}>"


def _require_rank(descriptor: TensorDescriptor, index: tuple[int, ...]) -> None:
    if len(index) != len(checked_descriptor(descriptor).lengths):
        raise ValueError(
            f"{index} does not have one entry for each dimension of a descriptor of lengths "
            f"{descriptor.lengths}"
        )


def _index_in(descriptor: TensorDescriptor, coordinate: TensorCoordinate) -> tuple[int, ...]:
    if not isinstance(coordinate, TensorCoordinate):
        raise TypeError(f"expected a coordinate from make_tensor_coordinate, not {coordinate!r}")
    _require_rank(descriptor, coordinate.index)
    return coordinate.index


def make_tensor_coordinate(descriptor: TensorDescriptor, index: Integers) -> TensorCoordinate:
    """The coordinate at `index`, which may be invalid or outside the lengths."""
    return TensorCoordinate(descriptor, index)


def make_tensor_coordinate_step(
    descriptor: TensorDescriptor, index_diff: Integers
) -> TensorCoordinateStep:
    """A step for `move_tensor_coordinate`."""
    return TensorCoordinateStep(descriptor, index_diff)


def move_tensor_coordinate(
    descriptor: TensorDescriptor, coordinate: TensorCoordinate, step: TensorCoordinateStep
) -> None:
    """Makes `coordinate` equal to a new one at its index plus the step."""
    index = _index_in(descriptor, coordinate)
    if not isinstance(step, TensorCoordinateStep):
        raise TypeError(f"expected a step from make_tensor_coordinate_step, not {step!r}")
    _require_rank(descriptor, step.index_diff)
    moved = TensorCoordinate(descriptor, map(int.__add__, index, step.index_diff))
    coordinate._index, coordinate._hidden_index = moved.index, moved.hidden_index


def coordinate_has_valid_offset_assuming_visible_index_is_valid(
    descriptor: TensorDescriptor, coordinate: TensorCoordinate
) -> bool:
    """Whether no pad rejects the coordinate."""
    index = _index_in(descriptor, coordinate)
    return descriptor._value.coordinate(index)[1]


def coordinate_has_valid_offset(descriptor: TensorDescriptor, coordinate: TensorCoordinate) -> bool:
    """Whether the coordinate is inside the lengths, and no pad rejects it."""
    index = _index_in(descriptor, coordinate)
    return descriptor.is_valid(index)

from collections.abc import Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

__version__: str
ABI_VERSION: int
DLPACK_VERSION: tuple[int, int]

@final
class Operand:
    """Strided memory, whichever library it came from."""

    data: int
    item_bytes: int
    rank: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    nbytes: int
    is_c_contiguous: bool
    dtype: np.dtype[Any] | str  # a name where NumPy would need ml_dtypes
    device: Device | None  # None on the host
    stream: int  # the stream on which its library will use it; 0 if there is none
    owner: Any  # keeps the memory alive
    read_only: bool
    borrowed: bool  # its library may reuse the memory regardless of `stream`

    def __init__(
        self,
        data: int,
        shape: Sequence[int],
        strides: Sequence[int] | None,
        stride_unit: int,
        item_bytes: int,
        dtype: np.dtype[Any] | str,
        device: Device | None,
        stream: int,
        owner: object,
        /,
    ) -> None:
        """Strides count `stride_unit` bytes; None means C order."""
    def packed(
        self, data: int, fortran: bool, device: Device | None, stream: int, owner: object, /
    ) -> Operand:
        """The same shape and dtype, contiguous at `data`."""
    def clone(self) -> Operand: ...
    def narrowed(self, axis: int, start: int, length: int, /) -> Operand:
        """Requires: the range lies within the axis."""
    def permute(self, axes: object, /) -> None:
        """Reorders the axes in place, as np.transpose."""
    def fit(self, out: Operand, broadcast: bool, /) -> None:
        """Gives this operand the shape of `out`, or raises why it cannot be moved there."""

@final
class Backend:
    """The function table of one loaded library. A device back end starts its driver at once."""

    name: str
    compiler: str
    device_count: int
    disabled_because: str | None  # once set, every use raises it

    def __init__(self, table: int, /) -> None: ...
    def device(self, index: int, /) -> Device: ...
    def locate(self, pointer: int, /) -> Device: ...
    def require_enabled(self) -> None: ...

@final
class Device:
    """Where moves run. All but `move` need a device back end: see device_runtime.h."""

    backend: Backend
    index: int

    def move(self, source: Operand, destination: Operand, stream: int, /) -> None:
        """Acts as if `source` were read first. Requires: equal shapes and item sizes."""
    def allocate(self, like: Operand, fortran: bool, stream: int, /) -> Operand:
        """Its owner is a DeviceMemory, which is freed on `stream` too."""
    def describe(self) -> str: ...
    def transfer(self, source: int, destination: int, size: int, stream: int, /) -> None: ...
    def order_streams(self, earlier: int, later: int, /) -> None: ...
    def is_capturing(self, stream: int, /) -> bool: ...
    def record_event(self, stream: int, /) -> int: ...
    def finish_event(self, event: int, /) -> None: ...

@final
class DeviceMemory:
    exported: bool  # in use on streams that we do not know, so freeing it waits for the device

@final
class ConsumedCapsule:
    """Takes over a DLPack capsule's tensor, and calls its deleter when dropped."""

    data: int
    device: tuple[int, int]
    item_type: tuple[int, int, int]  # code, bits, lanes
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    read_only: bool
    copied: bool

    def __init__(self, capsule: object, /) -> None: ...

# One transform of a stage: its kind ("pad", "unchecked_pad", "merge", "clamp", ...), its factory's
# numbers in order, and its lower and upper dimensions.
_Link = tuple[str, tuple[int, ...], tuple[int, ...], tuple[int, ...]]

@final
class TransformValue:
    """A ck::DynamicTransform."""

    upper_lengths: tuple[int, ...]
    lower_rank: int
    is_linear: bool

    def __init__(self, kind: str, parameters: Sequence[int], /) -> None: ...
    def lower_index(self, upper: Sequence[int], /) -> tuple[int, ...]: ...
    def is_valid(self, upper: Sequence[int], /) -> bool: ...

@final
class DescriptorValue:
    """A ck::DynamicTensorDescriptor."""

    lengths: tuple[int, ...]
    element_space_size: int
    naive_parameters: tuple[int, ...]

    @staticmethod
    def strided(lengths: Sequence[int], strides: Sequence[int], /) -> DescriptorValue: ...
    @staticmethod
    def packed(lengths: Sequence[int], /) -> DescriptorValue: ...
    @staticmethod
    def aligned(lengths: Sequence[int], align: int, /) -> DescriptorValue: ...
    def transformed(self, links: Sequence[_Link], /) -> DescriptorValue: ...
    def offset_range(self) -> range:
        """Holds the offset of every valid index, and perhaps more."""
    def check_reach(self) -> None:
        """Raises ValueError if an unchecked pad overruns its dimension."""
    def coordinate(self, index: Sequence[int], /) -> tuple[tuple[int, ...], bool]:
        """The hidden index, and whether every pad accepts it."""
    def is_valid(self, index: Sequence[int], /) -> bool: ...
    def tabulate(self) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """The offset and validity of every index."""

def lengths_above(
    links: Sequence[_Link], lengths: Sequence[int], number: int = 0, /
) -> tuple[int, ...]:
    """Raises ValueError, naming stage `number`, unless the links fit the lengths below them."""

def require_reach_inside(
    links: Sequence[_Link], lengths: Sequence[int], number: int = 0, /
) -> None:
    """Raises ValueError if a valid upper index maps outside `lengths`."""

def curve_digits(access: int, counts: Sequence[int], snake: bool, /) -> list[int]:
    """Requires: the counts are positive, and their product fits in 63 bits."""

def run_instance(
    library: Backend, instance: int, argument: bytes, device: int, stream: int, /
) -> None: ...
def overlaps_itself(operand: Operand, /) -> bool: ...
def may_overlap(first: Operand, second: Operand, same_items_count: bool = True, /) -> bool:
    """Whether the two share a byte, or that cannot be ruled out. Their shapes may differ."""

def make_capsule(
    operand: Operand,
    device: tuple[int, int],
    item_type: tuple[int, int, int],
    versioned: bool,
    copied: bool,
    /,
) -> object:
    """Requires: the operand is writable, and its strides are whole items."""

def unpack_ndarray(array: NDArray[Any], /) -> Operand: ...
def unpack_ndarray_out(array: NDArray[Any], /) -> Operand: ...
def allocate_ndarray(like: Operand, dtype: np.dtype[Any], fortran: bool, /) -> Operand:
    """Its owner is the ndarray."""

def move_ndarray(
    cpu: Device,
    x: NDArray[Any],
    axes: object,
    out: NDArray[Any] | None,
    permute: bool,
    fortran: bool,
    /,
) -> NDArray[Any]:
    """A whole `permute` or `copy` of plain ndarrays, without a step back into Python."""

def get_thread_count() -> int:
    """0 until it is set."""

def set_thread_count(count: int, /) -> None: ...
def x86_64_level() -> int: ...
def cached_plans() -> int: ...

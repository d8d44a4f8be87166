from collections.abc import Callable, Sequence
from typing import Any, TypeVar, final

import numpy as np
from numpy.typing import NDArray

from pyck._arrays.readers import Readers
from pyck._graph.node_types import NodeType, StepKind
from pyck._graph.patterns import Rearrangement
from pyck._graph.stages import Stage

__version__: str
ABI_VERSION: int
MAX_RANK: int
DLPACK_VERSION: tuple[int, int]

_Result = TypeVar("_Result")

CACHE_CLEARERS: list[Callable[[], None]]  # one for each cache that Python holds

def drop_caches() -> None: ...
def making_room(function: Callable[..., _Result], /, *arguments: Any) -> _Result:
    """Calls it, and again after a MemoryError, with the caches dropped. It must write nothing."""

def in_standard_float_mode(function: Callable[..., _Result], /, *arguments: Any) -> _Result:
    """Calls it while this thread rounds to nearest and keeps subnormals."""

def when_done(
    device: Device, stream: int, action: Callable[[], object], patience: int = 0, /
) -> None:
    """Calls `action` once the work now on the stream is done, on another thread if need be."""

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
    def split(self, parts: tuple[int, ...], /) -> None:
        """In place. Requires: each length is a product of consecutive parts, all above 1."""
    def with_shape(self, shape: tuple[int, ...], /) -> Operand:
        """A model for an allocation, which must not be read. Requires: at most 64 axes."""
    def first_item(self) -> bytes:
        """Requires: it is on the host, and not empty."""
    def require_writable_from(self, device: Device | None, /) -> None: ...
    def fit(self, out: Operand, broadcast: bool, /) -> None:
        """Gives this operand the shape of `out`, or raises why it cannot. Dtypes may differ."""

def permutation(shape: tuple[int, ...], axes: object, /) -> tuple[int, ...]:
    """Checks the argument of np.transpose, and spells it out. Requires: at most 64 axes."""

def blank_operand(
    shape: tuple[int, ...], dtype: np.dtype[Any], device: Device | None, stream: int, /
) -> Operand:
    """As `Operand.with_shape`. Its address is made up, and well aligned."""

@final
class Backend:
    """The function table of one loaded library. A device back end starts its driver at once."""

    name: str
    compiler: str
    device_count: int
    architectures: str  # see device_runtime.h
    driver_version: tuple[int, int]
    disabled_because: str | None  # once set, every use raises it

    def __init__(self, table: int, /) -> None: ...
    def device(self, index: int, /) -> Device: ...
    def locate(self, pointer: int, /) -> Device: ...
    def require_enabled(self) -> None: ...

@final
class Device:
    """Where moves run. All but `plan` and `move` need a device back end: see device_runtime.h."""

    backend: Backend
    index: int
    weights: dict[str, float]  # of its target's cost model: see planner/weights.hpp

    def plan(self, source: Operand, destination: Operand, /) -> None:
        """Makes or finds the plan for `move`, and touches no memory. For benchmarks."""
    def describe_plan(self, source: Operand, destination: Operand, /) -> str: ...
    def move(self, source: Operand, destination: Operand, stream: int, /) -> None:
        """Acts as if `source` were read first. Requires: equal shapes and item sizes."""
    def allocate(self, like: Operand, fortran: bool, stream: int, /) -> Operand:
        """Its owner is a DeviceMemory, which is freed on `stream` too."""
    def describe(self) -> str: ...
    def architecture(self) -> int: ...
    def load_kernel(self, image: bytes | int, /) -> int: ...
    def transfer(self, source: int, destination: int, size: int, stream: int, /) -> None: ...
    def order_streams(self, earlier: int, later: int, /) -> None: ...
    def is_capturing(self, stream: int, /) -> bool: ...
    def would_disturb_capture(self, stream: int, /) -> bool:
        """As `is_capturing`, and true of the legacy stream while a blocking one captures."""
    def trim(self) -> None: ...
    def record_event(self, stream: int, patience: int, /) -> int: ...
    def finish_event(self, event: int, /) -> None: ...

@final
class DeviceMemory:
    """Freed in the order of its stream, without waiting. A capture may postpone that."""

    readers: Readers | None  # whose streams' work must also come first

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
    library: Backend,
    instance: int,
    argument: bytes,
    device: Device,
    stream: int,
    cpu: Device | None,
    shared_bytes: int,
    /,
) -> None:
    """Blocks that run on the host use as many of `cpu`'s threads as suit `shared_bytes` of work."""

def layouts_key(prefix: bytes, groups: list[list[Operand]], /) -> tuple[object, ...]:
    """Equal for operands with the same dtypes, shapes, strides and alignment of items."""

def packed_addresses(groups: list[list[Operand]], columns: int, rows: int, /) -> bytes:
    """A table of pointers, with a row for each group and nulls elsewhere. Requires: they fit."""

def overlaps_itself(operand: Operand, /) -> bool: ...
def may_overlap(first: Operand, second: Operand, same_items_count: bool = True, /) -> bool:
    """Whether the two share a byte, or that cannot be ruled out. `second` is to be written."""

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

def allocate_host_bytes(like: Operand, /) -> Operand:
    """C-contiguous room for items of any dtype."""

class Adapter:
    """Reads one library's arrays and makes its results.

    `stream` is the stream that the call will run on, or 0 while that is not known.
    """

    def unpack(self, array: Any, stream: int, /) -> Operand:
        """The memory of an input, as an operand that the caller may change."""
    def inspect(self, array: Any, /) -> Operand:
        """The shape, dtype and device of an array whose memory will not be used yet."""
    def unpack_out(self, array: Any, stream: int, /) -> Operand: ...
    def mark_written(self, array: Any, /) -> None:
        """Tells the library that pyck has written to this `out`."""
    def allocate(self, first: Any, like: Operand, fortran: bool, stream: int, /) -> Operand:
        """Room for a result with the shape and dtype of `like`, beside the array `first`."""
    def wrap(self, first: Any, result: Operand, /) -> Any:
        """The array for what `allocate` returned, once the move into it is queued."""

@final
class Ndarrays(Adapter):
    """For ndarray itself, and none of its subclasses."""

@final
class Torch(Adapter):
    def __init__(
        self,
        torch: Any,
        cuda: Callable[[], Backend],
        refuse_allocation_in_capture: Callable[[Device, int], None],
        /,
    ) -> None: ...

@final
class Mover:
    """Its methods return None, with nothing written, if the job is more than a move between arrays.

    `adapter_of` is asked about the types that `adapters` lacks, and may answer None.
    """

    def __init__(
        self,
        *,
        adapters: dict[type, Adapter],
        adapter_of: Callable[[Any], Adapter | None],
        cpu: Callable[[], Device],
        handle_of: Callable[[Any], int],
        move_in_order: Callable[[Device, Operand, Operand, int], None],
        rearrangement_for: Callable[[str, tuple[int, ...], dict[str, Any]], Rearrangement],
    ) -> None: ...
    def permute(self, x: Any, axes: object, out: Any, stream: Any, /) -> Any: ...
    def copy(self, x: Any, fortran: bool, out: Any, stream: Any, /) -> Any: ...
    def rearrange(
        self, x: Any, pattern: str, lengths: dict[str, Any], out: Any, stream: Any, /
    ) -> Any: ...

DATA_TYPES: dict[str, int]  # by NumPy's names, as in operations.hpp
OPERATIONS: dict[str, int]

def is_defined(operation: str, operand_type: str, /) -> bool: ...

@final
class Source:
    """An array that a view reads, and how it looked when the view was made."""

    array: Any
    library: Adapter
    seen: Operand

    def __init__(self, array: Any, library: Adapter, seen: Operand, /) -> None: ...
    def unpack(self, stream: int, writing: bool, /) -> Operand:
        """Its memory now. Raises ValueError if its shape, dtype or device has changed."""

@final
class Step:
    """What one node does. `detail` is the name of an operation, or a stage."""

    kind: StepKind
    type: NodeType  # of its result
    detail: Any
    held_bytes: int  # about how much memory it takes

    def __init__(
        self, kind: StepKind, node_type: NodeType, detail: Any, held_bytes: int, /
    ) -> None: ...

@final
class Node:
    """Making one raises ValueError if it passes a limit, or mixes devices."""

    step: Step
    type: NodeType
    operands: tuple[Node, ...]
    value: bytes | None  # of a scalar
    first: Source  # the array that decides its device and library; unset if `node_type.constant`
    anchored: bool  # it is more than host scalars and 0-d host arrays, which suit any device
    epoch: int  # what `next_epoch` had last returned when it was made

    def then(self, steps: tuple[Step, ...], /) -> Node:
        """Applies steps of one operand in turn."""

def input_node(step_for: Callable[..., Step], array: Any, library: Adapter, /) -> Node:
    """Its step is `step_for(shape, dtype)`."""

def next_epoch() -> int: ...
def scalar_node(step: Step, value: bytes, /) -> Node: ...
def combine(
    step: Step,
    preparations: tuple[tuple[Step, ...] | Step, ...],
    operands: tuple[Node | complex, ...],
    /,
) -> Node:
    """A node's preparation is steps to apply first. A Python number's is its scalar step."""

@final
class Rule:
    """Calls `combine`, as `recipe_for(operation, like, *each operand's typing)` says."""

    def __init__(
        self, recipe_for: Callable[..., Any], operation: str, like: np.ufunc, /
    ) -> None: ...
    def __call__(self, first: Node | complex, second: Node | complex = ..., /) -> Node: ...

class ViewBase:
    """Views that NumPy would make on the same elements have one base."""

    _node: Node  # Reading it first calls the base's `_on_use`, once.
    _base: ViewBase
    _is_array: bool  # it stands for a caller's array, and not for a copy or a result
    _on_use: Callable[[], None] | None

    def __init__(
        self, node: Node, shared: ViewBase | None = None, is_array: bool = False, /
    ) -> None: ...

def viewed(
    values: tuple[Any, ...],
    adapters: dict[type, Adapter],
    step_for: Callable[..., Step],
    view_class: type[ViewBase],
    otherwise: Callable[[Any], Any],
    /,
) -> tuple[list[Any], Source | None]:
    """A view of each value that has an adapter, and `otherwise` of any other.

    With them comes the array of the first view that is anchored.
    """

@final
class Graph:
    """The distinct nodes under some roots. Raises ValueError if they pass a limit."""

    nodes: list[Node]  # in an order in which operands come first
    sources: list[Source]  # one for each distinct array
    scalars: list[bytes]

    def __init__(self, roots: list[Node], /) -> None: ...
    def slot_of(self, source: Source, /) -> int:
        """The position of its array in `sources`."""

@final
class Expression:
    """See expression.hpp."""

    def input(self, type_name: str | None, operand: Operand, /) -> int: ...
    def scalar(self, type_name: str | None, /) -> int: ...
    def is_scalar(self, node: int, /) -> bool: ...
    def apply(self, operation: str, result: str | None, operands: Sequence[int], /) -> int: ...
    def reindex(self, node: int, stage: Stage, fill: int = ..., /) -> int: ...
    def store(
        self, node: int, type_name: str | None, operand: Operand, stages: list[Stage], /
    ) -> None: ...

@final
class FusedPlan:
    """See fused_plan.hpp. Its operands must have the key of those that it was made for."""

    has_kernels: bool
    held_bytes: int

    def __init__(self, expression: Expression, device: Device, /) -> None: ...
    def describe(self) -> str: ...
    def kernel_requests(self) -> list[tuple[str, bool]]: ...
    def supply_kernels(self, kernels: list[int], /) -> None:
        """One handle for each request, or 0 to do without."""

_Chain = tuple[Step, ...]

@final
class Place:
    """Where a call runs."""

    device: Device | None
    stream: int

@final
class Job:
    """Stores each root in its output, seen through its chain of steps. None may be empty."""

    place: Place
    roots: list[Node]
    outputs: list[Operand]
    chains: list[_Chain]
    graph: Graph
    inputs: list[Operand]  # the memory of the graph's sources
    plan: FusedPlan  # once a runner has planned it

    def __init__(
        self, place: Place, roots: list[Node], outputs: list[Operand], chains: list[_Chain], /
    ) -> None: ...

@final
class Runner:
    """Finds the plans of jobs and launches them.

    `plans` holds entries by a key of bytes, the last used at the end. A job that has none is
    restated, if need be; and if it still has none, one is made.
    """

    def __init__(
        self,
        *,
        plans: dict[bytes, tuple[FusedPlan, list[Step], int]],
        cpu: Callable[[], Device],
        restate: Callable[[Job], Job | None],
        make_entry: Callable[[Job, Device], tuple[FusedPlan, list[Step], int]],
        load_kernels: Callable[[FusedPlan, Device], None],
        run_in_order: Callable[[Device, list[Operand], int, Callable[[], None]], None],
        run_via_temporaries: Callable[[Job, list[int]], None],
    ) -> None: ...
    def planned(
        self, place: Place, roots: list[Node], outputs: list[Operand], chains: list[_Chain], /
    ) -> Job: ...
    def run(self, job: Job, may_overlap: bool, /) -> None:
        """Without `may_overlap`, outputs may overlap inputs only element for element."""

@final
class Evaluator:
    def __init__(
        self,
        *,
        runner: Runner,
        astype: Callable[[Node, np.dtype[Any]], Node],
        fit_into: Callable[
            [Node, Any, Place, np.dtype[Any] | None, bool], tuple[Node, Source, Operand, _Chain]
        ],
        handle_of: Callable[[Any], int],
        source_of_out: Callable[[Any], Source],
    ) -> None: ...
    def evaluate(
        self,
        nodes: Sequence[Node],
        outs: Sequence[Any],
        stream: Any,
        dtype: np.dtype[Any] | None,
        broadcast: bool,
        fortran: bool,
        first: Source | None,
        /,
    ) -> list[Any]:
        """The new result of each node whose out is None. Any other out is an array or a node.

        A result is an array of the library of `first`, or else of its node's first array.
        With `broadcast`, a node is broadcast to the shape of its out.
        """
    def place_of(self, nodes: Sequence[Node], outs: Sequence[Any], stream: Any, /) -> Place:
        """The first array decides. If there are only host scalars, the first out does."""

def get_thread_count() -> int:
    """0 until it is set."""

def set_thread_count(count: int, /) -> None: ...
def x86_64_level() -> int: ...
def cached_plans() -> int: ...

_Factors = list[tuple[int, int]]

@final
class EncodingValue:
    """An encoding. `lengths` holds R and then each H; a factor is (major, minor)."""

    def __init__(
        self, lengths: Sequence[Sequence[int]], ps: Sequence[_Factors], ys: _Factors
    ) -> None: ...
    @staticmethod
    def quad(item_bytes: int, lanes: int, output: bool) -> EncodingValue: ...
    def parts(self) -> tuple[list[list[int]], list[_Factors], _Factors]: ...
    def find_flaw(self) -> tuple[int, tuple[int, int]]:
        """A `Flaw::Kind`, which is 0 for a well-formed encoding, and the factor that has it."""
    def x_p_y_lengths(self) -> tuple[list[int], list[int], list[int]]:
        """Requires: no flaw."""
    def map_indices(self, count: int, ps_ys: int, xs: int, rs: int) -> None:
        """Takes the addresses of int32 rows; those of X and R start as zeros. Requires: no flaw."""
    def match_quad(self, quad: EncodingValue) -> dict[str, bool]: ...
    def find_lane_group_size(self, item_bytes: int, output: bool) -> int: ...
    def transposed(self, source: EncodingValue, target: EncodingValue) -> EncodingValue:
        """Requires: this matches the quad `source`."""

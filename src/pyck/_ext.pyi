from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Generic, Never, Self, TypeVar, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from pyck._arrays.readers import Readers
from pyck._compile.building import Computation
from pyck._graph.node_types import NodeType, StepKind
from pyck._graph.patterns import Rearrangement
from pyck._graph.stages import Stage

__version__: str
ABI_VERSION: int
MAX_RANK: int
MAX_WRITTEN_BYTES: int  # by one call
DLPACK_VERSION: tuple[int, int]

_Result = TypeVar("_Result")

CACHE_CLEARERS: list[Callable[[], None]]  # one for each cache that Python holds

@final
class Cache(Generic[_Result]):
    """Keeps the most recently used values, within a count and a size. `drop_caches` empties it."""

    capacity: int
    max_bytes: int  # which one value alone may exceed
    last_used: _Result | None

    def __init__(self, capacity: int, max_bytes: int, /) -> None: ...
    def __len__(self) -> int: ...
    def get(self, key: Hashable, /) -> _Result | None: ...
    def put(self, key: Hashable, value: _Result, nbytes: int, /) -> None: ...
    def clear(self) -> None: ...

def drop_caches() -> None: ...
def making_room(function: Callable[..., _Result], /, *arguments: Any) -> _Result:
    """Calls it, and again after a MemoryError, with the caches dropped. It must write nothing."""

def in_standard_float_mode(function: Callable[..., _Result], /, *arguments: Any) -> _Result:
    """Calls it while this thread rounds to nearest and keeps subnormals."""

# A stream is an integer handle.
NO_STREAM: int
LEGACY_DEFAULT: int
PER_THREAD_DEFAULT: int

def checked_handle(value: Any, /) -> int:
    """Refuses what cannot be a cudaStream_t, since the driver would dereference it."""

def handle_of(stream: Any, /) -> int:
    """The handle for a caller's `stream=`."""

def refuse_allocation_in_capture(device: Device, stream: int, /) -> None: ...
def refuse_legacy_in_capture(device: Device, others: Iterable[int], /) -> None:
    """Any other stream joins a capture by waiting for it, but the legacy default one fails it."""

@final
class StreamOrder:
    """Work that is queued within it comes after what is now on each operand's stream, and before
    what comes later.

    An allocator that reuses memory in the order of its own stream may therefore free an operand at
    once. A borrowed operand is kept alive until the work is done.
    """

    def __new__(cls, device: Device, operands: list[Operand], stream: int, /) -> Self: ...
    def __enter__(self) -> None: ...
    def __exit__(self, kind: object, error: object, traceback: object, /) -> None: ...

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
    is_anchored: bool  # it is more than a 0-d host array, which suits any device
    is_out: bool  # a call writes to it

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
    def layout(self) -> Operand:
        """All that a plan depends on, at a made-up address of the same alignment."""
    def narrowed(self, axis: int, start: int, length: int, /) -> Operand:
        """Requires: the range lies within the axis."""
    def permute(self, axes: object, /) -> None:
        """Reorders the axes in place, as np.transpose."""
    def split(self, parts: tuple[int, ...], /) -> None:
        """In place. Requires: each length is a product of consecutive parts, all above 1."""
    def with_shape(self, shape: tuple[int, ...], /) -> Operand:
        """A model for an allocation, which must not be read. Requires: at most 64 axes."""
    def require_out_on(self, device: Device | None, /) -> None: ...
    def fit(self, out: Operand, broadcast: bool, /) -> None:
        """Gives this operand the shape of `out`, or raises why it cannot. Dtypes may differ."""

def require_same_device(first: Operand, second: Operand, /) -> None: ...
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

    def __new__(cls, table: int, /) -> Self: ...
    def device(self, index: int, /) -> Device: ...
    def locate(self, pointer: int, /) -> Device: ...
    def require_enabled(self) -> None: ...

@final
class Device:
    """Where calls run. All but its plans need a device back end: see device_runtime.h."""

    backend: Backend
    index: int
    weights: dict[str, float]  # of its target's cost model: see planner/weights.hpp

    def plan(self, source: Operand, destination: Operand, /) -> None:
        """Makes or finds the plan for a move, and touches no memory. For benchmarks."""
    def describe_plan(self, source: Operand, destination: Operand, /) -> str: ...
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

    def __new__(cls, capsule: object, /) -> Self: ...

# One transform of a stage: its kind ("pad", "unchecked_pad", "merge", "clamp", ...), its factory's
# numbers in order, and its lower and upper dimensions.
_Link = tuple[str, tuple[int, ...], tuple[int, ...], tuple[int, ...]]

@final
class TransformValue:
    """A ck::DynamicTransform."""

    upper_lengths: tuple[int, ...]
    lower_rank: int
    is_linear: bool

    def __new__(cls, kind: str, parameters: Sequence[int], /) -> Self: ...
    def lower_index(self, upper: Sequence[int], /) -> tuple[int, ...]: ...
    def is_valid(self, upper: Sequence[int], /) -> bool: ...

@final
class DescriptorValue:
    """A ck::DynamicTensorDescriptor."""

    lengths: tuple[int, ...]
    element_space_size: int
    naive_parameters: tuple[int, ...]

    def __init__(self, *args: Never, **kwargs: Never) -> None:
        """Use one of the factories."""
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
    call: Call, library: Backend, instance: int, argument: bytes, shared: bool, /
) -> None:
    """If `shared`, blocks that run on the host use as many threads as suit the largest operand."""

def layouts_key(prefix: Hashable, groups: list[list[Operand]], /) -> Hashable:
    """Equal for operands with the same layouts."""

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

def allocate_host_bytes(like: Operand, fortran: bool, /) -> Operand:
    """Contiguous, aligned room for items of any dtype."""

class NeedsFramework(ValueError, TypeError):  # noqa: N818
    """torch or JAX has to run or record the call. Where it cannot, the caller sees this."""

class SymbolicShape(TypeError):  # noqa: N818
    """A tensor that torch is tracing has a length that is no number."""

@disjoint_base
class Adapter:
    """Reads one library's arrays and makes its results.

    `stream` is the stream that the call will run on, or 0 while that is not known.
    """

    runs_calls: bool  # whenever it makes their results, and no stream is given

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
    def __new__(cls, torch: Any, cuda: Callable[[], Backend], /) -> Self:
        """`cuda` loads the back end, when the first tensor on a GPU is met."""
    def device_of(self, array: Any, /) -> Device | None: ...
    def is_recording(self) -> bool:
        """Whether torch is making a graph. Raises TypeError under torch.jit.trace."""

ADAPTERS: dict[type, Adapter]  # for the types that are known to be arrays and no more

@final
class Call:
    """What every launch shares: the device, the order of streams, marking outs as written,
    temporaries, the GIL and Ctrl-C.

    Its first operand on a device sets the device, and the stream unless the caller gave one. A call
    on the host requires that the CPU's back end is loaded before it launches.
    """

    device: Device | None  # None on the host
    stream: int
    operands: list[Operand]  # what it reads and writes, in the order of arrival
    count: int  # of those
    first: Operand  # of those

    def __init__(self, stream: Any = None, /) -> None: ...
    def read(self, array: Any, library: Adapter, /) -> Operand: ...
    def write(self, array: Any, library: Adapter, /) -> Operand: ...
    def take(self, source: Source, writing: bool, /) -> Operand:
        """As `read` or `write`. Raises ValueError if the array has changed since it was seen."""
    def require_stream_used(self) -> None:
        """Raises ValueError if a stream was given for a call on the host."""
    def allocate(self, home: Operand, like: Operand, fortran: bool, /) -> Operand:
        """Room for a result, from the library of the operand `home`."""
    def wrap(self, home: Operand, result: Operand, /) -> Any:
        """The array for what `allocate` gave, once the work on it is queued."""
    def temporary(self, like: Operand, fortran: bool = False, /) -> Operand:
        """Contiguous room, which lasts until the work on the stream is done."""
    def copied(self, operand: Operand, /) -> Operand:
        """A C-contiguous, aligned temporary with the same items."""

def move(call: Call, source: Operand, destination: Operand, /) -> None:
    """Acts as if `source` were read first. Requires: equal shapes and item sizes."""

def move_operand(source: Operand, destination: Operand, stream: int, /) -> None:
    """As `move`, in a call of its own."""

def begin_move_by(
    x: Any, out: Any, stream: Any, reader: Adapter, writer: Adapter, /
) -> Call | None:
    """A call for a `finish_` function. None unless the job is a move that pyck runs itself."""

def begin_move(x: Any, out: Any, stream: Any, /) -> Call | None:
    """Also None if ADAPTERS lacks one of their types, or the CPU's back end is not loaded."""

def finish_permute(call: Call, axes: object, /) -> Any: ...
def finish_copy(call: Call, fortran: bool, /) -> Any: ...
def permute(x: Any, axes: object, out: Any, stream: Any, /) -> Any:
    """Begins and finishes. None where `begin_move` gives that."""

def copy(x: Any, fortran: bool, out: Any, stream: Any, /) -> Any: ...
def finish_rearrange(call: Call, rearrangement: Rearrangement, /) -> Any: ...

DATA_TYPES: dict[str, int]  # by NumPy's names, as in operations.hpp
OPERATIONS: dict[str, int]
COSTS: dict[str, int]  # of each operation, in simple instructions
MAX_ARRAYS: int  # that one plan reads and writes
MAX_JOINED_ARRAYS: int  # likewise, if it has a join

def is_defined(operation: str, operand_type: str, /) -> bool: ...

@final
class Source:
    """An array that a view reads, and how it looked when the view was made; or a placeholder."""

    array: Any
    library: Adapter | None  # None for a placeholder
    seen: Operand
    position: int  # of a placeholder, in the memory of its program

    def __init__(self, array: Any, library: Adapter, /) -> None: ...

def placeholder(owner: object, position: int, layout: Operand, /) -> Source:
    """An input with no values. Two are one if they have the same owner and position."""

@final
class Step:
    """What one node does. `detail` is the name of an operation, a stage, or numbers."""

    kind: StepKind
    type: NodeType  # of its result
    detail: Any
    held_bytes: int  # about how much memory it takes

    def __new__(
        cls, kind: StepKind, node_type: NodeType, detail: Any, held_bytes: int, /
    ) -> Self: ...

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

INPUT_STEPS: dict[tuple[tuple[int, ...], np.dtype[Any] | str], Step]  # by shape and dtype

def input_node(source: Source, step: Step | None = None, /) -> Node | None:
    """None if no step is given, and INPUT_STEPS lacks it."""

def next_epoch() -> int: ...
def scalar_node(step: Step, value: bytes, /) -> Node: ...
def combine(
    step: Step,
    preparations: tuple[tuple[Step, ...] | Step, ...],
    operands: tuple[Node | complex, ...],
    /,
) -> Node:
    """A node's preparation is steps to apply first. A Python number's is its scalar step."""

# The first two arguments of `combine`, by a rule and by each operand's NodeType or Python type.
RECIPES: dict[tuple[Hashable, ...], tuple[Step, tuple[tuple[Step, ...] | Step, ...]]]

def apply_recipe(rule: Hashable, operands: tuple[Node | complex, ...], /) -> Node | None:
    """For one or two operands. None if RECIPES lacks their recipe."""

@disjoint_base
class ViewBase:
    """Views that NumPy would make on the same elements have one base."""

    _node: Node  # Reading it first calls the base's `_on_use`, once.
    _base: ViewBase
    _is_array: bool  # it stands for a caller's array, and not for a copy or a result
    _on_use: Callable[[], None] | None
    _epoch: int  # as for a Node
    _memory: Any  # for sharing.py
    _moves: list[Node]  # from the base's node up to its own

    def __new__(
        cls, node: Node, shared: ViewBase | None = None, is_array: bool = False, /
    ) -> Self: ...
    def _assign(self, node: Node, /) -> None:
        """Gives the base a new node. The others follow when their `_node` is next read."""

def view_arrays(values: tuple[Any, ...], view_class: type[ViewBase], /) -> tuple[list[Any], bool]:
    """The values with a view for each known array, and whether no other may be an array."""

def first_array(values: Iterable[Any], /) -> Source | None:
    """That of the first view among the values that is anchored."""

@final
class Graph:
    """The distinct nodes under some roots. Raises ValueError if they pass a limit."""

    roots: list[Node]
    nodes: list[Node]  # in an order in which operands come first
    sources: list[Source]  # one for each distinct array
    scalars: list[bytes]
    is_traced: bool  # one of its sources is a placeholder

    def __new__(cls, roots: list[Node], /) -> Self: ...
    def slot_of(self, source: Source, /) -> int:
        """The position of its array in `sources`."""
    def bind(self, call: Call, /) -> None:
        """Has the call read each source, but for the placeholders that it owns. Call it once."""
    def position_of(self, source: Source, /) -> int | None:
        """Among the operands of the call. Requires: it is bound, as for the next two."""
    def key(self, call: Call, options: Hashable, /) -> Hashable:
        """It holds the addresses of the steps, which a program stored under it keeps alive."""
    def detached(self, layouts: list[Operand], /) -> list[Node]:
        """The roots, with a placeholder for each array. `layouts` are the call's operands'."""

@final
class Expression:
    """See expression.hpp."""

    def input(self, type_name: str | None, operand: Operand, /) -> int: ...
    def scalar(self, type_name: str | None, /) -> int: ...
    def is_scalar(self, node: int, /) -> bool: ...
    def apply(self, operation: str, result_type: str | None, operands: Sequence[int], /) -> int: ...
    def reindex(self, node: int, stage: Stage, fill: int = ..., /) -> int: ...
    def reduce(self, node: int, operation: str, statistic: str, axes: Sequence[int], /) -> int: ...
    def concatenate(self, parts: Sequence[int], axis: int, /) -> int: ...
    def take(self, node: int, indices: int, axis: int, /) -> int: ...
    def count(self, length: int, /) -> int: ...
    def store(
        self,
        node: int,
        type_name: str | None,
        operand: Operand,
        stages: list[Stage],
        is_new: bool,
        /,
    ) -> None: ...
    def scatter_add(
        self, type_name: str | None, values: Operand, indices: Operand, sums: Operand, /
    ) -> None: ...

# Where a value comes from at run time: these bytes; or the scalar with this number; or, if it is
# negative, the 0-d host array at the position ~origin.
_Origin = bytes | int

@final
class FusedPlan:
    """See fused_plan.hpp."""

    held_bytes: int
    refused_node: int | None

    def __new__(
        cls, expression: Expression, device: Device, arrays: list[int], scalars: list[_Origin], /
    ) -> Self:
        """`arrays` has the position of each of the expression's arrays in the program's memory."""
    def describe(self, names: Sequence[str], /) -> tuple[str, str]:
        """Its launches and its slow paths, given a name for each position."""
    def kernel_requests(self) -> list[tuple[str, bool]]: ...
    def supply_kernels(self, kernels: list[int], /) -> None:
        """One handle for each request, or 0 to do without. Call it before the plan is shared."""

@final
class Program:
    """A planned expression that holds no arrays. Any number of threads may run it at once.

    Its memory is, by position, the operands of a call, then its new results, then its workspace.
    """

    computation: Computation
    # Temporaries: each one's layout, what it starts with, and the position whose memory it reuses.
    workspace: list[tuple[Operand, _Origin | None, int | None]]
    plans: list[FusedPlan]  # run in turn
    main_plan: int  # those before it write no out, and those after it read only the workspace
    held_bytes: int
    detours: dict[tuple[int, ...], Program]  # what runs instead, by the endangered outs

    def __new__(
        cls,
        *,
        computation: Computation,
        guards: list[Operand],
        fixed_scalars: dict[int, bytes],
        results: list[tuple[Operand, int] | None],
        fortran: bool,
        workspace: list[tuple[Operand, _Origin | None, int | None]],
        plans: list[FusedPlan],
        main_plan: int,
        checks: dict[int, tuple[int, int, int]],
        warnings: list[str],
        held_bytes: int,
    ) -> Self:
        """Args:
        guards: The layout that each operand must have.
        fixed_scalars: The values that some scalars must have.
        results: The layout of each new array and the operand whose library makes it, or None
            for an out.
        fortran: The order of the new arrays.
        checks: By the plan that finds them: the position of the least and the greatest of some
            indices, and the length and the number of their axis. One outside raises IndexError.
        warnings: Each run gives them as ComplexWarnings.
        """
    def accepts(self, call: Call, scalars: list[bytes], /) -> bool: ...
    def endangered_outs(self, call: Call, /) -> tuple[int, ...]:
        """The positions of the outs that may overlap an input, other than element for element."""
    def run(self, call: Call, scalars: list[bytes], /) -> list[Any] | None:
        """The new arrays, with None for each out. It never plans.

        Returns None, with nothing written, if it does not accept the call or lacks a detour.
        """

@disjoint_base
class Bundle:
    """A container of arrays under a hashable label, which is part of a signature."""

    def __init__(self, label: object, arrays: tuple[Any, ...], /) -> None: ...
    @property
    def _label(self) -> Any: ...
    @property
    def _arrays(self) -> tuple[Any, ...]: ...

def leaves_of(tree: object, /) -> list[Any]:
    """What lies in its tuples, named tuples, lists, bundles, and dicts keyed by str or int."""

def with_leaves(trees: Iterable[object], leaves: Iterable[object], /) -> list[Any]:
    """The same containers around other leaves."""

NUMBER_TYPES: tuple[type, ...]
CONSTANT_TYPES: set[type]  # their values never change, and can stand in a key as they are

@disjoint_base
class Key:
    """Numbers and objects that add up to a key of a dict."""

@final
class Signature(Key):
    """The arguments of a traced function, as a key and a call."""

    leaves: list[Any]  # those of the arguments, and then those of `out`
    size: int  # how many there are
    arguments: int  # how many are of the first kind
    call: Call | None  # None until it is bound
    trace: Trace | None  # the one that `run_trace` found, if only a detour was missing
    stream: Any  # as it was given
    is_diverted: bool

    def divert(self) -> None:
        """Unbinds it. Once bound again, its call has only layouts, and numbers count by value."""
    def add_value(self, value: Hashable, /) -> None:
        """Makes it a part of the key."""
    def bind(self, leaves: list[Any], /) -> None:
        """Requires: each is a Source, or has a type in ADAPTERS or CONSTANT_TYPES."""
    def position_of(self, leaf: int, /) -> int | None:
        """Among the operands of the call. None for a leaf that is no array."""
    def placeholders(self, view_class: type[ViewBase], /) -> list[Any] | None:
        """The leaves of the arguments, with a view of a placeholder for each array.

        None if INPUT_STEPS lacks a step.
        """
    def key(self) -> Hashable: ...

@final
class Trace:
    """What a function gave for one signature."""

    program: Program
    captured: list[Source]  # the arrays that it reads, beside its arguments

    def __init__(
        self,
        program: Program,
        graph: Graph,
        structure: object,
        outs: list[int],
        numbers: list[tuple[int, np.dtype[Any]]],
        assigned: list[int],
        /,
    ) -> None:
        """`outs` has the number of the signature's leaf that each result is written to.

        If there are `numbers`, each is the leaf that a scalar is taken from, and its dtype.
        `assigned` is for `write_arguments`. A `structure` of ... stands for a result of None.
        """
    def scalars_for(self, signature: Signature, /) -> list[bytes]: ...
    def assemble(self, signature: Signature, results: list[Any], /) -> Any:
        """Puts what the program returned, and the outs, in the function's containers."""

def write_arguments(call: Call, positions: list[int], /) -> None:
    """Adds those of its operands again, as outs. Raises ValueError if one may overlap another."""

def run_traced(
    traces: Cache[Trace],
    args: tuple[Any, ...],
    kwargs: dict[str, Any] | None,
    out: Any,
    stream: Any,
    of_operands: bool = False,
    /,
) -> Any:
    """The function's result. If Python has to trace or plan first, the Signature instead.

    That is bound if every leaf allows it, or is diverted if a framework has to run the call. For
    the operands of one operation, lists are leaves, and a number counts only by its type.
    """

def run_trace(traces: Cache[Trace], signature: Signature, /) -> Any:
    """As `run_traced`, for a signature that has been bound since."""

def xla_handlers(
    program_for: Callable[[str, bool, list[int]], tuple[Program, list[bytes]]], /
) -> tuple[object, object]:
    """Capsules for the CPU and for CUDA. See handler.hpp.

    `program_for` takes a formula's text, whether it is on a GPU, and the addresses of its inputs
    and results. It gives a program, whose memory starts with those, and its scalars.
    """

def prepare_for_xla(formula: str, buffers: int, /) -> None:
    """For the CPU's handler, and aligned buffers. Requires: `xla_handlers` has been called."""

def get_cpu() -> Device | None: ...
def set_cpu(device: Device | None, /) -> None: ...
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
        self, lengths: Sequence[Sequence[int]], ps: Sequence[_Factors], ys: _Factors, /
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

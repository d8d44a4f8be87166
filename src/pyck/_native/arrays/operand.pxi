# Operand: strided memory, whichever library it came from.

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_GetItem, PyTuple_New, PyTuple_SetItem, PyTuple_Size

from numpy.exceptions import AxisError


cdef extern from "Python.h":
    Py_ssize_t clamped_index "PyNumber_AsSsize_t"(object, PyObject*) except? -1


cdef enum:
    # An operand holds this many axes in itself. Room for all would make it slow to create.
    SMALL_RANK = 8

MAX_RANK = kMaxRank

cdef double ADDRESS_SPACE_BYTES = 2.0**56

# Aligned for anything, and far enough from both ends for any strides.
cdef uintptr_t MADE_UP_ADDRESS = <uintptr_t>1 << 60


cdef tuple as_tuple(const int64_t* values, int count):
    cdef tuple result = PyTuple_New(count)
    cdef object value
    cdef int axis
    for axis in range(count):
        value = values[axis]
        Py_INCREF(value)  # The tuple steals a reference.
        PyTuple_SetItem(result, axis, value)
    return result


cdef void pack_strides(const int64_t* lengths, int rank, int64_t stride, bint fortran,
                       int64_t* strides) noexcept:
    cdef int step, axis
    for step in range(rank):
        axis = step if fortran else rank - 1 - step
        strides[axis] = stride
        stride *= max(lengths[axis], 1)


cdef tuple axes_as_tuple(axes):
    if type(axes) is tuple:
        return <tuple>axes
    if isinstance(axes, (set, frozenset, dict, str, bytes)):
        raise TypeError(f"axes must be a sequence of integers, not {axes!r}")
    try:
        return tuple(axes)
    except TypeError:
        return (axes,)


cdef int normalize_axis(axis, tuple axes, int rank) except -1:
    cdef Py_ssize_t position
    if type(axis) is not int and (type(axis) is bool or not hasattr(axis, "__index__")):
        raise TypeError(f"axes must be integers, but got {axes!r}")
    position = clamped_index(axis, NULL)
    if not -rank <= position < rank:
        raise AxisError(axis, rank, f"axes {axes}")
    return position + rank if position < 0 else position


cdef int read_permutation(axes, const int64_t* lengths, int rank, int64_t* order) except -1:
    cdef unsigned long long seen = 0
    cdef tuple given = None if axes is None else axes_as_tuple(axes)
    cdef int position, axis
    if given is not None and PyTuple_Size(given) != rank:
        raise ValueError(
            f"axes {given} do not match shape {as_tuple(lengths, rank)}: "
            f"name each of its {rank} axes once"
        )
    for position in range(rank):
        if given is None:
            axis = rank - 1 - position
        else:
            axis = normalize_axis(<object>PyTuple_GetItem(given, position), given, rank)
        if seen >> axis & 1:
            raise ValueError(f"axes {given} repeat axis {axis} of shape {as_tuple(lengths, rank)}")
        seen |= 1ULL << axis
        order[position] = axis
    return 0


def permutation(tuple shape not None, axes):
    cdef int64_t lengths[kMaxRank]
    cdef int64_t order[kMaxRank]
    cdef int rank = PyTuple_Size(shape), axis
    for axis in range(rank):
        lengths[axis] = <object>PyTuple_GetItem(shape, axis)
    read_permutation(axes, lengths, rank, order)
    return as_tuple(order, rank)


cpdef Operand blank_operand(tuple shape, dtype, Device device, uintptr_t stream):
    cdef Operand item = Operand.__new__(Operand)
    item.data = MADE_UP_ADDRESS
    item.item_bytes = dtype.itemsize
    item.dtype = dtype
    item.device = device
    item.stream = stream
    return item.with_shape(shape)


@cython.final
@cython.no_gc
@cython.freelist(16)
cdef class Operand:
    cdef readonly uintptr_t data
    cdef readonly int64_t item_bytes
    cdef readonly int rank
    cdef readonly object dtype
    cdef readonly Device device
    cdef readonly uintptr_t stream
    cdef readonly object owner
    cdef public bint read_only
    cdef public bint borrowed
    # Set by the call that reads or writes it.
    cdef object array
    cdef Adapter library
    cdef readonly bint is_out
    # They point into `small`, or else to one allocation with room for the most axes.
    cdef int64_t* lengths
    cdef int64_t* byte_strides
    cdef int64_t small[2 * SMALL_RANK]

    def __dealloc__(self):
        if self.lengths != self.small:
            PyMem_Free(self.lengths)

    cdef inline int set_rank(self, int rank) except -1:
        """Leaves the lengths and strides unset. Requires: at most kMaxRank."""
        if rank > SMALL_RANK and (not self.lengths or self.lengths == self.small):
            self.make_room()
        elif not self.lengths:
            self.lengths, self.byte_strides = self.small, self.small + <int>SMALL_RANK
        self.rank = rank
        return 0

    cdef int make_room(self) except -1:
        cdef int64_t* room = <int64_t*>PyMem_Malloc(2 * kMaxRank * sizeof(int64_t))
        if not room:
            raise MemoryError()
        self.lengths, self.byte_strides = room, room + <int>kMaxRank
        return 0

    def __init__(self, uintptr_t data, shape, strides, int64_t stride_unit, int64_t item_bytes,
                 dtype, Device device, uintptr_t stream, owner):
        cdef int64_t lengths[kMaxRank]
        cdef int64_t steps[kMaxRank]
        cdef Py_ssize_t rank = len(shape), axis
        if strides is not None and len(strides) != rank:
            raise ValueError(f"strides {strides} do not match shape {shape}")
        for axis in range(min(rank, kMaxRank)):
            lengths[axis] = shape[axis]
            steps[axis] = 0 if strides is None else strides[axis]
        self.data = data
        self.item_bytes = item_bytes
        self.dtype = dtype
        self.device = device
        self.stream = stream
        self.owner = owner
        self.lay_out(rank, lengths, <int64_t*>NULL if strides is None else steps, stride_unit)

    cdef int lay_out(self, Py_ssize_t rank, const int64_t* lengths, const int64_t* strides,
                     int64_t unit) except -1:
        """Null strides mean C order. Requires: the address and the item's size are set."""
        cdef int axis
        if rank > kMaxRank:
            raise ValueError(f"the array has {rank} axes, but the limit is {kMaxRank}")
        self.set_rank(rank)
        for axis in range(rank):
            self.lengths[axis] = lengths[axis]
        self.require_memory()
        if not strides:
            self.pack(False)
            return 0
        for axis in range(rank):
            if multiplication_overflows(strides[axis], unit, &self.byte_strides[axis]):
                raise ValueError(
                    f"strides {as_tuple(strides, rank)} of {unit} bytes do not fit in 63 bits"
                )
        return self.require_addressable()

    cdef int require_addressable(self) except -1:
        cdef double span = 0
        cdef int axis
        for axis in range(self.rank):
            span += abs(<double>self.byte_strides[axis]) * (self.lengths[axis] - 1)
        if span > ADDRESS_SPACE_BYTES and self.count_bytes():
            raise ValueError(
                f"shape {self.shape} with strides of {self.strides} bytes reaches beyond any "
                "address space"
            )
        return 0

    cdef int require_memory(self) except -1:
        if self.count_bytes() and not self.data:
            raise ValueError(f"the array of shape {self.shape} has no memory: its pointer is null")
        return 0

    @property
    def shape(self):
        return as_tuple(self.lengths, self.rank)

    @property
    def strides(self):
        return as_tuple(self.byte_strides, self.rank)

    @property
    def nbytes(self):
        return self.count_bytes()

    @property
    def is_c_contiguous(self):
        cdef int64_t expected = self.item_bytes
        cdef int axis
        for axis in reversed(range(self.rank)):
            if self.lengths[axis] > 1 and self.byte_strides[axis] != expected:
                return self.count_bytes() == 0
            expected *= self.lengths[axis]
        return True

    cdef int64_t count_bytes(self) except -1:
        cdef int64_t span = self.item_bytes
        cdef bint empty = False
        cdef int axis
        for axis in range(self.rank):
            if self.lengths[axis] < 0:
                raise ValueError(f"shape {self.shape} has a negative length")
            if self.lengths[axis] == 0:
                empty = True
            elif multiplication_overflows(span, self.lengths[axis], &span):
                raise ValueError(f"the size of shape {self.shape} does not fit in 63 bits")
        return 0 if empty else span

    cdef void pack(self, bint fortran) noexcept:
        pack_strides(self.lengths, self.rank, self.item_bytes, fortran, self.byte_strides)

    cpdef Operand packed(self, uintptr_t data, bint fortran, Device device, uintptr_t stream,
                         owner):
        cdef Operand result = Operand.__new__(Operand)
        cdef int axis
        result.data = data
        result.item_bytes = self.item_bytes
        result.set_rank(self.rank)
        result.dtype = self.dtype
        result.device = device
        result.stream = stream
        result.owner = owner
        for axis in range(self.rank):
            result.lengths[axis] = self.lengths[axis]
        result.pack(fortran)
        if not data and result.count_bytes():
            raise ValueError(f"the result of shape {self.shape} was given no memory")
        return result

    cpdef Operand clone(self):
        cdef Operand result = self.packed(self.data, False, self.device, self.stream, self.owner)
        cdef int axis
        for axis in range(self.rank):
            result.byte_strides[axis] = self.byte_strides[axis]
        result.read_only = self.read_only
        result.borrowed = self.borrowed
        return result

    def layout(self):
        cdef Operand result = self.clone()
        result.data = MADE_UP_ADDRESS + self.data % alignment_on(self.device)
        result.stream = 0
        result.owner = None
        return result

    cdef bint has_layout_of(self, Operand other) except -1:
        cdef int axis
        if not describes_same_array(self, other):
            return False
        for axis in range(self.rank):
            if self.byte_strides[axis] != other.byte_strides[axis]:
                return False
        return (self.data - other.data) % alignment_on(self.device) == 0

    @property
    def is_anchored(self):
        return self.anchors()

    cdef inline bint anchors(self) noexcept:
        return self.rank > 0 or self.device is not None

    def narrowed(self, int axis, int64_t start, int64_t length):
        cdef Operand result = self.clone()
        result.data += start * self.byte_strides[axis]
        result.lengths[axis] = length
        return result

    cpdef permute(self, axes):
        cdef int64_t lengths[kMaxRank]
        cdef int64_t strides[kMaxRank]
        cdef int64_t order[kMaxRank]
        cdef int position
        read_permutation(axes, self.lengths, self.rank, order)
        for position in range(self.rank):
            lengths[position] = self.lengths[order[position]]
            strides[position] = self.byte_strides[order[position]]
        for position in range(self.rank):
            self.lengths[position] = lengths[position]
            self.byte_strides[position] = strides[position]

    cpdef split(self, tuple parts):
        cdef int64_t lengths[kMaxRank]
        cdef int64_t strides[kMaxRank]
        cdef int axis = self.rank, rank = PyTuple_Size(parts), position
        cdef int64_t left = 1, stride = 0
        for position in reversed(range(rank)):
            while left == 1 and axis > 0:
                axis -= 1
                left, stride = self.lengths[axis], self.byte_strides[axis]
            lengths[position] = <object>PyTuple_GetItem(parts, position)
            strides[position] = stride
            left //= lengths[position]
            if left > 1:
                stride *= lengths[position]
        self.set_rank(rank)
        for position in range(self.rank):
            self.lengths[position] = lengths[position]
            self.byte_strides[position] = strides[position]

    cpdef Operand with_shape(self, tuple shape):
        cdef Operand result = self.clone()
        cdef int axis
        result.set_rank(PyTuple_Size(shape))
        for axis in range(result.rank):
            result.lengths[axis] = <object>PyTuple_GetItem(shape, axis)
        result.count_bytes()
        result.pack(False)
        return result

    cpdef require_out_on(self, Device device):
        if self.device is not device:
            raise ValueError(
                f"the input is on {device or 'the host'}, but out is on "
                f"{self.device or 'the host'}. Move one with pyck.to_device or pyck.to_numpy."
            )

    cpdef fit(self, Operand out, bint broadcast):
        out.require_out_on(self.device)
        if self.has_shape_of(out):
            return
        if not broadcast:
            raise ValueError(f"the result has shape {self.shape}, but out has shape {out.shape}")
        if not self.broadcast_to(out):
            raise ValueError(f"cannot broadcast shape {self.shape} into out, of shape {out.shape}")

    cdef bint has_shape_of(self, Operand other) noexcept:
        cdef int axis
        if self.rank != other.rank:
            return False
        for axis in range(self.rank):
            if self.lengths[axis] != other.lengths[axis]:
                return False
        return True

    cdef bint broadcast_to(self, Operand other) except -1:
        """As np.copyto, which also drops surplus leading axes of length 1."""
        cdef int64_t strides[kMaxRank]
        cdef int added = other.rank - self.rank
        cdef int axis
        for axis in range(other.rank):
            strides[axis] = 0
        for axis in range(self.rank):
            if self.lengths[axis] == 1:
                continue
            if axis + added < 0 or self.lengths[axis] != other.lengths[axis + added]:
                return False
            strides[axis + added] = self.byte_strides[axis]
        self.set_rank(other.rank)
        for axis in range(other.rank):
            self.lengths[axis] = other.lengths[axis]
            self.byte_strides[axis] = strides[axis]
        return True


cdef inline uintptr_t alignment_on(Device device) noexcept:
    """A plan serves any address that is the same modulo this. For a CPU, the widest item."""
    return sizeof(ScalarValue) if device is None else <uintptr_t>kMaxAlignment


cdef bint same_dtype(first, second) except -1:
    if first is second:
        return True
    if type(first) is str or type(second) is str:
        return str(first) == str(second)
    return first == second


cdef bint describes_same_array(Operand first, Operand second) except -1:
    return (
        first.has_shape_of(second)
        and first.device is second.device
        and same_dtype(first.dtype, second.dtype)
    )


cdef str summary(Operand operand):
    return f"{operand.dtype} {operand.shape} on {operand.device or 'the host'}"


cpdef require_same_device(Operand first, Operand second):
    if first.device is second.device:
        return
    raise ValueError(
        f"one array is {summary(first)}, but another is {summary(second)}. "
        "Move one with pyck.to_device or pyck.to_numpy."
    )

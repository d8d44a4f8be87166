# DLPack's capsules and C structures. `_dlpack.py` holds the rest of the protocol.

from cpython.pycapsule cimport (
    PyCapsule_Destructor,
    PyCapsule_GetPointer,
    PyCapsule_IsValid,
    PyCapsule_New,
    PyCapsule_SetName,
)
from cpython.ref cimport Py_DECREF
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free


cdef extern from "Python.h":
    # For a capsule's destructor, which must not touch the reference count.
    bint dying_capsule_is_valid "PyCapsule_IsValid"(PyObject*, const char*)
    void* dying_capsule_pointer "PyCapsule_GetPointer"(PyObject*, const char*)
    bint python_is_running "Py_IsInitialized"() nogil


cdef enum:
    DLPACK_MAJOR = 1
    DLPACK_MINOR = 1
    DLPACK_CPU = 1
    DLPACK_CUDA = 2
    FLAG_READ_ONLY = 1
    FLAG_COPIED = 2

DLPACK_VERSION = (DLPACK_MAJOR, DLPACK_MINOR)


cdef struct DLTensor:
    void* data
    int32_t device_type
    int32_t device_id
    int32_t ndim
    uint8_t code
    uint8_t bits
    uint16_t lanes
    int64_t* shape
    int64_t* strides
    uint64_t byte_offset


cdef struct DLManagedTensor:
    DLTensor tensor
    void* context
    void (*deleter)(DLManagedTensor*) noexcept nogil


cdef struct DLManagedTensorVersioned:
    uint32_t major
    uint32_t minor
    void* context
    void (*deleter)(DLManagedTensorVersioned*) noexcept nogil
    uint64_t flags
    DLTensor tensor


# The start of the table that a type may publish, for exchanges without a call in Python.
cdef struct DLPackExchange:
    uint32_t major
    uint32_t minor
    void* earlier_table
    void* managed_functions[3]
    # The description points into the array. Nonzero means that a Python error is set.
    int (*describe)(PyObject*, DLTensor*) noexcept


cdef const DLPackExchange* exchange_table_of(kind) except? NULL:
    """Null unless the type has one that we can use. A table lasts as long as the process."""
    cdef const DLPackExchange* table
    capsule = getattr(kind, "__dlpack_c_exchange_api__", None)
    if not PyCapsule_IsValid(capsule, "dlpack_exchange_api"):
        return NULL
    table = <DLPackExchange*>PyCapsule_GetPointer(capsule, "dlpack_exchange_api")
    return table if table.major == DLPACK_MAJOR and table.describe else NULL


@cython.final
@cython.no_gc
cdef class ConsumedCapsule:
    cdef DLManagedTensor* legacy
    cdef DLManagedTensorVersioned* versioned
    cdef readonly uintptr_t data
    cdef readonly tuple device, item_type, shape, strides
    cdef readonly bint read_only, copied

    def __cinit__(self, capsule):
        if PyCapsule_IsValid(capsule, "dltensor_versioned"):
            self.versioned = <DLManagedTensorVersioned*>PyCapsule_GetPointer(
                capsule, "dltensor_versioned"
            )
            PyCapsule_SetName(capsule, "used_dltensor_versioned")
            if self.versioned.major != DLPACK_MAJOR:
                raise BufferError(
                    f"the array uses DLPack {self.versioned.major}.{self.versioned.minor}, "
                    f"but pyck reads version {DLPACK_MAJOR}"
                )
            self.read_only = self.versioned.flags & FLAG_READ_ONLY != 0
            self.copied = self.versioned.flags & FLAG_COPIED != 0
            self.read(&self.versioned.tensor)
        elif PyCapsule_IsValid(capsule, "dltensor"):
            self.legacy = <DLManagedTensor*>PyCapsule_GetPointer(capsule, "dltensor")
            PyCapsule_SetName(capsule, "used_dltensor")
            self.read(&self.legacy.tensor)
        else:
            raise BufferError(f"__dlpack__ returned {capsule!r}, not an unused DLPack capsule")

    cdef read(self, const DLTensor* tensor):
        if not 0 <= tensor.ndim <= kMaxRank:
            raise ValueError(f"the array has {tensor.ndim} axes, but the limit is {kMaxRank}")
        if tensor.ndim and not tensor.shape:
            raise BufferError(f"the DLPack tensor has {tensor.ndim} axes, but no shape")
        self.data = <uintptr_t>tensor.data + tensor.byte_offset if tensor.data else 0
        self.device = (tensor.device_type, tensor.device_id)
        self.item_type = (tensor.code, tensor.bits, tensor.lanes)
        self.shape = as_tuple(tensor.shape, tensor.ndim)
        self.strides = as_tuple(tensor.strides, tensor.ndim) if tensor.strides else None

    def __dealloc__(self):
        if self.versioned and self.versioned.deleter:
            self.versioned.deleter(self.versioned)
        if self.legacy and self.legacy.deleter:
            self.legacy.deleter(self.legacy)


# One allocation behind a capsule of either kind.
cdef struct Export:
    DLManagedTensor legacy
    DLManagedTensorVersioned versioned
    PyObject* operand
    int64_t shape[kMaxRank]
    int64_t strides[kMaxRank]


cdef void release_operand(PyObject* operand) noexcept with gil:
    Py_DECREF(<object>operand)


cdef void delete_export(Export* block) noexcept nogil:
    if python_is_running():
        release_operand(block.operand)
    free(block)


cdef void delete_legacy(DLManagedTensor* managed) noexcept nogil:
    delete_export(<Export*>managed.context)


cdef void delete_versioned(DLManagedTensorVersioned* managed) noexcept nogil:
    delete_export(<Export*>managed.context)


cdef void destroy_capsule(PyObject* capsule) noexcept:
    if dying_capsule_is_valid(capsule, "dltensor_versioned"):
        delete_versioned(
            <DLManagedTensorVersioned*>dying_capsule_pointer(capsule, "dltensor_versioned")
        )
    elif dying_capsule_is_valid(capsule, "dltensor"):
        delete_legacy(<DLManagedTensor*>dying_capsule_pointer(capsule, "dltensor"))


def make_capsule(Operand operand not None, device, item_type, bint versioned, bint copied):
    cdef DLTensor tensor
    cdef int axis
    tensor.data = <void*>operand.data if operand.count_bytes() else NULL
    tensor.device_type, tensor.device_id = device
    tensor.code, tensor.bits, tensor.lanes = item_type
    tensor.ndim = operand.rank
    tensor.byte_offset = 0

    cdef Export* block = <Export*>calloc(1, sizeof(Export))
    if not block:
        raise MemoryError()
    for axis in range(operand.rank):
        block.shape[axis] = operand.lengths[axis]
        block.strides[axis] = operand.byte_strides[axis] // operand.item_bytes
    tensor.shape = block.shape
    tensor.strides = block.strides
    Py_INCREF(operand)
    block.operand = <PyObject*>operand
    block.legacy = DLManagedTensor(tensor, block, delete_legacy)
    block.versioned = DLManagedTensorVersioned(
        DLPACK_MAJOR, DLPACK_MINOR, block, delete_versioned, FLAG_COPIED if copied else 0, tensor
    )
    if versioned:
        return PyCapsule_New(
            &block.versioned, "dltensor_versioned", <PyCapsule_Destructor>destroy_capsule
        )
    return PyCapsule_New(&block.legacy, "dltensor", <PyCapsule_Destructor>destroy_capsule)

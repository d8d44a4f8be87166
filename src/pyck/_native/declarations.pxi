# The C and C++ interfaces below this module.

cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t, uintptr_t
from libcpp.memory cimport make_shared, shared_ptr
from libcpp.string cimport string
from libcpp.vector cimport vector


cdef extern from *:
    const char* PYCK_VERSION
    bint multiplication_overflows "__builtin_mul_overflow"(int64_t, int64_t, int64_t*)


cdef extern from "Python.h":
    # Unlike a call in Cython, these make no bound method and no tuple under the limited API.
    object call_method "PyObject_CallMethodObjArgs"(object, object, ...)
    object call_function "PyObject_CallFunctionObjArgs"(object, ...)


cdef extern from "pyck/_native/run/cpu_level.hpp" namespace "pyck":
    int detect_x86_64_level "pyck::x86_64_level"()


cdef extern from "pyck/_native/run/main_thread.hpp" namespace "pyck" nogil:
    bint is_main_thread()


cdef extern from "pyck/_native/run/references.hpp" namespace "pyck":
    cdef cppclass References:
        Py_ssize_t size()
        PyObject* at(Py_ssize_t)
        void append(PyObject*) except +
        void truncate(Py_ssize_t)


cdef list as_list(References& items, Py_ssize_t count):
    return [<object>items.at(k) for k in range(count)]


cdef extern from "backends/backend.h" nogil:
    const int PYCK_ABI_VERSION

    ctypedef enum pyck_status:
        PYCK_OK
        PYCK_OUT_OF_MEMORY
        PYCK_INTERRUPTED

    ctypedef struct pyck_watch:
        int (*interrupted)() except -1 nogil
        int64_t due

    ctypedef struct pyck_backend

    ctypedef struct pyck_queue:
        int32_t device
        int32_t threads
        void* stream
        pyck_watch* watch
        const pyck_backend* pool

    ctypedef struct pyck_backend:
        const char* name
        const char* compiler
        const char* (*last_error)()
        pyck_status (*run)(int32_t, const void*, const void*, void*, const pyck_queue*) nogil
        const pyck_device_runtime* runtime


cdef extern from "backends/device_runtime.h" nogil:
    ctypedef struct pyck_device_runtime:
        const char* architectures
        pyck_status (*count_devices)(int32_t*) nogil
        pyck_status (*find_driver_version)(int32_t*) nogil
        pyck_status (*name_device)(int32_t, char*, int32_t) nogil
        pyck_status (*locate)(const void*, int32_t*) nogil
        pyck_status (*allocate)(int32_t, int64_t, void*, void**) nogil
        pyck_status (*release)(int32_t, void*, void*) nogil
        pyck_status (*count_surplus)(int32_t, int64_t*) nogil
        pyck_status (*trim)(int32_t) nogil
        pyck_status (*transfer)(int32_t, const void*, void*, int64_t, void*) nogil
        pyck_status (*order_streams)(int32_t, void*, void*) nogil
        pyck_status (*is_capturing)(int32_t, void*, int32_t*) nogil
        pyck_status (*record_event)(int32_t, void*, int32_t, void**) nogil
        pyck_status (*finish_event)(int32_t, void*) nogil
        pyck_status (*find_architecture)(int32_t, int32_t*) nogil
        pyck_status (*load_kernel)(const void*, void**) nogil


cdef extern from "planner/plan.hpp" namespace "pyck" nogil:
    enum:
        kMaxRank

    cdef cppclass CopyProblem:
        const void* src
        void* dst
        int64_t item_bytes
        int rank
        int64_t lengths[kMaxRank]
        int64_t src_strides[kMaxRank]
        int64_t dst_strides[kMaxRank]

    cdef cppclass Weight:
        const char* name
        double* value

    cdef cppclass Weights "std::span<const pyck::Weight>":
        size_t size()
        Weight& operator[](size_t)

    cdef cppclass Plan:
        int64_t bytes
        string describe() except +
        pyck_status run(const void*, void*, const pyck_queue&) const

    cdef cppclass Planner:
        Planner(const pyck_backend*, int32_t) except +
        shared_ptr[const Plan] plan(const CopyProblem&) except +
        Weights weights()
        size_t cached_plans()
        void forget_plans()


cdef extern from "planner/overlap.hpp" namespace "pyck" nogil:
    enum:
        kMaxAlignment

    cdef enum class Overlap:
        SameItems
        Possible

    Overlap classify_overlap(const CopyProblem&)


cdef extern from "planner/fused/expression.hpp" namespace "pyck::fused" nogil:
    enum:
        kMaxArrays
        kMaxScalars
        kMaxNodes
        kMaxDepth
        kJoinAllowance

    cdef enum class Statistic:
        Fold
        Position
        Deviations


cdef extern from "planner/room.hpp" nogil:
    """
    template <typename T>
    using pyck_room = pyck::Room<T, pyck::fused::kMaxScalars>;
    """
    cdef cppclass Room "pyck_room"[T]:
        T* reserve(size_t) except +


cdef extern from "backends/operations.hpp" namespace "pyck" nogil:
    cdef enum class DataType:
        pass

    cdef enum class Operation:
        pass

    ctypedef struct DataTypeInfo:
        const char* name
        unsigned kind

    ctypedef struct OperationInfo:
        const char* name
        unsigned kinds
        int cost

    ctypedef struct ScalarValue:
        unsigned char bytes[16]

    const size_t data_type_count "pyck::data_types.size()"
    const size_t operation_count "pyck::operations.size()"
    DataTypeInfo data_type_info "pyck::info"(DataType)
    OperationInfo operation_info "pyck::info"(Operation)


cdef extern from "planner/target_plans.hpp" namespace "pyck" nogil:
    const int64_t kMaxBytes
    int32_t useful_threads "pyck::cpu::useful_threads"(int64_t)

# Expression and FusedPlan: the planner's interface for fused jobs.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy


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

    ctypedef struct ScalarValue:
        unsigned char bytes[16]

    const size_t data_type_count "pyck::data_types.size()"
    const size_t operation_count "pyck::operations.size()"
    DataTypeInfo data_type_info "pyck::info"(DataType)
    OperationInfo operation_info "pyck::info"(Operation)


cdef extern from "planner/fused/fused_plan.hpp" namespace "pyck::fused" nogil:
    cdef cppclass CppArray "pyck::fused::Array":
        DataType type
        uintptr_t address
        vector[int64_t] lengths
        vector[int64_t] strides

    cdef cppclass CppNode "pyck::fused::Expression::Node":
        bint is_scalar

    cdef cppclass CppExpression "pyck::fused::Expression":
        int input(CppArray) except +
        int scalar(DataType) except +
        int apply(Operation, DataType, const vector[int32_t]&) except +
        int reindex(int, DynamicStage, int) except +
        void store(int, CppArray, vector[DynamicStage]) except +
        vector[CppNode] nodes()

    cdef cppclass KernelRequest:
        string source
        bint required

    cdef cppclass CppFusedPlan "pyck::fused::FusedPlan":
        CppFusedPlan(const CppExpression&, Planner&) except +
        const vector[KernelRequest]& kernel_requests()
        void supply_kernel(size_t, void*) except +
        uint64_t outputs_needing_temporary(void**) except +
        pyck_status run(void**, const ScalarValue*, const pyck_queue&)
        int64_t work()
        int64_t held_bytes()
        string describe() except +


cdef dict number_data_types():
    return {data_type_info(<DataType>k).name.decode(): k for k in range(<int>data_type_count)}


cdef dict number_operations():
    return {operation_info(<Operation>k).name.decode(): k for k in range(<int>operation_count)}


DATA_TYPES = number_data_types()
OPERATIONS = number_operations()


cdef DataType data_type_named(name) except *:
    return <DataType><int>DATA_TYPES[name]


cdef Operation operation_named(name) except *:
    return <Operation><int>OPERATIONS[name]


def is_defined(str operation, str operand_type):
    cdef unsigned kinds = operation_info(operation_named(operation)).kinds
    return kinds & data_type_info(data_type_named(operand_type)).kind != 0


cdef int fill_array(CppArray& array, type_name, Operand operand) except -1:
    array.type = data_type_named(type_name)
    array.address = operand.data
    array.lengths.assign(operand.lengths, operand.lengths + operand.rank)
    array.strides.assign(operand.byte_strides, operand.byte_strides + operand.rank)
    return 0


@cython.final
cdef class Expression:
    cdef CppExpression expression

    def input(self, str type_name, Operand operand not None):
        cdef CppArray array
        fill_array(array, type_name, operand)
        return self.expression.input(array)

    def scalar(self, str type_name):
        return self.expression.scalar(data_type_named(type_name))

    def is_scalar(self, size_t node):
        return self.expression.nodes().at(node).is_scalar

    def apply(self, str operation, str result_type, operands):
        cdef vector[int32_t] nodes
        fill_int32(nodes, operands)
        return self.expression.apply(
            operation_named(operation), data_type_named(result_type), nodes
        )

    def reindex(self, int node, stage, int fill=-1):
        cdef DynamicStage converted
        fill_stage(converted, stage)
        return self.expression.reindex(node, converted, fill)

    def store(self, int node, str type_name, Operand operand not None, stages):
        cdef vector[DynamicStage] converted
        cdef CppArray array
        for stage in stages:
            converted.resize(converted.size() + 1)
            fill_stage(converted.back(), stage)
        fill_array(array, type_name, operand)
        self.expression.store(node, array, converted)


@cython.final
cdef class FusedPlan:
    cdef CppFusedPlan* plan
    cdef Device device
    cdef readonly bint has_kernels

    def __cinit__(self, Expression expression not None, Device device not None):
        self.device = device
        self.plan = new CppFusedPlan(expression.expression, device.planner[0])
        self.has_kernels = self.plan.kernel_requests().empty()

    def __dealloc__(self):
        del self.plan

    @property
    def held_bytes(self):
        return self.plan.held_bytes()

    def describe(self):
        return self.plan.describe().decode()

    def kernel_requests(self):
        cdef const vector[KernelRequest]* requests = &self.plan.kernel_requests()
        return [
            (requests[0][k].source.decode(), requests[0][k].required)
            for k in range(requests.size())
        ]

    def supply_kernels(self, kernels):
        if self.has_kernels:  # Another thread came first, and may be running the plan.
            return
        for k, kernel in enumerate(kernels):
            if kernel:
                self.plan.supply_kernel(k, <void*><uintptr_t>kernel)
        self.has_kernels = True

    cdef list outputs_needing_temporary(self, list inputs, list outputs):
        cdef void* addresses[kMaxArrays]
        cdef int first = gather_addresses(inputs, outputs, addresses)
        cdef uint64_t bits = self.plan.outputs_needing_temporary(addresses) >> first
        if self.device.backend.table.runtime == NULL and unify_mapped(
            inputs + outputs, first, addresses
        ):
            bits |= self.plan.outputs_needing_temporary(addresses) >> first
        return [k for k in range(len(outputs)) if bits >> k & 1]

    cdef run(self, list inputs, list outputs, list scalars, uintptr_t stream):
        cdef void* addresses[kMaxArrays]
        cdef ScalarValue values[kMaxScalars]
        cdef Operand operand
        cdef bytes value
        cdef pyck_queue queue
        cdef pyck_watch watch
        cdef pyck_status status
        cdef int count = 0
        self.device.backend.require_enabled()
        gather_addresses(inputs, outputs, addresses)
        for value in scalars:
            memcpy(&values[count], <char*>value, len(value))
            count += 1
        for operand in inputs:
            if operand.device is not (<Operand>outputs[0]).device:
                memcpy(&values[count], <void*>operand.data, operand.item_bytes)
                count += 1
        queue.device = self.device.index
        queue.threads = thread_count
        queue.stream = <void*>stream
        queue.watch = NULL
        if self.device.backend.table.runtime or self.plan.work() >= RELEASE_GIL_FROM_BYTES:
            watch_for_signals(&queue, &watch)
            with nogil:
                status = self.plan.run(addresses, values, queue)
        else:
            status = self.plan.run(addresses, values, queue)
        self.device.backend.check(status)


cdef int gather_addresses(list inputs, list outputs, void** addresses) except -1:
    """Returns the number of the first output. A host input of a device's job is a scalar."""
    cdef Operand operand
    cdef int count = 0
    for operand in inputs:
        if operand.device is (<Operand?>outputs[0]).device:
            addresses[count] = <void*>operand.data
            count += 1
    for operand in outputs:
        addresses[count] = <void*>operand.data
        count += 1
    return count - len(outputs)

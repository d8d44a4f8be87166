# Expression and FusedPlan: the planner's interface for fused jobs.

from cpython.bytes cimport PyBytes_AsStringAndSize
from cpython.list cimport PyList_GetItem
from cpython.long cimport PyLong_AsSsize_t
from libc.stdint cimport uint64_t
from libc.string cimport memcpy


cdef extern from "planner/fused/fused_plan.hpp" namespace "pyck::fused" nogil:
    cdef cppclass CppArray "pyck::fused::Array":
        DataType type
        uintptr_t address
        vector[int64_t] lengths
        vector[int64_t] strides
        bint is_new

    cdef cppclass CppNode "pyck::fused::Expression::Node":
        bint is_scalar

    cdef cppclass CppExpression "pyck::fused::Expression":
        int input(CppArray) except +
        int scalar(DataType) except +
        int apply(Operation, DataType, const vector[int32_t]&) except +
        int reindex(int, DynamicStage, int) except +
        int reduce(int, Operation, Statistic, uint64_t) except +
        int concatenate(const vector[int32_t]&, int) except +
        int take(int, int, int) except +
        int count(int64_t) except +
        void store(int, CppArray, vector[DynamicStage]) except +
        void scatter_add(CppArray, CppArray, CppArray) except +
        vector[CppNode]& nodes()

    cdef cppclass KernelRequest:
        string source
        bint required

    cdef cppclass CppFusedPlan "pyck::fused::FusedPlan":
        CppFusedPlan(const CppExpression&, Planner&) except +
        const vector[KernelRequest]& kernel_requests()
        void supply_kernel(size_t, void*) except +
        int refused_node()
        int64_t workspace_bytes()
        vector[int32_t] outputs_needing_temporary(void**) except +
        pyck_status run(void**, const ScalarValue*, const pyck_queue&)
        int64_t work()
        int64_t held_bytes()
        string describe(const vector[string]&) except +
        string describe_slow_paths(const vector[string]&) except +


cdef dict number_data_types():
    return {data_type_info(<DataType>k).name.decode(): k for k in range(<int>data_type_count)}


cdef dict number_operations():
    return {operation_info(<Operation>k).name.decode(): k for k in range(<int>operation_count)}


DATA_TYPES = number_data_types()
OPERATIONS = number_operations()
COSTS = {name: operation_info(<Operation><int>k).cost for name, k in OPERATIONS.items()}
MAX_ARRAYS = kMaxArrays
MAX_JOINED_ARRAYS = <int>kJoinAllowance * <int>kMaxArrays

cdef dict statistics = {
    "fold": <int>Statistic.Fold,
    "position": <int>Statistic.Position,
    "deviations": <int>Statistic.Deviations,
}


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

    def reduce(self, int node, str operation, str statistic, axes):
        cdef uint64_t bits = sum([<uint64_t>1 << <int>axis for axis in axes])
        return self.expression.reduce(
            node, operation_named(operation), <Statistic><int>statistics[statistic], bits
        )

    def concatenate(self, parts, int axis):
        cdef vector[int32_t] nodes
        fill_int32(nodes, parts)
        return self.expression.concatenate(nodes, axis)

    def take(self, int node, int indices, int axis):
        return self.expression.take(node, indices, axis)

    def count(self, int64_t length):
        return self.expression.count(length)

    def store(self, int node, str type_name, Operand operand not None, stages, bint is_new):
        cdef vector[DynamicStage] converted
        cdef CppArray array
        for stage in stages:
            converted.resize(converted.size() + 1)
            fill_stage(converted.back(), stage)
        fill_array(array, type_name, operand)
        array.is_new = is_new
        self.expression.store(node, array, converted)

    def scatter_add(self, str type_name, Operand values not None, Operand indices not None,
                    Operand sums not None):
        cdef CppArray arrays[3]
        fill_array(arrays[0], type_name, values)
        fill_array(arrays[1], "int64", indices)
        fill_array(arrays[2], type_name, sums)
        self.expression.scatter_add(arrays[0], arrays[1], arrays[2])


@cython.final
cdef class FusedPlan:
    cdef shared_ptr[CppFusedPlan] plan
    cdef Device device
    # The position in the program's memory of each array, and the origin of each scalar.
    cdef vector[int32_t] arrays
    cdef References scalars
    cdef Operand workspace  # Its layout, or None.

    def __cinit__(self, Expression expression not None, Device device not None, arrays,
                  list scalars not None, /):
        self.device = device
        for origin in scalars:
            self.scalars.append(<PyObject*>origin)
        fill_int32(self.arrays, arrays)
        self.plan = make_shared[CppFusedPlan](expression.expression, device.planner[0])
        if size := self.plan.get().workspace_bytes():
            self.workspace = blank_operand((size,), np.dtype(np.uint8), None, 0)

    @property
    def refused_node(self):
        return None if self.plan.get().refused_node() < 0 else self.plan.get().refused_node()

    @property
    def held_bytes(self):
        return self.plan.get().held_bytes()

    def describe(self, names, /):
        cdef vector[string] by_array
        for position in self.arrays:
            by_array.push_back(<bytes?>names[position].encode())
        launches = self.plan.get().describe(by_array).decode()
        return launches, self.plan.get().describe_slow_paths(by_array).decode()

    def kernel_requests(self):
        cdef const vector[KernelRequest]* requests = &self.plan.get().kernel_requests()
        return [
            (requests[0][k].source.decode(), requests[0][k].required)
            for k in range(requests.size())
        ]

    def supply_kernels(self, kernels):
        for k, kernel in enumerate(kernels):
            if kernel:
                self.plan.get().supply_kernel(k, <void*><uintptr_t>kernel)

    cdef tuple endangered_outs(self, Call call):
        """The positions of those that it would write before it had read what they cover."""
        cdef size_t count = self.arrays.size(), inputs = count, k
        cdef Room[Address] room, room_for_operands
        cdef void** addresses = room.reserve(count)
        cdef PyObject** operands = <PyObject**>room_for_operands.reserve(count)
        cdef Py_ssize_t position
        for k in reversed(range(count)):
            position = self.arrays[k]
            if position < call.count:
                operands[k] = call.memory.at(position)
                addresses[k] = <void*>(<Operand>operands[k]).data
                inputs = k if (<Operand>operands[k]).is_out else inputs
            else:  # What is yet to be allocated overlaps nothing, and neither does this place.
                operands[k] = NULL
                addresses[k] = <void*>(MADE_UP_ADDRESS + position * (MADE_UP_ADDRESS >> 16))
        cdef vector[int32_t] found = self.plan.get().outputs_needing_temporary(addresses)
        if call.device is None and unify_mapped(operands, count, inputs, addresses):
            for slot in self.plan.get().outputs_needing_temporary(addresses):
                found.push_back(slot)
        return () if found.empty() else tuple(sorted({self.arrays[slot] for slot in found}))

    cdef int run(self, Call call, list scalars) except -1:
        cdef FusedLaunch launch
        cdef Room[Address] room
        cdef Room[ScalarValue] room_for_scalars
        cdef const char* value
        cdef Py_ssize_t count = self.arrays.size(), size, k
        launch.plan = self.plan.get()
        launch.addresses = room.reserve(count + 1)
        launch.scalars = room_for_scalars.reserve(self.scalars.size())
        for k in range(count):
            launch.addresses[k] = <void*>(<Operand>call.memory.at(self.arrays[k])).data
        if self.workspace is not None:
            address = call.temporary(self.workspace).data
            launch.addresses[count] = <void*><uintptr_t>address
        for k in range(self.scalars.size()):
            size = find_value(<object>self.scalars.at(k), call, scalars, &value)
            memcpy(&launch.scalars[k], value, min(<size_t>size, sizeof(ScalarValue)))
        return call.launch(launch_fused, &launch, self.device.backend, self.plan.get().work())


cdef struct FusedLaunch:
    CppFusedPlan* plan
    void** addresses
    ScalarValue* scalars


cdef pyck_status launch_fused(void* context, pyck_queue* queue) noexcept nogil:
    cdef FusedLaunch* launch = <FusedLaunch*>context
    return launch.plan.run(launch.addresses, launch.scalars, queue[0])


cdef Py_ssize_t find_value(origin, Call call, list scalars, const char** value) except -1:
    """Returns its size. See `_Origin` in _ext.pyi."""
    cdef Py_ssize_t number, size
    cdef PyObject* holder = <PyObject*>origin
    if type(origin) is not bytes:
        number = PyLong_AsSsize_t(origin)
        if number < 0:
            value[0] = <char*>(<Operand>call.memory.at(~number)).data
            return (<Operand>call.memory.at(~number)).item_bytes
        holder = PyList_GetItem(scalars, number)
    PyBytes_AsStringAndSize(<object>holder, <char**>value, &size)
    return size

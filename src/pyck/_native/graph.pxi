# Node and Graph: what a view stands for, and its structure as a key for plans.

from cpython.bytes cimport PyBytes_FromStringAndSize


cdef extern from "planner/fused/expression.hpp" namespace "pyck::fused" nogil:
    enum:
        kMaxArrays
        kMaxScalars
        kMaxNodes
        kMaxDepth


cdef extern from "numpy/arrayobject.h":
    int PyArray_Pack(cnp.dtype, void*, object) except -1


@cython.final
cdef class Source:
    cdef readonly object array
    cdef readonly object library
    cdef readonly Operand seen

    def __cinit__(self, array, library, Operand seen not None):
        self.array = array
        self.library = library
        self.seen = seen

    cpdef Operand unpack(self, uintptr_t stream, bint writing):
        cdef Operand operand
        if writing:
            operand = self.library.unpack_out(self.array, stream)
        elif type(self.array) is ndarray_type:
            operand = unpack_ndarray(self.array)
        else:
            operand = self.library.unpack(self.array, stream)
        if not describes_same_array(operand, self.seen):
            raise ValueError(
                f"an array was {summary(self.seen)} when its view was made, "
                f"but is now {summary(operand)}. Make the view again."
            )
        return operand


cdef bint describes_same_array(Operand first, Operand second) except -1:
    return (
        first.has_shape_of(second)
        and first.device is second.device
        and same_dtype(first.dtype, second.dtype)
    )


cdef str summary(Operand operand):
    return f"{operand.dtype} {operand.shape} on {operand.device or 'the host'}"


@cython.final
cdef class Step:
    cdef readonly str kind
    cdef readonly object form
    cdef readonly object detail
    cdef bint anchors

    def __cinit__(self, str kind not None, form, detail):
        self.kind = kind
        self.form = form
        self.detail = detail
        self.anchors = kind == "reindex"


@cython.final
cdef class Node:
    cdef readonly Step step
    cdef readonly object form
    cdef readonly tuple operands
    cdef readonly bytes value
    cdef readonly Source first
    cdef readonly bint anchored
    cdef int depth
    # Upper bounds, which count shared operands again. They are made exact when they pass a limit.
    cdef int nodes, arrays, scalars

    def then(self, tuple steps not None):
        return extend(self, steps)


cdef Node new_node(Step step, tuple operands):
    cdef Node node = Node.__new__(Node)
    cdef Node operand
    node.step = step
    node.form = step.form
    node.operands = operands
    for operand in operands:
        node.depth = max(node.depth, operand.depth)
        node.nodes += operand.nodes
        node.arrays += operand.arrays
        node.scalars += operand.scalars
        if node.anchored:
            if operand.anchored:
                require_same_device(node.first.seen, operand.first.seen)
        elif operand.anchored or node.first is None:
            node.first = operand.first
            node.anchored = operand.anchored
    node.anchored |= step.anchors
    node.depth += 1
    node.nodes += 1
    if node.depth > kMaxDepth:
        raise past_limit("steps in a row", kMaxDepth)
    if node.nodes > kMaxNodes or node.arrays >= kMaxArrays or node.scalars > kMaxScalars:
        recount(node)
    return node


cpdef int require_same_device(Operand first, Operand second) except -1:
    if first.device is second.device:
        return 0
    raise ValueError(
        f"one array is {summary(first)}, but another is {summary(second)}. "
        "Move one with pyck.to_device or pyck.to_numpy."
    )


cdef int recount(Node node) except -1:
    cdef Graph graph = Graph([node])
    node.nodes = len(graph.numbers)
    node.arrays = len(graph.sources)
    node.scalars = len(graph.scalars)
    return 0


cdef past_limit(str what, int limit):
    return ValueError(
        f"the expression is past the limit of {limit} {what}. "
        "Evaluate a part of it, and go on from the result."
    )


cdef Node extend(Node node, tuple steps):
    for step in steps:
        node = new_node(step, (node,))
    return node


def input_node(Step step not None, Source source not None):
    cdef Node node = new_node(step, ())
    node.first = source
    node.anchored = source.seen.rank > 0 or source.seen.device is not None
    node.arrays = 1
    return node


cpdef Node scalar_node(Step step, bytes value):
    cdef Node node = new_node(step, ())
    node.value = value
    node.scalars = 1
    return node


def combine_by(recipe_for, operation, like, *operands):
    typings = [(<Node>each).form if type(each) is Node else type(each) for each in operands]
    step, preparations = recipe_for(operation, like, *typings)
    return combine(step, preparations, operands)


cpdef Node combine(Step step, tuple preparations, tuple operands):
    cdef list prepared = []
    cdef Py_ssize_t position
    cdef cnp.dtype dtype
    cdef ScalarValue item
    for position in range(len(operands)):
        operand, preparation = operands[position], preparations[position]
        if type(operand) is Node:
            prepared.append(extend(<Node>operand, preparation))
        else:
            dtype = (<Step?>preparation).form.held
            PyArray_Pack(dtype, &item, operand)
            value = (<char*>&item)[:cnp.PyDataType_ELSIZE(dtype)]
            prepared.append(scalar_node(preparation, value))
    return new_node(step, tuple(prepared))


@cython.final
cdef class Graph:
    cdef readonly dict numbers
    cdef readonly list sources
    cdef readonly list scalars
    cdef dict inputs
    cdef vector[int64_t] structure

    def __cinit__(self, list roots not None):
        self.numbers = {}
        self.sources = []
        self.scalars = []
        self.inputs = {}
        self.structure.reserve(128)
        for root in roots:
            self.structure.push_back(-1 - self.number(root))
        if len(self.numbers) > kMaxNodes:
            raise past_limit("steps", kMaxNodes)
        if len(self.sources) + len(roots) > kMaxArrays:
            raise past_limit("arrays, its results included", kMaxArrays)
        if len(self.scalars) > kMaxScalars:
            raise past_limit("scalars", kMaxScalars)

    cdef int64_t number(self, Node node) except -1:
        """Recurses in C only, and no deeper than the limit."""
        cdef int64_t operands[3]
        cdef int count = 0, position
        known = self.numbers.get(node)
        if known is not None:
            return known
        for operand in node.operands:
            operands[count] = self.number(operand)
            count += 1
        if node.value is not None:
            self.scalars.append(node.value)
        elif count == 0:
            operands[0] = self.slot_of(node.first)
            count = 1
        self.structure.push_back(<int64_t><void*>node.step)
        for position in range(count):
            self.structure.push_back(operands[position])
        known = self.numbers[node] = len(self.numbers)
        return known

    cpdef int slot_of(self, Source source) except -1:
        cdef Source other
        slot = self.inputs.setdefault(<uintptr_t><void*>source.array, len(self.sources))
        if slot < len(self.sources):
            other = self.sources[slot]
            if other is not source and not describes_same_array(other.seen, source.seen):
                raise ValueError(
                    f"an array was {summary(other.seen)} in one view, and {summary(source.seen)} "
                    "in another. Make the views again."
                )
        else:
            self.sources.append(source)
        return slot

    def unpack(self, uintptr_t stream, Source known, Operand known_operand):
        cdef Source source
        return [
            known_operand if known is not None and source.array is known.array
            else source.unpack(0 if source.seen.device is None else stream, False)
            for source in self.sources
        ]

    def key(self, Device device, list operands not None, list chains not None):
        cdef vector[int64_t] words
        cdef Operand operand
        cdef int axis
        words.reserve(self.structure.size() + 64)
        words.assign(self.structure.begin(), self.structure.end())
        words.push_back(-1 - <int64_t><void*>device)
        for operand in operands:
            words.push_back(operand.data % 32 + 32 * (operand.device is None) + 64 * operand.rank)
            for axis in range(operand.rank):
                words.push_back(operand.lengths[axis])
                words.push_back(operand.byte_strides[axis])
        for chain in chains:
            words.push_back(len(<tuple?>chain))
            for step in <tuple>chain:
                words.push_back(<int64_t><void*>step)
        return PyBytes_FromStringAndSize(<char*>words.data(), words.size() * sizeof(int64_t))

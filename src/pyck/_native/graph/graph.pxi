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
@cython.freelist(8)
cdef class Source:
    cdef readonly object array
    cdef readonly Adapter library
    cdef readonly Operand seen

    def __cinit__(self, array, Adapter library not None, Operand seen not None):
        self.array = array
        self.library = library
        self.seen = seen

    cpdef Operand unpack(self, uintptr_t stream, bint writing):
        cdef Operand operand
        if writing:
            operand = self.library.unpack_out(self.array, stream)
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
    cdef readonly object type
    cdef readonly object detail
    cdef readonly int64_t held_bytes
    cdef bint anchors

    def __cinit__(self, str kind not None, node_type, detail, int64_t held_bytes):
        self.held_bytes = held_bytes
        self.kind = kind
        self.type = node_type
        self.detail = detail
        self.anchors = kind == "reindex"


cdef enum:
    # Freeing a node frees its operands, and so on down. Only this many levels recurse.
    MAX_DEPTH_FREED_BY_RECURSION = 32

# The operands of deep nodes that have gone, and whether a call is freeing them.
cdef list orphans = []
cdef bint is_freeing_orphans = False

cdef Py_ssize_t epoch = 0


def next_epoch():
    global epoch
    epoch += 1
    return epoch


@cython.final
@cython.freelist(32)
cdef class Node:
    cdef readonly Step step
    cdef readonly object type
    cdef readonly tuple operands
    cdef readonly bytes value
    cdef readonly Source first
    cdef readonly bint anchored
    cdef readonly Py_ssize_t epoch
    cdef int depth
    cdef Py_ssize_t number  # In the last graph that it was part of.
    # Upper bounds, which count shared operands again. They are made exact when they pass a limit.
    cdef int nodes, arrays, scalars

    def then(self, tuple steps not None):
        return extend(self, steps)

    def __dealloc__(self):
        global is_freeing_orphans
        if self.depth <= MAX_DEPTH_FREED_BY_RECURSION:
            return
        orphans.append(self.operands)
        self.operands = None
        if not is_freeing_orphans:
            is_freeing_orphans = True
            try:
                while orphans:
                    orphans.pop()
            finally:
                is_freeing_orphans = False


cdef Node new_node(Step step, tuple operands):
    cdef Node node = Node.__new__(Node)
    cdef Node operand
    node.step = step
    node.type = step.type
    node.operands = operands
    node.epoch = epoch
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


cdef int require_same_device(Operand first, Operand second) except -1:
    if first.device is second.device:
        return 0
    raise ValueError(
        f"one array is {summary(first)}, but another is {summary(second)}. "
        "Move one with pyck.to_device or pyck.to_numpy."
    )


cdef int recount(Node node) except -1:
    cdef Graph graph = Graph([node])
    node.nodes = len(graph.nodes)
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


cpdef Node input_node(step_for, array, Adapter library):
    cdef Operand seen = library.inspect(array)
    shape = as_tuple(seen.lengths, seen.rank)
    step = call_function(step_for, <PyObject*>shape, <PyObject*>seen.dtype, NULL)
    cdef Node node = new_node(<Step?>step, ())
    node.first = Source.__new__(Source, array, library, seen)
    node.anchored = seen.rank > 0 or seen.device is not None
    node.arrays = 1
    return node


cpdef Node scalar_node(Step step, bytes value):
    cdef Node node = new_node(step, ())
    node.value = value
    node.scalars = 1
    return node


@cython.final
cdef class Rule:
    cdef object recipe_for, operation, like

    def __cinit__(self, recipe_for, operation, like):
        self.recipe_for = recipe_for
        self.operation = operation
        self.like = like

    def __call__(self, first, second=None, /):
        typing = typing_of(first)
        other = None if second is None else typing_of(second)
        step, preparations = call_function(
            self.recipe_for, <PyObject*>self.operation, <PyObject*>self.like, <PyObject*>typing,
            <PyObject*>NULL if second is None else <PyObject*>other, NULL
        )
        return combine(step, preparations, (first,) if second is None else (first, second))


cdef typing_of(operand):
    return (<Node>operand).type if type(operand) is Node else type(operand)


def _packed_number(number, cnp.dtype dtype not None, /):
    return pack_number(number, dtype)


cdef bytes pack_number(number, cnp.dtype dtype):
    cdef ScalarValue item
    if not has_standard_float_mode():
        return call_in_standard_float_mode(_packed_number, (number, dtype))
    PyArray_Pack(dtype, &item, number)
    return (<char*>&item)[:cnp.PyDataType_ELSIZE(dtype)]


cpdef Node combine(Step step, tuple preparations, tuple operands):
    cdef tuple prepared = PyTuple_New(len(operands))
    cdef Node node
    cdef Py_ssize_t position
    for position in range(len(operands)):
        operand, preparation = operands[position], preparations[position]
        if type(operand) is Node:
            node = extend(<Node>operand, preparation)
        else:
            node = scalar_node(preparation, pack_number(operand, (<Step?>preparation).type.held))
        Py_INCREF(node)  # The tuple steals a reference.
        PyTuple_SetItem(prepared, position, node)
    return new_node(step, prepared)


@cython.final
cdef class Graph:
    cdef readonly list nodes
    cdef readonly list sources
    cdef readonly list scalars
    cdef vector[int64_t] structure

    def __cinit__(self, list roots not None):
        self.nodes = []
        self.sources = []
        self.scalars = []
        self.structure.reserve(128)
        for root in roots:
            self.structure.push_back(-1 - self.number(root))
        if len(self.nodes) > kMaxNodes:
            raise past_limit("steps", kMaxNodes)
        if len(self.sources) + len(roots) > kMaxArrays:
            raise past_limit("arrays, its results included", kMaxArrays)
        if len(self.scalars) > kMaxScalars:
            raise past_limit("scalars", kMaxScalars)

    cdef int64_t number(self, Node root) except -1:
        """Runs no Python code, so no other graph comes between.

        It keeps its own stack, since the longest chain would overflow a small thread's.
        """
        cdef PyObject* path[kMaxDepth]
        cdef int length = not self.has(root)
        path[0] = <PyObject*>root
        while length:
            for operand in (<Node>path[length - 1]).operands:
                if not self.has(<Node>operand):
                    path[length] = <PyObject*>operand
                    length += 1
                    break
            else:
                length -= 1
                self.add(<Node>path[length])
        return root.number

    cdef bint has(self, Node node) except -1:
        return node.number < len(self.nodes) and self.nodes[node.number] is node

    cdef int add(self, Node node) except -1:
        """Requires: it has the node's operands."""
        cdef int64_t operands[3]
        cdef int count = 0, position
        for operand in node.operands:
            operands[count] = (<Node>operand).number
            count += 1
        if node.value is not None:
            self.scalars.append(node.value)
        elif count == 0:
            operands[0] = self.slot_of(node.first)
            count = 1
        self.structure.push_back(<int64_t><void*>node.step)
        for position in range(count):
            self.structure.push_back(operands[position])
        node.number = len(self.nodes)
        self.nodes.append(node)
        return 0

    cpdef int slot_of(self, Source source) except -1:
        cdef Source other
        cdef int slot
        for slot in range(len(self.sources)):
            other = self.sources[slot]
            if other.array is not source.array:
                continue
            if other is not source and not describes_same_array(other.seen, source.seen):
                raise ValueError(
                    f"an array was {summary(other.seen)} in one view, and {summary(source.seen)} "
                    "in another. Make the views again."
                )
            return slot
        self.sources.append(source)
        return len(self.sources) - 1

    cdef bytes key(self, Device device, list operands, list chains):
        cdef vector[int64_t] words
        cdef Operand operand
        cdef int axis
        words.reserve(self.structure.size() + 64)
        words.assign(self.structure.begin(), self.structure.end())
        words.push_back(-1 - <int64_t><void*>device)
        for operand in operands:
            words.push_back(operand.data % kMaxAlignment)
            words.push_back(2 * operand.rank + (operand.device is None))
            for axis in range(operand.rank):
                words.push_back(operand.lengths[axis])
                words.push_back(operand.byte_strides[axis])
        for chain in chains:
            words.push_back(len(<tuple?>chain))
            for step in <tuple>chain:
                words.push_back(<int64_t><void*>step)
        return PyBytes_FromStringAndSize(<char*>words.data(), words.size() * sizeof(int64_t))

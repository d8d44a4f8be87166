# Step and Node: what a view stands for.

cdef extern from "numpy/arrayobject.h":
    int PyArray_Pack(cnp.dtype, void*, object) except -1


@cython.final
cdef class Step:
    cdef readonly str kind
    cdef readonly object type
    cdef readonly object detail
    cdef readonly int64_t held_bytes
    cdef bint anchors
    cdef int allowance

    def __cinit__(self, str kind not None, node_type, detail, int64_t held_bytes):
        self.held_bytes = held_bytes
        self.kind = kind
        self.type = node_type
        self.detail = detail
        self.anchors = kind in ("reindex", "concatenate", "take")
        self.allowance = kJoinAllowance if kind == "concatenate" else 1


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
    cdef int64_t nodes, arrays, scalars
    cdef int allowance  # The limits are this many times the usual ones.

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
    node.allowance = step.allowance
    for operand in operands:
        node.allowance = max(node.allowance, operand.allowance)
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
    if (
        node.nodes > node.allowance * kMaxNodes
        or node.arrays >= node.allowance * kMaxArrays
        or node.scalars > node.allowance * kMaxScalars
    ):
        recount(node)
    return node


cdef int recount(Node node) except -1:
    cdef Graph graph = Graph([node])
    node.nodes = len(graph.nodes)
    node.arrays = len(graph.sources)
    node.scalars = len(graph.scalars)
    return 0


cdef past_limit(str what, int limit):
    return ValueError(
        f"the expression is past the limit of {limit} {what}. "
        "Evaluate a part of it (under pyck.jit, by returning it), and go on from the result."
    )


cdef Node extend(Node node, tuple steps):
    for step in steps:
        node = new_node(step, (node,))
    return node


# Python fills these two when a function here misses.
cdef dict input_steps = {}
cdef dict recipes = {}
INPUT_STEPS, RECIPES = input_steps, recipes


cpdef Node input_node(Source source, Step step=None):
    cdef Operand seen = source.seen
    if step is None:
        step = input_steps.get((as_tuple(seen.lengths, seen.rank), seen.dtype))
        if step is None:
            return None
    cdef Node node = new_node(step, ())
    node.first = source
    node.anchored = seen.anchors()
    node.arrays = 1
    return node


cpdef Node scalar_node(Step step, bytes value):
    cdef Node node = new_node(step, ())
    node.value = value
    node.scalars = 1
    return node


def apply_recipe(rule, tuple operands not None, /):
    if len(operands) == 1:
        recipe = recipes.get((rule, typing_of(operands[0])))
    else:
        recipe = recipes.get((rule, typing_of(operands[0]), typing_of(operands[1])))
    return None if recipe is None else combine((<tuple>recipe)[0], (<tuple>recipe)[1], operands)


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

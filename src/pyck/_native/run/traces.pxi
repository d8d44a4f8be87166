# Signature and Trace: from a function's arguments straight to the program that they last gave.

from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.set cimport PySet_Contains

# The types of values that never change, and that are the same to any function if they are equal.
cdef set constant_types = {type(None), bool, int, float, complex, str, bytes, type, np.ufunc}
CONSTANT_TYPES = constant_types

NUMBER_TYPES = (float, int, complex, np.number, np.bool_)


@cython.final
@cython.no_gc
cdef class Signature(Key):
    cdef References values
    cdef vector[int32_t] constants  # The numbers of the leaves that are no arrays.
    cdef readonly Py_ssize_t arguments
    cdef readonly Call call
    cdef readonly Trace trace
    cdef readonly object stream
    cdef bint numbers_vary
    cdef readonly bint is_diverted
    # How much of the key comes before the leaves' part, and before the call's.
    cdef size_t tree_words, own_words
    cdef Py_ssize_t tree_objects, own_objects

    @property
    def size(self):
        return self.values.size()

    @property
    def leaves(self):
        return as_list(self.values, self.values.size())

    def add_value(self, value, /):
        self.add_object(value)

    cpdef divert(self):
        self.cut(self.tree_words, self.tree_objects)
        self.constants.clear()
        self.call, self.trace, self.is_diverted = None, None, True

    cdef int cut(self, size_t words, Py_ssize_t objects) except -1:
        self.words.resize(words)
        if self.objects is not None and len(self.objects) > objects:
            self.objects = self.objects[:objects] or None
        return 0

    def bind(self, list leaves not None, /):
        cdef References given
        for leaf in leaves:
            given.append(<PyObject*>leaf)
        self.read(given, True)

    cdef int read(self, References& leaves, bint has_sources) except -1:
        """Leaves it unbound if the type of a leaf is unknown."""
        cdef PyObject* leaf
        cdef PyObject* adapter
        cdef Source source
        cdef Py_ssize_t k
        for k in range(0 if has_sources else leaves.size()):
            leaf = leaves.at(k)
            if not adapter_for(leaf) and not PySet_Contains(constant_types, <object>leaf.ob_type):
                return 0
        cdef Call call = new_call(self.stream)
        for k in range(leaves.size()):
            leaf = leaves.at(k)
            adapter = adapter_for(leaf)
            source = <Source>leaf if not adapter and type(<object>leaf) is Source else None
            if source is not None:
                adapter, leaf = <PyObject*>source.library, <PyObject*>source.array
            elif not adapter:
                add_constant(self, <object>leaf, self.numbers_vary and not self.is_diverted)
                self.constants.push_back(k)
                continue
            self.add(0)
            if self.is_diverted:
                call.glance(<object>leaf, <Adapter>adapter, source)
            elif self.is_for_library(call, <Adapter>adapter):
                raise NeedsFramework
            elif source is not None:
                call.take(source, k >= self.arguments)
            elif k < self.arguments:
                call.read(<object>leaf, <Adapter>adapter)
            else:
                call.write(<object>leaf, <Adapter>adapter)
        self.call = call
        self.own_words = self.words.size()
        self.own_objects = 0 if self.objects is None else len(self.objects)
        return 0

    cdef inline bint is_for_library(self, Call call, Adapter library) except -1:
        """Whether the next array is of a library that runs calls, and would make the results."""
        if library is None or not library.runs_calls or self.stream is not None:
            return False
        for k in range(call.count):
            if (<Operand>call.memory.at(k)).anchors():
                return False
        return self.values.size() == self.arguments

    cpdef position_of(self, Py_ssize_t leaf):
        cdef Py_ssize_t position = leaf
        for constant in self.constants:
            if constant == leaf:
                return None
            position -= constant < leaf
        return position

    def placeholders(self, view_class, /):
        cdef list inputs = as_list(self.values, self.arguments)
        cdef Py_ssize_t position = 0, k
        cdef size_t skipped = 0
        for k in range(self.arguments):
            if skipped < self.constants.size() and self.constants[skipped] == k:
                skipped += 1
                continue
            node = input_node(
                placeholder(self.call, position, <Operand>self.call.memory.at(position))
            )
            if node is None:
                return None
            inputs[k] = view_class(node, None, True)
            position += 1
        return inputs

    cpdef key(self):
        self.cut(self.own_words, self.own_objects)
        self.add_call(self.call)
        return self.finish()


cdef int add_constant(Key key, value, bint numbers_vary) except -1:
    """Numbers go by their bits, since 0.0 equals -0.0, and NaN equals nothing."""
    cdef int overflow = 0
    cdef int64_t word
    kind = type(value)
    key.add_address(kind)
    if value is None or (numbers_vary and isinstance(value, NUMBER_TYPES)):
        return 0
    if kind is int or kind is bool:
        key.add(PyLong_AsLongLongAndOverflow(value, &overflow))
        key.add(overflow)
        return key.add_object(value) if overflow else 0
    if kind is float or kind is complex:
        for part in (value,) if kind is float else (value.real, value.imag):
            store_double(&word, part)
            key.add(word)
        return 0
    return key.add_object(value.tobytes() if isinstance(value, np.generic) else value)


cdef inline void store_double(void* place, double value) noexcept:
    memcpy(place, &value, sizeof(double))


def run_traced(Cache traces not None, tuple args not None, dict kwargs, out, stream,
               bint of_operands=False, /):
    cdef int depth = 1 if of_operands else MAX_TREE_DEPTH
    cdef Signature signature = Signature.__new__(Signature)
    flatten(args, signature.values, signature, depth)
    if kwargs:
        flatten(kwargs, signature.values, signature, depth)
    signature.add(-3)
    signature.arguments = signature.values.size()
    if out is not None:
        flatten(out, signature.values, signature, 0 if of_operands else depth)
    signature.stream = stream
    signature.numbers_vary = of_operands
    signature.tree_words = signature.words.size()
    signature.tree_objects = 0 if signature.objects is None else len(signature.objects)
    try:
        signature.read(signature.values, False)
        return run_trace(traces, signature)
    except NeedsFramework:
        signature.divert()
        return signature


@cython.final
cdef class Trace:
    cdef readonly Program program
    cdef readonly list captured
    cdef list scalars, numbers
    cdef object structure
    cdef vector[int32_t] outs, assigned
    cdef bint has_captured

    def __init__(self, Program program not None, Graph graph not None, structure,
                 list outs not None, list numbers not None, list assigned not None, /):
        self.program = program
        self.scalars = graph.scalars
        self.captured = [each for each in graph.sources if (<Source>each).library is not None]
        self.has_captured = bool(self.captured)
        self.structure = structure
        self.numbers = numbers or None
        fill_int32(self.outs, outs)
        fill_int32(self.assigned, assigned)

    cpdef list scalars_for(self, Signature signature):
        if self.numbers is None:
            return self.scalars
        return [pack_number(<object>signature.values.at(k), dtype) for k, dtype in self.numbers]

    cpdef assemble(self, Signature signature, list results):
        cdef Py_ssize_t k
        if self.structure is ...:
            return None
        for k in range(len(results)):
            if results[k] is None:
                results[k] = <object>signature.values.at(self.outs[k])
        return rebuild(self.structure, iter(results), MAX_TREE_DEPTH)


cpdef write_arguments(Call call, positions):
    cdef Py_ssize_t count = call.count, position, k
    cdef Operand operand, other
    for position in positions:
        operand = <Operand>call.memory.at(position)
        if operand.read_only:
            raise ValueError(f"the function assigns to a read-only argument, {summary(operand)}")
        for k in range(count):
            other = <Operand>call.memory.at(k)
            if k != position and other.device is operand.device and may_overlap(other, operand):
                raise ValueError(
                    f"the function assigns to an argument, {summary(operand)}, that may overlap "
                    f"another of its arrays, {summary(other)}. pyck.jit cannot follow that: pass "
                    "a copy of one."
                )
        call.write(operand.array, operand.library)


cpdef run_trace(Cache traces, Signature signature):
    cdef Call call = signature.call
    cdef Source source
    cdef Trace trace = None if call is None else <Trace>traces.get(signature.key())
    if trace is None:
        return signature
    cdef Py_ssize_t count = call.count
    cdef Device device = call.device
    cdef uintptr_t stream = call.stream
    if trace.has_captured:
        for source in trace.captured:
            call.read(source.array, source.library)
    if not trace.assigned.empty():
        write_arguments(call, trace.assigned)
    if trace.program.launch(call, trace.scalars_for(signature)):
        if trace.structure is not None:
            return trace.assemble(signature, trace.program.results(call))
        if trace.program.homes[0] < 0:
            return <object>signature.values.at(trace.outs[0])
        return array_at(call, call.count, trace.program.homes[0])
    if trace.program.accepts(call, trace.scalars):
        signature.trace = trace
    else:  # A captured array has changed its layout.
        call.memory.truncate(count)
        call.count, call.device, call.stream = count, device, stream
    return signature

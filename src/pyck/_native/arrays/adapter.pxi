# Adapter: what pyck needs to know of an array library. A final subclass defines every method, even
# as it is here, since Cython would look for a Python override on each call of an inherited one.

from cpython.dict cimport PyDict_GetItem

# The types that are known to be arrays and no more. Python adds them.
cdef dict adapters = {}
ADAPTERS = adapters


class NeedsFramework(ValueError, TypeError):
    pass


class SymbolicShape(TypeError):
    pass


cdef inline PyObject* adapter_for(PyObject* value) noexcept:
    """Borrowed, or null."""
    return PyDict_GetItem(adapters, <object>value.ob_type)


cdef class Adapter:
    cdef public bint runs_calls

    cpdef Operand unpack(self, array, uintptr_t stream):
        raise NotImplementedError

    cpdef Operand inspect(self, array):
        return self.unpack(array, 0)

    cpdef Operand unpack_out(self, array, uintptr_t stream):
        return self.unpack(array, stream)

    cpdef mark_written(self, array):
        pass

    cpdef Operand allocate(self, first, Operand like, bint fortran, uintptr_t stream):
        raise NotImplementedError

    cpdef wrap(self, first, Operand result):
        return result.owner


@cython.final
cdef class Source:
    cdef readonly object array
    cdef readonly Adapter library
    cdef readonly Operand seen
    cdef readonly Py_ssize_t position

    def __init__(self, array, Adapter library not None, /):
        self.look_at(array, library)

    cdef look_at(self, array, Adapter library):
        self.array = array
        self.library = library
        self.seen = library.inspect(array)
        self.position = -1

    cdef Operand unpack(self, uintptr_t stream, bint writing):
        cdef Operand operand
        if self.library is None:
            raise TypeError(
                f"this view of {summary(self.seen)} was made under pyck.jit or pyck.explain, so it "
                "has no values yet. It cannot become an array, be stacked in a list or be written "
                "to, and only the function that was given it can return it."
            )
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


cpdef Source placeholder(owner, Py_ssize_t position, Operand layout):
    cdef Source source = Source.__new__(Source)
    source.array = owner
    source.seen = layout
    source.position = position
    return source

# Adapter: what pyck needs to know of an array library. A final subclass defines every method, even
# as it is here, since Cython would look for a Python override on each call of an inherited one.

cdef enum:
    LEGACY_DEFAULT_STREAM = 1


cdef class Adapter:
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

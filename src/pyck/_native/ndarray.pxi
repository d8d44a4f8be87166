# NumPy arrays, through NumPy's C API.

cimport numpy as cnp

import numpy as np

cnp.import_array()

cdef object ndarray_type = np.ndarray


cdef extern from "numpy/arrayobject.h":
    bint PyDataType_REFCHK(cnp.dtype)
    # Steals the reference to the dtype.
    object PyArray_Empty(int, const cnp.npy_intp*, cnp.dtype, int)


cpdef Operand unpack_ndarray(cnp.ndarray array):
    cdef Operand operand = Operand.__new__(Operand)
    cdef cnp.dtype dtype = <cnp.dtype>cnp.PyArray_DESCR(array)
    cdef int axis
    if PyDataType_REFCHK(dtype):
        raise TypeError(f"cannot move items of dtype {dtype}: they hold references, not values")
    operand.data = <uintptr_t>cnp.PyArray_DATA(array)
    operand.item_bytes = cnp.PyArray_ITEMSIZE(array)
    operand.rank = cnp.PyArray_NDIM(array)
    operand.dtype = dtype
    operand.owner = array
    operand.read_only = not cnp.PyArray_ISWRITEABLE(array)
    for axis in range(operand.rank):
        operand.lengths[axis] = cnp.PyArray_DIM(array, axis)
        operand.byte_strides[axis] = cnp.PyArray_STRIDE(array, axis)
    return operand


cpdef Operand unpack_ndarray_out(cnp.ndarray array):
    cdef Operand operand = unpack_ndarray(array)
    # Items move whole, so the padding of a selection of fields would overwrite the other fields.
    if cnp.PyDataType_HASFIELDS(<cnp.dtype>operand.dtype) and hides_fields(array):
        raise ValueError(
            f"out views only the fields {operand.dtype.names} of a structured array. "
            "Write them one at a time."
        )
    return operand


cdef bint hides_fields(array) except -1:
    base = array.base
    if not isinstance(base, ndarray_type) or base.dtype.names is None or base.dtype == array.dtype:
        return False
    return sum([array.dtype[name].itemsize for name in array.dtype.names]) < array.itemsize


cpdef Operand allocate_ndarray(Operand like, dtype, bint fortran):
    if like.item_bytes == 0:  # np.empty would widen "S0" to "S1".
        return unpack_ndarray(ndarray_type(like.shape, dtype))
    cdef cnp.dtype checked = dtype
    Py_INCREF(checked)
    return unpack_ndarray(PyArray_Empty(like.rank, <cnp.npy_intp*>like.lengths, checked, fortran))


cdef Operand allocate_host_bytes(Operand like):
    array = np.empty(like.count_bytes(), np.uint8)
    return like.packed(<uintptr_t>cnp.PyArray_DATA(array), False, None, 0, array)


@cython.final
cdef class Ndarrays(Adapter):
    cpdef Operand unpack(self, array, uintptr_t stream):
        return unpack_ndarray(<cnp.ndarray?>array)

    cpdef Operand inspect(self, array):
        return self.unpack(array, 0)

    cpdef Operand unpack_out(self, array, uintptr_t stream):
        return unpack_ndarray_out(<cnp.ndarray?>array)

    cpdef mark_written(self, array):
        pass

    cpdef Operand allocate(self, first, Operand like, bint fortran, uintptr_t stream):
        return allocate_ndarray(like, like.dtype, fortran)

    cpdef wrap(self, first, Operand result):
        return result.owner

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
    operand.set_rank(cnp.PyArray_NDIM(array))
    operand.dtype = dtype
    operand.owner = array
    operand.read_only = not cnp.PyArray_ISWRITEABLE(array)
    for axis in range(operand.rank):
        operand.lengths[axis] = cnp.PyArray_DIM(array, axis)
        operand.byte_strides[axis] = cnp.PyArray_STRIDE(array, axis)
    return operand


cpdef Operand unpack_ndarray_out(cnp.ndarray array):
    cdef Operand operand = unpack_ndarray(array)
    # Items move whole, so the gaps in a selection of fields would overwrite the other fields.
    if cnp.PyDataType_HASFIELDS(<cnp.dtype>operand.dtype) and may_hide_fields(array):
        raise ValueError(
            f"out has dtype {operand.dtype}, and views an array of another, so its gaps may hold "
            f"other fields. Write the fields one at a time, or view both sides as "
            f"'V{operand.item_bytes}' to overwrite the gaps too."
        )
    return operand


cdef bint may_hide_fields(array) except -1:
    """Gaps are known to be padding only if the array that first held the memory has them too."""
    if not has_gaps(array.dtype):
        return False
    first = holder = array
    while holder is not None:
        first = holder if isinstance(holder, ndarray_type) else first
        holder = holder.obj if type(holder) is memoryview else getattr(holder, "base", None)
    if first.dtype == array.dtype:
        return False
    records = records_in(first.dtype)
    if any([has_overlaps(record) for record in records]):
        return True
    # A selection keeps its record's item size, so it may have come from any of these.
    origins = [
        record
        for record in records
        if record.itemsize == array.itemsize and set(record.names) >= set(array.dtype.names)
    ]
    return not origins or origins.count(array.dtype) < len(origins)


cdef bint has_gaps(dtype) except -1:
    return any([max(spacing_of(record)) > 0 for record in records_in(dtype)])


cdef bint has_overlaps(record) except -1:
    return min(spacing_of(record)) < 0


cdef list spacing_of(record):
    """The free bytes before each field and after the last. Negative where fields overlap."""
    spans = sorted([(record.fields[name][1], record[name].itemsize) for name in record.names])
    spacing, end = [], 0
    for offset, size in spans:
        if size:
            spacing.append(offset - end)
            end = max(end, offset + size)
    return [*spacing, record.itemsize - end]


cdef list records_in(dtype):
    """The structured dtypes among this one and its fields, at any depth."""
    if dtype.names is None:
        return []
    return [dtype, *[record for name in dtype.names for record in records_in(dtype[name].base)]]


cpdef Operand allocate_ndarray(Operand like, dtype, bint fortran):
    if like.item_bytes == 0:  # np.empty would widen "S0" to "S1".
        return unpack_ndarray(ndarray_type(like.shape, dtype))
    Py_INCREF(<cnp.dtype?>dtype)
    array = PyArray_Empty(like.rank, <cnp.npy_intp*>like.lengths, <cnp.dtype>dtype, fortran)
    return unpack_ndarray(<cnp.ndarray>array)


def allocate_host_bytes(Operand like not None, bint fortran, /):
    cdef uintptr_t alignment = alignment_on(None)
    array = np.empty(like.count_bytes() + alignment, np.uint8)
    cdef uintptr_t data = <uintptr_t>cnp.PyArray_DATA(array)
    return like.packed(data + (0 - data) % alignment, fortran, None, 0, array)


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

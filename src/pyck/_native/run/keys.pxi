# Key: numbers and objects that add up to a key of a dict.

from cpython.bytes cimport PyBytes_FromStringAndSize


@cython.no_gc
cdef class Key:
    cdef vector[int64_t] words
    cdef list objects  # None until there is one.

    def __cinit__(self):
        self.words.reserve(120)

    @cython.final
    cdef inline int add(self, int64_t word) except -1:
        self.words.push_back(word)
        return 0

    @cython.final
    cdef inline int add_address(self, value) except -1:
        """Requires: whatever is stored under the key keeps the value alive."""
        return self.add(<int64_t><void*>value)

    @cython.final
    cdef int add_object(self, value) except -1:
        """It is compared by equality."""
        if self.objects is None:
            self.objects = []
        self.objects.append(value)
        return 0

    @cython.final
    cdef int add_operand(self, Operand operand) except -1:
        """All that `has_layout_of` compares."""
        cdef int axis
        if is_told_by_number(operand.dtype):
            self.add((<cnp.dtype>operand.dtype).type_num)
        else:
            self.add(-1)
            self.add_object(operand.dtype)
        self.add_address(operand.device)
        self.add(operand.data % alignment_on(operand.device))
        self.add(operand.rank)
        for axis in range(operand.rank):
            self.add(operand.lengths[axis])
            self.add(operand.byte_strides[axis])
        return 0

    @cython.final
    cdef int add_call(self, Call call) except -1:
        self.add_address(call.target())
        for k in range(call.count):
            self.add_operand(<Operand>call.memory.at(k))
        return 0

    @cython.final
    cdef finish(self):
        text = PyBytes_FromStringAndSize(<char*>self.words.data(), self.count_bytes())
        return text if self.objects is None else (text, tuple(self.objects))

    @cython.final
    cdef inline Py_ssize_t count_bytes(self) noexcept:
        return self.words.size() * sizeof(int64_t)


cdef inline bint is_told_by_number(dtype) noexcept:
    """True of NumPy's own bools and numbers, in the machine's byte order."""
    return (
        type(dtype) is not str
        and cnp.PyTypeNum_ISNUMBER((<cnp.dtype>dtype).type_num)
        and cnp.PyArray_ISNBO((<cnp.dtype>dtype).byteorder)
        and not cnp.PyDataType_HASFIELDS(<cnp.dtype>dtype)
    )

# The run-time descriptor. Python states a stage as links: (kind, parameters, lower, upper).

from libcpp.memory cimport unique_ptr


cdef extern from "ck/engine/descriptors/dynamic_descriptor.hpp" namespace "ck" nogil:
    cdef enum class TransformKind:
        pass

    cdef cppclass IndexRange:
        int64_t first
        int64_t last

    cdef cppclass DynamicTransform:
        DynamicTransform(TransformKind, vector[int64_t], bint) except +
        const vector[int64_t]& GetParameters() const
        vector[int64_t] GetUpperLengths()
        int32_t GetNumOfLowerDimension()
        bint IsLinearTransform()
        bint IsValidUpperIndexMappedToValidLowerIndex(const int64_t*)

    cdef cppclass DynamicStage:
        vector[DynamicTransform] transforms
        vector[vector[int32_t]] lower_idss
        vector[vector[int32_t]] upper_idss

    cdef cppclass DynamicTensorCoordinate:
        vector[int64_t] hidden_index
        bint passes_pads

    cdef cppclass DynamicTensorDescriptor:
        const vector[DynamicStage]& GetStages()
        vector[int64_t] GetLengths()
        int64_t GetElementSpaceSize()
        void CheckReach() except +
        IndexRange GetOffsetRange() except +
        DynamicTensorCoordinate MakeCoordinate(const vector[int64_t]&) except +
        bint IsValid(const vector[int64_t]&) except +

    vector[int64_t] check_stage(const DynamicStage&, const vector[int64_t]&, int32_t) except +
    void check_stage_reach(const DynamicStage&, const vector[int64_t]&, int32_t) except +


cdef extern from "pyck/_native/port/descriptor.hpp" namespace "pyck" nogil:
    DynamicTensorDescriptor* new_strided(vector[int64_t], vector[int64_t]) except +
    DynamicTensorDescriptor* new_packed(vector[int64_t]) except +
    DynamicTensorDescriptor* new_aligned(vector[int64_t], int64_t) except +
    DynamicTensorDescriptor* new_transformed(DynamicTensorDescriptor&, DynamicStage&) except +
    void fill_offsets(const DynamicTensorDescriptor&, int64_t*, unsigned char*) except +
    vector[int64_t] lower_index_of(const DynamicTransform&, const vector[int64_t]&) except +
    int64_t curve_digit "ck::detail::curve_digit"(int64_t, int64_t, int64_t, bint)


# Cython copies a C++ value that it converts, assigns, passes or returns, and catches no exception
# from the copy. So that a failed allocation is a MemoryError, containers are filled in place.
cdef int fill_int64(vector[int64_t]& numbers, values) except -1:
    for value in values:
        numbers.push_back(value)
    return 0


cdef int fill_int32(vector[int32_t]& numbers, values) except -1:
    for value in values:
        numbers.push_back(value)
    return 0


cdef int append_int32s(vector[vector[int32_t]]& rows, values) except -1:
    rows.resize(rows.size() + 1)
    return fill_int32(rows.back(), values)


# In the order of ck::TransformKind. "unchecked_" before a pad's name skips its check.
cdef tuple TRANSFORM_KINDS = (
    "pass_through", "pad", "left_pad", "right_pad", "embed", "merge", "unmerge", "freeze",
    "insert", "slice", "vectorize", "modulo", "xor", "xor_with_modulo", "clamp", "reflect",
)


@cython.final
cdef class TransformValue:
    cdef unique_ptr[DynamicTransform] value

    def __cinit__(self, str kind not None, parameters):
        cdef vector[int64_t] c_parameters
        fill_int64(c_parameters, parameters)
        cdef int number = TRANSFORM_KINDS.index(kind.removeprefix("unchecked_"))
        cdef bint skip_check = kind.startswith("unchecked_")
        self.value.reset(new DynamicTransform(<TransformKind>number, c_parameters, skip_check))

    @property
    def upper_lengths(self):
        return tuple(self.value.get().GetUpperLengths())

    @property
    def lower_rank(self):
        return self.value.get().GetNumOfLowerDimension()

    @property
    def is_linear(self):
        return self.value.get().IsLinearTransform()

    def lower_index(self, upper):
        cdef vector[int64_t] c_upper
        fill_int64(c_upper, upper)
        return tuple(lower_index_of(self.value.get()[0], c_upper))

    def is_valid(self, upper):
        cdef vector[int64_t] c_upper
        fill_int64(c_upper, upper)
        lower_index_of(self.value.get()[0], c_upper)
        return self.value.get().IsValidUpperIndexMappedToValidLowerIndex(c_upper.data())


cdef int fill_stage(DynamicStage& stage, links) except -1:
    cdef TransformValue transform
    for kind, parameters, lower, upper in links:
        transform = TransformValue(kind, parameters)
        stage.transforms.push_back(transform.value.get()[0])
        append_int32s(stage.lower_idss, lower)
        append_int32s(stage.upper_idss, upper)
    return 0


def lengths_above(links, lengths, int32_t number=0):
    cdef vector[int64_t] c_lengths
    fill_int64(c_lengths, lengths)
    cdef DynamicStage stage
    fill_stage(stage, links)
    return tuple(check_stage(stage, c_lengths, number))


def require_reach_inside(links, lengths, int32_t number=0):
    cdef vector[int64_t] c_lengths
    fill_int64(c_lengths, lengths)
    cdef DynamicStage stage
    fill_stage(stage, links)
    check_stage(stage, c_lengths, number)
    check_stage_reach(stage, c_lengths, number)


@cython.final
cdef class DescriptorValue:
    cdef unique_ptr[DynamicTensorDescriptor] value

    @staticmethod
    cdef DescriptorValue own(DynamicTensorDescriptor* value):
        cdef DescriptorValue result = DescriptorValue.__new__(DescriptorValue)
        result.value.reset(value)
        return result

    def __init__(self):
        raise TypeError("use one of DescriptorValue's factories")

    @staticmethod
    def strided(lengths, strides):
        cdef vector[int64_t] c_lengths, c_strides
        fill_int64(c_lengths, lengths)
        fill_int64(c_strides, strides)
        return DescriptorValue.own(new_strided(c_lengths, c_strides))

    @staticmethod
    def packed(lengths):
        cdef vector[int64_t] c_lengths
        fill_int64(c_lengths, lengths)
        return DescriptorValue.own(new_packed(c_lengths))

    @staticmethod
    def aligned(lengths, int64_t align):
        cdef vector[int64_t] c_lengths
        fill_int64(c_lengths, lengths)
        return DescriptorValue.own(new_aligned(c_lengths, align))

    def transformed(self, links):
        cdef DynamicStage stage
        fill_stage(stage, links)
        return DescriptorValue.own(new_transformed(self.value.get()[0], stage))

    @property
    def lengths(self):
        return tuple(self.value.get().GetLengths())

    @property
    def element_space_size(self):
        return self.value.get().GetElementSpaceSize()

    @property
    def naive_parameters(self):
        return tuple(self.value.get().GetStages()[0].transforms[0].GetParameters())

    def offset_range(self):
        cdef IndexRange bounds = self.value.get().GetOffsetRange()
        return range(bounds.first, <object>bounds.last + 1)

    def check_reach(self):
        self.value.get().CheckReach()

    def coordinate(self, index):
        cdef vector[int64_t] c_index
        fill_int64(c_index, index)
        cdef DynamicTensorCoordinate coordinate = self.value.get().MakeCoordinate(c_index)
        return tuple(coordinate.hidden_index), coordinate.passes_pads

    def is_valid(self, index):
        cdef vector[int64_t] c_index
        fill_int64(c_index, index)
        return self.value.get().IsValid(c_index)

    def tabulate(self):
        offsets, valid = np.empty(self.lengths, np.int64), np.empty(self.lengths, np.bool_)
        cdef int64_t* offset_data = <int64_t*>cnp.PyArray_DATA(offsets)
        cdef unsigned char* valid_data = <unsigned char*>cnp.PyArray_DATA(valid)
        with nogil:
            fill_offsets(self.value.get()[0], offset_data, valid_data)
        return offsets, valid


def curve_digits(int64_t access, counts, bint snake):
    cdef vector[int64_t] c_counts
    fill_int64(c_counts, counts)
    cdef int64_t inner = 1
    cdef Py_ssize_t level
    digits = []
    for level in reversed(range(<Py_ssize_t>c_counts.size())):
        digits.append(curve_digit(access, c_counts[level], inner, snake))
        inner *= c_counts[level]
    return digits[::-1]

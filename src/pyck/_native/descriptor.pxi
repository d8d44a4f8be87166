# The run-time descriptor. Python states a stage as links: (kind, parameters, lower, upper).

from libcpp.memory cimport unique_ptr
from libcpp.vector cimport vector


cdef extern from "ck/tensor_description/dynamic_descriptor.hpp" namespace "ck" nogil:
    cdef enum class TransformKind:
        pass

    cdef cppclass IndexRange:
        int64_t first
        int64_t last

    cdef cppclass DynamicTransform:
        DynamicTransform(TransformKind, vector[int64_t], bint) except +
        vector[int64_t] GetParameters()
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


cdef extern from "pyck/_native/descriptor.hpp" namespace "pyck" nogil:
    DynamicTensorDescriptor* new_strided(vector[int64_t], vector[int64_t]) except +
    DynamicTensorDescriptor* new_packed(vector[int64_t]) except +
    DynamicTensorDescriptor* new_aligned(vector[int64_t], int64_t) except +
    DynamicTensorDescriptor* new_transformed(DynamicTensorDescriptor&, DynamicStage&) except +
    void fill_offsets(const DynamicTensorDescriptor&, int64_t*, unsigned char*) except +
    vector[int64_t] lower_index_of(const DynamicTransform&, const vector[int64_t]&) except +
    int64_t curve_digit "ck::detail::curve_digit"(int64_t, int64_t, int64_t, bint)


# In the order of ck::TransformKind. "unchecked_" before a pad's name skips its check.
cdef tuple TRANSFORM_KINDS = (
    "pass_through", "pad", "left_pad", "right_pad", "embed", "merge", "unmerge", "freeze",
    "insert", "slice", "vectorize", "modulo", "xor", "xor_with_modulo", "clamp", "reflect",
)


@cython.final
cdef class TransformValue:
    cdef unique_ptr[DynamicTransform] value

    def __cinit__(self, str kind not None, vector[int64_t] parameters):
        cdef int number = TRANSFORM_KINDS.index(kind.removeprefix("unchecked_"))
        cdef bint skip_check = kind.startswith("unchecked_")
        self.value.reset(new DynamicTransform(<TransformKind>number, parameters, skip_check))

    @property
    def upper_lengths(self):
        return tuple(self.value.get().GetUpperLengths())

    @property
    def lower_rank(self):
        return self.value.get().GetNumOfLowerDimension()

    @property
    def is_linear(self):
        return self.value.get().IsLinearTransform()

    def lower_index(self, vector[int64_t] upper):
        return tuple(lower_index_of(self.value.get()[0], upper))

    def is_valid(self, vector[int64_t] upper):
        lower_index_of(self.value.get()[0], upper)
        return self.value.get().IsValidUpperIndexMappedToValidLowerIndex(upper.data())


cdef DynamicStage stage_of_links(links) except *:
    cdef DynamicStage stage
    cdef TransformValue transform
    for kind, parameters, lower, upper in links:
        transform = TransformValue(kind, parameters)
        stage.transforms.push_back(transform.value.get()[0])
        stage.lower_idss.push_back(lower)
        stage.upper_idss.push_back(upper)
    return stage


def lengths_above(links, vector[int64_t] lengths, int32_t number=0):
    return tuple(check_stage(stage_of_links(links), lengths, number))


def require_reach_inside(links, vector[int64_t] lengths, int32_t number=0):
    cdef DynamicStage stage = stage_of_links(links)
    check_stage(stage, lengths, number)
    check_stage_reach(stage, lengths, number)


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
    def strided(vector[int64_t] lengths, vector[int64_t] strides):
        return DescriptorValue.own(new_strided(lengths, strides))

    @staticmethod
    def packed(vector[int64_t] lengths):
        return DescriptorValue.own(new_packed(lengths))

    @staticmethod
    def aligned(vector[int64_t] lengths, int64_t align):
        return DescriptorValue.own(new_aligned(lengths, align))

    def transformed(self, links):
        cdef DynamicStage stage = stage_of_links(links)
        return DescriptorValue.own(new_transformed(self.value.get()[0], stage))

    @property
    def lengths(self):
        return tuple(self.value.get().GetLengths())

    @property
    def element_space_size(self):
        return self.value.get().GetElementSpaceSize()

    @property
    def naive_parameters(self):
        cdef DynamicStage stage = self.value.get().GetStages()[0]
        return tuple(stage.transforms[0].GetParameters())

    def offset_range(self):
        cdef IndexRange bounds = self.value.get().GetOffsetRange()
        return range(bounds.first, <object>bounds.last + 1)

    def check_reach(self):
        self.value.get().CheckReach()

    def coordinate(self, vector[int64_t] index):
        cdef DynamicTensorCoordinate coordinate = self.value.get().MakeCoordinate(index)
        return tuple(coordinate.hidden_index), coordinate.passes_pads

    def is_valid(self, vector[int64_t] index):
        return self.value.get().IsValid(index)

    def tabulate(self):
        offsets, valid = np.empty(self.lengths, np.int64), np.empty(self.lengths, np.bool_)
        cdef int64_t* offset_data = <int64_t*>cnp.PyArray_DATA(offsets)
        cdef unsigned char* valid_data = <unsigned char*>cnp.PyArray_DATA(valid)
        with nogil:
            fill_offsets(self.value.get()[0], offset_data, valid_data)
        return offsets, valid


def curve_digits(int64_t access, vector[int64_t] counts, bint snake):
    cdef int64_t inner = 1
    cdef Py_ssize_t level
    digits = []
    for level in reversed(range(<Py_ssize_t>counts.size())):
        digits.append(curve_digit(access, counts[level], inner, snake))
        inner *= counts[level]
    return digits[::-1]

// The transforms' factories. Each argument is a run-time integer or a Number, or a Tuple of those.
#pragma once

#include "ck/tensor_description/multi_index_transform.hpp"

namespace ck {

template <typename LowLength>
CK_HOST_DEVICE constexpr auto make_pass_through_transform(const LowLength& low_length) {
  return PassThrough<LowLength>(low_length);
}

template <typename LowLength, typename LeftPadLength, typename RightPadLength,
          bool SkipIsValidCheck = false>
CK_HOST_DEVICE constexpr auto make_pad_transform(const LowLength& low_length,
                                                 const LeftPadLength& left_pad,
                                                 const RightPadLength& right_pad,
                                                 bool_constant<SkipIsValidCheck> = {}) {
  return Pad<LowLength, LeftPadLength, RightPadLength, SkipIsValidCheck>(low_length, left_pad,
                                                                         right_pad);
}

template <typename LowLength, typename LeftPadLength, bool SkipIsValidCheck = false>
CK_HOST_DEVICE constexpr auto make_left_pad_transform(const LowLength& low_length,
                                                      const LeftPadLength& left_pad,
                                                      bool_constant<SkipIsValidCheck> = {}) {
  return LeftPad<LowLength, LeftPadLength, SkipIsValidCheck>(low_length, left_pad);
}

template <typename LowLength, typename RightPadLength, bool SkipIsValidCheck = false>
CK_HOST_DEVICE constexpr auto make_right_pad_transform(const LowLength& low_length,
                                                       const RightPadLength& right_pad,
                                                       bool_constant<SkipIsValidCheck> = {}) {
  return RightPad<LowLength, RightPadLength, SkipIsValidCheck>(low_length, right_pad);
}

template <typename UpLengths, typename Coefficients,
          enable_if_t<UpLengths::Size() == Coefficients::Size(), bool> = false>
CK_HOST_DEVICE constexpr auto make_embed_transform(const UpLengths& up_lengths,
                                                   const Coefficients& coefficients) {
  return Embed<UpLengths, Coefficients>(up_lengths, coefficients);
}

template <typename LowLengths>
CK_HOST_DEVICE constexpr auto make_merge_transform_v1_carry_check(const LowLengths& low_lengths) {
  return Merge_v1_carry_check<LowLengths>(low_lengths);
}

template <typename LowLengths>
CK_HOST_DEVICE constexpr auto make_merge_transform_v2_magic_division(
    const LowLengths& low_lengths) {
  return Merge_v2_magic_division<LowLengths>(low_lengths);
}

template <typename LowLengths>
CK_HOST_DEVICE constexpr auto make_merge_transform_v3_division_mod(const LowLengths& low_lengths) {
  return Merge_v3_division_mod<LowLengths>(low_lengths);
}

template <typename LowLengths>
CK_HOST_DEVICE constexpr auto make_merge_transform(const LowLengths& low_lengths) {
  return make_merge_transform_v2_magic_division(low_lengths);
}

template <typename UpLengths, bool Use24BitIntegerCalculation = false>
CK_HOST_DEVICE constexpr auto make_unmerge_transform(
    const UpLengths& up_lengths, bool_constant<Use24BitIntegerCalculation> = {}) {
  return UnMerge<UpLengths, Use24BitIntegerCalculation>(up_lengths);
}

template <typename LowerIndex>
CK_HOST_DEVICE constexpr auto make_freeze_transform(const LowerIndex& low_idx) {
  return Freeze<LowerIndex>(low_idx);
}

template <typename UpperLength>
CK_HOST_DEVICE constexpr auto make_insert_transform(const UpperLength& up_length) {
  return Insert<UpperLength>(up_length);
}

template <typename LowLength, typename SliceBegin, typename SliceEnd>
CK_HOST_DEVICE constexpr auto make_slice_transform(const LowLength& low_length,
                                                   const SliceBegin& slice_begin,
                                                   const SliceEnd& slice_end) {
  return Slice<LowLength, SliceBegin, SliceEnd>(low_length, slice_begin, slice_end);
}

template <typename VectorSize, typename UpLength>
CK_HOST_DEVICE constexpr auto make_vectorize_transform(const VectorSize& vector_size,
                                                       const UpLength& up_length) {
  return Vectorize<VectorSize, UpLength>(vector_size, up_length);
}

template <typename Modulus, typename UpLength>
CK_HOST_DEVICE constexpr auto make_modulo_transform(const Modulus& modulus,
                                                    const UpLength& up_length) {
  return Modulo<Modulus, UpLength>(modulus, up_length);
}

template <typename LowLengths>
CK_HOST_DEVICE constexpr auto make_xor_with_modulo_transform(const LowLengths& low_lengths) {
  return Xor<LowLengths, true>(low_lengths);
}

template <typename LowLengths>
CK_HOST_DEVICE constexpr auto make_xor_transform(const LowLengths& low_lengths) {
  return Xor<LowLengths, false>(low_lengths);
}

}  // namespace ck

// The calls on the run-time descriptor that Cython cannot state: its classes have no empty value.
#pragma once

#include "ck/engine/descriptors/dynamic_descriptor.hpp"
#include "ck/tensor_description/tensor_space_filling_curve.hpp"

namespace pyck {

using ck::DynamicIndex;
using ck::DynamicTensorDescriptor;

inline auto* new_strided(const DynamicIndex& lengths, const DynamicIndex& strides) {
  return new auto(ck::make_dynamic_naive_tensor_descriptor(lengths, strides));
}

inline auto* new_packed(const DynamicIndex& lengths) {
  return new auto(ck::make_dynamic_naive_tensor_descriptor_packed(lengths));
}

inline auto* new_aligned(const DynamicIndex& lengths, ck::long_index_t align) {
  return new auto(ck::make_dynamic_naive_tensor_descriptor_aligned(lengths, align));
}

inline auto* new_transformed(const DynamicTensorDescriptor& below, const ck::DynamicStage& stage) {
  return new auto(below.Transform(stage));
}

inline void fill_offsets(const DynamicTensorDescriptor& descriptor, ck::long_index_t* offsets,
                         unsigned char* valid) {
  descriptor.ForEachOffset([&](ck::long_index_t offset, bool is_valid) {
    *offsets++ = offset;
    *valid++ = is_valid;
  });
}

/// Throws std::invalid_argument if `upper` has the wrong size, or on overflow.
inline DynamicIndex lower_index_of(const ck::DynamicTransform& transform,
                                   const DynamicIndex& upper) {
  if (upper.size() != transform.GetUpperLengths().size()) {
    throw std::invalid_argument(ck::detail::list_to_string(upper) +
                                " does not have one entry for each upper dimension of " +
                                transform.ToString());
  }
  std::vector<ck::IndexRange> point;
  for (const ck::long_index_t i : upper) point.push_back({i, i});
  DynamicIndex lower(transform.GetLowerRanges(point).size());
  transform.CalculateLowerIndex(lower.data(), upper.data());
  return lower;
}

}  // namespace pyck

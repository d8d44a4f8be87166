// Descriptors of one transform. Name long_index_t as the template argument for 64-bit offsets.
#pragma once

#include "ck/tensor_description/multi_index_transform_helper.hpp"
#include "ck/tensor_description/tensor_descriptor.hpp"

namespace ck {

/// The descriptor whose offset is the one lower index of `transform`.
template <typename Index = index_t, typename Transform, typename ElementSpaceSize>
CK_HOST_DEVICE constexpr auto make_tensor_descriptor_from_transform(const Transform& transform,
                                                                    ElementSpaceSize size) {
  static_assert(Transform::GetNumOfLowerDimension() == 1, "an offset is one lower dimension");
  using Ids = typename arithmetic_sequence_gen<1, Transform::GetNumOfUpperDimension() + 1, 1>::type;
  return TensorDescriptor<Tuple<Transform>, Tuple<Sequence<0>>, Tuple<Ids>, Ids, ElementSpaceSize,
                          Index>(make_tuple(transform), size);
}

namespace detail {

/// The lengths, with the run-time ones in the width of `Index` so that their products fit.
template <typename Index, typename Lengths>
CK_HOST_DEVICE constexpr auto widen(const Lengths& lengths) {
  return generate_tuple([&](auto k) { return lengths[k] * integral_constant<Index, 1>{}; },
                        Number<Lengths::Size()>{});
}

}  // namespace detail

template <typename Index = index_t, typename... Lengths, typename... Strides>
CK_HOST_DEVICE constexpr auto make_naive_tensor_descriptor(const Tuple<Lengths...>& lengths,
                                                           const Tuple<Strides...>& strides) {
  const auto reaches = (lengths - LongNumber<1>{}) * strides;
  return make_tensor_descriptor_from_transform<Index>(
      make_embed_transform(lengths, strides),
      unpack([](auto... reach) { return (LongNumber<1>{} + ... + reach); }, reaches));
}

template <typename Index = index_t, typename... Lengths>
CK_HOST_DEVICE constexpr auto make_naive_tensor_descriptor_packed(
    const Tuple<Lengths...>& lengths) {
  return make_tensor_descriptor_from_transform<Index>(
      make_unmerge_transform(detail::widen<Index>(lengths)),
      detail::product(lengths, LongNumber<1>{}));
}

/// Row-major, with each row starting at a multiple of `align`. The last row's gap is not counted in
/// the element space.
template <typename Index = index_t, typename... Lengths, typename Align>
CK_HOST_DEVICE constexpr auto make_naive_tensor_descriptor_aligned(const Tuple<Lengths...>& lengths,
                                                                   Align align) {
  constexpr index_t kLast = sizeof...(Lengths) - 1;
  const auto wide = detail::widen<Index>(lengths);
  const auto padded =
      concat_tuple(detail::pick(wide, detail::iota_t<kLast>{}),
                   make_tuple(math::integer_least_multiple(wide[Number<kLast>{}], align)));
  return make_naive_tensor_descriptor<Index>(lengths, detail::row_major_strides(padded));
}

}  // namespace ck

// Where each element of a tensor lives: a descriptor of ck, with a promise about vector access.
#pragma once

#include "ck/tensor_description/tensor_descriptor_helper.hpp"
#include "ck_tile/core/container/array.hpp"
#include "ck_tile/core/container/tuple.hpp"

namespace ck_tile {

namespace detail {

/// Whether the lower index is a sum of multiples of the upper ones, with no constant.
template <typename Transform>
inline constexpr bool is_proportional = false;
template <typename Lengths, typename Coefficients>
inline constexpr bool is_proportional<ck::Embed<Lengths, Coefficients>> = true;
template <typename Lengths, bool Hint>
inline constexpr bool is_proportional<ck::UnMerge<Lengths, Hint>> = true;
template <typename Length>
inline constexpr bool is_proportional<ck::PassThrough<Length>> = true;
template <typename Length, typename Pad, bool Skip>
inline constexpr bool is_proportional<ck::RightPad<Length, Pad, Skip>> = true;
template <typename... Transforms>
inline constexpr bool is_proportional<ck::Tuple<Transforms...>> =
    (is_proportional<Transforms> && ...);

}  // namespace detail

/// The last dimension is contiguous in aligned runs of `VectorLength` elements.
template <typename Chain, index_t VectorLength>
struct tensor_descriptor {
  static constexpr index_t kVectorLength = VectorLength;
  /// Whether the offset of a sum of indices is the sum of their offsets.
  static constexpr bool kIsStrided =
      detail::is_proportional<remove_cvref_t<decltype(ck::declval<Chain>().GetTransforms())>>;

  CK_HOST_DEVICE static constexpr index_t get_num_of_dimension() {
    return Chain::GetNumOfDimension();
  }

  CK_HOST_DEVICE constexpr auto get_lengths() const {
    return generate_tuple(
        [&](auto k) { return detail::from_ck(chain.GetLength(detail::to_ck(k))); },
        number<get_num_of_dimension()>{});
  }

  CK_HOST_DEVICE constexpr auto get_element_space_size() const {
    return detail::from_ck(chain.GetElementSpaceSize());
  }

  CK_HOST_DEVICE constexpr auto calculate_offset(
      const multi_index<Chain::GetNumOfDimension()>& index) const {
    return chain.CalculateOffset(detail::to_ck_tuple(index));
  }

  Chain chain;
};

namespace detail {

/// Offsets have 64 bits if any of these lengths or strides has.
template <typename... Extents>
using offset_t = decltype((index_t{} + ... + to_ck(Extents{})));

template <index_t VectorLength, index_t VectorStride, typename Chain>
CK_HOST_DEVICE constexpr auto make_descriptor(const Chain& chain) {
  return tensor_descriptor<Chain, (VectorStride == 1 && VectorLength > 1 ? VectorLength : 1)>{
      chain};
}

}  // namespace detail

/// Element x lies at the sum of x[i] * strides[i]. The last two arguments promise that the last
/// dimension comes in aligned runs of that length and stride; they affect speed alone.
template <typename... Lengths, typename... Strides, index_t VectorLength = -1,
          index_t VectorStride = -1>
CK_HOST_DEVICE constexpr auto make_naive_tensor_descriptor(const tuple<Lengths...>& lengths,
                                                           const tuple<Strides...>& strides,
                                                           number<VectorLength> = number<-1>{},
                                                           number<VectorStride> = number<-1>{}) {
  static_assert(sizeof...(Lengths) == sizeof...(Strides), "give one stride for each length");
  return detail::make_descriptor<VectorLength, VectorStride>(
      ck::make_naive_tensor_descriptor<detail::offset_t<Lengths..., Strides...>>(
          detail::to_ck_tuple(lengths), detail::to_ck_tuple(strides)));
}

/// The same, with row-major strides.
template <typename... Lengths, index_t VectorLength = -1>
CK_HOST_DEVICE constexpr auto make_naive_tensor_descriptor_packed(
    const tuple<Lengths...>& lengths, number<VectorLength> = number<-1>{}) {
  return detail::make_descriptor<VectorLength, 1>(
      ck::make_naive_tensor_descriptor_packed<detail::offset_t<Lengths...>>(
          detail::to_ck_tuple(lengths)));
}

}  // namespace ck_tile

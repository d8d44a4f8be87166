// Memory seen through a descriptor. A view borrows its pointer.
#pragma once

#include "ck_tile/core/algorithm/coordinate_transform.hpp"
#include "ck_tile/core/arch/arch.hpp"
#include "ck_tile/core/container/sequence.hpp"
#include "ck_tile/core/tensor/tensor_descriptor.hpp"

namespace ck_tile {

template <address_space_enum AddressSpace, typename T, typename Descriptor>
struct tensor_view {
  using DataType = remove_cvref_t<T>;
  using TensorDesc = Descriptor;
  static constexpr address_space_enum kAddressSpace = AddressSpace;

  CK_HOST_DEVICE static constexpr index_t get_num_of_dimension() {
    return Descriptor::get_num_of_dimension();
  }
  CK_HOST_DEVICE constexpr const Descriptor& get_tensor_descriptor() const { return descriptor; }

  /// Whether the element is data rather than padding.
  CK_HOST_DEVICE constexpr bool holds(
      const multi_index<Descriptor::get_num_of_dimension()>& index) const {
    return ck::coordinate_has_valid_offset_assuming_visible_index_is_valid(
        descriptor.chain, ck::make_tensor_coordinate(descriptor.chain, detail::to_ck_tuple(index)));
  }

  T* data = nullptr;
  Descriptor descriptor;
};

template <address_space_enum AddressSpace = address_space_enum::generic, typename T, typename Chain,
          index_t VectorLength>
CK_HOST_DEVICE constexpr auto make_tensor_view(
    T* data, const tensor_descriptor<Chain, VectorLength>& descriptor) {
  return tensor_view<AddressSpace, T, tensor_descriptor<Chain, VectorLength>>{data, descriptor};
}

/// Takes the arguments of make_naive_tensor_descriptor after the pointer.
template <address_space_enum AddressSpace = address_space_enum::generic, typename T,
          typename... Arguments>
CK_HOST_DEVICE constexpr auto make_naive_tensor_view(T* data, const Arguments&... arguments) {
  return make_tensor_view<AddressSpace>(data, ck_tile::make_naive_tensor_descriptor(arguments...));
}

/// Takes the arguments of make_naive_tensor_descriptor_packed after the pointer.
template <address_space_enum AddressSpace = address_space_enum::generic, typename T,
          typename... Arguments>
CK_HOST_DEVICE constexpr auto make_naive_tensor_view_packed(T* data,
                                                            const Arguments&... arguments) {
  return make_tensor_view<AddressSpace>(data,
                                        ck_tile::make_naive_tensor_descriptor_packed(arguments...));
}

/// Takes the arguments of transform_tensor_descriptor after the view.
template <address_space_enum AddressSpace, typename T, typename Descriptor, typename... Arguments>
CK_HOST_DEVICE constexpr auto transform_tensor_view(
    const tensor_view<AddressSpace, T, Descriptor>& view, const Arguments&... arguments) {
  return make_tensor_view<AddressSpace>(
      view.data, ck_tile::transform_tensor_descriptor(view.descriptor, arguments...));
}

namespace detail {

template <bool Pad, typename Length, typename Tile>
CK_HOST_DEVICE constexpr auto make_rounding_transform(Length length, [[maybe_unused]] Tile tile) {
  if constexpr (Pad) {
    return ck::make_right_pad_transform(length,
                                        ck::math::integer_least_multiple(length, tile) - length);
  } else {
    return ck::make_pass_through_transform(length);
  }
}

template <typename Chain, typename Tiles, index_t... Pads, index_t... Is>
CK_HOST_DEVICE constexpr auto pad_chain(const Chain& chain, const Tiles& tiles, sequence<Pads...>,
                                        ck::Sequence<Is...>) {
  using Each = ck::Tuple<ck::Sequence<Is>...>;
  return ck::transform_tensor_descriptor(
      chain,
      ck::make_tuple(make_rounding_transform<Pads != 0>(chain.GetLength(ck::Number<Is>{}),
                                                        tiles[ck::Number<Is>{}])...),
      Each{}, Each{});
}

}  // namespace detail

/// Rounds each dimension whose flag is 1 up to a multiple of its tile length. The elements that
/// this adds read as zero and ignore writes.
template <address_space_enum AddressSpace, typename T, typename Descriptor, typename TileLengths,
          index_t... Pads>
CK_HOST_DEVICE constexpr auto pad_tensor_view(const tensor_view<AddressSpace, T, Descriptor>& view,
                                              const TileLengths& tile_lengths,
                                              sequence<Pads...> pads) {
  constexpr index_t kRank = Descriptor::get_num_of_dimension();
  static_assert(TileLengths::size() == kRank && sizeof...(Pads) == kRank,
                "give one tile length and one flag for each dimension of the view");
  return make_tensor_view<AddressSpace>(
      view.data, detail::make_descriptor<Descriptor::kVectorLength, 1>(
                     detail::pad_chain(view.descriptor.chain, detail::to_ck_tuple(tile_lengths),
                                       pads, ck::detail::iota_t<kRank>{})));
}

}  // namespace ck_tile

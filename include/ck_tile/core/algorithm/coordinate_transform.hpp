// ck's transforms, made from ck_tile's numbers and tuples. docs/ck.md gives the map of each.
#pragma once

#include "ck_tile/core/container/sequence.hpp"
#include "ck_tile/core/tensor/tensor_descriptor.hpp"

namespace ck_tile {

namespace detail {

template <typename Inner>
struct Transform {
  CK_HOST_DEVICE static constexpr index_t get_num_of_lower_dimension() {
    return Inner::GetNumOfLowerDimension();
  }
  CK_HOST_DEVICE static constexpr index_t get_num_of_upper_dimension() {
    return Inner::GetNumOfUpperDimension();
  }

  CK_HOST_DEVICE constexpr auto get_upper_lengths() const {
    return ck_tile::generate_tuple(
        [&](auto k) { return from_ck(inner.GetUpperLengths()[to_ck(k)]); },
        number<get_num_of_upper_dimension()>{});
  }

  template <typename Lower, typename Upper>
  CK_HOST_DEVICE constexpr void calculate_lower_index(Lower& lower, const Upper& upper) const {
    ck::MultiIndex<get_num_of_lower_dimension()> result;
    inner.CalculateLowerIndex(result, to_ck_tuple(upper));
    ck::static_for<0, get_num_of_lower_dimension(), 1>{}(
        [&](auto k) { lower[from_ck(k)] = result[k]; });
  }

  template <typename Upper>
  CK_HOST_DEVICE constexpr bool is_valid_upper_index_mapped_to_valid_lower_index(
      const Upper& upper) const {
    return inner.IsValidUpperIndexMappedToValidLowerIndex(to_ck_tuple(upper));
  }

  Inner inner;
};

/// An argument of a factory, in the vocabulary of ck.
template <typename T>
CK_HOST_DEVICE constexpr auto to_ck_argument(const T& argument) {
  if constexpr (ck::is_integral_v<T>) {
    return to_ck(argument);
  } else {
    return to_ck_tuple(argument);
  }
}
template <auto v>
CK_HOST_DEVICE constexpr auto to_ck_argument(constant<v> argument) {
  if constexpr (ck::is_same_v<decltype(v), bool>) {
    return ck::bool_constant<v>{};
  } else {
    return to_ck(argument);
  }
}

template <index_t... Is>
CK_HOST_DEVICE constexpr ck::Sequence<Is...> to_ck_sequence(sequence<Is...>) {
  return {};
}

}  // namespace detail

#define CK_TILE_TRANSFORM_FACTORY(name, in_ck)                        \
  template <typename... Arguments>                                    \
  CK_HOST_DEVICE constexpr auto name(const Arguments&... arguments) { \
    auto inner = ck::in_ck(detail::to_ck_argument(arguments)...);     \
    return detail::Transform<decltype(inner)>{inner};                 \
  }
CK_TILE_TRANSFORM_FACTORY(make_pass_through_transform, make_pass_through_transform)
CK_TILE_TRANSFORM_FACTORY(make_pad_transform, make_pad_transform)
CK_TILE_TRANSFORM_FACTORY(make_left_pad_transform, make_left_pad_transform)
CK_TILE_TRANSFORM_FACTORY(make_right_pad_transform, make_right_pad_transform)
CK_TILE_TRANSFORM_FACTORY(make_embed_transform, make_embed_transform)
CK_TILE_TRANSFORM_FACTORY(make_merge_transform, make_merge_transform)
CK_TILE_TRANSFORM_FACTORY(make_merge_transform_v2_magic_division,
                          make_merge_transform_v2_magic_division)
CK_TILE_TRANSFORM_FACTORY(make_merge_transform_v3_division_mod,
                          make_merge_transform_v3_division_mod)
CK_TILE_TRANSFORM_FACTORY(make_unmerge_transform, make_unmerge_transform)
CK_TILE_TRANSFORM_FACTORY(make_freeze_transform, make_freeze_transform)
CK_TILE_TRANSFORM_FACTORY(make_insert_transform, make_insert_transform)
CK_TILE_TRANSFORM_FACTORY(make_slice_transform, make_slice_transform)
CK_TILE_TRANSFORM_FACTORY(make_modulo_transform, make_modulo_transform)
CK_TILE_TRANSFORM_FACTORY(make_xor_transform, make_xor_with_modulo_transform)
#undef CK_TILE_TRANSFORM_FACTORY

/// As in ck. The result promises no vectors.
template <typename Chain, index_t VectorLength, typename... Inners, typename... Lowers,
          typename... Uppers>
CK_HOST_DEVICE constexpr auto transform_tensor_descriptor(
    const tensor_descriptor<Chain, VectorLength>& descriptor,
    const tuple<detail::Transform<Inners>...>& transforms, tuple<Lowers...>, tuple<Uppers...>) {
  const auto inners = ck_tile::apply(
      [](const auto&... each) { return ck::Tuple<Inners...>(each.inner...); }, transforms);
  return detail::make_descriptor<1, 1>(ck::transform_tensor_descriptor(
      descriptor.chain, inners, ck::make_tuple(detail::to_ck_sequence(Lowers{})...),
      ck::make_tuple(detail::to_ck_sequence(Uppers{})...)));
}

}  // namespace ck_tile

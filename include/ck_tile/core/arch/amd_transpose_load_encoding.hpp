// Builds encodings that a transposing load accepts.
#pragma once

#include "ck_tile/core/tensor/tile_distribution_encoding.hpp"
#include "ck_tile/core/tensor/transpose_rules.hpp"

namespace ck_tile {

/// "Lead" is the contiguous dimension, X1, and "second" the other; T marks the transposed side.
template <typename T, index_t LaneGroupSize = 16>
struct LaneGroupTransposeTraits {
  static_assert(sizeof(T) == 1 || sizeof(T) == 2, "only 1- and 2-byte elements can be transposed");
  static_assert(detail::is_lane_group_size(LaneGroupSize), "a lane group has 16, 32 or 64 lanes");

  static constexpr index_t ksecondDim = detail::quad_run_length(sizeof(T));
  static constexpr index_t kleadDim = LaneGroupSize;
  static constexpr index_t ksecondDimT = kleadDim;
  static constexpr index_t kleadDimT = ksecondDim;

  /// Along each dimension: so many lane groups, each of which holds so many quads.
  template <index_t SecondGroups, index_t SecondQuads, index_t LeadGroups, index_t LeadQuads>
  using TileDistribution = tile_distribution_encoding<
      sequence<>,
      tuple<sequence<SecondGroups, SecondQuads, ksecondDim>,
            sequence<LeadGroups, LeadQuads, LaneGroupSize / 16, 16 / ksecondDim, ksecondDim>>,
      tuple<sequence<1, 2, 2, 1, 2>>, tuple<sequence<0, 0, 2, 2, 3>>, sequence<2, 1, 2>,
      sequence<1, 1, 4>>;
};

template <typename T, index_t LaneGroupSize, index_t SecondGroups, index_t SecondQuads,
          index_t LeadGroups, index_t LeadQuads>
CK_HOST_DEVICE constexpr auto make_transposed_distr_encode() {
  return typename LaneGroupTransposeTraits<T, LaneGroupSize>::template TileDistribution<
      SecondGroups, SecondQuads, LeadGroups, LeadQuads>{};
}

/// Repeats the encoding of one wave over a block's waves, and so many times within each thread.
template <typename Inner, index_t LeadIter, index_t SecondIter, index_t LeadWarps,
          index_t SecondWarps>
CK_HOST_DEVICE constexpr auto InputTileDistributionEncoding() {
  using Outer = tile_distribution_encoding<
      sequence<>, tuple<sequence<SecondIter, SecondWarps>, sequence<LeadIter, LeadWarps>>,
      tuple<sequence<2, 1>>, tuple<sequence<1, 1>>, sequence<2, 1>, sequence<0, 0>>;
  return detail::make_embed_tile_distribution_encoding(Outer{}, Inner{});
}

}  // namespace ck_tile

// What a batched transpose is compiled for. It changes speed, never results.
#pragma once

#include "ck_tile/core.hpp"

namespace ck_tile {

/// A block moves a tile of `BlockTile` (height, width) input elements, which it shares out among
/// `Waves` (along height, along width). A thread accesses global memory `VectorSize` elements at a
/// time: the default suits matrices whose rows all start at multiples of 16 bytes, and 1 any other.
template <typename DataType_, typename BlockTile = sequence<64, 64>,
          typename Waves = sequence<2, 2>, index_t VectorSize = 16 / sizeof(DataType_)>
struct BatchedTransposeProblem {
  using DataType = remove_cvref_t<DataType_>;

  static constexpr index_t kTileHeight = BlockTile::at(0);
  static constexpr index_t kTileWidth = BlockTile::at(1);
  static constexpr index_t kWavesHigh = Waves::at(0);
  static constexpr index_t kWavesWide = Waves::at(1);
  static constexpr index_t kVectorSize = VectorSize;
  static constexpr index_t kBlockSize = kWavesHigh * kWavesWide * get_warp_size();

  static_assert(sizeof(DataType) == 1 || sizeof(DataType) == 2,
                "only 1- and 2-byte elements can be transposed");
  static_assert(BlockTile::size() == 2 && Waves::size() == 2, "give a height and a width");
  static_assert(kTileHeight % kWavesHigh == 0 && kTileWidth % kWavesWide == 0,
                "the waves must divide the tile evenly");
  static_assert(detail::is_lane_group_size(kTileWidth / kWavesWide),
                "each wave's part of the tile must be 16, 32 or 64 columns wide");
  static_assert(kTileHeight * kTileWidth * sizeof(DataType) % (kBlockSize * DS_READ_TR_SIZE()) == 0,
                "each thread's part of the tile must be a multiple of 8 bytes");
};

}  // namespace ck_tile

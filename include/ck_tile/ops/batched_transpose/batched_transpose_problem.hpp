// What a batched transpose is compiled for, in either of two forms. It changes speed, never
// results.
#pragma once

#include "ck_tile/core.hpp"

namespace ck_tile {

/// A block moves a tile of `BlockTile` (height, width) input elements, which it shares out among
/// `Waves` (along height, along width), with load_tile_transpose. A thread accesses global memory
/// `VectorSize` elements at a time: the default suits matrices whose rows all start at multiples of
/// 16 bytes. Elements of 4 bytes, which have no such load, move as they do in upstream's form.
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

  static_assert(sizeof(DataType) == 1 || sizeof(DataType) == 2 || sizeof(DataType) == 4,
                "only 1-, 2- and 4-byte elements can be transposed");
  static_assert(BlockTile::size() == 2 && Waves::size() == 2, "give a height and a width");
  static_assert(kTileHeight % kWavesHigh == 0 && kTileWidth % kWavesWide == 0,
                "the waves must divide the tile evenly");
  static_assert(detail::is_lane_group_size(kTileWidth / kWavesWide),
                "each wave's part of the tile must be 16, 32 or 64 columns wide");
  static_assert(kTileHeight * kTileWidth * sizeof(DataType) % (kBlockSize * DS_READ_TR_SIZE()) == 0,
                "each thread's part of the tile must be a multiple of 8 bytes");
};

/// Upstream's BatchedTransposeProblem: see upstream_names.hpp. A block moves a `BlockTile` of the
/// input, and has a thread for each `ThreadTile` in that. It suits rows of any alignment.
/// `WarpTile` and the two flags have no effect: every edge is safe.
template <typename InputType_, typename BlockTile, typename WarpTile, typename ThreadTile,
          bool kPadM_ = true, bool kPadN_ = true>
struct BatchedTransposeTileProblem {
  using InputType = remove_cvref_t<InputType_>;
  using DataType = InputType;

  static constexpr index_t kTileHeight = BlockTile::at(0);
  static constexpr index_t kTileWidth = BlockTile::at(1);
  static constexpr index_t kMPerBlock = kTileHeight, kNPerBlock = kTileWidth;
  static constexpr index_t kMPerWarp = WarpTile::at(0), kNPerWarp = WarpTile::at(1);
  static constexpr index_t kMPerThread = ThreadTile::at(0), kNPerThread = ThreadTile::at(1);
  static constexpr index_t kBlockSize = (kMPerBlock / kMPerThread) * (kNPerBlock / kNPerThread);
  static constexpr bool kPadM = kPadM_, kPadN = kPadN_;

  static_assert(sizeof(DataType) == 1 || sizeof(DataType) == 2 || sizeof(DataType) == 4,
                "only 1-, 2- and 4-byte elements can be transposed");
  static_assert(BlockTile::size() == 2 && WarpTile::size() == 2 && ThreadTile::size() == 2,
                "give a height and a width");
  static_assert(kMPerBlock % kMPerThread == 0 && kNPerBlock % kNPerThread == 0,
                "a thread's tile must divide the block's");
  static_assert(kBlockSize <= 1024, "a block has at most 1024 threads");
};

struct BatchedTransposePolicy {};

/// Upstream's kernel takes this in place of the problem. The policy has no effect.
template <typename Problem_, typename Policy_ = BatchedTransposePolicy>
struct BatchedTransposePipeline {
  using Problem = remove_cvref_t<Problem_>;
  using Policy = remove_cvref_t<Policy_>;
  using InputType = typename Problem::DataType;
};

}  // namespace ck_tile

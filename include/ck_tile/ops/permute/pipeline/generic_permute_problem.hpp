// What GenericPermute is compiled for.
#pragma once

#include "ck_tile/core/config.hpp"

namespace ck_tile {

/// `KeepLastDim_` promises that the last axis stays last. It has no effect.
template <typename DataType_, index_t kBlockSize_ = 256, index_t kMaxRanks_ = 8,
          bool KeepLastDim_ = false>
struct GenericPermuteProblem {
  static_assert(1 <= kBlockSize_ && kBlockSize_ <= 1024, "a block has 1 to 1024 threads");
  static_assert(kMaxRanks_ >= 1, "the highest rank must be at least 1");

  using DataType = remove_cvref_t<DataType_>;
  static constexpr index_t kBlockSize = kBlockSize_;
  static constexpr index_t kMaxRanks = kMaxRanks_;
  static constexpr bool KeepLastDim = KeepLastDim_;
};

}  // namespace ck_tile

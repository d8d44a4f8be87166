// The arguments of a batched transpose.
#pragma once

#include "ck_tile/core/config.hpp"

namespace ck_tile {

/// `batch` matrices of `height` x `width` become ones of `width` x `height`. In input and output
/// alike, each starts `dim_stride` elements after the last. The two do not overlap.
struct BatchedTransposeHostArgs {
  const void* p_input;
  void* p_output;
  long_index_t batch;
  long_index_t height;
  long_index_t width;
  long_index_t dim_stride;
  /// Upstream's copies of the tile's lengths. They have no effect: the problem sets the tile.
  index_t dim_block_h = 0;
  index_t dim_block_w = 0;
};

}  // namespace ck_tile

// Several launches of one kernel, as one.
#pragma once

#include "ck/platform/thread.hpp"

namespace ck {

/// Requires: N is even, and the blocks of a kernel may be larger than it asked for.
template <typename Gridwise, index_t N>
struct LaunchBatch {
  CK_HOST_DEVICE void Run() const {
    const index_t block = platform::block_id();
    index_t low = 0;
    for (index_t high = N; high - low > 1;) {
      const index_t middle = (low + high) / 2;
      (first_blocks[middle] <= block ? low : high) = middle;
    }
    Gridwise::Run(arguments[low], block - first_blocks[low]);
  }

  index_t first_blocks[N];  ///< ascending. The grid ends before those of absent launches.
  typename Gridwise::Argument arguments[N];
};

}  // namespace ck

// What the ways of moving a batched transpose's tile share.
#pragma once

#include "ck_tile/core.hpp"

namespace ck_tile::detail {

/// One dense matrix of `height` x `width`, and the one of `width` x `height` that it becomes.
template <typename T>
struct TransposedMatrix {
  const T* input;
  T* output;
  long_index_t height, width;
};

}  // namespace ck_tile::detail

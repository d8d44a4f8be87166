// Lets a kernel share out a whole grid's work in a better way than one thread at a time.
#pragma once

#include "ck/platform/launch.hpp"

namespace ck_tile::detail {

/// A specialisation has `static bool Launch(grid, block, stream, arguments...)`, which make_kernel
/// tries first. It queues work that gives the same bytes as the kernel would, or returns false.
template <typename Kernel>
struct Schedule {
  static constexpr bool kExists = false;
};

inline bool is_same_size(dim3 a, dim3 b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

}  // namespace ck_tile::detail

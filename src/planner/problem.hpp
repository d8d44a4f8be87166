// A strided copy, as the caller states it.
#pragma once

#include <cstdint>

namespace pyck {

inline constexpr int kMaxRank = 64;

/// Copies the item at `src + Σ i[k]·src_strides[k]` to `dst + Σ i[k]·dst_strides[k]`, for every
/// index i of the box `lengths`. Strides count bytes, and may be negative, zero or misaligned.
/// Entries at and past `rank` are never read.
struct CopyProblem {
  const void* src;
  void* dst;
  std::int64_t item_bytes;
  int rank;
  std::int64_t lengths[kMaxRank];
  std::int64_t src_strides[kMaxRank];
  std::int64_t dst_strides[kMaxRank];
};

}  // namespace pyck

// The steps that every way of moving a tile on a CPU is made of.
#pragma once

#include "ck/platform/simd.hpp"
#include "ck/utility/functional.hpp"
#include "ck/utility/math.hpp"
#include "ck/utility/transpose_vectors.hpp"

namespace ck::detail {

/// Calls `f(start)` for windows of `width` that cover `length`, the last pulled back to fit.
/// Requires: length >= width.
template <typename F>
inline void for_each_window(index_t length, index_t width, F f) {
  const index_t last = length - width;
  for (index_t start = 0;; start = math::min(start + width, last)) {
    f(start);
    if (start == last) return;
  }
}

/// Copies `bytes` >= ChunkBytes, and calls `after_line()` about once for each cache line.
template <index_t ChunkBytes, typename AfterLine>
inline void copy_by_chunks(char* dst, const char* src, index_t bytes, AfterLine after_line) {
  auto copy = [&](index_t at) {
    constexpr index_t kMove = math::min(ChunkBytes, platform::kSimdBytes);
    static_for<0, ChunkBytes, kMove>{}([&](auto k) {
      platform::store(dst + at + k, platform::load<platform::simd_t<kMove>>(src + at + k));
    });
  };
  if constexpr (ChunkBytes < platform::kCacheLineBytes) {
    copy(0);
  } else {
    for (index_t at = 0; at < bytes - ChunkBytes; at += ChunkBytes) {
      copy(at);
      after_line();
    }
  }
  copy(bytes - ChunkBytes);
}

/// Transposes the square of items that lies in each lane of these vectors.
template <index_t ItemBytes, typename Vector, index_t Side>
inline void transpose_lanes(Vector (&square)[Side]) {
  transpose_by_interleaving(square, [](const Vector& a, const Vector& b, auto part) {
    return platform::interleave<ItemBytes, decltype(part)::value>(a, b);
  });
}

}  // namespace ck::detail

// Moves between a dense block of items and computed offsets in a tensor. A gather gives zeros for
// offsets outside [0, limit). A scatter skips the items whose byte in `mask`, if there is one, is
// 0.
#pragma once

#include "ck/engine/cpu/index_runs.hpp"
#include "ck/platform/memory.hpp"

namespace ck::detail {

/// Calls `f(Number<bytes>{})`, for a power of two up to 16.
template <index_t Bytes = 1, typename F>
void with_item_bytes(index_t bytes, F f) {
  if (bytes == Bytes) return f(Number<Bytes>{});
  if constexpr (Bytes < 16) with_item_bytes<2 * Bytes>(bytes, f);
}

template <typename OffsetOf>
void gather_each(char* items, index_t item_bytes, const char* tensor, long_index_t limit,
                 index_t count, OffsetOf offset_of) {
  with_item_bytes(item_bytes, [=](auto bytes) {
    using Item = platform::bits_t<bytes>;
    for (index_t i = 0; i < count; ++i) {
      const long_index_t offset = offset_of(i);
      platform::store(items + i * bytes, math::is_within(offset, limit)
                                             ? platform::load<Item>(tensor + offset)
                                             : Item{});
    }
  });
}

template <typename OffsetOf>
void scatter_each(const char* items, const char* mask, index_t item_bytes, char* tensor,
                  index_t count, OffsetOf offset_of) {
  with_item_bytes(item_bytes, [=](auto bytes) {
    for (index_t i = 0; i < count; ++i) {
      if (!mask || mask[i]) platform::copy_bytes(tensor + offset_of(i), items + i * bytes, bytes);
    }
  });
}

inline void gather(char* items, index_t item_bytes, const char* tensor, long_index_t limit,
                   long_index_t base, const long_index_t* offsets, index_t count) {
  gather_each(items, item_bytes, tensor, limit, count,
              [=](index_t i) { return base + offsets[i]; });
}

inline void gather(char* items, index_t item_bytes, const char* tensor, long_index_t limit,
                   IndexRun run) {
  if (run.step == item_bytes && run.first >= 0 && run.first + (run.length - 1) * run.step < limit) {
    return platform::copy_bytes(items, tensor + run.first, run.length * item_bytes);
  }
  gather_each(items, item_bytes, tensor, limit, run.length,
              [=](index_t i) { return run.first + i * run.step; });
}

/// At `base + index * scale`, for unsigned indices.
inline void look_up(char* items, index_t item_bytes, const char* tensor, long_index_t limit,
                    long_index_t base, long_index_t scale, const char* indices, index_t index_bytes,
                    index_t count) {
  with_item_bytes(index_bytes, [=](auto bytes) {
    using Index = conditional_t<(bytes < 8), platform::bits_t<bytes>, uint64_t>;
    const auto offset_of = [=](index_t i) -> long_index_t {
      return base +
             platform::load<Index>(indices + i * sizeof(Index)) * static_cast<uint64_t>(scale);
    };
    // A table that has an item for every index needs no test.
    constexpr long_index_t kLast = bytes <= 2 ? Index(-1) : 0;
    if (bytes > 2 || !math::is_within(base, limit) || scale < 0 ||
        scale > (limit - 1 - base) / math::max(kLast, 1))
      return gather_each(items, item_bytes, tensor, limit, count, offset_of);
    with_item_bytes(item_bytes, [=](auto size) {
      CK_UNROLL(4)
      for (index_t i = 0; i < count; ++i)
        platform::copy_bytes(items + i * size, tensor + offset_of(i), size);
    });
  });
}

inline void scatter(const char* items, const char* mask, index_t item_bytes, char* tensor,
                    const long_index_t* offsets, index_t count) {
  scatter_each(items, mask, item_bytes, tensor, count, [=](index_t i) { return offsets[i]; });
}

inline void scatter(const char* items, const char* mask, index_t item_bytes, char* tensor,
                    IndexRun run) {
  if (run.step == item_bytes && !mask) {
    return platform::copy_bytes(tensor + run.first, items, run.length * item_bytes);
  }
  scatter_each(items, mask, item_bytes, tensor, run.length,
               [=](index_t i) { return run.first + i * run.step; });
}

}  // namespace ck::detail

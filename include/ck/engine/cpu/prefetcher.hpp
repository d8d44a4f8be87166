// Prefetches a list of cache lines a few at a time, between other work.
#pragma once

#include "ck/engine/cpu/cache_tile_problem.hpp"
#include "ck/platform/simd.hpp"

namespace ck {

/// A core drops the prefetches that it has no room for, so they must be spread out: about one for
/// each line that is moved.
class Prefetcher {
 public:
  Prefetcher() = default;
  Prefetcher(const char* base, Table<long_index_t> lines)
      : base_(base), next_(lines.begin()), end_(lines.end()) {}

  template <index_t Lines = 1>
  void Advance() {
    if (end_ - next_ >= Lines) {
      static_for<0, Lines, 1>{}([&](auto) { platform::prefetch_to_read(base_ + *next_++); });
    } else if (Lines > 1 && next_ != end_) {
      platform::prefetch_to_read(base_ + *next_++);
    }
  }

  void Advance(index_t lines) {
    const long_index_t* const stop = end_ - next_ < lines ? end_ : next_ + lines;
    for (const long_index_t* line = next_; line != stop; ++line)
      platform::prefetch_to_read(base_ + *line);
    next_ = stop;
  }

  bool IsDone() const { return next_ == end_; }

 private:
  const char* base_ = nullptr;
  const long_index_t* next_ = nullptr;
  const long_index_t* end_ = nullptr;
};

}  // namespace ck

// The tables of offsets that the CPU's kernels read.
#pragma once

#include <memory>
#include <vector>

#include "ck/engine/cpu/cache_tile_problem.hpp"
#include "planner/tile.hpp"

namespace pyck::cpu {

inline constexpr int64_t kLine = ck::platform::kCacheLineBytes;

/// Owns the tables that an argument points to.
class TableStore {
 public:
  template <typename T>
  ck::Table<T> keep(std::vector<T> values) {
    const auto kept = std::make_shared<const std::vector<T>>(std::move(values));
    tables_.push_back(kept);
    bytes_ += sizeof *kept + kept->capacity() * sizeof(T);
    return {kept->data(), static_cast<ck::index_t>(kept->size())};
  }

  int64_t bytes() const { return bytes_; }

 private:
  std::vector<std::shared_ptr<const void>> tables_;
  int64_t bytes_ = 0;
};

template <typename Argument>
struct WithTables : Argument {
  TableStore tables;
};

/// The offsets on one side of every index of `axes`, first axis fastest, from the lowest.
std::vector<int64_t> offsets_of(const Axes& axes, Side side);

/// The axes of a tile that number its runs, in the given order.
Axes across(const Axes& tile, const Run& run, const std::vector<int>& order);

/// An offset in each cache line of the source of a box, from its lowest byte, however it is
/// aligned.
std::vector<int64_t> source_lines(const Layout& layout, const Extents& box);

}  // namespace pyck::cpu

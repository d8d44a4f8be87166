// Whether the two sides of a copy share bytes.
#pragma once

#include <span>

#include "planner/problem.hpp"

namespace pyck {

enum class Overlap {
  None,       ///< no byte is shared
  SameItems,  ///< every item is copied onto itself, so there is nothing to do
  Possible,   ///< the copy must go through a temporary
};

/// The bytes that a box of items occupies. Strides count bytes.
struct Footprint {
  std::uintptr_t address;
  std::int64_t item_bytes;
  std::span<const std::int64_t> lengths;
  const std::int64_t* strides;
};

/// Requires: neither is empty, neither has more than kMaxRank axes, and offsets fit in 63 bits.
Overlap classify_overlap(const Footprint& src, const Footprint& dst) noexcept;

/// True if two items share a byte, or if a bounded search cannot rule that out. Requires the same.
bool overlaps_itself(const Footprint& footprint);

/// Requires: Planner::plan accepted the problem.
Overlap classify_overlap(const CopyProblem& problem) noexcept;

}  // namespace pyck

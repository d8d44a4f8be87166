// Whether the two sides of a copy share bytes.
#pragma once

#include "planner/problem.hpp"

namespace pyck {

enum class Overlap {
  None,       ///< no byte is shared
  SameItems,  ///< every item is copied onto itself, so there is nothing to do
  Possible,   ///< the copy must go through a temporary
};

/// Requires: Planner::plan accepted the problem.
Overlap classify_overlap(const CopyProblem& problem) noexcept;

/// True if two items of the destination share a byte, or if a bounded search cannot rule that out.
/// Requires: offsets fit in 63 bits.
bool destination_overlaps_itself(const CopyProblem& problem);

}  // namespace pyck

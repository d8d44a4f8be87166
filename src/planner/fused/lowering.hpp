// Turns an expression into passes.
#pragma once

#include "planner/fused/node_reader.hpp"

namespace pyck::fused {

/// The most Loads, Stores, Indices and Guards of one pass.
inline constexpr std::size_t kMaxForms = 192;

/// When a box is cut, so that the middle of a padded array runs apart from its borders.
enum class Cutting {
  Always,
  /// Each piece costs a launch, and may cost a compilation. So only large pieces of arithmetic are
  /// cut, and only to do away with computed offsets.
  Sparingly,
};

/// The passes of one store. Throws std::invalid_argument past a limit, or if the destination is not
/// one-to-one; and NeedsOwnPlan.
std::vector<Pass> lower(const Expression& expression, const std::vector<Placement>& placements,
                        const Expression::Store& store, Cutting cutting);

/// Adds `pass` to one that reads the same array over the same box, if there is one, or else appends
/// it.
void join(std::vector<Pass>& passes, Pass pass);

/// One pass that writes all these parts of a result, if they have one shape and share a large read.
std::optional<Pass> joined_parts(const std::vector<Pass>& parts);

}  // namespace pyck::fused

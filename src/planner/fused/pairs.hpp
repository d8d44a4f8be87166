// Reads neighbouring items together, where a pass takes the even ones apart from the odd ones.
#pragma once

#include "planner/fused/pass.hpp"

namespace pyck::fused {

/// Two Loads that each skip the other's items become one contiguous Load of pairs, and its halves.
/// It reads the same bytes at each index.
Pass with_pairs_loaded(const Pass& pass, const std::vector<Placement>& placements);

}  // namespace pyck::fused

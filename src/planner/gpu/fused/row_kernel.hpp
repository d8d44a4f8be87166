// Plans a pass for GridwiseRowProgram.
#pragma once

#include "planner/gpu/fused/kernel.hpp"

namespace pyck::fused {

/// As `choose_team`.
Kernel make_row_kernel(const Pass& pass, const std::vector<Placement>& placements);

}  // namespace pyck::fused

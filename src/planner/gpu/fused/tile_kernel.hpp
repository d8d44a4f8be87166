// Plans a pass for GridwiseTileProgram.
#pragma once

#include <optional>

#include "planner/gpu/fused/kernel.hpp"

namespace pyck::fused {

/// As `choose_tiling`.
std::optional<Kernel> make_tile_kernel(const Pass& pass, const std::vector<Placement>& placements);

}  // namespace pyck::fused

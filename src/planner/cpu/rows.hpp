// How the CPU runs a pass that reduces: in stages, over tiles of whole rows.
#pragma once

#include "planner/fused/pass.hpp"
#include "planner/tile.hpp"

namespace pyck::cpu {

/// Marks the first axes of a pass that reduces nothing as reduced, if they make short rows whose
/// items share a computed float. Its stages then compute that once for each row.
void find_rows_to_share(fused::Pass& pass);

/// Orders the axes as a tile holds them, with the reduced ones together.
void group_reduced_axes(fused::Pass& pass);

/// Whole rows, and as many as give the main accesses long runs.
Extents least_tile(const fused::Pass& pass);

struct Stage {
  fused::Pass pass;
  Extents tile;
  std::vector<fused::Value> cached = {};  ///< the Loads that a slower stage prefetches
};

/// Stages with Folds in place of Reduces. Their local arrays are appended to `placements`. Only the
/// last stages write to any other, so a tile is read whole before it is written.
std::vector<Stage> cut_into_stages(fused::Pass pass, const Extents& tile,
                                   std::vector<fused::Placement>& placements, int64_t& local_bytes);

}  // namespace pyck::cpu

// Schedules the passes that reduce, so that each row is short enough for a target's kernel.
#pragma once

#include "planner/fused/pass.hpp"

namespace pyck::fused {

/// What a target's kernel can do with a pass. They depend on no number of threads.
struct RowLimits {
  int64_t most;   ///< items in a row
  int64_t chunk;  ///< the best length for the pieces of a longer row; from 2 up to `most`
  /// It takes a Position of numbers as it is, with no second operand, and counts from a row's
  /// start. Requires: there is one reduced axis.
  bool finds_positions = false;
};

/// The pass's axes are in the order of its largest load.
using FindRowLimits = RowLimits (*)(const Pass& pass);

/// A row is read best in runs of this many bytes, across rows if need be.
inline constexpr int64_t kRowRunBytes = 1024;

/// Appends the passes that do what `pass` does, with no Statistic that the kernel lacks. Their
/// arrays in the workspace are appended to `placements`.
void schedule_reductions(Pass pass, FindRowLimits find_limits, std::vector<Placement>& placements,
                         std::vector<Pass>& passes);

int64_t count_workspace_bytes(const std::vector<Placement>& placements);

}  // namespace pyck::fused

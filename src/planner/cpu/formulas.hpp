// Finds the computed offsets that need no arithmetic for each item: those that are linear over long
// runs, and those of a table's items.
#pragma once

#include <vector>

#include "ck/engine/cpu/index_runs.hpp"
#include "planner/cpu/tables.hpp"
#include "planner/fused/pass.hpp"

namespace pyck::cpu {

/// How a Gather or a Scatter finds its offsets, as in a BlockStep.
struct OffsetRule {
  ck::Table<ck::IndexTerm> formula = {};  ///< with one, it has no operand for them
  int64_t base = 0, scale = 0;
};

/// Takes the arithmetic for such offsets out of the pass. Returns a rule for each value that is
/// left. Requires: whole tiles cover the pass's box.
std::vector<OffsetRule> extract_offsets(fused::Pass& pass, const Extents& tile,
                                        const std::vector<fused::Placement>& placements,
                                        TableStore& tables);

}  // namespace pyck::cpu

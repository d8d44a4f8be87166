// Finds the computed offsets that are linear over long runs, which then need no arithmetic for each
// item.
#pragma once

#include <vector>

#include "ck/engine/cpu/index_runs.hpp"
#include "planner/cpu/tables.hpp"
#include "planner/fused/pass.hpp"

namespace pyck::cpu {

/// Takes the arithmetic for such offsets out of the pass, and returns their formulas. The Gather or
/// Scatter of formula k loses its offset's operand, and has k + 1 for its `number`.
/// Requires: whole tiles cover the pass's box.
std::vector<ck::Table<ck::IndexTerm>> extract_formulas(fused::Pass& pass, const Extents& tile,
                                                       TableStore& tables);

}  // namespace pyck::cpu

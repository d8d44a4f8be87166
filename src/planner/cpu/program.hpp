// The BlockProgram for a pass, given its tile: where each value lives, and how it gets there.
#pragma once

#include "backends/backend.h"
#include "ck/engine/cpu/block_program.hpp"
#include "planner/cpu/tables.hpp"
#include "planner/fused/pass.hpp"

namespace pyck::cpu {

/// A copy between a form and a dense box, as a tiler or a tile transfer sees it.
Layout against_dense(const fused::Value& value, const std::vector<int64_t>& lengths);

/// The `cached` Loads are prefetched by another stage. Requires: whole tiles cover the pass's box.
ck::BlockProgram make_program(const fused::Pass& pass, const Extents& tile,
                              const std::vector<fused::Placement>& placements,
                              const std::vector<fused::Value>& cached, const pyck_machine& machine,
                              TableStore& tables);

}  // namespace pyck::cpu

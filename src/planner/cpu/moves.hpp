// Chooses how the CPU rearranges one tile, and makes that transfer's tables.
#pragma once

#include "backends/cpu/instances.hpp"
#include "planner/cpu/tables.hpp"

namespace pyck::cpu {

/// Sets `moves` for a tile of single bytes, and returns the instance.
/// Requires: the tile's destination strides are positive, and in the order of the tensor's.
std::int32_t plan_moves(Axes tile, ck::TileMoves& moves, TableStore& tables);

}  // namespace pyck::cpu

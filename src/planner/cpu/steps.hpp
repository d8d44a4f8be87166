// Turns a pass's arithmetic into the steps of a BlockProgram.
#pragma once

#include <vector>

#include "ck/engine/cpu/block_program.hpp"
#include "planner/cpu/formulas.hpp"

namespace pyck::cpu {

/// Slot v is for value v. One whose value never leaves the registers has no room.
struct Steps {
  std::vector<ck::BlockStep> steps;
  std::vector<ck::BlockLink> links;
  std::vector<ck::BlockSlot> slots;  ///< without their offsets
  /// For a slot that spans a block or a chunk: which of those it takes. Slots share them.
  std::vector<int> rooms;
  int blocks = 0;
  int chunks = 0;
};

/// `rules` are from extract_offsets.
/// `is_uniform` marks the Loads that are the same all along a row. If the steps need only the first
/// item of one, its slot spans a chunk.
Steps make_steps(const fused::Pass& pass, const std::vector<fused::Placement>& placements,
                 const std::vector<OffsetRule>& rules, const std::vector<bool>& is_uniform);

}  // namespace pyck::cpu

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

/// How a Load repeats its items within a tile.
struct Repeats {
  bool is_uniform = false;  ///< it is the same all along a row of the program
  int spread_bits = 0;      ///< as in BlockSlot, if its slot may be spread
};

/// `rules` are from extract_offsets, and `repeats` has an entry for each value. If the steps need
/// only the first item of a uniform Load, its slot spans a chunk.
Steps make_steps(const fused::Pass& pass, const std::vector<fused::Placement>& placements,
                 const std::vector<OffsetRule>& rules, const std::vector<Repeats>& repeats);

}  // namespace pyck::cpu

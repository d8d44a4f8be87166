// How the threads of a GPU share the rows of a pass that reduces.
#pragma once

#include "ck/engine/gpu/row_program_argument.hpp"
#include "planner/fused/pass.hpp"

namespace pyck::fused {

/// Vectors lie along axis 0. See ck::RowGrid.
struct RowTeam {
  ck::BoxStep step_of(const Pass& pass, const Value& access,
                      const std::vector<Placement>& placements) const;

  /// The lanes along axis 0 in a block's tile, and the items of a team's run in each round.
  int64_t tile_lanes(const Pass& pass) const;
  int64_t run_items() const { return vectors * along / inner_lanes; }

  int vector_items = 1;
  int vectors = 1;  ///< that a thread takes at once
  int64_t across = 1, along = 1, rounds = 1;
  int64_t threads = 0;                                      ///< of a block
  int64_t inner_lanes = 0, tile_teams = 0, min_blocks = 1;  ///< see GridwiseRowProgram
  /// The axis of the first digit of a row's number. For a tile, one past the last stands for an
  /// axis of length 1.
  std::size_t first_kept = 0;
};

/// Requires: its axes are in the order of its largest load, and its rows within their limits.
RowTeam choose_team(const Pass& pass, const std::vector<Placement>& placements);

}  // namespace pyck::fused

// How the threads of a GPU share the rows of a pass that reduces.
#pragma once

#include "ck/engine/gpu/row_program_argument.hpp"
#include "planner/fused/pass.hpp"

namespace pyck::fused {

/// Vectors lie along axis 0. See ck::RowGrid.
struct RowTeam {
  ck::BoxStep step_of(const Pass& pass, const Value& access,
                      const std::vector<Placement>& placements) const;

  int64_t threads() const;  ///< of a block

  int vector_items = 1;
  int vectors = 1;  ///< that a thread takes at once
  int64_t across = 1, along = 1, rounds = 1;
  std::size_t first_kept = 0;  ///< the axis that the lanes across rows walk first
};

/// Requires: its axes are in the order of its largest load, and its rows within their limits.
RowTeam choose_team(const Pass& pass, const std::vector<Placement>& placements);

}  // namespace pyck::fused

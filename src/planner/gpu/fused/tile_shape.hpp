// The route of each form of a pass through a GPU's tile, and the rows that a thread takes.
#pragma once

#include "planner/gpu/fused/tile_geometry.hpp"

namespace pyck::fused {

inline constexpr int kMaxHalo = 8;

/// What shapes a kernel's source. Rows walk the axes before `q`, and columns walk axis `q`.
struct TileShape {
  /// How a value with a form is had.
  struct Use {
    ck::TileRoute route = ck::TileRoute::Once;
    int leader = 0;  ///< the Load that reads this one's items too, or else itself
    int down = 0;    ///< how many rows below the leader's they lie
    int halo = 0;    ///< of a leader: the most of those rows
  };

  std::size_t q;
  int unrolled_rows;      ///< that a thread takes at once
  std::vector<Use> uses;  ///< for each value
};

TileShape shape_for(const Pass& pass, const std::vector<Placement>& placements, std::size_t q,
                    bool shares_taps);

/// The most rows of a thread's column.
int64_t count_band_rows(const Pass& pass, const TileShape& shape);

/// Whether each value differs between the rows of a column.
std::vector<bool> find_varying(const Pass& pass, const TileShape& shape);

}  // namespace pyck::fused

// The tile that each GPU block takes of a pass, and the route of each of its forms.
#pragma once

#include <optional>

#include "ck/engine/gpu/tile_program_argument.hpp"
#include "planner/fused/pass.hpp"

namespace pyck::fused {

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

/// How tiles of a shape cover a pass. See ck::TileGrid.
struct TileCover {
  int64_t p_length, width, p_advance, p_tiles;
  int64_t bands, band_rows, q_tiles;
  std::vector<ck::TileForm> staging;  ///< for each value, with only its fields for shared memory
  int64_t lds_bytes = 0;

  int64_t rows() const { return bands * band_rows; }
  int64_t threads() const { return round_up(width * bands, 32); }
};

struct Tiling {
  struct Part {
    Pass pass;
    TileCover cover;
  };

  TileShape shape;
  /// The pass; or, if an axis was split to make columns, its whole rows and then the rest.
  std::vector<Part> parts;
};

/// Nothing, if the pass is past the kernel's limits. Requires: its axes are in its first store's
/// order.
std::optional<Tiling> choose_tiling(Pass pass, const std::vector<Placement>& placements);

/// The axis that blocks should walk first, so that they share the sectors of a load while those are
/// cached.
std::optional<std::size_t> find_urgent_axis(const TileShape& shape, const Tiling::Part& part);

}  // namespace pyck::fused

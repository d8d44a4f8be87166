// The tile that each GPU block takes of a pass.
#pragma once

#include <optional>

#include "planner/gpu/fused/tile_shape.hpp"

namespace pyck::fused {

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

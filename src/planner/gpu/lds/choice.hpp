// The ways in which GridwiseLdsPermute could move a layout.
#pragma once

#include <algorithm>
#include <optional>

#include "backends/backend.h"
#include "ck/engine/gpu/gridwise_lds_permute.hpp"
#include "planner/gpu/tuning.hpp"
#include "planner/tile.hpp"

namespace pyck::cuda {

inline constexpr int64_t kChunk = ck::kChunkBytes, kSector = ck::kSectorBytes;
inline constexpr int64_t kWarp = ck::platform::kLanesPerWarp, kLineBytes = 128;
inline constexpr int64_t kMaxLdsBytes = 48 << 10;  // what any GPU gives a block without being asked

static_assert(kMaxLdsBytes <= ck::kMaxLdsTileBytes);

struct Problem {
  const Layout& layout;
  Tiler tiler;
  pyck_machine machine;
};

/// A tile, with what every instance needs to know of it.
struct Tile {
  Tile(const Problem& problem, const Extents& extents, const TileShape& tile_shape,
       int64_t halo_positions = 0);

  /// The same tile with a halo, if its destination runs end in part sectors that one could avoid.
  std::optional<Tile> with_halo(const Problem& problem) const;

  /// The most bytes that the chunks which cover a source run have before it.
  int64_t overhang() const { return std::max<int64_t>(kChunk - src_alignment, 0); }

  /// In shared memory, before any padding or tables.
  int64_t least_lds_bytes() const { return shape.src_runs * (shape.src.bytes + overhang()); }

  /// The slowest axis of a destination run. Requires: a run has more than one item.
  std::size_t row_axis() const;

  int64_t item;
  Axes axes;
  TileShape shape;
  /// The positions of row_axis() that a tile shares with the next, so that it can finish the sector
  /// in which the next one starts.
  int64_t halo;
  int64_t sharing_runs = 1;  ///< the tiles that carry on each other's runs in that way
  /// These divide the address and the length of every run on their side, in every tile.
  int64_t src_alignment, dst_alignment;
  /// What a source run's lines hold of its neighbours, for each byte of its own.
  double overfetch;
  /// Whether tiles, taken in the destination's order, would come to those neighbours after the
  /// cache had lost them.
  bool needs_bands;
  double log_dst_pages;  ///< each page that a tile writes to takes an address translation
};

/// How a tile's destination is stored: in runs that span the axes up to `axis`, and those in
/// pieces. See ck::GatheredRuns. Sizes count bytes.
struct Pieces {
  std::size_t axis = 0;
  int64_t runs;
  int64_t run_bytes;
  int64_t row_bytes;  ///< one position of `axis`
  int64_t alignment;
  int64_t bytes;
  int64_t per_run;  ///< where the next tile carries it on
  int64_t grain;    ///< divides the distance of every piece from the start of its row

  int64_t per_last_run() const { return ceil_div(run_bytes / kSector * kSector, bytes); }
  bool start_rows() const { return grain == row_bytes; }
  int64_t tabled_bytes() const { return std::min(run_bytes, row_bytes - grain + bytes); }
};

struct Choice {
  const Tile* tile;
  Pieces pieces;
  int64_t threads;
};

/// Nothing, if no run holds a whole sector.
std::vector<Pieces> ways_to_store(const Tile& tile);

}  // namespace pyck::cuda

// Tiles: boxes of a layout that are read, and written, as a few long runs of memory.
#pragma once

#include <exception>
#include <functional>
#include <limits>
#include <vector>

#include "planner/layout.hpp"

namespace pyck {

/// A tile's length along each axis of its layout.
using Extents = std::vector<int64_t>;

/// The number of items in a tile.
int64_t count_of(const Extents& extents);

/// The axes' numbers from the smallest stride on one side to the largest.
std::vector<int> fastest_first(const Axes& axes, Side side);

Extents lengths_of(const Axes& axes);

/// The layout's axes with the tile's lengths.
Axes with_lengths(Axes axes, const Extents& extents);

struct TooManyTiles : std::exception {};

/// `tiles.Append(...)`, but throws TooManyTiles if their number would not fit in 31 bits.
template <typename Digits>
void append_tiles(Digits& tiles, int64_t length, int64_t step,
                  const typename Digits::Offsets& strides) {
  if (ceil_div(length, step) > std::numeric_limits<std::int32_t>::max() / tiles.GetSize()) {
    throw TooManyTiles();
  }
  tiles.Append(length, step, strides);
}

/// A stretch of memory that one side of a tile covers without a break. A source run may skip small
/// gaps, go backwards and repeat items, since it is only read.
struct Run {
  int64_t bytes;
  std::uint64_t axes;  ///< bit k is set if the run spans axis k

  bool spans(std::size_t axis) const { return axes >> axis & 1; }
};

/// What a tile's speed depends on.
struct TileShape {
  int64_t bytes;
  Run src;
  Run dst;
  int64_t src_runs;
  double repetition;  ///< bytes moved for each byte of the layout: edge tiles overlap
};

class Tiler {
 public:
  explicit Tiler(const Layout& layout);

  TileShape shape_of(const Extents& extents) const;

  /// Grows `extents` until a run on `side` is about `bytes` long, or cannot grow. Tiles that cut an
  /// axis share it out evenly, in steps of whole `granule` bytes where that is possible.
  void grow_run(Extents& extents, Side side, int64_t bytes, int64_t granule) const;

  /// The axis with the least stride on `side` that `extents` does not cover, or else the rank.
  /// Broadcast axes come last, since moving along them reads nothing new.
  std::size_t first_cut(const Extents& extents, Side side) const;

  struct Search {
    int64_t min_run_bytes;
    int64_t min_tile_bytes;  ///< a tile whose runs cannot grow takes more runs, to reach this
    int64_t max_tile_bytes;
    int64_t granule;
  };

  /// Calls `visit` for tiles with a range of run lengths on each side. Ensures: at least one call.
  void for_each_tile(const Search& search,
                     const std::function<void(const Extents&, const TileShape&)>& visit) const;

  const std::vector<int>& order(Side side) const {
    return side == &Axis::src ? src_order_ : dst_order_;
  }

 private:
  Run run_of(const Extents& extents, Side side) const;
  void fill(Extents& extents, int64_t bytes) const;

  const Layout& layout_;
  std::vector<int> src_order_;
  std::vector<int> dst_order_;
};

}  // namespace pyck

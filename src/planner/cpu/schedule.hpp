// The CPU's tile, and the order in which it takes the tiles.
//
// A core's reads are limited by latency, and want long runs, prefetched. Its streaming stores cost
// little however they are scattered, so long as each run is carried on. So small tiles advance
// along the source.
#pragma once

#include "planner/tile.hpp"

namespace pyck::cpu {

/// Boxes, each within the next. Tiles that carry on each other's destination runs make a strip.
/// Strips make a panel, which is prefetched as one, and panels make a band. Bands follow the
/// destination.
struct Schedule {
  Extents tile, strip, panel, band;
};

Schedule choose_schedule(const Layout& layout, const Tiler& tiler);

}  // namespace pyck::cpu

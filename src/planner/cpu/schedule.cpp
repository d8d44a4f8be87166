#include "planner/cpu/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "planner/cpu/tables.hpp"
#include "planner/cpu/tuning.hpp"
#include "planner/shortlist.hpp"

namespace pyck::cpu {
namespace {

/// Tiles are counted in 31 bits, and their overlaps add to the count.
constexpr int64_t kMaxTiles = 1 << 29;

/// A box of about `count` times `box`, stretched along the source for as long as `may_take(axis)`.
template <typename MayTake>
Extents stretch(const Layout& layout, const Tiler& tiler, Extents box, int64_t count,
                MayTake may_take) {
  while (count > 1) {
    const std::size_t k = tiler.first_cut(box, &Axis::src);
    if (k == box.size() || !may_take(k)) break;
    const int64_t length = layout.axes[k].length, available = ceil_div(length, box[k]);
    if (available <= count + count / 2) {
      box[k] = length;
      count /= available;
      continue;
    }
    // The boxes at the end overlap by as much as `parts` fails to divide what is available.
    int64_t parts = count;
    for (int64_t other = count - count / 3; other <= count + count / 2; ++other) {
      if (round_up(available, other) * 50 < round_up(available, parts) * 49) parts = other;
    }
    box[k] *= parts;
    break;
  }
  return box;
}

int64_t count_within(const Extents& inner, const Extents& outer) {
  int64_t count = 1;
  for (std::size_t k = 0; k < inner.size(); ++k) count *= ceil_div(outer[k], inner[k]);
  return count;
}

Schedule make_schedule(const Layout& layout, const Tiler& tiler, const Extents& tile,
                       const TileShape& shape) {
  const int64_t per_panel =
      std::min<int64_t>(kPanelBytes / shape.bytes, ceil_div(kPanelRunBytes, shape.src.bytes));
  std::size_t dst_cut = tiler.first_cut(tile, &Axis::dst);
  Extents strip = stretch(layout, tiler, tile, per_panel, [&](auto k) { return k == dst_cut; });
  const int64_t per_strip = count_within(tile, strip);

  // The axis on which the destination's runs carry on is left to the bands.
  dst_cut = tiler.first_cut(strip, &Axis::dst);
  const auto is_across = [&](auto k) { return k != dst_cut; };
  Extents panel = stretch(layout, tiler, strip, per_panel / per_strip, is_across);
  const int64_t per_band = std::min<int64_t>(kWriterSlots / (shape.bytes / shape.dst.bytes),
                                             ceil_div(kBandRunBytes, shape.src.bytes * per_strip));
  Extents band = stretch(layout, tiler, panel, per_band / count_within(strip, panel), is_across);
  return {tile, std::move(strip), std::move(panel), std::move(band)};
}

/// Each run, and each tile, has a fixed cost; large tiles leave the first-level cache.
double cost_of(const TileShape& tile) {
  return weight::tile_overlap * tile.repetition + weight::source_run / tile.src.bytes +
         weight::destination_run / tile.dst.bytes + weight::tile / tile.bytes +
         weight::tile_size * tile.bytes;
}

/// Memory serves short source runs slowly, and each break in a destination run that tiles carry on
/// leaves two part lines.
double cost_of(const Layout& layout, const Tiler& tiler, const Schedule& schedule) {
  const auto& [tile, strip, panel, band] = schedule;
  double repetition = 1;
  for (std::size_t k = 0; k < tile.size(); ++k) {
    const int64_t length = layout.axes[k].length;
    repetition *= double(ceil_div(length, band[k]) * ceil_div(band[k], panel[k]) *
                         ceil_div(panel[k], strip[k]) * ceil_div(strip[k], tile[k])) /
                  ceil_div(length, tile[k]);
  }
  Extents unbroken = strip;
  const std::size_t cut = tiler.first_cut(strip, &Axis::dst);
  for (std::size_t k = cut; k < tile.size() && (k == cut || band[k] == 1); ++k)
    unbroken[k] = layout.axes[k].length;

  const TileShape read = tiler.shape_of(panel);
  return weight::band_overlap * (repetition - 1) +
         weight::short_panel_run / std::sqrt(read.src.bytes) + weight::panel_size * read.bytes +
         weight::destination_break / tiler.shape_of(unbroken).dst.bytes;
}

}  // namespace

Schedule choose_schedule(const Layout& layout, const Tiler& tiler) {
  if (layout.bytes() <= kSingleTileBytes) {
    const Extents whole = lengths_of(layout.axes);
    return {whole, whole, whole, whole};
  }
  Shortlist<Extents> tiles(kShortlist);
  tiler.for_each_tile(
      {.min_run_bytes = kLine,
       .min_tile_bytes = std::max(kMinTileBytes, layout.bytes() / kMaxTiles),
       .max_tile_bytes = kMaxTileBytes,
       .granule = kLine},
      [&](const Extents& tile, const TileShape& shape) { tiles.offer(cost_of(shape), tile); });

  std::optional<Schedule> best;
  double least_cost = 0;
  for (const auto& [tile_cost, tile] : tiles) {
    if (best && tile_cost + kLowScheduleCost >= least_cost) break;
    Schedule schedule = make_schedule(layout, tiler, tile, tiler.shape_of(tile));
    const double cost = tile_cost + cost_of(layout, tiler, schedule);
    if (!best || cost < least_cost) best = std::move(schedule), least_cost = cost;
  }
  return std::move(*best);
}

}  // namespace pyck::cpu

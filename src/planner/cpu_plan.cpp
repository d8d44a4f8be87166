// Plans a copy for the CPU: the tile, the order of the tiles, what is staged and what is
// prefetched.
//
// A core's reads are limited by latency, and want long runs, prefetched. Its streaming stores cost
// little however they are scattered. So small tiles advance along the source.
#include <algorithm>
#include <array>

#include "planner/cpu_moves.hpp"
#include "planner/target_plans.hpp"
#include "planner/tile.hpp"

namespace pyck::cpu {
namespace {

// Tuning, which changes speed and never results. Measured on the benchmark suites.
constexpr int64_t kSingleTileBytes = 16 << 10;
constexpr int64_t kPanelBytes = 64 << 10;    // at most; two panels stay in the core's cache
constexpr int64_t kPanelRunBytes = 1 << 10;  // memory serves shorter runs more slowly
constexpr int64_t kBandRunBytes = 8 << 10;
constexpr int64_t kWriterSlots = 1024;
constexpr int64_t kPrefetchDistanceBytes = 8 << 10;

/// Relative time per byte. Each run, and each tile, has a fixed cost; large tiles leave the
/// first-level cache.
double cost_of(const TileShape& shape) {
  return shape.repetition * (1 + 48.0 / shape.src.bytes + 64.0 / shape.dst.bytes +
                             256.0 / shape.bytes + shape.bytes / 200'000.0);
}

Extents choose_tile(const Layout& layout, const Tiler& tiler) {
  Extents best;
  if (layout.bytes() <= kSingleTileBytes) {
    for (const Axis& axis : layout.axes) best.push_back(axis.length);
    return best;
  }
  double least_cost = 0;
  tiler.for_each_tile({.min_run_bytes = kLine,
                       .min_tile_bytes = 2 << 10,
                       .max_tile_bytes = 48 << 10,
                       .granule = kLine},
                      [&](const Extents& extents, const TileShape& shape) {
                        const double cost = cost_of(shape);
                        if (best.empty() || cost < least_cost) best = extents, least_cost = cost;
                      });
  return best;
}

/// A box of about `count` times `inner`, stretched along the source. It stops at the axis on which
/// the destination's runs carry on, which the level above it walks whole.
Extents stretch(const Layout& layout, const Tiler& tiler, Extents box, int64_t count,
                std::size_t dst_cut) {
  while (count > 1) {
    const std::size_t k = tiler.first_cut(box, &Axis::src);
    if (k == box.size() || k == dst_cut) break;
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

/// Routes one side of `tile` through a dense buffer: returns its runs, and gives `tile` the
/// buffer's strides. An odd number of lines between runs spreads them over the cache's sets.
ck::StagedRuns stage(Axes& tile, Side side, const Run& run, const std::vector<int>& order,
                     TableStore& tables) {
  const int64_t pitch = (ceil_div(run.bytes, kLine) | 1) * kLine;
  const ck::StagedRuns runs{tables.keep(offsets_of(across(tile, run, order), side)),
                            static_cast<ck::index_t>(run.bytes), static_cast<ck::index_t>(pitch)};
  int64_t stride = pitch;
  for (const int k : order) {
    if (run.spans(k)) continue;
    tile[k].*side = stride;
    stride *= tile[k].length;
  }
  return runs;
}

/// Whether the rows that a transpose reads together would evict each other from the first-level
/// cache, before it has used all of each line.
bool rows_collide(const Axes& tile, const TileShape& shape, const Tiler& tiler, int64_t block) {
  constexpr int64_t kSets = 64, kWays = 8;
  if (shape.src.bytes < kLine || block >= 16) return false;
  const auto starts = offsets_of(across(tile, shape.src, tiler.order(&Axis::dst)), &Axis::src);
  const std::size_t together = std::min<std::size_t>(starts.size(), 32 / block);
  std::array<int, kSets> rows_in_set{};
  for (std::size_t row = 0; row < together; ++row) rows_in_set[starts[row] / kLine % kSets] += 1;
  return std::ranges::max(rows_in_set) > kWays;
}

/// The offsets of the cache lines of a panel's source, from the lowest byte of its first tile.
std::vector<int64_t> panel_lines(const Layout& layout, const Extents& tile, const Extents& panel) {
  int64_t first_tile = 0;
  for (std::size_t k = 0; k < tile.size(); ++k) {
    first_tile += std::max<int64_t>(-layout.axes[k].src, 0) * (panel[k] - tile[k]);
  }
  std::vector<int64_t> lines = source_lines(layout, panel);
  for (int64_t& line : lines) line -= first_tile;
  return lines;
}

}  // namespace

Launch plan(const Layout& layout, const pyck_machine& machine) {
  auto argument = std::make_shared<WithTables<Argument>>();
  ck::CacheTileProblem& problem = argument->problem;
  const int64_t bytes = layout.bytes();
  const Tiler tiler(layout);
  const Extents extents = choose_tile(layout, tiler);
  const TileShape shape = tiler.shape_of(extents);
  const bool streams = bytes > machine.shared_cache_bytes / 4 && shape.dst.bytes >= kLine;

  // Tiles make a panel, which is prefetched as one; panels make a band; bands follow the
  // destination.
  const std::size_t dst_cut = tiler.first_cut(extents, &Axis::dst);
  const int64_t dst_runs = shape.bytes / shape.dst.bytes;
  const int64_t per_panel =
      std::min<int64_t>(kPanelBytes / shape.bytes, ceil_div(kPanelRunBytes, shape.src.bytes));
  const Extents panel = stretch(layout, tiler, extents, per_panel, dst_cut);
  auto add_level = [&](const Extents& inner, const Extents& outer, Side side) {
    for (const int k : tiler.order(side)) {
      problem.tiles.Append(outer[k], inner[k], {layout.axes[k].src, layout.axes[k].dst});
    }
    return problem.tiles.GetSize();
  };
  problem.tiles_per_panel = add_level(extents, panel, &Axis::src);
  const int64_t per_band =
      std::min<int64_t>(kWriterSlots / dst_runs, ceil_div(kBandRunBytes, shape.src.bytes));
  const Extents band = stretch(layout, tiler, panel, per_band / problem.tiles_per_panel, dst_cut);
  problem.dst_period = add_level(panel, band, &Axis::src);
  Extents whole;
  for (const Axis& axis : layout.axes) whole.push_back(axis.length);
  add_level(band, whole, &Axis::dst);

  if (bytes > machine.core_cache_bytes) {
    problem.panel_lines = argument->tables.keep(panel_lines(layout, extents, panel));
    problem.panels_ahead = ceil_div(kPrefetchDistanceBytes, shape.bytes * problem.tiles_per_panel);
  }

  Axes tile = with_lengths(layout.axes, extents);
  if (rows_collide(tile, shape, tiler, layout.block_bytes())) {
    problem.src_runs =
        stage(tile, &Axis::src, shape.src, tiler.order(&Axis::dst), argument->tables);
  }
  if (streams) {
    problem.dst_runs =
        stage(tile, &Axis::dst, shape.dst, tiler.order(&Axis::src), argument->tables);
  }
  argument->useful_threads = useful_threads(bytes);
  const std::int32_t instance = plan_moves(std::move(tile), problem.moves, argument->tables);
  return {instance, std::shared_ptr<const Argument>(std::move(argument))};
}

std::string describe(std::int32_t instance) {
  constexpr std::array kNames{"Transpose", "Shuffle", "Blocks"};
  const Instance row = instances[instance];
  return std::string("GridwiseCacheTile<ThreadwiseTileTransfer_") + kNames[int(row.transfer)] +
         "<" + std::to_string(row.size) + ">>";
}

}  // namespace pyck::cpu

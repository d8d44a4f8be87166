// Plans a copy for the CPU: the tables of its schedule, and what is staged and prefetched.
#include <algorithm>
#include <array>

#include "planner/cpu/moves.hpp"
#include "planner/cpu/schedule.hpp"
#include "planner/target_plans.hpp"
#include "planner/text.hpp"

namespace pyck::cpu {
namespace {

/// Routes the destination of `tile` through a dense buffer: returns its runs, and gives `tile` the
/// buffer's strides. An odd number of lines between runs spreads them over the cache's sets.
ck::StagedRuns stage(Axes& tile, const Run& run, const Tiler& tiler, TableStore& tables) {
  const std::vector<int>& order = tiler.order(&Axis::src);
  const int64_t pitch = (ceil_div(run.bytes, kLine) | 1) * kLine;
  const ck::StagedRuns runs{tables.keep(offsets_of(across(tile, run, order), &Axis::dst)),
                            static_cast<ck::index_t>(run.bytes), static_cast<ck::index_t>(pitch)};
  int64_t stride = pitch;
  for (const int k : order) {
    if (run.spans(k)) continue;
    tile[k].dst = stride;
    stride *= tile[k].length;
  }
  return runs;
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
  const auto [extents, strip, panel, band] = choose_schedule(layout, tiler);
  const TileShape shape = tiler.shape_of(extents);
  const bool streams = is_worth_streaming(bytes, machine) && shape.dst.bytes >= kLine;

  auto add_level = [&](const Extents& inner, const Extents& outer, Side side) {
    for (const int k : tiler.order(side)) {
      append_tiles(problem.tiles, outer[k], inner[k], {layout.axes[k].src, layout.axes[k].dst});
    }
    return problem.tiles.GetSize();
  };
  problem.tiles_per_strip = add_level(extents, strip, &Axis::src);
  problem.tiles_per_panel = add_level(strip, panel, &Axis::src);
  problem.strips_per_band = add_level(panel, band, &Axis::src) / problem.tiles_per_strip;
  add_level(band, lengths_of(layout.axes), &Axis::dst);

  if (bytes > machine.core_cache_bytes) {
    problem.panel_lines = argument->tables.keep(panel_lines(layout, extents, panel));
    problem.panels_ahead = ceil_div(kPrefetchDistanceBytes, shape.bytes * problem.tiles_per_panel);
  }

  Axes tile = with_lengths(layout.axes, extents);
  if (streams) problem.dst_runs = stage(tile, shape.dst, tiler, argument->tables);
  argument->useful_threads = useful_threads(bytes);
  const std::int32_t instance = plan_moves(std::move(tile), problem.moves, argument->tables);
  return {instance, std::shared_ptr<const Argument>(argument), argument->tables.bytes(),
          "tile " + as_tuple(extents) + ", strip " + as_tuple(strip) + ", panel " +
              as_tuple(panel) + ", band " + as_tuple(band)};
}

std::string describe(std::int32_t instance) {
  constexpr std::array kNames{"Transpose", "Transpose", "Transpose", "Shuffle", "Blocks"};
  constexpr std::array kVariants{"", ", AlongRows", ", InHalves", "", ""};
  const Instance row = instances[instance];
  return std::string("GridwiseCacheTile<ThreadwiseTileTransfer_") + kNames[int(row.transfer)] +
         "<" + std::to_string(row.size) + kVariants[int(row.transfer)] + ">>";
}

}  // namespace pyck::cpu

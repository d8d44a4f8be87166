#include "planner/gpu/lds/lds_plan.hpp"

#include <algorithm>
#include <utility>

#include "planner/gpu/lds/argument.hpp"
#include "planner/gpu/lds/bank_layout.hpp"
#include "planner/gpu/lds/costs.hpp"
#include "planner/shortlist.hpp"

namespace pyck::cuda {
namespace {

/// Each side's table then has at most 11 digits.
constexpr int64_t kMaxRuns = 2048;

/// Whether the 32-bit offsets in the kernel's tables reach all of a tile.
bool is_within_reach(const Tile& tile) {
  constexpr int64_t kMaxSpan = (int64_t{1} << 32) - 2;
  return span_of(tile.axes, &Axis::dst, tile.item) / kSector <= kMaxSpan &&
         span_of(tile.axes, &Axis::src, tile.item) / kChunk <= kMaxSpan;
}

struct Estimate {
  double time;
  Choice choice;
};

/// With the better size of block. Nothing, if it does not fit in shared memory.
std::optional<Estimate> estimate(const pyck_machine& machine, const Tile& tile,
                                 const Pieces& pieces, int64_t tile_bytes, double conflicts) {
  const int64_t bytes = tile_bytes + bytes_of_tables(tile, pieces);
  if (bytes > kMaxLdsBytes || pieces.runs > kMaxRuns) return {};
  auto with = [&](int64_t threads) {
    const Choice choice{&tile, pieces, threads};
    return Estimate{estimate_time(machine, choice, bytes, conflicts), choice};
  };
  return std::ranges::min(with(128), with(256), {}, &Estimate::time);
}

/// Calls `visit(tile)` for tiles of many shapes that could fit in shared memory.
template <typename Visit>
void for_each_tile(const Problem& problem, Visit visit) {
  auto offer = [&](const Tile& tile) {
    const bool holds_sectors = tile.shape.dst.bytes >= 2 * kSector - tile.dst_alignment;
    if (holds_sectors && tile.shape.src_runs <= kMaxRuns && tile.least_lds_bytes() < kMaxLdsBytes)
      visit(tile);
  };
  // Single bytes take the most work, which only a large tile pays for. Short runs leave it room.
  const bool is_bytes = problem.layout.item_bytes == 1;
  problem.tiler.for_each_tile({.min_run_bytes = is_bytes ? 32 : 64,
                               .min_tile_bytes = is_bytes ? 10 << 10 : 4 << 10,
                               .max_tile_bytes = 32 << 10,
                               .granule = 64},
                              [&](const Extents& extents, const TileShape& shape) {
                                const Tile tile(problem, extents, shape);
                                offer(tile);
                                if (const auto overlapping = tile.with_halo(problem))
                                  offer(*overlapping);
                              });
}

}  // namespace

std::optional<Launch> plan_lds(const Layout& layout, const pyck_machine& machine) {
  const Problem problem{layout, Tiler(layout), machine};
  Shortlist<Tile> tiles(kShortlist);
  for_each_tile(problem, [&](const Tile& tile) {
    if (is_within_reach(tile)) tiles.offer(guess_time(machine, tile), tile);
  });

  std::vector<Estimate> hopes;
  for (const auto& [guess, tile] : tiles) {
    for (const Pieces& pieces : ways_to_store(tile)) {
      if (const auto hope = estimate(machine, tile, pieces, tile.least_lds_bytes(),
                                     guess_conflicts(tile, pieces)))
        hopes.push_back(*hope);
    }
  }
  std::ranges::stable_sort(hopes, {}, &Estimate::time);

  std::optional<Estimate> best;
  std::optional<BankLayout> best_banks;
  int layouts = 0;
  for (const auto& [hoped, choice] : hopes) {
    if (best && (hoped >= best->time || ++layouts == kMaxLayouts)) break;
    BankLayout banks(*choice.tile, choice.pieces);
    const auto laid_out =
        estimate(machine, *choice.tile, choice.pieces, banks.bytes(), banks.conflicts());
    if (!laid_out || (best && laid_out->time >= best->time)) continue;
    best = laid_out;
    best_banks = std::move(banks);
  }
  if (!best) return {};
  return make_launch(problem, best->choice, *best_banks);
}

}  // namespace pyck::cuda

#include "planner/lds/lds_plan.hpp"

#include <algorithm>
#include <utility>

#include "backends/cuda/instances.hpp"
#include "planner/lds/bank_layout.hpp"
#include "planner/lds/costs.hpp"
#include "planner/shortlist.hpp"

namespace pyck::cuda {
namespace {

/// Each side's table then has at most 11 digits.
constexpr int64_t kMaxRuns = 2048;

/// Orders the tiles along the destination: the memory is fastest when what is written at one time
/// is one stretch. A tile that needs bands turns to its source's neighbours after each band.
ck::LdsPermuteProblem::Tiles order_tiles(const Problem& problem, const Tile& tile) {
  constexpr int64_t kBandRunBytes = 2 << 10;
  const auto& [layout, tiler, cache_bytes] = problem;
  const int64_t band_bytes = cache_bytes / 200;
  ck::LdsPermuteProblem::Tiles tiles;
  Extents covered = lengths_of(tile.axes);
  for (;;) {
    const TileShape shape = tiler.shape_of(covered);
    const bool is_narrow = tile.needs_bands && shape.src.bytes < kBandRunBytes;
    const bool turns = is_narrow && shape.bytes >= band_bytes;
    const std::size_t k = tiler.first_cut(covered, turns ? &Axis::src : &Axis::dst);
    if (k == covered.size()) return tiles;
    const Axis& axis = layout.axes[k];
    const bool has_halo = tile.halo > 0 && k == tile.row_axis();
    const int64_t halo = has_halo ? tile.halo : 0, step = covered[k] - halo;
    int64_t length = axis.length - halo;
    const int64_t count = ceil_div(length, step);
    const int64_t wanted = turns       ? ceil_div(kBandRunBytes, shape.src.bytes)
                           : is_narrow ? ceil_div(band_bytes, shape.bytes)
                                       : count;
    // A long axis is taken in bands, if some width wastes little.
    for (int64_t width = wanted; width <= std::min({2 * wanted, wanted + 64, count / 2}); ++width) {
      if (round_up(count, width) > count + count / 128) continue;
      length = width * step;
      break;
    }
    append_tiles(tiles, length, step, {axis.src, axis.dst, has_halo});
    covered[k] = length + halo;
  }
}

void describe_loads(ck::LoadedRuns& runs, const Layout& layout, const Choice& choice,
                    const BankLayout& banks) {
  const Tile& tile = *choice.tile;
  for (std::size_t k = 0; k < tile.axes.size(); ++k) {
    if (tile.shape.src.spans(k)) continue;
    runs.starts.Append(tile.axes[k].length, 1, {tile.axes[k].src, banks.stride(k)});
  }
  runs.bytes = tile.shape.src.bytes;
  const int64_t chunks = ceil_div(runs.bytes + tile.overhang(), kChunk);
  runs.sharing =
      ck::RunSharing::Among(choice.threads, ceil_div(chunks, ceil_div(chunks, choice.threads)));
  runs.tile_span = span_of(tile.axes, &Axis::src, tile.item);
  runs.tensor_span = span_of(layout.axes, &Axis::src, tile.item);
}

int64_t position_copies(const Tile& tile, const Pieces& pieces) {
  const int64_t width = ck::items_per_gather(tile.item);
  return pieces.start_rows() || pieces.grain % (width * tile.item) == 0 ? 1 : width;
}

void describe_gathers(ck::GatheredRuns& runs, const Choice& choice, const BankLayout& banks) {
  const Pieces& pieces = choice.pieces;
  const int64_t item = choice.tile->item, width = ck::items_per_gather(item);
  runs.count = ck::Divisor<ck::index_t>(pieces.runs);
  runs.bytes = pieces.run_bytes;
  runs.row_items = ck::Divisor<ck::index_t>(pieces.row_bytes / item);
  runs.piece_bytes = pieces.bytes;
  runs.pieces = pieces.per_run;
  runs.last_pieces = pieces.per_last_run();
  runs.sharing = ck::RunSharing::Among(choice.threads, pieces.bytes / item / width);
  runs.has_ends = pieces.alignment < kSector;
  runs.tabled_items = pieces.tabled_bytes() / item;
  runs.pieces_start_rows = pieces.start_rows();
  runs.position_copies = position_copies(*choice.tile, pieces);

  const Axes& axes = choice.tile->axes;
  for (std::size_t k = 0; k < axes.size(); ++k) {
    if (k <= choice.pieces.axis) {
      runs.positions.Append(axes[k].length, 1, {static_cast<ck::index_t>(banks.stride(k))});
    } else {
      runs.starts.Append(axes[k].length, 1, {axes[k].dst, banks.stride(k)});
    }
  }
  runs.row_stride = banks.stride(choice.pieces.axis);
}

Launch make_launch(const Problem& problem, const Choice& choice, const BankLayout& banks) {
  auto argument = std::make_shared<LdsArgument>();
  argument->threads = choice.threads;
  ck::LdsPermuteProblem& described = argument->problem;
  described.lds_tile_size = banks.bytes();
  described.swizzle = banks.swizzle();
  describe_loads(described.src, problem.layout, choice, banks);
  describe_gathers(described.dst, choice, banks);
  described.tiles = order_tiles(problem, *choice.tile);
  return {row_of({Kernel::Lds, static_cast<int>(choice.tile->item)}), std::move(argument)};
}

int64_t bytes_of_tables(const Tile& tile, const Pieces& pieces) {
  const int64_t runs = tile.shape.src_runs + pieces.runs * (pieces.per_last_run() + 1);
  return sizeof(ck::LdsPermuteProblem::Tiles::Offsets) + ck::RunTable::GetLdsBytes(runs) +
         position_copies(tile, pieces) * round_up(pieces.tabled_bytes() / tile.item, 4) * 2;
}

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
std::optional<Estimate> estimate(const Tile& tile, const Pieces& pieces, int64_t tile_bytes,
                                 double conflicts) {
  const int64_t bytes = tile_bytes + bytes_of_tables(tile, pieces);
  if (bytes > kMaxLdsBytes || pieces.runs > kMaxRuns) return {};
  auto with = [&](int64_t threads) {
    const Choice choice{&tile, pieces, threads};
    return Estimate{estimate_time(choice, bytes, conflicts), choice};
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
  // Only the most promising tiles are worth cutting into pieces, and few of those laying out.
  constexpr std::size_t kShortlist = 6;
  constexpr int kMaxLayouts = 5;
  const Problem problem{layout, Tiler(layout), machine.shared_cache_bytes};
  Shortlist<Tile> tiles(kShortlist);
  for_each_tile(problem, [&](const Tile& tile) {
    if (is_within_reach(tile)) tiles.offer(guess_time(tile), tile);
  });

  std::vector<Estimate> hopes;
  for (const auto& [guess, tile] : tiles) {
    for (const Pieces& pieces : ways_to_store(tile)) {
      if (const auto hope =
              estimate(tile, pieces, tile.least_lds_bytes(), guess_conflicts(tile, pieces)))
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
    const auto laid_out = estimate(*choice.tile, choice.pieces, banks.bytes(), banks.conflicts());
    if (!laid_out || (best && laid_out->time >= best->time)) continue;
    best = laid_out;
    best_banks = std::move(banks);
  }
  if (!best) return {};
  return make_launch(problem, best->choice, *best_banks);
}

}  // namespace pyck::cuda

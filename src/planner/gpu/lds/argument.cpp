#include "planner/gpu/lds/argument.hpp"

#include <algorithm>
#include <utility>

#include "backends/cuda/instances.hpp"
#include "planner/text.hpp"

namespace pyck::cuda {
namespace {

/// Orders the tiles along the destination: the memory is fastest when what is written at one time
/// is one stretch. A tile that needs bands turns to its source's neighbours after each band.
ck::LdsPermuteProblem::Tiles order_tiles(const Problem& problem, const Tile& tile) {
  constexpr int64_t kBandRunBytes = 2 << 10;
  const auto& [layout, tiler, machine] = problem;
  const int64_t band_bytes = machine.shared_cache_bytes / 200;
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

}  // namespace

Launch make_launch(const Problem& problem, const Choice& choice, const BankLayout& banks) {
  auto argument = std::make_shared<LdsArgument>();
  argument->threads = choice.threads;
  ck::LdsPermuteProblem& described = argument->problem;
  described.lds_tile_size = banks.bytes();
  described.swizzle = banks.swizzle();
  describe_loads(described.src, problem.layout, choice, banks);
  describe_gathers(described.dst, choice, banks);
  described.tiles = order_tiles(problem, *choice.tile);
  return {row_of({Kernel::Lds, static_cast<int>(choice.tile->item)}), std::move(argument), 0,
          "tile " + as_tuple(lengths_of(choice.tile->axes)) + ", stored in runs of " +
              std::to_string(choice.pieces.run_bytes) + " bytes and pieces of " +
              std::to_string(choice.pieces.bytes) + ", by " + std::to_string(choice.threads) +
              " threads"};
}

int64_t bytes_of_tables(const Tile& tile, const Pieces& pieces) {
  return sizeof(ck::LdsPermuteProblem::Tiles::Offsets) +
         ck::RunTable::GetLdsBytes(tile.shape.src_runs) +
         ck::GatheredRuns::GetLdsBytes(position_copies(tile, pieces),
                                       pieces.tabled_bytes() / tile.item,
                                       pieces.runs * (pieces.per_last_run() + 1));
}

}  // namespace pyck::cuda

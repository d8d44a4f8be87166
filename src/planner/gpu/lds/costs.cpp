// The time is a soft maximum of what the memory and the multiprocessors need. The weights are in
// planner/gpu/tuning.hpp.
#include "planner/gpu/lds/costs.hpp"

#include <algorithm>
#include <cmath>

namespace pyck::cuda {
namespace {

/// What a tile would hold without its halo.
int64_t own_bytes(const Tile& tile, int64_t bytes) {
  if (tile.halo == 0) return bytes;
  const int64_t length = tile.axes[tile.row_axis()].length;
  return bytes / length * (length - tile.halo);
}

/// The share of a tile's runs whose ends are stored item by item.
double share_with_ends(const Choice& choice) {
  return choice.pieces.alignment < kSector ? 1.0 / choice.tile->sharing_runs : 0;
}

double memory_time(const Choice& choice) {
  const Tile& tile = *choice.tile;
  const Pieces& pieces = choice.pieces;
  const auto& [bytes, src, dst, src_runs, repetition] = tile.shape;
  const double own = own_bytes(tile, bytes), with_halo = bytes / own;
  const double repeats =
      weight::tile_overlap * (repetition / with_halo - 1) + weight::halo * (with_halo - 1) +
      weight::unused_piece * (pieces.runs * pieces.per_run * pieces.bytes / own - 1);
  const double reads = weight::overfetch * tile.overfetch +
                       (!tile.needs_bands ? 0
                        : src.bytes < 64  ? weight::banded_short_runs
                                          : weight::banded) +
                       (weight::odd_source_run * (src.bytes % 256 != 0) +
                        weight::misaligned_source_run * (tile.src_alignment < kSector)) /
                           src.bytes;
  const double per_break = weight::part_sector + weight::close_part_sectors / pieces.run_bytes;
  const double writes = weight::destination_run / dst.bytes +
                        per_break * share_with_ends(choice) / pieces.run_bytes +
                        weight::odd_piece * (pieces.bytes % 64 != 0) / pieces.bytes +
                        weight::pages * tile.log_dst_pages;
  return 1 + repeats + reads + writes + weight::tile_size * bytes +
         (choice.threads == 128 ? weight::small_block : 0);
}

double multiprocessor_time(const pyck_machine& machine, const Choice& choice, int64_t lds_bytes,
                           double conflicts) {
  const Tile& tile = *choice.tile;
  const Pieces& pieces = choice.pieces;
  const int64_t width = ck::items_per_gather(tile.item), count = pieces.runs * pieces.per_run;
  const int64_t passes = ceil_div(count, choice.threads * width * tile.item / pieces.bytes);
  const int64_t warps = choice.threads / kWarp;
  const int64_t blocks = std::clamp<int64_t>(machine.core_cache_bytes / (lds_bytes + 1024), 1,
                                             kResidentThreads / choice.threads);

  const double tables =
      weight::warp * warps +
      (weight::tabled_item * pieces.tabled_bytes() / tile.item + weight::tabled_piece * count) /
          kWarp;
  const double gather = weight::gather + weight::gather_conflict * std::max(conflicts - 2, 0.0) +
                        (pieces.start_rows() ? 0 : weight::gather_within_row * width);
  const double stores = passes * warps * width * gather +
                        weight::run_end * share_with_ends(choice) * pieces.runs / tile.item;
  const double waiting =
      (weight::block_latency + weight::conflict_latency * passes * width * conflicts) / blocks;
  return (tables + stores + waiting) * 128 * tile.shape.repetition / tile.shape.bytes;
}

}  // namespace

double estimate_time(const pyck_machine& machine, const Choice& choice, int64_t lds_bytes,
                     double conflicts) {
  const double memory = memory_time(choice),
               work = multiprocessor_time(machine, choice, lds_bytes, conflicts);
  return std::sqrt(std::sqrt(memory * memory * memory * memory + work * work * work * work));
}

double guess_conflicts(const Tile& tile, const Pieces& pieces) {
  // At worst, each lane of a piece reads the same place in another chunk.
  const double lanes =
      std::min<int64_t>(pieces.bytes, kLineBytes) / std::max<int64_t>(tile.item, 4);
  return 1 + weight::guessed_conflicts * std::max(lanes / 8 - 1, 0.0);
}

double guess_time(const pyck_machine& machine, const Tile& tile) {
  const int64_t run = tile.shape.dst.bytes, own = own_bytes(tile, run);
  const int64_t piece = own % 128 == 0 || own > 512 ? 128 : round_up(own, kSector);
  const Pieces pieces{.runs = tile.shape.bytes / run,
                      .run_bytes = run,
                      .row_bytes = tile.item,
                      .alignment = tile.dst_alignment,
                      .bytes = piece,
                      .per_run = ceil_div(own, piece),
                      .grain = tile.item};
  return estimate_time(machine, {&tile, pieces, 256}, tile.least_lds_bytes(), 2);
}

}  // namespace pyck::cuda

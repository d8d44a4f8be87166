#include "planner/gpu/lds/choice.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace pyck::cuda {
namespace {

/// Each block works out a position for each item of a row.
constexpr int64_t kMaxRowItems = 1024;

constexpr double kPageBytes = 2 << 20;

/// What divides the address and the length of every run on one side, up to a line. A tensor whose
/// own alignment is the most that a layout records is taken to start a line.
int64_t alignment_of_runs(const Layout& layout, const Tile& tile, Side side) {
  const Run& run = side == &Axis::src ? tile.shape.src : tile.shape.dst;
  const int64_t start = side == &Axis::src ? layout.src_alignment : layout.dst_alignment;
  int64_t bits = run.bytes | start % kMaxAlignment | kLineBytes;
  for (std::size_t k = 0; k < tile.axes.size(); ++k) {
    const int64_t stride = tile.axes[k].*side, extent = tile.axes[k].length;
    const int64_t length = layout.axes[k].length;
    if (!run.spans(k)) {
      bits |= stride;
    } else if (extent < length) {
      bits |= stride * extent | stride * (length - extent);
      if (tile.halo > 0 && k == tile.row_axis()) bits |= stride * tile.halo;
    }
  }
  return bits & -bits;
}

}  // namespace

Tile::Tile(const Problem& problem, const Extents& extents, const TileShape& tile_shape,
           int64_t halo_positions)
    : item(problem.layout.item_bytes),
      axes(with_lengths(problem.layout.axes, extents)),
      shape(tile_shape),
      halo(halo_positions) {
  const auto& [layout, tiler, machine] = problem;
  const int64_t in_lines = alignment_of_runs(layout, *this, &Axis::src);
  src_alignment = alignment_of(in_lines);
  dst_alignment = alignment_of(alignment_of_runs(layout, *this, &Axis::dst));
  overfetch = double(kLineBytes - in_lines) / shape.src.bytes;

  int64_t between_neighbours = shape.bytes;
  const std::size_t next = tiler.first_cut(extents, &Axis::src);
  for (std::size_t k = 0; k < next; ++k)
    between_neighbours = between_neighbours / extents[k] * layout.axes[k].length;
  // The cache is in two halves, which repeat each other, and it holds the destination too.
  needs_bands =
      overfetch > kOverfetchWorthBands && between_neighbours > machine.shared_cache_bytes / 5;

  double pages = 1;
  for (const Axis& axis : axes)
    pages *= 1 + (axis.length - 1) * std::min(1.0, axis.dst / kPageBytes);
  log_dst_pages = std::log(std::min(pages, 1 + span_of(axes, &Axis::dst, item) / kPageBytes));
}

std::size_t Tile::row_axis() const { return std::bit_width(shape.dst.axes) - 1; }

std::optional<Tile> Tile::with_halo(const Problem& problem) const {
  if (dst_alignment == kSector || shape.dst.axes == 0) return {};
  const std::size_t k = row_axis();
  const int64_t step = axes[k].length, length = problem.layout.axes[k].length, row = axes[k].dst;
  const int64_t shared = ceil_div(kSector - std::min(dst_alignment, alignment_of(row)), row);
  if (step + shared >= length || shared > step || row > kMaxRowItems * item) return {};

  Extents grown = lengths_of(axes);
  grown[k] += shared;
  Tile tile(problem, grown, problem.tiler.shape_of(grown), shared);
  tile.sharing_runs = ceil_div(length - shared, step);
  tile.shape.repetition = shape.repetition * tile.sharing_runs * grown[k] / round_up(length, step);
  return tile;
}

std::vector<Pieces> ways_to_store(const Tile& tile) {
  const int64_t warp_bytes = kWarp * ck::items_per_gather(tile.item) * tile.item;
  std::vector<Pieces> ways;
  for (std::size_t k = 0; k < tile.axes.size() && tile.shape.dst.spans(k); ++k) {
    const int64_t row = tile.axes[k].dst, run = row * tile.axes[k].length;
    if (row > kMaxRowItems * tile.item) break;
    const bool is_whole = k == tile.row_axis();
    const int64_t alignment = std::min(tile.dst_alignment, alignment_of(run));
    // A part of the tile's run needs a smaller table, but must not add many part sectors.
    if (!is_whole && (tile.halo > 0 || run < (alignment == kSector ? 64 : 512))) continue;

    // The whole sectors of a run take between these many bytes.
    const int64_t least = (run - (kSector - alignment)) / kSector * kSector;
    const int64_t most = run / kSector * kSector;
    const int64_t owned = std::min(most, round_up(run - tile.halo * row, kSector));
    for (int64_t bytes = kSector; bytes <= std::min(least, 2 * warp_bytes); bytes += kSector) {
      const int64_t per_run = ceil_div(owned, bytes);
      // Pieces should fill a warp, and waste little unless they are as small as can be.
      const bool fills_warps = std::has_single_bit(std::uint64_t(bytes));
      if (bytes > kSector && (fills_warps ? 4 * per_run * bytes > 5 * owned : owned % bytes != 0))
        continue;
      if (4 * bytes < warp_bytes && 4 * bytes <= least && !ways.empty()) continue;
      const int64_t grain = std::gcd(std::gcd(row, bytes), alignment < kSector ? alignment : run);
      ways.push_back({k, tile.shape.bytes / run, run, row, alignment, bytes, per_run, grain});
    }
  }
  return ways;
}

}  // namespace pyck::cuda

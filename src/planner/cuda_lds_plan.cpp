#include "planner/cuda_lds_plan.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "backends/cuda/instances.hpp"
#include "planner/tile.hpp"

namespace pyck::cuda {
namespace {

constexpr int64_t kWarp = 32;
constexpr int64_t kMaxLdsBytes = 48 << 10;  // what any GPU gives a block without being asked
constexpr int64_t kMaxRuns = 2048;
constexpr int64_t kMaxRunItems = 1024;

/// A tile, with what every instance needs to know of it.
struct Tile {
  Tile(const Layout& layout, const Tiler& tiler, const Extents& extents)
      : item(layout.item_bytes),
        axes(with_lengths(layout.axes, extents)),
        shape(tiler.shape_of(extents)),
        src_alignment(alignment_of_runs(layout, extents, &Axis::src, shape.src)),
        dst_alignment(alignment_of_runs(layout, extents, &Axis::dst, shape.dst)) {}

  /// What divides the address and the length of every run on one side, in every tile.
  static int64_t alignment_of_runs(const Layout& layout, const Extents& extents, Side side,
                                   const Run& run) {
    int64_t bits = run.bytes | (side == &Axis::src ? layout.src_alignment : layout.dst_alignment);
    for (std::size_t k = 0; k < extents.size(); ++k) {
      const int64_t stride = layout.axes[k].*side, length = layout.axes[k].length;
      if (!run.spans(k)) {
        bits |= stride;
      } else if (extents[k] < length) {
        bits |= stride * extents[k] | stride * (length - extents[k]);
      }
    }
    return alignment_of(bits);
  }

  int64_t item;
  Axes axes;
  TileShape shape;
  int64_t src_alignment;
  int64_t dst_alignment;
};

/// How a tile's destination is cut into the runs that the kernel stores. A run has one thread for
/// each vector, so a long stretch is cut again: all of the axes before `axis`, and `count` of that.
struct StoredRuns {
  std::size_t axis;
  int64_t count;
  int64_t bytes;
};

std::optional<StoredRuns> cut_runs(const Tile& tile, const Instance& instance, int64_t threads) {
  const int64_t vector = instance.store_bytes;
  if (!instance.ragged && tile.dst_alignment < vector) return {};
  if (instance.ragged && tile.dst_alignment >= vector) return {};
  const int64_t limit = std::min(threads * vector, kMaxRunItems * tile.item);

  std::optional<StoredRuns> best;
  double least_cost = 0;
  int64_t inner = tile.item;
  for (std::size_t k = 0; tile.shape.dst.spans(k) && inner < limit; ++k) {
    const int64_t length = tile.axes[k].length;
    const int64_t multiple = instance.ragged ? 1 : vector / std::gcd(vector, inner);
    const int64_t whole_sectors = 32 / std::gcd<int64_t>(32, inner);
    // Try the counts that give 1, 2, 3, ... runs to a pass of the block.
    for (int64_t per_pass = 1; per_pass <= 8; ++per_pass) {
      const int64_t most = std::min(length, limit / per_pass / inner);
      if (most < 2) break;
      const int64_t share = ceil_div(length, ceil_div(length, most));
      for (const int64_t count :
           {most / whole_sectors * whole_sectors, round_up(share, multiple)}) {
        const int64_t bytes = inner * count;
        if (count < 2 || count > most || bytes < (instance.ragged ? 2 : 1) * vector) continue;
        if (!instance.ragged && (bytes | inner * length) % vector != 0) continue;
        const int64_t per_run = bytes / vector;
        const bool splits_sectors =
            bytes < tile.shape.dst.bytes && (bytes % 32 != 0 || tile.dst_alignment < 32);
        const double cost = double(round_up(length, count)) / length * threads /
                            (threads / per_run * per_run) *
                            (1 + (splits_sectors ? 32.0 : 8.0) / bytes);
        if (!best || cost < least_cost) best = StoredRuns{k, count, bytes}, least_cost = cost;
      }
    }
    inner *= length;
  }
  return best;
}

/// A tile's strides in shared memory: the `src` of each axis, beside its destination stride.
class LdsLayout {
 public:
  LdsLayout(const Tile& tile, const Instance& instance, const StoredRuns& stored)
      : tile_(tile), instance_(instance), stored_(stored), axes_(tile.axes) {
    // The axes that number the source's runs are laid out one after another, each with the padding
    // that makes the fewest bank conflicts, given the axes before it.
    std::vector<std::size_t> across;
    for (std::size_t k = 0; k < axes_.size(); ++k) {
      if (axes_[k].length > 1 && !tile.shape.src.spans(k)) across.push_back(k);
    }
    std::vector<int64_t> pads(across.size(), 0);
    const int64_t chunk = instance.load_bytes;
    const int64_t slack = std::max<int64_t>(chunk - tile.src_alignment, 0);
    auto lay_out = [&] {
      bytes_ = tile.shape.src.bytes;
      for (std::size_t i = 0; i < across.size(); ++i) {
        const int64_t global = tile.axes[across[i]].src, least = bytes_ + slack;
        const int64_t stride = least + ((std::abs(global) - least) & (chunk - 1)) + pads[i];
        axes_[across[i]].src = global < 0 ? -stride : stride;
        bytes_ += stride * (axes_[across[i]].length - 1);
      }
      return count_wavefronts() * (1 + 0.25 * bytes_ / tile.shape.bytes);
    };

    double least_cost = lay_out();
    for (std::size_t i = 0; i < pads.size(); ++i) {
      int64_t best = 0;
      for (int64_t tries = 1; tries < 8 && count_wavefronts() > fewest_wavefronts(); ++tries) {
        pads[i] = tries * chunk;
        if (const double cost = lay_out(); cost < least_cost) best = pads[i], least_cost = cost;
      }
      pads[i] = best;
      lay_out();
    }
  }

  const Axes& axes() const { return axes_; }

  /// With room for the chunks that overhang the first and the last run.
  int64_t bytes() const { return round_up(bytes_ + 2 * instance_.load_bytes, 16); }

  /// Maps a stored run's number to its destination and shared-memory offsets.
  auto run_starts() const {
    decltype(ck::TileRuns::starts) starts;
    for (std::size_t k = stored_.axis; k < axes_.size(); ++k) {
      starts.Append(axes_[k].length, k == stored_.axis ? stored_.count : 1,
                    {axes_[k].dst, axes_[k].src});
    }
    return starts;
  }

  ck::RunPositions positions() const {
    ck::RunPositions positions;
    for (std::size_t k = 0; k <= stored_.axis; ++k) {
      positions.Append(k == stored_.axis ? stored_.count : axes_[k].length, 1,
                       {static_cast<ck::index_t>(axes_[k].src)});
    }
    return positions;
  }

  /// The passes through shared memory that the first warp needs to fetch one item for each lane.
  double count_wavefronts() const {
    const auto starts = run_starts();
    const auto places = positions();
    const int64_t per_run = stored_.bytes / instance_.store_bytes;
    const int64_t width = instance_.store_bytes / tile_.item;
    // Wide items are served a half or a quarter of the warp at a time.
    const int64_t unit = std::max<int64_t>(tile_.item, 4), banks = 128 / unit;
    std::array<std::array<int64_t, kWarp>, kWarp> words;
    std::array<int, kWarp> counts{};
    for (int64_t lane = 0; lane < banks; ++lane) {
      const int64_t word = (starts(lane / per_run)[ck::Number<1>{}] +
                            places(lane % per_run * width)[ck::Number<0>{}]) /
                           unit;
      auto& in_bank = words[word % banks];
      int& count = counts[word % banks];
      if (std::find(in_bank.begin(), in_bank.begin() + count, word) == in_bank.begin() + count) {
        in_bank[count++] = word;
      }
    }
    return std::ranges::max(counts) * fewest_wavefronts();
  }

 private:
  int64_t fewest_wavefronts() const { return std::max<int64_t>(tile_.item / 4, 1); }

  const Tile& tile_;
  const Instance& instance_;
  const StoredRuns& stored_;
  Axes axes_;
  int64_t bytes_ = 0;
};

void share_among(ck::TileRuns& runs, int64_t bytes, int64_t threads_per_run, int64_t threads) {
  runs.bytes = bytes;
  runs.threads_per_run = ck::Divisor<ck::index_t>(threads_per_run);
  runs.runs_per_pass = threads / threads_per_run;
}

/// Orders the tiles so that those which run at the same time lie together on both sides.
ck::TileOrigins order_tiles(const Layout& layout, const Tiler& tiler, const Tile& tile) {
  ck::TileOrigins tiles;
  std::vector<int> order = tiler.order(1 == 2 ? &Axis::src : &Axis::dst);
  if (1 == 1) {
    order.clear();
    int64_t src_run = tile.shape.src.bytes, dst_run = tile.shape.dst.bytes;
    std::vector<bool> done(layout.axes.size());
    for (std::size_t k = 0; k < done.size(); ++k)
      done[k] = tile.axes[k].length == layout.axes[k].length;
    auto next = [&](Side side) {
      return std::ranges::find_if(tiler.order(side), [&](int k) { return !done[k]; });
    };
    while (next(&Axis::dst) != tiler.order(&Axis::dst).end()) {
      const int s = *next(&Axis::src), d = *next(&Axis::dst);
      const int k = order.empty() || dst_run <= 2 * src_run ? d : s;
      if (k == s) src_run = std::abs(layout.axes[k].src) * layout.axes[k].length;
      if (k == d) dst_run = layout.axes[k].dst * layout.axes[k].length;
      done[k] = true;
      order.push_back(k);
    }
  }
  for (const int k : order) {
    const Axis& axis = layout.axes[k];
    tiles.Append(axis.length, tile.axes[k].length, {axis.src, axis.dst});
  }
  return tiles;
}

struct Candidate {
  std::int32_t instance;
  LdsArgument argument;
  double wavefronts;
};

std::optional<Candidate> make_candidate(const Layout& layout, const Tile& tile, std::int32_t row,
                                        int64_t threads) {
  const Instance& instance = instances[row];
  const auto stored = cut_runs(tile, instance, threads);
  if (!stored || tile.shape.src_runs > kMaxRuns || tile.shape.bytes / stored->bytes > kMaxRuns / 2)
    return {};
  if (tile.shape.src_runs * tile.shape.src.bytes > kMaxLdsBytes) return {};
  const LdsLayout lds(tile, instance, *stored);

  Candidate candidate{row, {{}, static_cast<std::int32_t>(threads)}, lds.count_wavefronts()};
  ck::LdsPermuteProblem& problem = candidate.argument.problem;
  problem.src_size = span_of(layout.axes, &Axis::src, tile.item);
  problem.src_tile_span = span_of(tile.axes, &Axis::src, tile.item);
  problem.lds_tile_size = lds.bytes();
  for (std::size_t k = 0; k < tile.axes.size(); ++k) {
    if (tile.shape.src.spans(k)) continue;
    problem.src_runs.starts.Append(tile.axes[k].length, 1, {tile.axes[k].src, lds.axes()[k].src});
  }
  const int64_t chunk = instance.load_bytes;
  const int64_t chunks =
      ceil_div(tile.shape.src.bytes + std::max<int64_t>(chunk - tile.src_alignment, 0), chunk);
  share_among(problem.src_runs, tile.shape.src.bytes, ceil_div(chunks, ceil_div(chunks, threads)),
              threads);
  problem.dst_runs.starts = lds.run_starts();
  share_among(problem.dst_runs, stored->bytes, stored->bytes / instance.store_bytes, threads);
  problem.dst_positions = lds.positions();
  // Runs that are a word's worth apart are aligned alike.
  auto& per_pass = problem.dst_runs.runs_per_pass;
  const int width = instance.store_bytes / tile.item;
  if (instance.ragged && per_pass % width * 4 <= per_pass) per_pass -= per_pass % width;
  if (problem.GetLdsBytes() > kMaxLdsBytes) return {};
  return candidate;
}

double cost_of(const TileShape& shape) {
  return shape.repetition * (1 + 24.0 / shape.src.bytes + 32.0 / shape.dst.bytes +
                             1000.0 / shape.bytes + shape.bytes / 300000.0);
}

}  // namespace

std::optional<Launch> plan_lds(const Layout& layout, const pyck_machine&) {
  const Tiler tiler(layout);
  Extents extents;
  double least_cost = 0;
  tiler.for_each_tile({.min_run_bytes = 32,
                       .min_tile_bytes = 4 << 10,
                       .max_tile_bytes = 32 << 10,
                       .src_granule = 32,
                       .dst_granule = 32},
                      [&](const Extents& other, const TileShape& shape) {
                        const double cost = cost_of(shape);
                        if (extents.empty() || cost < least_cost)
                          extents = other, least_cost = cost;
                      });
  const Tile tile(layout, tiler, extents);
  std::optional<Candidate> best;
  for (std::size_t row = 0; row < instances.size(); ++row) {
    const Instance& instance = instances[row];
    if (instance.kernel != Kernel::Lds || instance.item_bytes != tile.item) continue;
    const auto candidate = make_candidate(layout, tile, row, 256);
    if (!candidate) continue;
    const double cost = candidate->wavefronts * 4 / tile.item + 12.0 / instance.load_bytes +
                        4.0 / instance.store_bytes;
    if (!best || cost < least_cost) best = candidate, least_cost = cost;
  }
  if (!best) return {};
  best->argument.problem.tiles = order_tiles(layout, tiler, tile);
  return Launch{best->instance, std::make_shared<LdsArgument>(best->argument)};
}

}  // namespace pyck::cuda

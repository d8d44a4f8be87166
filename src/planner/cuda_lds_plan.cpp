#include "planner/cuda_lds_plan.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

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
  Tile(const Layout& layout, const Extents& extents, const TileShape& tile_shape)
      : item(layout.item_bytes),
        axes(with_lengths(layout.axes, extents)),
        shape(tile_shape),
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

  /// The most bytes that the chunks which cover a source run have before it.
  int64_t overhang(int64_t chunk) const { return std::max<int64_t>(chunk - src_alignment, 0); }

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
    for (int64_t per_pass = 1; per_pass <= 8 && (per_pass == 1 || inner * length > limit / 8);
         ++per_pass) {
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

/// A tile's place in shared memory. Along the axes of a source run it has the source's strides. The
/// other axes are laid out one after another, each with the padding that makes the fewest bank
/// conflicts, and with a stride congruent to the source's so that aligned chunks stay aligned.
class LdsLayout {
 public:
  LdsLayout(const Tile& tile, const Instance& instance, const StoredRuns& stored)
      : tile_(tile), chunk_(instance.load_bytes), strides_(tile.axes.size()), pads_(strides_) {
    place_first_lanes(instance, stored);
    double least_cost = lay_out();
    for (std::size_t k = 0; k < pads_.size() && conflicts_ > 1; ++k) {
      if (tile.shape.src.spans(k) || !lanes_differ(k)) continue;
      int64_t best = 0;
      for (pads_[k] = chunk_; pads_[k] < 8 * chunk_ && conflicts_ > 1; pads_[k] += chunk_) {
        if (const double cost = lay_out(); cost < least_cost) best = pads_[k], least_cost = cost;
      }
      pads_[k] = best;
      lay_out();
    }
  }

  int64_t stride(std::size_t axis) const { return strides_[axis]; }

  /// With room for the chunks that overhang the first and the last run.
  int64_t bytes() const { return round_up(bytes_ + 2 * chunk_, 16); }

  /// The most lanes that want different words of one bank when a warp gathers.
  int conflicts() const { return conflicts_; }

 private:
  // Wide items are served to half or a quarter of a warp at a time.
  int64_t bank_bytes() const { return std::max<int64_t>(tile_.item, 4); }
  int lanes() const { return 128 / bank_bytes(); }

  void place_first_lanes(const Instance& instance, const StoredRuns& stored) {
    const int per_run = stored.bytes / instance.store_bytes;
    const int width = instance.store_bytes / tile_.item;
    places_.resize(strides_.size());
    for (int lane = 0; lane < lanes(); ++lane) {
      int rest = lane % per_run * width, run = lane / per_run;
      for (std::size_t k = 0; k < places_.size() && (rest > 0 || run > 0); ++k) {
        const int length = tile_.axes[k].length;
        if (k == stored.axis) rest += std::exchange(run, 0) * stored.count;
        places_[k][lane] = rest % length;
        rest /= length;
      }
    }
  }

  bool lanes_differ(std::size_t axis) const { return std::ranges::max(places_[axis]) > 0; }

  /// Sets the strides from the pads, and returns what that layout costs.
  double lay_out() {
    bytes_ = tile_.shape.src.bytes;
    std::array<int, kWarp> offsets;
    offsets.fill(ck::kMaxLdsTileBytes);  // Strides may be negative.
    for (std::size_t k = 0; k < strides_.size(); ++k) {
      const Axis& axis = tile_.axes[k];
      if (axis.length == 1) continue;
      strides_[k] = axis.src;
      if (!tile_.shape.src.spans(k)) {
        const int64_t least = bytes_ + tile_.overhang(chunk_);
        const int64_t stride = least + ((std::abs(axis.src) - least) & (chunk_ - 1)) + pads_[k];
        strides_[k] = axis.src < 0 ? -stride : stride;
        bytes_ += stride * (axis.length - 1);
      }
      const int stride = std::clamp<int64_t>(strides_[k], -kMaxLdsBytes, kMaxLdsBytes);
      for (int lane = 0; lane < kWarp; ++lane) offsets[lane] += places_[k][lane] * stride;
    }

    std::array<int, kWarp> last_word, words{};
    last_word.fill(-1);
    const int shift = std::countr_zero(std::uint64_t(bank_bytes())), count = lanes();
    for (int lane = 0; lane < count; ++lane) {
      const int word = offsets[lane] >> shift, bank = word & (count - 1);
      words[bank] += std::exchange(last_word[bank], word) != word;
    }
    conflicts_ = std::ranges::max(words);
    return conflicts_ * (1 + 0.25 * bytes_ / tile_.shape.bytes);
  }

  const Tile& tile_;
  int64_t chunk_;
  std::vector<int64_t> strides_;
  std::vector<int64_t> pads_;
  std::vector<std::array<int, kWarp>> places_;  // of the first warp's first items, along each axis
  int64_t bytes_ = 0;
  int conflicts_ = 0;
};

/// Orders the tiles so that those which run at the same time lie together on both sides. The
/// destination comes first: its part sectors must meet in the cache.
ck::TileOrigins order_tiles(const Layout& layout, const Tiler& tiler, const Tile& tile) {
  ck::TileOrigins tiles;
  Extents covered;
  for (const Axis& axis : tile.axes) covered.push_back(axis.length);
  for (bool first = true;; first = false) {
    const TileShape shape = tiler.shape_of(covered);
    const Side side = first || shape.dst.bytes <= 2 * shape.src.bytes ? &Axis::dst : &Axis::src;
    const std::size_t k = tiler.first_cut(covered, side);
    if (k == covered.size()) return tiles;
    const Axis& axis = layout.axes[k];
    tiles.Append(axis.length, std::exchange(covered[k], axis.length), {axis.src, axis.dst});
  }
}

// The two costs below add up to the logarithm of the relative time. Their weights are a
// least-squares fit to timings of random choices on an H200, over permutes of every rank and item
// size.

double cost_of(const Tile& tile) {
  const auto& [bytes, src, dst, src_runs, repetition] = tile.shape;
  return 0.43 * std::log(repetition) + (src.bytes % 64 == 0 ? 6.0 : 8.0) / src.bytes +
         (3 + 0.72 * (32 - tile.dst_alignment)) / dst.bytes + 400.0 / bytes + bytes / 590'000.0;
}

/// One way to move a tile.
struct Choice {
  int64_t stored_runs() const {
    return tile->shape.bytes / tile->axes[stored.axis].length / (stored.bytes / stored.count) *
           ceil_div(tile->axes[stored.axis].length, stored.count);
  }

  /// The runs that the block stores at once. Those a word's worth apart are aligned alike.
  int64_t runs_per_pass() const {
    const Instance& instance = instances[row];
    const int64_t most = threads / (stored.bytes / instance.store_bytes);
    const int64_t spare = instance.ragged ? most % (instance.store_bytes / tile->item) : 0;
    return 4 * spare <= most ? most - spare : most;
  }

  double cost(const LdsLayout& lds) const {
    const Instance& instance = instances[row];
    const double per_word = 4.0 / std::min<int64_t>(tile->item, 4);
    const double idle = double(ceil_div(stored_runs(), runs_per_pass())) * threads *
                            instance.store_bytes / tile->shape.bytes -
                        1;
    return 0.017 * std::max(0.0, lds.conflicts() * per_word - 4) + 0.002 * lds.conflicts() +
           0.025 * std::max(0.0, lds.bytes() / 128.0 / threads - 1) + 0.055 * per_word * idle +
           (instance.load_bytes == 4 ? 0.06 : 0) +
           (instance.store_bytes == 16 ? 0.028 * (per_word - 1) : 0) +
           (instance.ragged ? 2.9 * (per_word - 1) / stored.bytes : 0);
  }

  const Tile* tile;
  std::int32_t row;
  int64_t threads;
  StoredRuns stored;
};

void share_among(ck::TileRuns& runs, int64_t bytes, int64_t threads_per_run, int64_t per_pass) {
  runs.bytes = bytes;
  runs.threads_per_run = ck::Divisor<ck::index_t>(threads_per_run);
  runs.runs_per_pass = per_pass;
}

Launch make_launch(const Layout& layout, const Tiler& tiler, const Choice& choice) {
  const auto& [tile, row, threads, stored] = choice;
  const Instance& instance = instances[row];
  const LdsLayout lds(*tile, instance, stored);
  auto argument = std::make_shared<LdsArgument>();
  argument->threads = threads;
  ck::LdsPermuteProblem& problem = argument->problem;
  problem.tiles = order_tiles(layout, tiler, *tile);
  problem.src_size = span_of(layout.axes, &Axis::src, tile->item);
  problem.src_tile_span = span_of(tile->axes, &Axis::src, tile->item);
  problem.lds_tile_size = lds.bytes();

  for (std::size_t k = 0; k < tile->axes.size(); ++k) {
    const auto [length, src, dst] = tile->axes[k];
    const int64_t in_run = k < stored.axis ? length : k == stored.axis ? stored.count : 1;
    if (!tile->shape.src.spans(k)) problem.src_runs.starts.Append(length, 1, {src, lds.stride(k)});
    problem.dst_runs.starts.Append(length, in_run, {dst, lds.stride(k)});
    problem.dst_positions.Append(in_run, 1, {static_cast<ck::index_t>(lds.stride(k))});
  }
  const int64_t run_bytes = tile->shape.src.bytes, chunk = instance.load_bytes;
  const int64_t chunks = ceil_div(run_bytes + tile->overhang(chunk), chunk);
  const int64_t loaders = ceil_div(chunks, ceil_div(chunks, threads));
  share_among(problem.src_runs, run_bytes, loaders, threads / loaders);
  share_among(problem.dst_runs, stored.bytes, stored.bytes / instance.store_bytes,
              choice.runs_per_pass());
  return {row, std::move(argument)};
}

/// Calls `visit(choice, cost)` for each way to move the tile that fits in shared memory.
template <typename Visit>
void for_each_choice(const Tile& tile, Visit visit) {
  for (std::int32_t row = 0; row < std::ssize(instances); ++row) {
    const Instance& instance = instances[row];
    if (instance.kernel != Kernel::Lds || instance.item_bytes != tile.item) continue;
    for (const int64_t threads : {128, 256}) {
      const auto stored = cut_runs(tile, instance, threads);
      if (!stored) continue;
      const Choice choice{&tile, row, threads, *stored};
      const LdsLayout lds(tile, instance, *stored);
      const int64_t runs = tile.shape.src_runs + choice.stored_runs();
      const int64_t tables = sizeof(ck::RunTable::Start) * runs + 2 * kMaxRunItems + 16;
      if (runs <= kMaxRuns && lds.bytes() + tables <= kMaxLdsBytes) visit(choice, choice.cost(lds));
    }
  }
}

}  // namespace

std::optional<Launch> plan_lds(const Layout& layout) {
  // Only the most promising tiles are worth laying out.
  constexpr std::size_t kShortlist = 6;
  const Tiler tiler(layout);
  std::multimap<double, Tile> shortlist;
  auto consider = [&](const Extents& extents, const TileShape& shape) {
    if (shape.src_runs * (shape.src.bytes + 16) > kMaxLdsBytes) return;
    Tile tile(layout, extents, shape);
    const double cost = cost_of(tile);
    if (!shortlist.contains(cost)) shortlist.emplace(cost, std::move(tile));
    if (shortlist.size() > kShortlist) shortlist.erase(std::prev(shortlist.end()));
  };
  tiler.for_each_tile(
      {.min_run_bytes = 64, .min_tile_bytes = 4 << 10, .max_tile_bytes = 32 << 10, .granule = 32},
      consider);

  std::optional<Choice> best;
  double least_cost = 0;
  for (const auto& entry : shortlist) {
    if (best && entry.first >= least_cost) break;
    for_each_choice(entry.second, [&](const Choice& choice, double cost) {
      if (!best || entry.first + cost < least_cost) best = choice, least_cost = entry.first + cost;
    });
  }
  if (!best) return {};
  return make_launch(layout, tiler, *best);
}

}  // namespace pyck::cuda

#include "planner/cpu/moves.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "planner/cpu/tuning.hpp"
#include "planner/tile.hpp"

namespace pyck::cpu {
namespace {

constexpr int64_t kLane = ck::platform::kSimdLaneBytes;

using Digits = ck::TileOrigins;

Digits digits_of(const Axes& axes) {
  Digits digits;
  for (const Axis& axis : axes) digits.Append(axis.length, 1, {axis.src, axis.dst});
  return digits;
}

std::vector<ck::OffsetPair> tabulate(const Digits& digits) {
  std::vector<ck::OffsetPair> table(digits.GetSize());
  digits.ForEach([next = table.data()](const auto& offsets) mutable {
    *next++ = {offsets[ck::Number<0>{}], offsets[ck::Number<1>{}]};
  });
  return table;
}

/// The first instance of `transfer` whose size is at least `size`.
std::int32_t find_instance(Transfer transfer, int64_t size) {
  const auto found = std::ranges::find_if(
      instances, [&](Instance row) { return row.transfer == transfer && row.size >= size; });
  return found - instances.begin();
}

/// Whether the lines at these offsets, in use together, would evict each other from the first-level
/// cache before all of each had been used.
template <typename OffsetOf>
bool lines_collide(int64_t count, OffsetOf offset_of) {
  constexpr int64_t kSets = 64, kWays = 8;
  std::array<int, kSets> in_set{};
  for (int64_t i = 0; i < count; ++i) {
    const bool is_new = i == 0 || offset_of(i) / kLine != offset_of(i - 1) / kLine;
    in_set[offset_of(i) / kLine % kSets] += is_new;
  }
  return std::ranges::max(in_set) > kWays;
}

/// Axes that together are contiguous on one side.
struct Chain {
  /// Moves the axis that carries the chain on, if `rest` has one, from there to here.
  bool take_next(Axes& rest) {
    const auto next =
        std::ranges::find_if(rest, [&](const Axis& axis) { return std::abs(axis.*side) == bytes; });
    if (next == rest.end()) return false;
    // An axis that runs backwards here is walked from its other end.
    axes.push_back((*next).*side > 0 ? *next : Axis{next->length, -next->src, -next->dst});
    bytes *= next->length;
    rest.erase(next);
    return true;
  }

  Side side;
  int64_t bytes;
  Axes axes = {};
};

/// Makes a table of fewer than 16 bytes' offsets into two halves that overlap. Returns the position
/// at which the second starts.
int64_t overlap_halves(std::vector<int64_t>& starts) {
  constexpr int64_t kHalf = kLane / 2;
  const int64_t second = std::min<int64_t>(starts.size() - kHalf, kHalf);
  const std::vector<int64_t> repeated(starts.begin() + second, starts.begin() + kHalf);
  starts.insert(starts.begin() + kHalf, repeated.begin(), repeated.end());
  return second;
}

/// For a matrix whose sides are at least `least_bytes`: a lane, or half a lane of single bytes.
std::optional<std::int32_t> plan_transpose(int64_t item, int64_t least_bytes, Axes rest,
                                           ck::TileMoves& moves, TableStore& tables) {
  if (item >= kLane || !std::has_single_bit(std::uint64_t(item))) return {};
  Chain row{&Axis::src, item}, column{&Axis::dst, item};
  for (Chain* chain : {&row, &column}) {
    while (chain->bytes < least_bytes) {
      if (!chain->take_next(rest)) return {};
    }
  }
  // Wide vectors hold several lanes of a column, so columns have the first claim on what is left.
  while (column.bytes < 4 * kLane && column.take_next(rest)) continue;
  while (row.bytes < column.bytes ? row.take_next(rest) || column.take_next(rest)
                                  : column.take_next(rest) || row.take_next(rest)) {
  }

  auto rows = offsets_of(column.axes, &Axis::src), columns = offsets_of(row.axes, &Axis::dst);
  const bool in_halves = std::min(row.bytes, column.bytes) < kLane;
  if (in_halves) moves.second_half = {overlap_halves(columns), overlap_halves(rows)};
  moves.row_starts = tables.keep(std::move(rows));
  moves.column_starts = tables.keep(std::move(columns));
  moves.steps = tables.keep(tabulate(digits_of(rest)));
  if (in_halves) return find_instance(Transfer::TransposeInHalves, item);

  auto collide = [&](const ck::Table<int64_t>& starts) {
    return lines_collide(std::min<int64_t>(starts.size, kLine / item),
                         [&](int64_t i) { return starts[i]; });
  };
  const bool along_rows = item < 8 && collide(moves.row_starts) && !collide(moves.column_starts);
  return find_instance(along_rows ? Transfer::TransposeAlongRows : Transfer::Transpose, item);
}

/// A stretch of the destination whose shuffles serve for the whole tile: all of the axes before
/// `axis`, and `count` positions of that one.
struct Pattern {
  std::size_t axis;
  int64_t count;
};

/// The pattern that leaves the least of its vectors, and of the tile, to be written twice.
std::optional<Pattern> choose_pattern(const Axes& tile) {
  constexpr int64_t kMaxPatternBytes = 512;
  std::optional<Pattern> best;
  double least_cost = 0;
  int64_t inner = 1, src_span = 1;
  for (std::size_t k = 0; k < tile.size() && tile[k].dst == inner; ++k) {
    const int64_t length = tile[k].length, src_stride = std::abs(tile[k].src);
    const int64_t fewest = std::max<int64_t>(2, ceil_div(kLane, inner));
    for (int64_t count = fewest; count <= std::min(length, kMaxPatternBytes / inner); ++count) {
      if (src_span + src_stride * (count - 1) < kLane) continue;
      const int64_t bytes = inner * count;
      const double cost =
          double(round_up(bytes, kLane)) / bytes * round_up(length, count) / length +
          0.25 * bytes / kMaxPatternBytes;
      if (!best || cost < least_cost) best = Pattern{k, count}, least_cost = cost;
      if (best && least_cost < 1 + 0.25 * bytes / kMaxPatternBytes) return best;
    }
    inner *= length;
    src_span += src_stride * (length - 1);
  }
  return best;
}

/// The fewest loads, all within [0, span), that hold the 16 bytes at `offsets`.
std::vector<ck::ShuffleSource> cover(const int64_t* offsets, int64_t span) {
  std::array<std::pair<int64_t, int>, kLane> bytes;
  for (int k = 0; k < kLane; ++k) bytes[k] = {offsets[k], k};
  std::ranges::sort(bytes);

  std::vector<ck::ShuffleSource> sources;
  for (const auto& [offset, place] : bytes) {
    if (sources.empty() || offset >= sources.back().offset + kLane) {
      sources.push_back({std::min(offset, span - kLane), {}});
      std::ranges::fill(sources.back().selectors, ck::ShuffleSource::kFromAnotherSource);
    }
    sources.back().selectors[place] = offset - sources.back().offset;
  }
  return sources;
}

std::optional<std::int32_t> plan_shuffle(const Axes& tile, ck::TileMoves& moves,
                                         TableStore& tables) {
  const auto pattern = choose_pattern(tile);
  if (!pattern) return {};
  Axes inside(tile.begin(), tile.begin() + pattern->axis + 1);
  inside.back().length = pattern->count;
  const auto offsets = offsets_of(inside, &Axis::src);
  const int64_t bytes = offsets.size(), span = span_of(inside, &Axis::src, 1);

  std::vector<int64_t> starts;
  std::vector<std::vector<ck::ShuffleSource>> covers;
  std::size_t most_sources = 0;
  for (int64_t start = 0; start < bytes; start += kLane) {
    starts.push_back(std::min(start, bytes - kLane));
    covers.push_back(cover(&offsets[starts.back()], span));
    most_sources = std::max(most_sources, covers.back().size());
  }
  const std::int32_t instance = find_instance(Transfer::Shuffle, most_sources);
  std::vector<ck::ShuffleSource> all_sources;
  for (auto& sources : covers) {
    sources.resize(instances[instance].size, sources.back());  // A repeat changes nothing.
    all_sources.insert(all_sources.end(), sources.begin(), sources.end());
  }

  // In the source's order, so that consecutive steps read the same cache lines.
  Digits steps;
  for (const std::size_t k : fastest_first(tile, &Axis::src)) {
    if (k < pattern->axis) continue;
    steps.Append(tile[k].length, k == pattern->axis ? pattern->count : 1,
                 {tile[k].src, tile[k].dst});
  }
  moves.steps = tables.keep(tabulate(steps));
  moves.vector_starts = tables.keep(std::move(starts));
  moves.sources = tables.keep(std::move(all_sources));
  return instance;
}

std::int32_t plan_blocks(int64_t block, Axes rest, ck::TileMoves& moves, TableStore& tables) {
  moves.block_bytes = block;
  moves.block_count = 1;
  if (!rest.empty()) {
    // The inner loop takes the fastest axis that is long enough to pay for starting it: the
    // destination's, unless the source lines that it crosses would collide.
    auto find_inner = [&] {
      const auto found =
          std::ranges::find_if(rest, [](const Axis& axis) { return axis.length >= 8; });
      return found != rest.end() ? found : std::ranges::max_element(rest, {}, &Axis::length);
    };
    auto inner = find_inner();
    if (block < kLine &&
        lines_collide(
            std::min(inner->length, kLine), [&](int64_t i) { return i * std::abs(inner->src); })) {
      std::ranges::sort(rest, {},
                        [](const Axis& axis) { return std::pair(std::abs(axis.src), axis.dst); });
      inner = find_inner();
    }
    moves.block_count = inner->length;
    moves.block_stride = {inner->src, inner->dst};
    moves.first_block = {std::max<int64_t>(-inner->src, 0) * (inner->length - 1), 0};
    rest.erase(inner);
  }
  moves.steps = tables.keep(tabulate(digits_of(rest)));
  const int64_t chunk = std::bit_floor(std::uint64_t(block));
  return find_instance(Transfer::Blocks, std::min<int64_t>(chunk, instances.back().size));
}

}  // namespace

std::int32_t plan_moves(Axes tile, ck::TileMoves& moves, TableStore& tables) {
  std::erase_if(tile, [](const Axis& axis) { return axis.length == 1; });
  const bool has_block = !tile.empty() && tile[0].src == 1 && tile[0].dst == 1;
  const int64_t block = has_block ? tile[0].length : 1;
  const Axes rest(tile.begin() + has_block, tile.end());

  // A broadcast along the destination's rows: see ThreadwiseTileTransfer_Blocks.
  const bool is_splat = !rest.empty() && rest[0].src == 0 && rest[0].dst == block &&
                        rest[0].length >= 8 && block * rest[0].length >= 2 * kLane;
  if (is_splat) return plan_blocks(block, rest, moves, tables);
  if (const auto instance = plan_transpose(block, kLane, rest, moves, tables)) return *instance;
  const auto shuffle = block < kLane / 2 ? plan_shuffle(tile, moves, tables) : std::nullopt;
  if (block == 1 && (!shuffle || instances[*shuffle].size >= kSlowShuffleSources)) {
    if (const auto instance = plan_transpose(1, kLane / 2, rest, moves, tables)) return *instance;
  }
  if (shuffle) return *shuffle;
  return plan_blocks(block, rest, moves, tables);
}

}  // namespace pyck::cpu

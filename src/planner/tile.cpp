#include "planner/tile.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace pyck {
namespace {

/// Whether an axis of this stride carries on a run that is `bytes` long so far.
bool carries_on(Side side, int64_t stride, int64_t bytes) {
  // Memory is fetched in units at least this large, so a shorter gap comes for free.
  constexpr int64_t kFreeGap = 16;
  return side == &Axis::dst ? stride == bytes : std::abs(stride) < bytes + kFreeGap;
}

/// A length near `wanted` that cuts `length` into equal parts, but for rounding up to `multiple`.
int64_t even_share(int64_t length, int64_t wanted, int64_t multiple) {
  const int64_t parts = std::max<int64_t>(1, (length + wanted / 2) / wanted);
  const int64_t share = ceil_div(length, parts);
  // Rounding the parts up as well keeps a long axis at exactly the length wanted.
  const int64_t rounded = round_up(ceil_div(length, ceil_div(length, wanted)), multiple);
  return std::min(length, parts < 8 ? round_up(share, multiple) : rounded);
}

}  // namespace

int64_t count_of(const Extents& extents) {
  return std::reduce(extents.begin(), extents.end(), int64_t{1}, std::multiplies{});
}

std::vector<int> fastest_first(const Axes& axes, Side side) {
  std::vector<int> order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int k) { return std::pair(std::abs(axes[k].*side), k); });
  return order;
}

Extents lengths_of(const Axes& axes) {
  Extents lengths(axes.size());
  std::ranges::transform(axes, lengths.begin(), &Axis::length);
  return lengths;
}

Axes with_lengths(Axes axes, const Extents& extents) {
  for (std::size_t k = 0; k < axes.size(); ++k) axes[k].length = extents[k];
  return axes;
}

Tiler::Tiler(const Layout& layout)
    : layout_(layout),
      src_order_(fastest_first(layout.axes, &Axis::src)),
      dst_order_(fastest_first(layout.axes, &Axis::dst)) {}

Run Tiler::run_of(const Extents& extents, Side side) const {
  Run run{layout_.item_bytes, 0};
  for (const int k : order(side)) {
    if (extents[k] == 1) continue;
    const int64_t stride = layout_.axes[k].*side;
    if (!carries_on(side, stride, run.bytes)) break;
    run.bytes += std::abs(stride) * (extents[k] - 1);
    run.axes |= std::uint64_t{1} << k;
  }
  return run;
}

TileShape Tiler::shape_of(const Extents& extents) const {
  TileShape shape{layout_.item_bytes, run_of(extents, &Axis::src), run_of(extents, &Axis::dst), 1,
                  1};
  for (std::size_t k = 0; k < extents.size(); ++k) {
    if (extents[k] == 1) continue;
    const int64_t length = layout_.axes[k].length;
    shape.bytes *= extents[k];
    if (!shape.src.spans(k)) shape.src_runs *= extents[k];
    if (extents[k] < length) shape.repetition *= double(round_up(length, extents[k])) / length;
  }
  return shape;
}

void Tiler::grow_run(Extents& extents, Side side, int64_t bytes, int64_t granule) const {
  // Overlapping windows multiply a tile's size while they only add to its run.
  constexpr int64_t kMaxRepeats = 64;
  int64_t run = layout_.item_bytes, moved = run;
  for (const int k : order(side)) {
    const Axis& axis = layout_.axes[k];
    const int64_t stride = std::abs(axis.*side);
    if (stride == 0) continue;
    if (run >= bytes || !carries_on(side, stride, run)) return;

    const int64_t wanted =
        std::min(1 + ceil_div(bytes - run, stride), ceil_div(kMaxRepeats * bytes, moved));
    int64_t multiple = granule / std::gcd(granule, stride);
    while (multiple > wanted) multiple /= 2;
    extents[k] = std::max(extents[k], even_share(axis.length, wanted, multiple));
    if (extents[k] < axis.length) return;
    run += stride * (axis.length - 1);
    moved *= axis.length;
  }
}

std::size_t Tiler::first_cut(const Extents& extents, Side side) const {
  std::size_t broadcast = extents.size();
  for (const int k : order(side)) {
    if (extents[k] == layout_.axes[k].length) continue;
    if (layout_.axes[k].*side != 0) return k;
    broadcast = k;
  }
  return broadcast;
}

void Tiler::fill(Extents& extents, int64_t bytes) const {
  int64_t filled = layout_.item_bytes * count_of(extents);
  // Double the axes that are fastest on each side in turn, to keep the runs near each other.
  for (int turn = 0; filled < bytes; ++turn) {
    const std::size_t k = first_cut(extents, turn % 2 == 0 ? &Axis::dst : &Axis::src);
    if (k == extents.size()) return;
    filled /= extents[k];
    extents[k] = even_share(layout_.axes[k].length, 2 * extents[k], extents[k]);
    filled *= extents[k];
  }
}

void Tiler::for_each_tile(
    const Search& search,
    const std::function<void(const Extents&, const TileShape&)>& visit) const {
  auto runs_on = [&](Side side) {
    std::vector<Extents> found;
    // 64, 96, 128, 192, 256, ...
    for (int64_t bytes = search.min_run_bytes; bytes <= search.max_tile_bytes;
         bytes += std::bit_floor(std::uint64_t(bytes)) / 2) {
      Extents extents(layout_.axes.size(), 1);
      grow_run(extents, side, bytes, search.granule);
      if (found.empty() || extents != found.back()) found.push_back(std::move(extents));
    }
    return found;
  };
  const auto src_runs = runs_on(&Axis::src);
  const auto dst_runs = runs_on(&Axis::dst);

  Extents extents(layout_.axes.size());
  bool visited = false;
  for (const Extents& src : src_runs) {
    for (const Extents& dst : dst_runs) {
      int64_t bytes = layout_.item_bytes;
      for (std::size_t k = 0; k < extents.size(); ++k)
        bytes *= extents[k] = std::max(src[k], dst[k]);
      if (visited && bytes > search.max_tile_bytes) break;
      if (bytes < search.min_tile_bytes) {
        if (&src != &src_runs.back() || &dst != &dst_runs.back()) continue;
        fill(extents, search.min_tile_bytes);
      }
      visit(extents, shape_of(extents));
      visited = true;
    }
  }
}

}  // namespace pyck

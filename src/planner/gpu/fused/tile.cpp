#include "planner/gpu/fused/tile.hpp"

#include <algorithm>
#include <bit>

#include "planner/gpu/fused/kernel.hpp"
#include "planner/gpu/tuning.hpp"

namespace pyck::fused {
namespace {

using ck::TileRoute;

void lay_out_lds(const Pass& pass, const TileShape& shape, TileCover& cover) {
  cover.staging.resize(pass.values.size());
  for (std::size_t v = 0; v < pass.values.size(); ++v) {
    if (shape.uses[v].route != TileRoute::Staged) continue;
    const Value& value = pass.values[v];
    const int64_t item = value.bytes(), stride = value.form.strides[shape.q];
    int64_t pitch, chunks, bytes;
    if (value.writes()) {
      const int64_t row = cover.width * item;
      const bool is_one_run = cover.p_tiles == 1 && stride == row;
      pitch = row + ((stride - row) & (kChunk - 1));
      chunks = 2 * ceil_div((is_one_run ? cover.rows() : 1) * row, kSector);
      bytes = cover.rows() * pitch + kChunk;
    } else {
      chunks = ceil_div(cover.rows() * item + kChunk - item, kChunk);
      pitch = (chunks | 1) * kChunk;  // Neighbouring columns then start in different banks.
      bytes = ck::staged_column_start(cover.width, pitch, cover.width);
    }
    cover.staging[v].lds = cover.lds_bytes;
    cover.staging[v].pitch = pitch;
    cover.staging[v].chunks_per_run = ck::Divisor<ck::index_t>(chunks);
    cover.lds_bytes += round_up(bytes, kChunk);
  }
}

/// With tiles that are about `width` wide.
std::optional<TileCover> cover_for(const Pass& pass, const TileShape& shape, int64_t width) {
  const int64_t p_length = count_before(pass, shape.q), q_length = pass.lengths[shape.q];
  const auto first_write = std::ranges::find_if(pass.values, &Value::writes);
  const int64_t sector_items = kSector / first_write->bytes();
  // A second store might replace what the overlap reads.
  const bool overlaps = std::ranges::count_if(pass.values, &Value::writes) == 1 &&
                        shape.uses[first_write - pass.values.begin()].route == TileRoute::Staged;
  const int64_t overlap = overlaps ? sector_items : 0;

  TileCover cover{};
  cover.p_length = cover.width = cover.p_advance = p_length;
  cover.p_tiles = 1;
  if (p_length > std::min<int64_t>(width + width / 2, ck::kMaxTileThreads)) {
    if (width <= overlap) return {};
    const int64_t tiles = ceil_div(p_length - overlap, width - overlap);
    cover.p_advance = round_up(ceil_div(p_length - overlap, tiles), sector_items);
    cover.width = cover.p_advance + overlap;
    cover.p_tiles = ceil_div(p_length - overlap, cover.p_advance);
  }
  const int64_t threads = cuda::kTileThreads;
  const int64_t most_bands = std::max<int64_t>((threads + threads / 8) / cover.width, 1);
  const int64_t most_rows = count_band_rows(pass, shape);
  cover.q_tiles =
      ceil_div(q_length, std::min(most_bands, ck::kMaxTileThreads / cover.width) * most_rows);
  const int64_t rows = ceil_div(q_length, cover.q_tiles);
  cover.bands = ceil_div(rows, most_rows);
  cover.band_rows =
      std::min({round_up(ceil_div(rows, cover.bands), shape.unrolled_rows), most_rows, q_length});
  cover.q_tiles = ceil_div(q_length, cover.rows());
  lay_out_lds(pass, shape, cover);

  const int64_t reach =
      (ck::kMaxTileReach - kSector) / (cover.rows() + shape.unrolled_rows + kMaxHalo);
  const bool is_near = std::ranges::all_of(pass.values, [&](const Value& value) {
    return !value.has_form() || std::abs(value.form.strides[shape.q]) < reach;
  });
  const int64_t blocks = pass.count() / p_length / q_length * cover.p_tiles * cover.q_tiles;
  if (!is_near || cover.lds_bytes > cuda::kMaxTileLdsBytes || !fits_32_bits(blocks) ||
      !fits_32_bits(2 * std::max(p_length, q_length)))
    return {};
  return cover;
}

double cost_of(const Pass& pass, const TileShape& shape, const TileCover& cover) {
  const std::vector<bool> varies = find_varying(pass, shape);
  const Lengths extents = extents_of(pass, shape.q, cover.width, cover.rows());
  double of_thread = cuda::kColumnCost, lines_of_tile = 0;
  for (int v = 0; v < std::ssize(pass.values); ++v) {
    const Value& value = pass.values[v];
    const TileShape::Use& use = shape.uses[v];
    if (use.leader != v) continue;
    double each = work_of(value) + (value.has_form() ? 2 : 0);
    if (value.is_access()) {
      Lengths touched = extents;
      touched[shape.q] += use.halo;
      lines_of_tile += count_granules(value, touched, kLineBytes);
      const double lines =
          use.route == TileRoute::Staged ? 2 : lines_of_a_warp(pass, value, shape.q);
      each += cuda::kWarpLineCost * (lines + (cover.bands > 1 ? double{kWarp} / cover.width : 0));
    }
    of_thread += each * ceil_div(cover.band_rows, shape.unrolled_rows) *
                 (varies[v] ? shape.unrolled_rows + use.halo : 1);
  }
  const double of_tile = of_thread * cover.threads() + lines_of_tile * cuda::kTileLineCost;
  return of_tile * cover.p_tiles / cover.p_length * cover.q_tiles / pass.lengths[shape.q];
}

struct CostedCover {
  TileCover cover;
  double cost;
};

std::optional<CostedCover> best_cover(const Pass& pass, const TileShape& shape) {
  std::optional<CostedCover> best;
  for (int64_t width = cuda::kTileThreads; width >= kWarp; width /= 2) {
    auto cover = cover_for(pass, shape, width);
    if (!cover) continue;
    const double cost = cost_of(pass, shape, *cover);
    if (!best || cost < best->cost) best = {std::move(*cover), cost};
  }
  return best;
}

/// Cuts an axis into rows of `inner` positions, and then a last, shorter one if any are left.
std::vector<Pass> split(const Pass& pass, std::size_t axis, int64_t inner) {
  const int64_t rest = pass.lengths[axis] % inner, whole = pass.lengths[axis] - rest;
  std::vector<Pass> parts;
  auto add = [&](int64_t begin, int64_t length, int64_t row) {
    if (length == 0) return;
    parts.emplace_back(pass).narrow_axis(axis, begin, length);
    parts.back().split_axis(axis, row);
  };
  add(0, whole, inner);
  add(whole, rest, rest);
  return parts;
}

/// A way to see a pass as a stack of matrices.
struct Arrangement {
  std::vector<Pass> parts_of(const Pass& pass) const {
    std::vector<Pass> parts = inner == 0 ? std::vector{pass} : split(pass, split_axis, inner);
    for (Pass& part : parts) {
      if (!order.empty()) part.keep_axes(order);
    }
    return parts;
  }

  std::size_t q;
  int64_t inner = 0;  ///< if it is not 0, `split_axis` is first cut into rows of that length
  std::size_t split_axis = 0;
  std::vector<int> order = {};  ///< of the axes, after that
};

/// The axes, but for the first, along which a main load is contiguous.
std::vector<int> find_transposed_axes(const Pass& pass) {
  std::vector<int> axes;
  for (int k = 1; k < std::ssize(pass.lengths); ++k) {
    const auto runs_along = [&](const Value* access) {
      return access->form.strides[k] == access->bytes();
    };
    if (std::ranges::any_of(pass.main_accesses(), runs_along)) axes.push_back(k);
  }
  return axes;
}

/// Those with an inner axis for columns come first.
std::vector<Arrangement> list_arrangements(const Pass& pass) {
  const std::size_t rank = pass.lengths.size();
  std::vector<Arrangement> found;
  for (std::size_t q = 1; q < rank; ++q) found.push_back({q});
  for (std::size_t k = 0; k < rank && count_before(pass, k) < kWarp; ++k) {
    const int64_t inner = std::bit_floor<std::uint64_t>(cuda::kTileThreads / count_before(pass, k));
    if (pass.lengths[k] >= 2 * inner) found.push_back({k + 1, inner, k});
  }
  // With three layouts, a row is a short stretch of the first axis by one of a second.
  const std::vector<int> transposed = find_transposed_axes(pass);
  if (transposed.size() < 2) return found;
  const int64_t inner = std::max<int64_t>(2 * kSector / pass.main_accesses()[0]->bytes(), 16);
  if (pass.lengths[0] >= 2 * inner) {
    std::vector order{0, transposed[0] + 1, transposed[1] + 1};
    for (int k = 1; k <= static_cast<int>(rank); ++k) {
      if (std::ranges::count(order, k) == 0) order.push_back(k);
    }
    found.push_back({2, inner, 0, std::move(order)});
  }
  return found;
}

}  // namespace

std::optional<Tiling> choose_tiling(Pass pass, const std::vector<Placement>& placements) {
  pass.drop_unit_axes();
  const std::size_t rank = pass.lengths.size();
  if (rank == 0 || rank + 2 > ck::kMaxTileDigits) return {};

  // The outer axis is often a batch, whose length should not change the source. So the shape is
  // chosen as if that axis were long, unless it is short in a job that is large all the same.
  Pass model = pass;
  constexpr int64_t kLong = 1 << 12;
  if (pass.lengths.back() >= cuda::kMaxUnrolledRows ||
      (pass.count() < cuda::kMinItemsToCompile && !pass.is_one_of_many))
    model.lengths.back() = kLong * (rank == 1 ? kLong : 1);

  Tiling tiling;
  std::optional<Arrangement> best;
  double least_cost = 0;
  for (Arrangement& arrangement : list_arrangements(model)) {
    const Pass main = arrangement.parts_of(model)[0];
    TileShape shape = shape_for(main, placements, arrangement.q, arrangement.inner == 0);
    const auto covered = best_cover(main, shape);
    // An inner axis keeps a block's addresses together, so an outer one must be clearly better.
    if (!covered || (best && covered->cost * 1.05 >= least_cost)) continue;
    tiling.shape = std::move(shape), best = std::move(arrangement), least_cost = covered->cost;
  }
  if (!best) return {};

  if (best->inner != 0 && pass.count() < cuda::kMinItemsToSplit)
    best->inner = pass.lengths[best->split_axis];
  for (Pass& part : best->parts_of(pass)) {
    auto covered = best_cover(part, tiling.shape);
    if (!covered) return {};
    tiling.parts.push_back({std::move(part), std::move(covered->cover)});
  }
  return tiling;
}

std::optional<std::size_t> find_urgent_axis(const TileShape& shape, const Tiling::Part& part) {
  const auto& [pass, cover] = part;
  const Lengths extents = extents_of(pass, shape.q, cover.width, cover.rows());
  std::optional<std::size_t> urgent;
  double most = 1.1 * cover.width * cover.rows();  // in items
  for (const Value* access : pass.main_accesses()) {
    std::optional<std::size_t> next;  // The axis that goes on where the tile's runs end.
    for (std::size_t k = 0; k < extents.size(); ++k) {
      const auto stride = [&](std::size_t axis) { return std::abs(access->form.strides[axis]); };
      if (stride(k) != 0 && extents[k] < pass.lengths[k] && (!next || stride(k) < stride(*next)))
        next = k;
    }
    const double fetched =
        count_granules(*access, extents, 2 * kSector) * 2 * kSector / access->bytes();
    if (!access->writes() && next && *next >= shape.q && fetched > most)
      urgent = next, most = fetched;
  }
  return urgent;
}

}  // namespace pyck::fused

#include "planner/gpu/fused/tile_shape.hpp"

#include "planner/fused/launches.hpp"
#include "planner/gpu/fused/kernel.hpp"
#include "planner/gpu/tuning.hpp"

namespace pyck::fused {
namespace {

using ck::TileRoute;
using Kind = Value::Kind;

bool is_dense_before(const Pass& pass, const Value& access, std::size_t q) {
  for (std::size_t k = 0; k < q; ++k) {
    if (access.form.strides[k] != access.bytes() * count_before(pass, k)) return false;
  }
  return true;
}

TileRoute route_of(const Pass& pass, const Value& value, std::size_t q) {
  if (value.writes()) return TileRoute::Direct;
  if (value.form.strides[q] == 0) return TileRoute::Once;
  const bool is_transposed = value.kind == Kind::Load && value.form.strides[q] == value.bytes() &&
                             lines_of_a_warp(pass, value, q) > cuda::kMaxDirectLines;
  return is_transposed ? TileRoute::Staged : TileRoute::Direct;
}

/// Has each direct load that lies a few rows below another take its items from that one.
void share_taps(const Pass& pass, TileShape& shape) {
  std::vector<int> taps;
  for (int v = 0; v < std::ssize(pass.values); ++v) {
    if (pass.values[v].kind == Kind::Load && shape.uses[v].route == TileRoute::Direct)
      taps.push_back(v);
  }
  std::ranges::stable_sort(taps, {}, [&](int v) {
    const LinearForm& form = pass.values[v].form;
    return form.strides[shape.q] > 0 ? form.base : -form.base;
  });
  for (auto tap = taps.begin(); tap != taps.end(); ++tap) {
    const Value& value = pass.values[*tap];
    const int64_t stride = value.form.strides[shape.q];
    for (auto above = taps.begin(); above != tap; ++above) {
      const Value& other = pass.values[*above];
      TileShape::Use& leader = shape.uses[*above];
      const int64_t distance = value.form.base - other.form.base, down = distance / stride;
      if (leader.leader != *above || other.slot != value.slot || other.type != value.type ||
          other.form.strides != value.form.strides || distance % stride != 0 ||
          down > std::min(leader.halo + 2, kMaxHalo))
        continue;
      shape.uses[*tap] = {TileRoute::Direct, *above, static_cast<int>(down)};
      leader.halo = down;
      break;
    }
  }
}

/// What a thread does at each row of its column.
struct RowWork {
  RowWork(const Pass& pass, const TileShape& shape) {
    const std::vector<bool> varies = find_varying(pass, shape);
    for (int v = 0; v < std::ssize(pass.values); ++v) {
      const Value& value = pass.values[v];
      const TileShape::Use& use = shape.uses[v];
      if (varies[v]) instructions += work_of(value);
      if (!value.is_access() || use.leader != v || use.route == TileRoute::Once) continue;
      loads += !value.writes();
      bytes += value.bytes();
      (value.writes() ? written_words : read_words) += ceil_div(value.bytes(), 4);
      if (use.route == TileRoute::Staged) staged_bytes += value.bytes();
    }
  }

  int64_t instructions = 0, loads = 0, bytes = 0, staged_bytes = 0;
  int64_t read_words = 0, written_words = 0;
};

/// Stores that split sectors are gathered in shared memory, if the threads have time to spare.
void stage_stores(const Pass& pass, const std::vector<Placement>& placements, TileShape& shape) {
  const RowWork work(pass, shape);
  if (work.loads > cuda::kMaxLoadsToStageStores) return;
  for (std::size_t v = 0; v < pass.values.size(); ++v) {
    const Value& value = pass.values[v];
    const int most = value.bytes() < 4 ? cuda::kMaxWorkToStageStores : cuda::kMaxWorkToStageWords;
    if (value.kind == Kind::Store && work.instructions <= most * work.bytes &&
        is_dense_before(pass, value, shape.q) &&
        alignment_of(value, placements, (std::uint64_t{1} << shape.q) - 1) < kSector)
      shape.uses[v].route = TileRoute::Staged;
  }
}

/// As many rows as a thread's share of shared memory holds. With none in use, short columns keep
/// the blocks that run together close in memory.
int64_t count_most_rows(const RowWork& work) {
  const int64_t rows = work.staged_bytes > 0 ? cuda::kLdsBytesPerThread / work.staged_bytes
                                             : cuda::kBandBytes / std::max<int64_t>(work.bytes, 1);
  return std::clamp<int64_t>(rows, 1, cuda::kMaxBandRows);
}

/// As many rows as fit in registers, and in a kernel that compiles quickly.
int count_unrolled_rows(const RowWork& work) {
  const int64_t words = std::max<int64_t>({work.read_words, work.written_words, 1});
  const int64_t rows =
      std::min<int64_t>({cuda::kMaxUnrolledRows, cuda::kTileRegisters / words,
                         cuda::kMaxBoxWork / work.instructions, count_most_rows(work)});
  return std::max<int64_t>(rows, 1);
}

}  // namespace

std::vector<bool> find_varying(const Pass& pass, const TileShape& shape) {
  std::vector<bool> varies;
  for (const Value& value : pass.values) {
    varies.push_back(shape.uses[varies.size()].route != TileRoute::Once || value.writes() ||
                     std::ranges::any_of(value.operands, [&](int v) { return varies[v]; }));
  }
  return varies;
}

int64_t count_band_rows(const Pass& pass, const TileShape& shape) {
  return std::max<int64_t>(count_most_rows(RowWork(pass, shape)) / shape.unrolled_rows, 1) *
         shape.unrolled_rows;
}

TileShape shape_for(const Pass& pass, const std::vector<Placement>& placements, std::size_t q,
                    bool shares_taps) {
  TileShape shape{q, 1, {}};
  for (const Value& value : pass.values) {
    shape.uses.push_back({value.has_form() ? route_of(pass, value, q) : TileRoute::Once,
                          static_cast<int>(shape.uses.size())});
  }
  if (shares_taps) share_taps(pass, shape);
  stage_stores(pass, placements, shape);
  shape.unrolled_rows = count_unrolled_rows(RowWork(pass, shape));
  return shape;
}

}  // namespace pyck::fused

#include "planner/cpu/rows.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "planner/cpu/program.hpp"
#include "planner/cpu/tuning.hpp"
#include "planner/fused/launches.hpp"
#include "planner/fused/stages.hpp"

namespace pyck::cpu {
namespace {

using fused::Levels, fused::Pass, fused::Value;
using Kind = Value::Kind;

/// The kept axes' extents that give the largest load runs of that length, and the other main
/// accesses shorter ones.
Extents extents_for_runs(const Pass& pass, int64_t run_bytes) {
  Extents extents(pass.lengths.size(), 1);
  for (const Value* access : pass.main_accesses()) {
    const int64_t bytes = access == pass.largest_load() ? run_bytes : kOtherRunBytes;
    Tiler(against_dense(*access, pass.lengths)).grow_run(extents, &Axis::src, bytes, kLine);
  }
  for (std::size_t k = 0; k < extents.size(); ++k) extents[k] = pass.is_reduced(k) ? 1 : extents[k];
  return extents;
}

int64_t item_bytes(const Pass& pass) {
  return pass.largest_load() ? pass.largest_load()->bytes() : 8;
}

/// The values that the first reductions need, and that are quicker to keep than to compute again.
std::vector<bool> find_worth_keeping(const Pass& pass, const Levels& levels, const Extents& tile) {
  std::vector<bool> is_needed(pass.values.size());
  for (std::size_t v = is_needed.size(); v-- > 0;) {
    const Value& value = pass.values[v];
    if (value.kind == Kind::Reduce && levels.depth[v] == 1) is_needed[v] = true;
    for (const int operand : value.operands)
      is_needed[operand] = is_needed[operand] || is_needed[v];
  }
  std::vector<bool> kept = find_border(pass, is_needed);
  std::vector<int64_t> costs;  // along the dearest path
  for (const Value& value : pass.values) {
    int64_t cost = 0;
    for (const int operand : value.operands) cost = std::max(cost, costs[operand]);
    const bool is_transposed = pass.is_main(value) && tile[0] > 1 && value.form.strides[0] != 0 &&
                               value.form.strides[0] != value.bytes();
    cost += value.kind == Kind::Apply                     ? info(value.op).cost
            : value.kind == Kind::Gather || is_transposed ? kMaxRecomputedCost + 1
                                                          : 0;
    const std::size_t v = costs.size();
    kept[v] =
        kept[v] && (value.kind == Kind::Reduce || (!levels.is_row[v] && cost > kMaxRecomputedCost));
    costs.push_back(cost);
  }
  return kept;
}

/// The arithmetic on rows that can be done now, and that the items need.
std::vector<bool> find_ready_rows(const Pass& pass, const Levels& levels) {
  std::vector<bool> is_ready, has_data;
  for (const Value& value : pass.values) {
    const std::size_t v = is_ready.size();
    has_data.push_back(value.has_form() ||
                       std::ranges::any_of(value.operands, [&](int w) { return has_data[w]; }));
    is_ready.push_back(levels.is_row[v] && levels.depth[v] == 0);
  }
  std::vector<bool> ready = find_border(pass, is_ready);
  for (std::size_t v = 0; v < ready.size(); ++v)
    ready[v] = ready[v] && has_data[v] && !pass.values[v].has_form();
  if (std::ranges::count(ready, true) == 0) return ready;
  // What is stored for each row shares that work, which the last stage would do again.
  for (const Value& store : pass.values) {
    const int v = store.kind == Kind::Store ? store.operands[0] : -1;
    if (v >= 0 && is_ready[v] && has_data[v] && pass.values[v].kind == Kind::Apply) ready[v] = true;
  }
  return ready;
}

Pass with_folds(Pass pass) {
  for (Value& store : pass.values) {
    if (!store.writes() || pass.values[store.operands[0]].kind != Kind::Reduce) continue;
    const Value& reduce = pass.values[store.operands[0]];
    store = {Kind::Fold, reduce.type, reduce.op,       store.slot,
             0,          {},          reduce.operands, reduce.statistic};
  }
  pass.prune();
  return pass;
}

/// Memory idles least if the stage that takes longest asks for the next tile.
void share_out_prefetches(std::vector<Stage>& stages) {
  const auto time_of = [](const Stage& stage) {
    int64_t cost = 0;
    for (const Value& value : stage.pass.values)
      cost += value.kind == Kind::Apply ? info(value.op).cost : value.writes();
    return std::pair(cost, &stage);
  };
  for (Stage& stage : stages) {
    for (const Stage& other : stages) {
      if (time_of(other) <= time_of(stage)) continue;
      for (const Value& value : other.pass.values) {
        if (value.kind == Kind::Load) stage.cached.push_back(value);
      }
    }
  }
}

}  // namespace

void find_rows_to_share(Pass& pass) {
  if (pass.count() < kMinStagedItems) return;
  Pass trial = pass;
  for (std::size_t axes = pass.lengths.size(); axes-- > 1;) {
    trial.reduced = (std::uint64_t{1} << axes) - 1;
    if (!can_spread_over(trial.count_row_items())) continue;
    const std::vector<bool> ready = find_ready_rows(trial, Levels(trial));
    const std::vector<std::uint64_t> moving = trial.find_moving_axes();
    for (std::size_t v = 0; v < ready.size(); ++v) {
      if (!ready[v] || pass.values[v].type != DataType::Float32 || (moving[v] >> axes & 1) == 0)
        continue;
      pass.reduced = trial.reduced;
      return;
    }
  }
}

void group_reduced_axes(Pass& pass) {
  std::vector<int> order(pass.lengths.size());
  std::iota(order.begin(), order.end(), 0);
  // Short rows are folded side by side, in a transposed tile.
  const std::size_t first_kept = std::countr_one(pass.reduced);
  const bool crosses = first_kept > 0 && first_kept < order.size() &&
                       pass.lengths[first_kept] >= kMinRowItems &&
                       pass.count_row_items() <= kMaxTransposedRow &&
                       !(can_spread_over(pass.count_row_items()) && Levels(pass).has_item_stores);
  if (crosses)
    std::rotate(order.begin(), order.begin() + first_kept, order.begin() + first_kept + 1);
  std::stable_partition(order.begin() + (crosses ? 1 : std::countr_zero(pass.reduced)), order.end(),
                        [&](int k) { return pass.is_reduced(k); });
  pass.keep_axes(order);
}

Extents least_tile(const Pass& pass) {
  Extents tile;
  const int64_t row_bytes = pass.count_row_items() * item_bytes(pass);
  for (const int64_t run_bytes : {fused::kRowRunBytes, kRereadRunBytes}) {
    tile = extents_for_runs(pass, run_bytes);
    if (count_of(tile) * row_bytes <= kChunkTileBytes * 3 / 2) break;
  }
  for (std::size_t k = 0; k < tile.size(); ++k)
    tile[k] = pass.is_reduced(k) ? pass.lengths[k] : tile[k];
  return tile;
}

std::vector<Stage> cut_into_stages(Pass pass, const Extents& tile,
                                   std::vector<fused::Placement>& placements,
                                   int64_t& local_bytes) {
  const auto new_array = [&](DataType type, std::uint64_t axes) {
    const Value load = add_array(placements, type, tile, axes);
    placements.back().start = local_bytes;
    placements.back().is_per_tile = true;
    local_bytes += round_up(placements.back().offsets + load.bytes(), kLine) + kLine;
    return load;
  };
  std::vector<Stage> stages;
  const auto add = [&](Pass stage, bool is_of_rows) {
    if (stage.values.empty()) return;
    Extents extents = tile;
    for (std::size_t k = 0; k < tile.size(); ++k) {
      if (is_of_rows && stage.is_reduced(k)) stage.lengths[k] = extents[k] = 1;
    }
    stages.push_back({std::move(stage), std::move(extents)});
  };
  for (;;) {
    add(take_out(pass, find_ready_rows(pass, Levels(pass)), new_array), true);
    pass.prune();
    const Levels levels(pass);
    if (levels.most == 0) {
      add(without_writes(pass, levels.is_row, true), false);
      add(without_writes(pass, levels.is_row, false), true);
      share_out_prefetches(stages);
      return stages;
    }
    add(with_folds(take_out(pass, find_worth_keeping(pass, levels, tile), new_array)), false);
    pass.prune();
  }
}

}  // namespace pyck::cpu

pyck::fused::RowLimits pyck::fused::find_cpu_row_limits(const Pass& pass) {
  using namespace cpu;
  const auto fitting = [&](int64_t tile_bytes, int64_t run_bytes) {
    return std::max<int64_t>(
        tile_bytes / item_bytes(pass) / count_of(extents_for_runs(pass, run_bytes)), 8);
  };
  const int64_t chunk = std::min(fitting(kChunkTileBytes, kRowRunBytes), kChunkItems);
  const int64_t reread = std::min(fitting(kRereadTileBytes, kRereadRunBytes), 16 * kChunkItems);
  return {std::max(chunk + chunk / 2, Levels(pass).is_single() ? 0 : reread), chunk,
          pass.reduced == 1 && pass.lengths[0] > kMaxTransposedRow};
}

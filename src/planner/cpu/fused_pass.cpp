// Plans a pass for GridwiseBlockProgram: its tile, and the boxes that whole tiles cover.
#include <algorithm>
#include <utility>

#include "backends/cpu/instances.hpp"
#include "planner/cpu/program.hpp"
#include "planner/cpu/rows.hpp"
#include "planner/cpu/tuning.hpp"
#include "planner/fused/launches.hpp"
#include "planner/target_plans.hpp"
#include "planner/text.hpp"

namespace pyck::fused {
namespace {

using namespace cpu;
using Kind = Value::Kind;

// A thread heeds Ctrl-C only between pieces of tiles, so a piece computes at most this many values.
// That is about 10 ms of the slowest operations.
constexpr int64_t kMaxValuesPerPiece = 1 << 19;

/// Lengthens the runs of the main accesses together, for as long as the tile fits.
Extents choose_tile(const Pass& pass, const pyck_machine& machine) {
  const int64_t tile_bytes =
      std::clamp<int64_t>(machine.core_cache_bytes / 8, kMinProgramTileBytes, kMaxProgramTileBytes);
  int64_t bytes_per_item = 0;
  for (const Value& value : pass.values)
    bytes_per_item +=
        value.has_form() && (!pass.reduced || pass.is_main(value)) ? value.bytes() : 0;
  const int64_t fitting =
      std::max(kMinTileItems, tile_bytes / std::max<int64_t>(bytes_per_item, 4));
  const int64_t brief =
      std::max<int64_t>(ck::kMaxChunkItems, kMaxValuesPerPiece / std::ssize(pass.values));
  Extents best = pass.reduced ? least_tile(pass) : Extents(pass.lengths.size(), 1);
  const int64_t most = std::max(std::min(fitting, brief), count_of(best));
  if (pass.count() <= most) return pass.lengths;

  // Each access may cut one axis, and each cut doubles the number of launches.
  constexpr std::size_t kMaxOrders = 3;
  std::vector<Layout> layouts;
  std::vector<std::vector<int>> orders;
  for (const Value* access : pass.main_accesses()) {
    Layout layout = against_dense(*access, pass.lengths);
    auto order = fastest_first(layout.axes, &Axis::src);
    if (orders.size() == kMaxOrders || std::ranges::count(orders, order) > 0) continue;
    orders.push_back(std::move(order));
    layouts.push_back(std::move(layout));
  }

  for (int64_t run_bytes = 16; run_bytes <= 16 * most; run_bytes *= 2) {
    for (const Layout& layout : layouts) {
      Extents extents = best;
      Tiler(layout).grow_run(extents, &Axis::src, run_bytes, kLine);
      if (count_of(extents) <= most + most / 2) best = std::move(extents);
    }
  }
  for (std::size_t k = 0; k < best.size() && 2 * count_of(best) <= most; ++k) {
    best[k] = std::min(pass.lengths[k], best[k] * (most / count_of(best)));
  }
  return best;
}

class CpuLaunch final : public PassLaunch {
 public:
  CpuLaunch(Pass pass, const std::vector<Placement>& placements, const Planner& planner)
      : backend_(planner.backend()) {
    if (pass.reduced) {
      group_reduced_axes(pass);
    } else if (const auto accesses = pass.main_accesses(); !accesses.empty()) {
      pass.sort_axes(accesses[0]->form);
      find_rows_to_share(pass);
    }
    tile_ = choose_tile(pass, planner.machine());
    for (const Value& value : pass.values) {
      if (value.kind != Kind::Apply || value.op == Operation::IndexDivide ||
          value.op == Operation::IndexReflect)
        continue;
      const DataType type = pass.values[value.operands.back()].type;
      if (!vectorises(value.op, type)) scalar_steps_.emplace_back(value.op, type);
    }

    // What whole tiles leave over runs apart: an overlapping tile would spoil work done in place.
    std::vector boxes{pass};
    for (std::size_t k = 0; k < tile_.size(); ++k) {
      const int64_t rest = pass.lengths[k] % tile_[k], whole = pass.lengths[k] - rest;
      for (std::size_t b = 0, count = boxes.size(); rest > 0 && b < count; ++b) {
        boxes.emplace_back(Pass(boxes[b])).narrow_axis(k, whole, rest);
        boxes[b].narrow_axis(k, 0, whole);
      }
    }
    for (const Pass& box : boxes) {
      Extents tile = tile_;
      for (std::size_t k = 0; k < tile.size(); ++k) tile[k] = std::min(tile[k], box.lengths[k]);
      const int64_t work = box.work(), values_per_tile = count_of(tile) * box.values.size();
      programs_.push_back({make_stages(box, tile, placements, planner.machine()),
                           useful_threads(work),
                           static_cast<std::int32_t>(std::clamp<int64_t>(
                               kMaxValuesPerPiece / values_per_tile, 1, kMaxTilesPerPiece))});
    }
  }

  pyck_status run(char* const* arrays, const ScalarValue* scalars,
                  const pyck_queue& queue) const override {
    for (const auto& [stages, threads, tiles_per_piece] : programs_) {
      const ProgramArgument argument{&stages, arrays, scalars, threads, tiles_per_piece};
      const pyck_status status =
          backend_.run(kProgramInstance, &argument, nullptr, nullptr, &queue);
      if (status != PYCK_OK) return status;
    }
    return PYCK_OK;
  }

  std::string describe() const override {
    int64_t chains = 0, steps = 0;
    bool streams = false;
    const auto& programs = programs_[0].stages.programs;
    for (const ck::BlockProgram& program : programs) {
      chains += std::ranges::count(program.steps, ck::BlockStep::Kind::Chain, &ck::BlockStep::kind);
      steps += program.steps.size;
      streams |= program.streams || program.runs > 0;
    }
    return "GridwiseBlockProgram, tile " + as_tuple(tile_) +
           (programs.size > 1 ? " in " + std::to_string(programs.size) + " stages" : "") +
           ", chains in registers: " + std::to_string(chains) +
           ", loops: " + std::to_string(steps - chains) + ", " + backend_.name +
           (streams ? " vectors, streamed" : " vectors");
  }

  std::string describe_slow_paths() const override {
    std::string text;
    for (const auto& [op, type] : scalar_steps_) {
      text += std::string(info(op).name) + " of " + info(type).name +
              " runs item by item, since it has no vector form on the CPU\n";
    }
    return text;
  }

  int64_t held_bytes() const override {
    return tables_.bytes() + programs_.capacity() * sizeof(Part);
  }

 private:
  struct Part {
    ck::BlockStages stages;
    std::int32_t threads, tiles_per_piece;
  };

  ck::BlockStages make_stages(const Pass& box, const Extents& tile,
                              const std::vector<Placement>& placements,
                              const pyck_machine& machine) {
    if (!box.reduced)
      return {tables_.keep(std::vector{make_program(box, tile, placements, {}, machine, tables_)})};
    std::vector<Placement> with_locals = placements;
    int64_t local_bytes = 0;
    std::vector<ck::BlockProgram> programs;
    for (const auto& [pass, extents, cached] : cut_into_stages(box, tile, with_locals, local_bytes))
      programs.push_back(make_program(pass, extents, with_locals, cached, machine, tables_));
    return {tables_.keep(std::move(programs)), local_bytes};
  }

  const pyck_backend& backend_;
  Extents tile_;
  std::vector<std::pair<Operation, DataType>> scalar_steps_;  // of the caller's arithmetic
  TableStore tables_;
  std::vector<Part> programs_;
};

}  // namespace

std::unique_ptr<PassLaunch> plan_cpu_pass(Pass pass, const std::vector<Placement>& placements,
                                          const Planner& planner) {
  return std::make_unique<CpuLaunch>(std::move(pass), placements, planner);
}

}  // namespace pyck::fused

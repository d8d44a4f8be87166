// Plans a pass for GridwiseBlockProgram: the tile, and where each value lives.
#include <algorithm>
#include <stdexcept>
#include <utility>

#include "planner/cpu/moves.hpp"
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

/// A copy between a form and a dense box, as a tiler or a tile transfer sees it.
Layout against_dense(const Value& value, const std::vector<int64_t>& lengths) {
  Layout layout{.item_bytes = value.bytes(), .axes = {}};
  int64_t dense = value.bytes();
  for (std::size_t k = 0; k < lengths.size(); ++k) {
    layout.axes.push_back({lengths[k], value.form.strides[k], dense});
    dense *= lengths[k];
  }
  return layout;
}

/// Lengthens the runs of the main accesses together, for as long as the tile fits.
Extents choose_tile(const Pass& pass, const pyck_machine& machine) {
  const int64_t tile_bytes =
      std::clamp<int64_t>(machine.core_cache_bytes / 8, kMinProgramTileBytes, kMaxProgramTileBytes);
  int64_t bytes_per_item = 0;
  for (const Value& value : pass.values) bytes_per_item += value.has_form() ? value.bytes() : 0;
  const int64_t fitting =
      std::max(kMinTileItems, tile_bytes / std::max<int64_t>(bytes_per_item, 4));
  const int64_t brief = std::max(kMinBlockItems, kMaxValuesPerPiece / std::ssize(pass.values));
  const int64_t most = std::min(fitting, brief);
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

  Extents best(pass.lengths.size(), 1);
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

/// The program for a box that whole tiles cover.
class ProgramBuilder {
 public:
  ProgramBuilder(const Pass& pass, const Extents& tile, const std::vector<Placement>& placements,
                 bool prefetches, TableStore& tables)
      : pass_(pass),
        tile_(tile),
        placements_(placements),
        prefetches_(prefetches),
        in_rows_(gains_from_rows()),
        tables_(tables) {}

  ck::BlockProgram build() {
    ck::BlockProgram program;
    program.tile_items = count_of(tile_);
    if (!std::in_range<ck::index_t>(pass_.count() / program.tile_items)) {
      throw std::invalid_argument("shape " + as_tuple(pass_.lengths) +
                                  " is too large for one call: evaluate it in slices");
    }
    program.tiles = pass_.count() / program.tile_items;
    program.row_items = in_rows_ ? tile_[0] : program.tile_items;
    assign_slots(program);

    std::vector<ck::BlockPort> ports;
    std::vector<ck::BlockStep> steps;
    std::vector<ck::BlockConstant> constants;
    for (int v = 0; v < std::ssize(pass_.values); ++v) {
      const Value& value = pass_.values[v];
      if (value.has_form()) {
        ports.push_back(make_port(v));
      } else if (value.operands.empty()) {
        const bool is_scalar = value.kind == Kind::Scalar;
        constants.push_back({v, is_scalar, is_scalar ? value.slot : value.number});
      } else {
        steps.push_back(make_step(v));
      }
    }
    spread_prefetches(program, ports, steps);
    program.ports = tables_.keep(std::move(ports));
    program.steps = tables_.keep(std::move(steps));
    program.constants = tables_.keep(std::move(constants));
    return program;
  }

 private:
  /// Whether the first `axes` of a tile lie in the access's array as they would in a slot.
  bool is_dense(const Value& access, std::size_t axes) const {
    const Axes all = against_dense(access, tile_).axes;
    return std::all_of(all.begin(), all.begin() + axes,
                       [](const Axis& axis) { return axis.length == 1 || axis.src == axis.dst; });
  }

  /// Taking a tile row by row spares the copy of each access that is dense only within a row. But
  /// every step then has a short block, and an end, in each row.
  bool gains_from_rows() const {
    if (tile_.size() < 2 || tile_[0] < kMinRowItems) return false;
    return std::ranges::any_of(pass_.main_accesses(), [&](const Value* access) {
      return is_dense(*access, 1) && !is_dense(*access, tile_.size()) &&
             tile_[0] * access->bytes() >= kMinRowBytes;
    });
  }

  /// Slot v holds value v. Blocks of results share memory with those that are no longer needed.
  void assign_slots(ck::BlockProgram& program) const {
    const auto& values = pass_.values;
    std::vector<ck::BlockSlot> slots(values.size());
    std::vector<std::size_t> last_use(values.size());
    int64_t widest = 1;
    for (std::size_t v = 0; v < values.size(); ++v) {
      slots[v] = {0, static_cast<int>(values[v].bytes()),
                  values[v].has_form() && !values[v].writes()};
      widest = std::max(widest, values[v].bytes());
      for (const int operand : values[v].operands) last_use[operand] = v;
      if (values[v].kind == Kind::Store) slots[values[v].operands[0]].holds_tile = true;
    }

    std::vector<int> block_of(values.size(), -1), free_blocks;
    int blocks = 0;
    for (std::size_t v = 0; v < values.size(); ++v) {
      const bool is_constant = values[v].operands.empty();
      if (!slots[v].holds_tile && !values[v].writes()) {
        if (is_constant || free_blocks.empty()) free_blocks.push_back(blocks++);
        block_of[v] = free_blocks.back();
        free_blocks.pop_back();
      }
      for (const int operand : values[v].operands) {
        if (last_use[operand] != v || block_of[operand] < 0 || values[operand].operands.empty())
          continue;
        free_blocks.push_back(block_of[operand]);
        last_use[operand] = 0;  // It may be named twice.
      }
    }

    const int64_t fitting =
        kBlockBytes / (widest * std::max(blocks, 1)) / kMinBlockItems * kMinBlockItems;
    // Blocks of one size, so that a row does not end in a very short one.
    const int64_t longest = std::min<int64_t>(
        program.row_items,
        std::clamp<int64_t>(fitting, kMinBlockItems,
                            prefetches_ ? kPrefetchingBlockItems : kMaxBlockItems));
    program.block_items = std::min<int64_t>(
        longest, round_up(ceil_div(program.row_items, ceil_div(program.row_items, longest)),
                          kMinBlockItems));
    // The extra line keeps the slots from lying a multiple of a page apart.
    const int64_t block_pitch = round_up(program.block_items * widest, kLine) + kLine;
    int64_t end = blocks * block_pitch;
    for (std::size_t v = 0; v < values.size(); ++v) {
      slots[v].offset = slots[v].holds_tile ? end : std::max(block_of[v], 0) * block_pitch;
      if (slots[v].holds_tile)
        end += round_up(program.tile_items * slots[v].item_bytes, kLine) + kLine;
    }
    program.slot_bytes = end;
    program.slots = tables_.keep(std::move(slots));
  }

  /// Memory would idle while the steps compute, so they take turns to ask for the next tile of each
  /// access that has no transfer to do that.
  void spread_prefetches(const ck::BlockProgram& program, std::vector<ck::BlockPort>& ports,
                         std::vector<ck::BlockStep>& steps) const {
    const int64_t blocks =
        program.tile_items / program.row_items * ceil_div(program.row_items, program.block_items);
    for (ck::BlockPort& port : ports) {
      if (!steps.empty() && port.in_place) port.lines_per_block = ceil_div(port.lines.size, blocks);
    }
    for (std::size_t s = 0; s < steps.size(); ++s)
      steps[s].ports_end = ceil_div((s + 1) * ports.size(), steps.size());
  }

  /// Whether another access walks the same array in the same way, ahead of this one. A stencil's
  /// other taps then find their lines in the cache.
  bool is_led(const Value& access) const {
    return std::ranges::any_of(pass_.values, [&](const Value& other) {
      return other.is_access() && other.slot == access.slot &&
             other.form.strides == access.form.strides && other.form.base > access.form.base &&
             other.form.base - access.form.base < kLeadBytes;
    });
  }

  ck::BlockStep make_step(int v) const {
    const Value& value = pass_.values[v];
    const std::vector<int>& operands = value.operands;
    if (value.kind == Kind::Scatter) {
      return {.kind = ck::BlockStep::Kind::Scatter,
              .result = operands[0],
              .operands = {operands[1], operands.back()},
              .tensor = value.slot,
              .masked = operands.size() == 3};
    }
    ck::BlockStep step{.kind = ck::BlockStep::Kind::Apply, .result = v};
    std::ranges::copy(operands, step.operands);
    if (value.kind == Kind::Gather) {
      step.kind = ck::BlockStep::Kind::Gather;
      step.tensor = value.slot;
      step.limit = placements_[value.slot].offsets;
    } else {
      step.function = function_number(value.op, pass_.values[operands.back()].type, value.type);
    }
    return step;
  }

  ck::BlockPort make_port(int v) const {
    using PortKind = ck::BlockPort::Kind;
    const Value& value = pass_.values[v];
    ck::BlockPort port{};
    port.kind = value.kind == Kind::Load    ? PortKind::Load
                : value.kind == Kind::Store ? PortKind::Store
                : value.kind == Kind::Index ? PortKind::Index
                                            : PortKind::Guard;
    port.slot = value.writes() ? value.operands[0] : v;
    port.tensor = value.slot;
    for (std::size_t k = 0; k < tile_.size(); ++k)
      port.tiles.Append(pass_.lengths[k], tile_[k], {value.form.strides[k]});
    const Range range = value.form.range(pass_.lengths), in_tile = value.form.range(tile_);
    port.lowest = range.low;
    port.reach = in_tile.high - in_tile.low;
    port.limit = value.is_access() ? placements_[value.slot].offsets : value.number;

    if (value.is_access()) plan_transfer(value, port);
    if (!value.is_access() || !range.within(port.limit)) {
      Axes axes = against_dense(value, tile_).axes;
      for (; value.kind == Kind::Guard && !axes.empty() && axes[0].src == 0;
           axes.erase(axes.begin())) {
        port.items_per_offset *= axes[0].length;
      }
      port.offsets = tables_.keep(offsets_of(axes, &Axis::src));
    }
    return port;
  }

  void plan_transfer(const Value& access, ck::BlockPort& port) const {
    const Layout layout = against_dense(access, tile_);
    // With a second write, a step could read what the first has replaced.
    port.in_place = is_dense(access, in_rows_ ? 1 : tile_.size()) &&
                    alignment_of(access, placements_) >= access.bytes() &&
                    std::ranges::count_if(pass_.values, &Value::writes) == 1 &&
                    (!access.writes() || !pass_.values[access.operands[0]].operands.empty());
    if (prefetches_ && 8 * pass_.count_distinct(access.form) > pass_.count() && !is_led(access)) {
      port.lines = tables_.keep(source_lines(layout, tile_));
    }
    if (port.in_place && !is_dense(access, tile_.size())) {
      port.row_starts =
          tables_.keep(offsets_of({layout.axes.begin() + 1, layout.axes.end()}, &Axis::src));
    }
    if (port.in_place) return;

    CopyProblem copy{};
    copy.item_bytes = access.bytes();
    for (const auto& [length, strided, dense] : layout.axes) {
      copy.lengths[copy.rank] = length;
      copy.src_strides[copy.rank] = access.writes() ? dense : strided;
      copy.dst_strides[copy.rank++] = access.writes() ? strided : dense;
    }
    port.transfer = plan_moves(simplify(copy).axes, port.moves, tables_);
  }

  const Pass& pass_;
  const Extents& tile_;
  const std::vector<Placement>& placements_;
  const bool prefetches_;
  const bool in_rows_;
  TableStore& tables_;
};

class CpuLaunch final : public PassLaunch {
 public:
  CpuLaunch(Pass pass, const std::vector<Placement>& placements, const Planner& planner)
      : backend_(planner.backend()) {
    if (const auto accesses = pass.main_accesses(); !accesses.empty())
      pass.sort_axes(accesses[0]->form);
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
      const bool prefetches = work > planner.machine().core_cache_bytes;
      programs_.push_back({ProgramBuilder(box, tile, placements, prefetches, tables_).build(),
                           useful_threads(work),
                           static_cast<std::int32_t>(std::clamp<int64_t>(
                               kMaxValuesPerPiece / values_per_tile, 1, kMaxTilesPerPiece))});
    }
  }

  pyck_status run(char* const* arrays, const ScalarValue* scalars,
                  const pyck_queue& queue) const override {
    for (const auto& [program, threads, tiles_per_piece] : programs_) {
      const ProgramArgument argument{&program, arrays, scalars, threads, tiles_per_piece};
      const pyck_status status =
          backend_.run(kProgramInstance, &argument, nullptr, nullptr, &queue);
      if (status != PYCK_OK) return status;
    }
    return PYCK_OK;
  }

  std::string describe() const override {
    return "GridwiseBlockProgram, tile " + as_tuple(tile_) + ", blocks of " +
           std::to_string(programs_[0].program.block_items) + " items, " + backend_.name +
           " vectors";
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
    ck::BlockProgram program;
    std::int32_t threads, tiles_per_piece;
  };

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

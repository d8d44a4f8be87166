#include "planner/cpu/program.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <stdexcept>
#include <utility>

#include "backends/cpu/links.hpp"
#include "planner/cpu/formulas.hpp"
#include "planner/cpu/moves.hpp"
#include "planner/cpu/steps.hpp"
#include "planner/cpu/tuning.hpp"
#include "planner/fused/launches.hpp"
#include "planner/text.hpp"

namespace pyck::cpu {
namespace {

using fused::Pass, fused::Placement, fused::Range, fused::Value;
using Kind = Value::Kind;

class ProgramBuilder {
 public:
  ProgramBuilder(const Pass& pass, const Extents& tile, const std::vector<Placement>& placements,
                 const std::vector<Value>& cached, const pyck_machine& machine, TableStore& tables)
      : pass_(pass),
        tile_(tile),
        rules_(extract_offsets(pass_, tile, placements, tables)),
        placements_(placements),
        cached_(cached),
        machine_(machine),
        in_rows_(gains_from_rows()),
        steps_(make_steps(pass_, placements, rules_, find_repeats())),
        tables_(tables) {}

  ck::BlockProgram build() {
    ck::BlockProgram program;
    program.tile_items = count_of(tile_);
    program.tile_columns = tile_.empty() ? 1 : tile_[0];
    program.tiles = pass_.count() / program.tile_items;
    program.row_items = in_rows_ ? tile_[0] : program.tile_items;
    program.block_items = choose_block(program.row_items);
    if (std::ranges::count(pass_.values, Kind::Fold, &Value::kind) > 0)
      fit_blocks_to_folds(program);
    place_slots(program);

    std::vector<ck::BlockPort> ports;
    std::vector<ck::BlockConstant> constants;
    for (int v = 0; v < std::ssize(pass_.values); ++v) {
      const Value& value = pass_.values[v];
      if (value.has_form()) {
        ports.push_back(make_port(v));
      } else if (value.is_constant()) {
        const bool is_scalar = value.kind == Kind::Scalar;
        constants.push_back({v, is_scalar, is_scalar ? value.slot : value.number});
      }
    }
    program.streams = is_one_chain() && streams_in_place(ports.back(), program.row_items);
    int64_t lines = 0;
    for (ck::BlockPort& port : ports) {
      port.first_run = program.runs;
      program.runs += port.runs.starts.size;
      lines += port.lines.size;
    }
    const int64_t steps_on_items = program.tile_items * std::max<int64_t>(steps_.steps.size(), 1);
    program.lines_per_step = ceil_div(lines * ck::kMaxChunkItems, steps_on_items);
    program.ports = tables_.keep(std::move(ports));
    program.constants = tables_.keep(std::move(constants));
    program.steps = tables_.keep(steps_.steps);
    program.links = tables_.keep(steps_.links);
    return program;
  }

 private:
  /// Whether the first `axes` of a tile lie in the access's array as they would in a slot.
  bool is_dense(const Value& access, std::size_t axes) const {
    const Axes all = against_dense(access, tile_).axes;
    return std::all_of(all.begin(), all.begin() + axes,
                       [](const Axis& axis) { return axis.length == 1 || axis.src == axis.dst; });
  }

  /// Taking a tile row by row spares the copy of each access that is dense, or the same, only
  /// within a row. But every step then has a short block, and an end, in each row.
  bool gains_from_rows() const {
    if (tile_.size() < 2 || tile_[0] < kMinRowItems) return false;
    const auto is_spared = [&](const Value& access) {
      if (!access.is_access() || is_dense(access, tile_.size())) return false;
      if (access.form.strides[0] == 0)
        return !is_same_throughout(access) && count_spread_bits(access) == 0;
      return is_dense(access, 1) && tile_[0] * access.bytes() >= kMinRowBytes &&
             pass_.is_main(access);
    };
    return std::ranges::any_of(pass_.values, is_spared);
  }

  bool is_local(const Value& value) const {
    return value.is_access() && placements_[value.slot].is_per_tile;
  }

  Range range_of(const Value& value) const {
    return value.form.range(is_local(value) ? tile_ : pass_.lengths);
  }

  bool is_same_throughout(const Value& access) const {
    return access.form.range(tile_).low == access.form.range(tile_).high;
  }

  /// Not 0 if a Load has one float for each short row of a tile, and those follow each other.
  int count_spread_bits(const Value& load) const {
    if (load.kind != Kind::Load || load.type != DataType::Float32 || is_same_throughout(load) ||
        count_of(tile_) < ck::kMaxChunkItems ||
        !range_of(load).within(placements_[load.slot].offsets) ||
        fused::alignment_of(load, placements_) < load.bytes() ||
        !is_safe_in_place(&load - pass_.values.data()))
      return 0;
    int64_t row = 1, dense = load.bytes();
    std::size_t k = 0;
    for (; tile_[k] == 1 || load.form.strides[k] == 0; ++k) row *= tile_[k];
    for (; k < tile_.size(); dense *= tile_[k++]) {
      if (tile_[k] > 1 && load.form.strides[k] != dense) return 0;
    }
    return can_spread_over(row) ? std::countr_zero<std::uint64_t>(row) : 0;
  }

  std::vector<Repeats> find_repeats() const {
    std::vector<Repeats> found;
    for (const Value& value : pass_.values) {
      found.push_back({value.kind == Kind::Load &&
                           (in_rows_ ? value.form.strides[0] == 0 : is_same_throughout(value)) &&
                           range_of(value).within(placements_[value.slot].offsets),
                       in_rows_ ? 0 : count_spread_bits(value)});
    }
    return found;
  }

  bool outgrows_core() const { return pass_.work() > machine_.core_cache_bytes; }
  bool outgrows_caches() const { return pass_.work() > machine_.shared_cache_bytes / 2; }

  bool is_one_chain() const { return steps_.steps.size() == 1 && !steps_.links.empty(); }

  int64_t widest_item() const { return std::ranges::max(pass_.values, {}, &Value::bytes).bytes(); }

  int64_t choose_block(int64_t row_items) const {
    if (is_one_chain()) return row_items;
    const int64_t bytes = std::min(kBlocksBytes / std::max(steps_.blocks, 1),
                                   outgrows_caches() ? kPrefetchingBlockBytes : kMaxBlockBytes);
    return std::max<int64_t>(bytes / widest_item() / ck::kMaxChunkItems, 1) * ck::kMaxChunkItems;
  }

  /// Requires: the reduced axes follow each other.
  void fit_blocks_to_folds(ck::BlockProgram& program) const {
    const int64_t inner =
        count_of(Extents(tile_.begin(), tile_.begin() + std::countr_zero(pass_.reduced)));
    const int64_t slab = inner * pass_.count_row_items();
    program.fold_inner = inner;
    program.fold_length = pass_.count_row_items();
    // Each fold of a block ends with work that a longer block shares among more items.
    const bool only_folds = std::ranges::count(steps_.steps, ck::BlockStep::Kind::Fold,
                                               &ck::BlockStep::kind) == std::ssize(steps_.steps);
    const bool finds_positions =
        std::ranges::count(pass_.values, fused::Statistic::Position, &Value::statistic) > 0;
    const int64_t most = std::max<int64_t>(
        {kFoldedBlockBytes * (only_folds ? 2 : 1) / widest_item(), 2 * ck::kMaxChunkItems,
         finds_positions ? round_up(slab, ck::kMaxChunkItems) : 0});
    if (!in_rows_ && slab > most) program.row_items = inner > most ? inner : slab;
    const int64_t unit = in_rows_ || inner > most || (inner == 1 && slab > most)
                             ? ck::kMaxChunkItems
                         : slab > most ? inner
                                       : slab;
    program.block_items = most / unit * unit;
  }

  void place_slots(ck::BlockProgram& program) const {
    using Slot = ck::BlockSlot;
    // The extra line keeps the slots from lying a multiple of a page apart.
    const auto pitch = [&](Slot::Span span, int64_t item_bytes) {
      return round_up(items_in(program, span) * item_bytes, kLine) + kLine;
    };
    const int64_t chunk = pitch(Slot::Chunk, widest_item()),
                  block = pitch(Slot::Block, widest_item());
    const int64_t first_block = steps_.chunks * chunk;
    program.slot_bytes = first_block + steps_.blocks * block;
    std::vector<Slot> slots = steps_.slots;
    for (std::size_t v = 0; v < slots.size(); ++v) {
      if (slots[v].span == Slot::Tile) {
        slots[v].offset = program.slot_bytes;
        program.slot_bytes += pitch(Slot::Tile, slots[v].item_bytes);
      } else if (const int room = steps_.rooms[v]; room >= 0) {
        slots[v].offset = slots[v].span == Slot::Block ? first_block + room * block : room * chunk;
      }
    }
    program.slots = tables_.keep(std::move(slots));
  }

  /// Whether another access is a little ahead of this one, on the same lines of the same array. A
  /// stencil's other taps then find their lines in the cache.
  bool is_led(const Value& access) const {
    std::vector<int64_t> steps;
    for (const int64_t stride : access.form.strides) steps.push_back(std::abs(stride));
    std::erase(steps, 0);
    std::ranges::sort(steps, std::greater());
    return std::ranges::any_of(pass_.values, [&](const Value& other) {
      if (!other.is_access() || other.slot != access.slot ||
          other.form.strides != access.form.strides)
        return false;
      int64_t lead = other.form.base - access.form.base;
      if (lead <= 0 || lead >= kLeadBytes) return false;
      for (const int64_t step : steps) lead = std::min(lead % step, step - lead % step);
      return lead < kLine;
    });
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
    if (is_local(value)) port.local = placements_[value.slot].start;
    for (std::size_t k = 0; k < tile_.size(); ++k)
      port.tiles.Append(pass_.lengths[k], tile_[k], {is_local(value) ? 0 : value.form.strides[k]});
    const Range range = range_of(value), in_tile = value.form.range(tile_);
    port.lowest = range.low;
    port.reach = in_tile.high - in_tile.low;
    port.limit = value.is_access() ? placements_[value.slot].offsets : value.number;

    if (value.is_access()) plan_transfer(v, port);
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

  /// Whether the steps may work on the array itself, as far as the pass's writes go. An output may
  /// be an input too, so nothing may be read after an earlier write has replaced it.
  bool is_safe_in_place(int v) const {
    const auto& values = pass_.values;
    const auto stored = [&]() -> const Value& { return values[values[v].operands[0]]; };
    const auto stores = [](const Value& value) {
      return value.writes() && value.kind != Kind::Fold;
    };
    if (std::ranges::count_if(values, stores) <= 1)
      return !values[v].writes() || !(stored().is_constant() || stored().has_form());
    return std::ranges::none_of(values, [&](const Value& other) {
      return other.kind == Kind::Scatter ||
             (other.kind == Kind::Store && (&other == &values[v] || other.operands[0] == v));
    });
  }

  bool is_large_output(const Value& value) const {
    return value.kind == Kind::Store && !is_local(value) &&
           is_worth_streaming(pass_.count() * value.bytes(), machine_);
  }

  /// If an access is to be streamed from its slot in runs, how many axes of a tile each run spans.
  std::optional<std::size_t> find_run_axes(const Value& access) const {
    if (!is_large_output(access)) return {};
    std::size_t inner = 0;
    int64_t bytes = access.bytes();
    for (; inner < tile_.size() && is_dense(access, inner + 1); ++inner) bytes *= tile_[inner];
    const int64_t long_run = placements_[access.slot].is_new ? kLongNewRunBytes : kLongRunBytes;
    return kLine <= bytes && bytes < long_run ? std::optional(inner) : std::nullopt;
  }

  ck::StagedRuns plan_runs(const Value& store, std::size_t inner) const {
    const Axes all = against_dense(store, tile_).axes;
    const auto bytes = static_cast<ck::index_t>(
        count_of(Extents(tile_.begin(), tile_.begin() + inner)) * store.bytes());
    return {tables_.keep(offsets_of({all.begin() + inner, all.end()}, &Axis::src)), bytes, bytes};
  }

  /// The ends of each row are stored in the ordinary way, which is slow beside streaming stores.
  bool streams_in_place(const ck::BlockPort& last, int64_t row_items) const {
    const Value& store = pass_.values.back();
    // Streaming moves the chunks to the starts of cache lines, and so off those of short rows.
    const bool spreads = std::ranges::any_of(steps_.links, [](const ck::BlockLink& link) {
      return links[link.function].reach == Link::Reach::ShortRow;
    });
    return is_large_output(store) && last.in_place && !spreads && !placements_[store.slot].is_new &&
           row_items * store.bytes() >= kLongRunBytes;
  }

  bool works_in_place(int v) const {
    const Value& access = pass_.values[v];
    // A store takes a whole tile from its slot, and if it streams runs, also the line before.
    const auto needs_a_copy = [&](const Value& store) {
      return store.kind == Kind::Store && store.operands[0] == v &&
             (!is_dense(access, tile_.size()) || find_run_axes(store));
    };
    return is_dense(access, in_rows_ ? 1 : tile_.size()) &&
           std::ranges::none_of(pass_.values, needs_a_copy) &&
           fused::alignment_of(access, placements_) >= access.bytes() &&
           (steps_.links.empty() || count_of(tile_) >= ck::kMaxChunkItems) && is_safe_in_place(v);
  }

  void plan_transfer(int v, ck::BlockPort& port) const {
    const Value& access = pass_.values[v];
    if (const auto inner = find_run_axes(access)) {
      port.runs = plan_runs(access, *inner);
      return;
    }

    const Layout layout = against_dense(access, tile_);
    const bool is_one_item = !access.writes() && steps_.slots[v].span == ck::BlockSlot::Chunk;
    const bool stays_cached =
        is_local(access) || std::ranges::count(cached_, access) > 0 ||
        4 * pass_.count_distinct(access.form) * access.bytes() <= machine_.core_cache_bytes;
    port.in_place = is_one_item || steps_.slots[v].spread_bits > 0 || works_in_place(v);
    port.prefetches = (port.in_place ? outgrows_caches() : outgrows_core()) && !is_one_item &&
                      !stays_cached && !is_led(access);
    if (port.in_place && in_rows_ && !is_dense(access, tile_.size())) {
      port.row_starts =
          tables_.keep(offsets_of({layout.axes.begin() + 1, layout.axes.end()}, &Axis::src));
    }
    if (port.in_place) return;

    if (port.prefetches) port.lines = tables_.keep(source_lines(layout, tile_));
    CopyProblem copy{};
    copy.item_bytes = access.bytes();
    for (const auto& [length, strided, dense] : layout.axes) {
      copy.lengths[copy.rank] = length;
      copy.src_strides[copy.rank] = access.writes() ? dense : strided;
      copy.dst_strides[copy.rank++] = access.writes() ? strided : dense;
    }
    port.transfer = plan_moves(simplify(copy).axes, port.moves, tables_);
  }

  Pass pass_;
  const Extents& tile_;
  const std::vector<OffsetRule> rules_;
  const std::vector<Placement>& placements_;
  const std::vector<Value>& cached_;
  const pyck_machine& machine_;
  const bool in_rows_;
  const Steps steps_;
  TableStore& tables_;
};

}  // namespace

Layout against_dense(const Value& value, const std::vector<int64_t>& lengths) {
  Layout layout{.item_bytes = value.bytes(), .axes = {}};
  int64_t dense = value.bytes();
  for (std::size_t k = 0; k < lengths.size(); ++k) {
    layout.axes.push_back({lengths[k], value.form.strides[k], dense});
    dense *= lengths[k];
  }
  return layout;
}

ck::BlockProgram make_program(const Pass& pass, const Extents& tile,
                              const std::vector<Placement>& placements,
                              const std::vector<Value>& cached, const pyck_machine& machine,
                              TableStore& tables) {
  if (!std::in_range<ck::index_t>(pass.count() / count_of(tile))) {
    throw std::invalid_argument("shape " + as_tuple(pass.lengths) +
                                " is too large for one call: evaluate it in slices");
  }
  return ProgramBuilder(pass, tile, placements, cached, machine, tables).build();
}

}  // namespace pyck::cpu

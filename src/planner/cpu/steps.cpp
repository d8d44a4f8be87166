#include "planner/cpu/steps.hpp"

#include <algorithm>
#include <utility>

#include "backends/cpu/instances.hpp"
#include "backends/cpu/links.hpp"

namespace pyck::cpu {
namespace {

using fused::Value;
using Span = ck::BlockSlot::Span;

constexpr int kNothing = -1;
constexpr DataType kFloat32 = DataType::Float32;
constexpr int kLongChain = 48;  // links; see chain_links.hpp

/// Writes the steps in the order of the values. What has a link goes into a chain, whose chunk
/// holds one value at a time. A value is put in its slot only when something will read it there.
class StepWriter {
 public:
  StepWriter(const fused::Pass& pass, const std::vector<fused::Placement>& placements,
             const std::vector<OffsetRule>& rules, const std::vector<Repeats>& repeats)
      : rules_(rules),
        repeats_(repeats),
        values_(pass.values),
        placements_(placements),
        states_(values_.size()) {
    for (const Value& value : values_) {
      for (const int operand : value.operands) ++states_[operand].uses_left;
    }
  }

  Steps write() && {
    for (int v = 0; v < std::ssize(values_); ++v) {
      if (is_open_ && result_.steps.back().link_count >= kLongChain) end_chain();
      write(v);
    }
    end_chain();
    assign_slots();
    return std::move(result_);
  }

 private:
  struct State {
    int uses_left = 0;
    bool is_in_slot = false;
    /// A widening cast, or a half of a pair, that each reader takes for itself from that slot.
    int taken_from = kNothing;
    int first_step = kNothing, last_step = kNothing;  ///< that touch its slot
    bool is_looped_over = false;
    bool is_read_whole = false;
  };

  void write(int v) {
    const Value& value = values_[v];
    if (value.is_constant() || (value.has_form() && !value.writes())) {
      states_[v].is_in_slot = true;
    } else if (value.kind == Value::Kind::Store) {
      put_in_slot(value.operands[0]);
      use_operands(value);
    } else if (value.kind != Value::Kind::Apply || !link(v)) {
      write_loop(v);
    }
  }

  bool link(int v) {
    const Operation op = values_[v].op;
    if (op == Operation::LowHalf || op == Operation::HighHalf) return link_half(v);
    return op == Operation::Cast || op == Operation::SaturatingCast ? link_cast(v)
                                                                    : link_operation(v);
  }

  /// A chunk cannot hold a narrow float, so every reader of one must widen it.
  bool link_half(int v) {
    const Value& half = values_[v];
    const auto cannot_load = [&](const Value& reader) {
      return std::ranges::count(reader.operands, v) > 0 &&
             (reader.kind != Value::Kind::Apply ||
              (half.type != kFloat32 && (reader.op != Operation::Cast || reader.type != kFloat32)));
    };
    if (!find_link({Link::Kind::Load, kFloat32, half.type, half.op}) ||
        std::ranges::any_of(values_, cannot_load))
      return false;
    put_in_slot(half.operands[0]);
    states_[v].taken_from = half.operands[0];
    use_operands(half);
    return true;
  }

  bool link_cast(int v) {
    const int operand = values_[v].operands[0];
    const DataType from = values_[operand].type, to = values_[v].type;
    // A float saturates on its way to an integer in any case.
    const Operation op = (info(to).kind & kInteger) != 0 && (info(from).kind & kFloat) != 0
                             ? Operation::Cast
                             : values_[v].op;
    if (from == to) return false;
    if (op == Operation::Cast && find_link({Link::Kind::Load, to, from})) {
      if (from == kFloat32 || states_[operand].taken_from == kNothing) put_in_slot(operand);
      states_[v].taken_from = slot_of(operand);
    } else if (find_link({Link::Kind::Store, from, to, op})) {
      hold(operand);
      store(v, op);
    } else if (info(to).kind == kNarrow && find_link({Link::Kind::Load, kFloat32, from}) &&
               find_link({Link::Kind::Store, kFloat32, to, op})) {
      put_in_slot(operand);
      load(operand, kFloat32);
      store(v, op);
    } else {
      return false;
    }
    use_operands(values_[v]);
    return true;
  }

  bool link_operation(int v) {
    const Value& value = values_[v];
    const std::vector<int>& operands = value.operands;
    if (values_[operands.back()].type != value.type ||
        !find_link({Link::Kind::Apply, value.type, value.type, value.op}))
      return false;

    const bool selects = value.op == Operation::Where, is_unary = operands.size() == 1;
    int first = operands[selects], other = operands.back();
    Link link{Link::Kind::Apply, value.type, value.type, value.op};
    const auto is_readable = [&](int w) {
      return slot_of(w) != kNothing && half_of(w) == kNothing && find_link(reading(link, w));
    };
    if (first != held_ && (other == held_ || (is_readable(first) && !is_readable(other)))) {
      std::swap(first, other);
      link.kind = Link::Kind::ApplySwapped;
      if (!find_link(link)) link.kind = Link::Kind::Apply;  // The order does not matter.
    }
    if (!is_unary && !is_readable(other)) put_in_slot(other);
    hold(first);
    use_operands(value);
    let_go();
    is_unary ? add(link, v) : add(reading(link, other), slot_of(other));
    if (selects) add(link, operands[0]);
    held_ = v;
    return true;
  }

  void write_loop(int v) {
    const Value& value = values_[v];
    const std::vector<int>& operands = value.operands;
    if (std::ranges::count(operands, held_) > 0) put_in_slot(held_);
    for (const int operand : operands) put_in_slot(operand);
    use_operands(value);
    end_chain();

    ck::BlockStep step{.kind = ck::BlockStep::Kind::Apply, .result = v, .tensor = value.slot};
    std::ranges::copy(operands, step.operands);
    if (value.kind == Value::Kind::Apply) {
      step.function = function_number(value.op, values_[operands.back()].type, value.type,
                                      is_uniform(operands.back()));
    } else if (value.kind == Value::Kind::Fold) {
      step.kind = ck::BlockStep::Kind::Fold;
      step.function = function_number(value.op, values_[operands[0]].type, value.type,
                                      value.statistic == fused::Statistic::Position);
      step.base = placements_[value.slot].start;
    } else {
      step.kind = value.writes() ? ck::BlockStep::Kind::Scatter : ck::BlockStep::Kind::Gather;
      step.limit = placements_[value.slot].offsets;
      step.formula = rules_[v].formula, step.base = rules_[v].base, step.scale = rules_[v].scale;
    }
    step.operand_count = operands.size();
    result_.steps.push_back(step);
    for (const int operand : operands) touch(operand).is_looped_over = true;
    if (!value.writes()) touch(v).is_in_slot = true;
  }

  void use_operands(const Value& value) {
    for (const int operand : value.operands) --states_[operand].uses_left;
  }

  /// The slot from which a link reads a value.
  int slot_of(int v) const { return states_[v].is_in_slot ? v : states_[v].taken_from; }

  /// The half of a pair through which it does so, if any.
  int half_of(int v) const {
    if (states_[v].is_in_slot) return kNothing;
    if (values_[v].op != Operation::Cast) return v;
    return values_[v].operands[0] == slot_of(v) ? kNothing : values_[v].operands[0];
  }

  bool is_uniform(int v) const { return values_[v].is_constant() || repeats_[v].is_uniform; }

  Link reading(Link link, int v) const {
    if (const int half = half_of(v); half != kNothing)
      return {link.kind, link.chunk, values_[half].type, values_[half].op};
    link.items = values_[slot_of(v)].type;
    link.reach = is_uniform(slot_of(v))                 ? Link::Reach::All
                 : repeats_[slot_of(v)].spread_bits > 0 ? Link::Reach::ShortRow
                                                        : Link::Reach::One;
    if (!find_link(link)) link.reach = Link::Reach::One;
    return link;
  }

  void hold(int v) {
    if (held_ == v) return;
    load(v, values_[v].type);
    held_ = v;
  }

  void load(int v, DataType type) {
    if (is_open_ && chunk_type_ != type) end_chain();
    let_go();
    if (!std::exchange(is_open_, true)) {
      chunk_type_ = type;
      result_.steps.push_back({.kind = ck::BlockStep::Kind::Chain,
                               .first_link = static_cast<int>(result_.links.size()),
                               .chunk_item_bytes = info(chunk_type_).bytes});
    }
    add(reading({Link::Kind::Load, chunk_type_, chunk_type_}, v), slot_of(v));
  }

  /// Makes it safe to overwrite the chunk.
  void let_go() {
    if (held_ != kNothing && states_[held_].uses_left > 0 && states_[held_].taken_from == kNothing)
      put_in_slot(held_);
    held_ = kNothing;
  }

  void put_in_slot(int v) {
    if (states_[v].is_in_slot) return;
    hold(v);
    store(v);
  }

  void store(int v, Operation op = Operation::Cast) {
    add({Link::Kind::Store, chunk_type_, values_[v].type, op}, v);
    states_[v].is_in_slot = true;
  }

  void add(Link link, int slot) {
    result_.links.push_back({*find_link(link), slot});
    ++result_.steps.back().link_count;
    if (states_[slot].is_in_slot || link.kind == Link::Kind::Store)
      touch(slot).is_read_whole |= link.reach == Link::Reach::One;
  }

  /// Whatever a chain computes is used, so its last link is a store.
  void end_chain() {
    let_go();
    if (!std::exchange(is_open_, false)) return;
    Link last = links[result_.links.back().function];
    last.kind = Link::Kind::LastStore;
    result_.links.back().function = find_link(last).value();
    last.kind = Link::Kind::LastStreamingStore;
    result_.steps.back().function = find_link(last).value();
  }

  State& touch(int slot) {
    State& state = states_[slot];
    state.last_step = result_.steps.size() - 1;
    if (state.first_step == kNothing) state.first_step = state.last_step;
    return state;
  }

  bool needs_every_item(int v) const {
    return states_[v].is_looped_over || states_[v].is_read_whole;
  }

  Span span_of(int v) const {
    const State& state = states_[v];
    if (repeats_[v].is_uniform && !needs_every_item(v)) return Span::Chunk;
    if (values_[v].has_form() && !values_[v].writes()) return Span::Tile;
    if (values_[v].is_constant()) return state.is_looped_over ? Span::Block : Span::Chunk;
    return state.first_step == state.last_step ? Span::Chunk : Span::Block;
  }

  /// A step never writes over what an earlier one left for it, so it can compute an item twice.
  void assign_slots() {
    auto& [steps, _, slots, rooms, blocks, chunks] = result_;
    for (int v = 0; v < std::ssize(values_); ++v)
      slots.push_back({0, static_cast<int>(values_[v].bytes()), span_of(v),
                       needs_every_item(v) ? 0 : repeats_[v].spread_bits});
    for (const Value& value : values_) {
      if (value.kind != Value::Kind::Store) continue;
      slots[value.operands[0]].span = Span::Tile;
      slots[value.operands[0]].spread_bits = 0;
    }

    rooms.assign(values_.size(), kNothing);
    std::vector<std::vector<int>> starting(steps.size()), ending(steps.size());
    for (int v = 0; v < std::ssize(values_); ++v) {
      if (slots[v].span == Span::Tile || values_[v].has_form() || states_[v].first_step == kNothing)
        continue;
      if (values_[v].is_constant()) {
        rooms[v] = slots[v].span == Span::Block ? blocks++ : chunks++;
      } else {
        starting[states_[v].first_step].push_back(v);
        ending[states_[v].last_step].push_back(v);
      }
    }
    std::vector<int> free_blocks, free_chunks;
    for (std::size_t s = 0; s < steps.size(); ++s) {
      for (const int v : starting[s]) {
        const bool is_block = slots[v].span == Span::Block;
        auto& free = is_block ? free_blocks : free_chunks;
        if (free.empty()) free.push_back(is_block ? blocks++ : chunks++);
        rooms[v] = free.back();
        free.pop_back();
      }
      for (const int v : ending[s])
        (slots[v].span == Span::Block ? free_blocks : free_chunks).push_back(rooms[v]);
    }
  }

  const std::vector<OffsetRule>& rules_;
  const std::vector<Repeats>& repeats_;
  const std::vector<Value>& values_;
  const std::vector<fused::Placement>& placements_;
  std::vector<State> states_;
  Steps result_;
  bool is_open_ = false;  // The last step is a chain that can go on.
  DataType chunk_type_ = DataType::Float32;
  int held_ = kNothing;  // the value in the chunk
};

}  // namespace

Steps make_steps(const fused::Pass& pass, const std::vector<fused::Placement>& placements,
                 const std::vector<OffsetRule>& rules, const std::vector<Repeats>& repeats) {
  return StepWriter(pass, placements, rules, repeats).write();
}

}  // namespace pyck::cpu

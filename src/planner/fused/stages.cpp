#include "planner/fused/stages.hpp"

#include <algorithm>

namespace pyck::fused {

using Kind = Value::Kind;

Levels::Levels(const Pass& pass) {
  const std::vector<std::uint64_t> moving = pass.find_moving_axes();
  for (const Value& value : pass.values) {
    int waits_for = 0;
    for (const int operand : value.operands) waits_for = std::max(waits_for, depth[operand]);
    is_row.push_back((moving[depth.size()] & pass.reduced) == 0);
    depth.push_back(waits_for + (value.kind == Kind::Reduce));
    most = std::max(most, depth.back());
    has_item_stores |= value.writes() && !is_row.back();
  }
}

Value add_array(std::vector<Placement>& placements, DataType type,
                const std::vector<int64_t>& lengths, std::uint64_t axes) {
  Value load{.kind = Kind::Load, .type = type, .slot = static_cast<int>(placements.size())};
  int64_t bytes = load.bytes();
  for (std::size_t k = 0; k < lengths.size(); ++k) {
    load.form.strides.push_back(axes >> k & 1 ? bytes : 0);
    bytes *= axes >> k & 1 ? lengths[k] : 1;
  }
  placements.push_back(
      {.shift = 0, .offsets = bytes - load.bytes() + 1, .lowest = 0, .is_new = true});
  return load;
}

Value store_for(Value load, int operand) {
  load.kind = Kind::Store;
  load.operands = {operand};
  return load;
}

Pass take_out(Pass& pass, const std::vector<bool>& marked, const NewArray& new_array) {
  const Levels levels(pass);
  // What a reduction gives is stored for every row, whichever axes its operand moves along.
  const std::uint64_t all = (std::uint64_t{1} << pass.lengths.size()) - 1;
  const Value nothing{.kind = Kind::Constant, .type = DataType::Int64};
  Pass earlier = pass;
  for (std::size_t v = 0; v < marked.size(); ++v) {
    Value& value = pass.values[v];
    if (value.writes()) {
      (marked[v] ? value : earlier.values[v]) = nothing;
    } else if (marked[v]) {
      value = new_array(value.type, levels.is_row[v] ? all & ~pass.reduced : all);
      earlier.values.push_back(store_for(value, v));
    }
  }
  earlier.prune();
  return earlier;
}

std::vector<bool> find_border(const Pass& pass, const std::vector<bool>& inside) {
  std::vector<bool> border(inside.size());
  for (std::size_t v = 0; v < inside.size(); ++v) {
    border[v] = inside[v] && pass.values[v].writes();
    for (const int operand : pass.values[v].operands)
      border[operand] = border[operand] || (inside[operand] && !inside[v]);
  }
  return border;
}

Pass without_writes(Pass pass, const std::vector<bool>& marked, bool unwanted) {
  for (std::size_t v = 0; v < marked.size(); ++v) {
    if (pass.values[v].writes() && marked[v] == unwanted)
      pass.values[v] = {.kind = Kind::Constant, .type = DataType::Int64};
  }
  pass.prune();
  return pass;
}

Pass with_reduces_replaced(const Pass& pass,
                           const std::function<int(PassBuilder&, Value)>& replace) {
  return with_values_replaced(pass, [&](PassBuilder& builder, Value value) {
    return value.kind == Kind::Reduce ? replace(builder, std::move(value))
                                      : builder.add(std::move(value));
  });
}

}  // namespace pyck::fused

// Joins the passes of several results, so that an array which they share is read once.
#include <algorithm>

#include "planner/fused/lowering.hpp"

namespace pyck::fused {
namespace {

/// The pass's largest Load of an array, if it has one.
const Value* largest_load(const Pass& pass, int slot) {
  const Value* largest = nullptr;
  for (const Value& value : pass.values) {
    if (value.kind != Value::Kind::Load || value.slot != slot) continue;
    if (!largest || pass.count_distinct(value.form) > pass.count_distinct(largest->form))
      largest = &value;
  }
  return largest;
}

/// Gives two passes of the same size the same lengths, by splitting axes. False if it cannot.
bool match_lengths(Pass& x, Pass& y) {
  for (std::size_t k = 0; k < x.lengths.size(); ++k) {
    Pass& longer = x.lengths[k] > y.lengths[k] ? x : y;
    const int64_t inner = std::min(x.lengths[k], y.lengths[k]);
    if (longer.lengths[k] % inner != 0) return false;
    if (longer.lengths[k] > inner) longer.split_axis(k, inner);
  }
  return true;
}

/// Whether the two, walked in the order of their reads of one array, read it at the same places.
bool align_on(int slot, Pass& x, Pass& y) {
  for (Pass* pass : {&x, &y}) pass->sort_axes(largest_load(*pass, slot)->form);
  return match_lengths(x, y) && x.reduced == y.reduced &&
         largest_load(x, slot)->form == largest_load(y, slot)->form;
}

void append(Pass& to, Pass from) {
  PassBuilder builder(to);
  std::vector<int> numbers;
  for (Value& value : from.values) {
    for (int& operand : value.operands) operand = numbers[operand];
    numbers.push_back(builder.add(std::move(value)));
  }
}

/// Shorter runs would share their cache lines with another part's.
bool writes_whole_lines(const Pass& pass) {
  constexpr int64_t kLineBytes = 64;
  const Value& store = pass.values.back();
  return store.kind == Value::Kind::Store && store.form.strides[0] == store.bytes() &&
         pass.lengths[0] * store.bytes() >= kLineBytes;
}

/// Any other value might be spared by a further cut.
bool is_unconditional(const Value& value) {
  return value.kind != Value::Kind::Guard && value.kind != Value::Kind::Gather;
}

int64_t count_whole_loads(const Pass& pass) {
  return std::ranges::count_if(pass.values, [&](const Value& value) {
    return value.kind == Value::Kind::Load && pass.count_distinct(value.form) == pass.count();
  });
}

}  // namespace

std::optional<Pass> joined_parts(const std::vector<Pass>& parts) {
  if (parts.size() < 2 || parts[0].lengths.empty()) return {};
  Pass joined{parts[0].lengths, {}};
  int64_t loads = 0;
  for (const Pass& part : parts) {
    if (part.lengths != joined.lengths || part.reduced || !writes_whole_lines(part) ||
        !std::ranges::all_of(part.values, is_unconditional))
      return {};
    loads += count_whole_loads(part);
    append(joined, part);
  }
  if (count_whole_loads(joined) == loads || joined.count_forms() > kMaxForms) return {};
  return joined;
}

void join(std::vector<Pass>& passes, Pass pass) {
  if (pass.is_one_of_many) return passes.push_back(std::move(pass));
  for (Pass& earlier : passes) {
    if (earlier.is_one_of_many || earlier.count() != pass.count()) continue;
    for (const Value* access : pass.main_accesses()) {
      if (access->writes() || !largest_load(earlier, access->slot)) continue;
      Pass joined = earlier, added = pass;
      if (!align_on(access->slot, joined, added)) continue;
      append(joined, std::move(added));
      if (joined.count_forms() > kMaxForms) break;
      earlier = std::move(joined);
      return;
    }
  }
  passes.push_back(std::move(pass));
}

}  // namespace pyck::fused

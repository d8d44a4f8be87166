#include "planner/fused/pairs.hpp"

#include <algorithm>
#include <map>

#include "planner/fused/launches.hpp"

namespace pyck::fused {
namespace {

/// For each Load that is half of a pair, the Load of that pair.
std::map<Value, Value> find_pairs(const Pass& pass, const std::vector<Placement>& placements) {
  std::map<Value, Value> pairs;
  for (const Value& low : pass.values) {
    const int64_t bytes = low.bytes();
    if (low.kind != Value::Kind::Load || bytes > 4 || !pass.is_main(low) ||
        std::ranges::count(low.form.strides, 2 * bytes) == 0 ||
        std::ranges::count(low.form.strides, bytes) > 0)
      continue;
    Value high = low, pair = low;
    high.form.base += bytes;
    pair.type = bytes == 1 ? DataType::UInt16 : bytes == 2 ? DataType::UInt32 : DataType::UInt64;
    if (std::ranges::count(pass.values, high) > 0 && alignment_of(pair, placements) >= 2 * bytes &&
        low.form.range(pass.lengths).within(placements[low.slot].offsets - bytes))
      pairs[low] = pairs[high] = pair;
  }
  // Several rows of one tensor at once, as in pooling, come faster through the tile transfers.
  std::map<int, int> halves;
  for (const auto& [half, pair] : pairs) ++halves[half.slot];
  std::erase_if(pairs, [&](const auto& entry) { return halves[entry.first.slot] > 2; });
  return pairs;
}

}  // namespace

Pass with_pairs_loaded(const Pass& pass, const std::vector<Placement>& placements) {
  const std::map<Value, Value> pairs = find_pairs(pass, placements);
  if (pairs.empty()) return pass;
  return with_values_replaced(pass, [&](PassBuilder& builder, Value value) {
    const auto found = pairs.find(value);
    if (found == pairs.end()) return builder.add(std::move(value));
    const bool is_low = value.form.base == found->second.form.base;
    return builder.apply(is_low ? Operation::LowHalf : Operation::HighHalf, value.type,
                         {builder.add(found->second)});
  });
}

}  // namespace pyck::fused

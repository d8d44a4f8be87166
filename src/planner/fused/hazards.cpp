#include "planner/fused/hazards.hpp"

#include <stdexcept>
#include <string>

namespace pyck::fused {

Hazards::Hazards(const Expression& expression, const std::vector<Placement>& placements,
                 const std::vector<Pass>& passes)
    : accesses_(expression.arrays().size()) {
  const std::vector<Array>& arrays = expression.arrays();
  for (std::size_t slot = 0; slot < arrays.size(); ++slot) {
    const int64_t shift = placements[slot].shift, offsets = placements[slot].offsets;
    spans_.push_back({shift, shift + offsets + info(arrays[slot].type).bytes - 2});
  }
  for (const Expression::Store& store : expression.stores()) outputs_.push_back(store.array);

  for (std::size_t p = 0; p < passes.size(); ++p) {
    for (const Value& value : passes[p].values) {
      const bool is_computed =
          value.kind == Value::Kind::Gather || value.kind == Value::Kind::Scatter;
      if ((!is_computed && !value.is_access()) || placements[value.slot].offsets == 0) continue;
      if (value.slot >= std::ssize(arrays)) continue;  // It is in the workspace.
      const Array& array = arrays[value.slot];
      accesses_[value.slot].push_back(
          {p, passes[p].is_one_of_many ? 0 : p, value.slot, value.writes(), !is_computed,
           value.bytes(),
           is_computed
               ? LinearForm{0, array.strides}
               : LinearForm{value.form.base + placements[value.slot].shift, value.form.strides},
           is_computed ? array.lengths : passes[p].lengths});
    }
  }
}

Footprint Hazards::Access::at(void* const* addresses) const {
  return {reinterpret_cast<std::uintptr_t>(addresses[slot]) + form.base, item_bytes, lengths,
          form.strides.data()};
}

bool Hazards::spans_meet(int x, int y, void* const* addresses) const {
  const int64_t distance = reinterpret_cast<std::uintptr_t>(addresses[y]) -
                           reinterpret_cast<std::uintptr_t>(addresses[x]);
  return spans_[x].low <= distance + spans_[y].high && distance + spans_[y].low <= spans_[x].high;
}

bool Hazards::conflict(int output, int other, void* const* addresses) const {
  for (const Access& write : accesses_[output]) {
    for (const Access& access : accesses_[other]) {
      if (!access.writes && access.turn < write.turn) continue;
      // A read in padding may lie below address 0, which only the whole arrays' spans can judge.
      const Footprint footprint = access.at(addresses);
      if (static_cast<std::intptr_t>(footprint.address) < 0) return true;
      const Overlap overlap = classify_overlap(footprint, write.at(addresses));
      const bool in_place = overlap == Overlap::SameItems && !access.writes &&
                            access.pass == write.pass && access.is_exact && write.is_exact;
      if (overlap != Overlap::None && !in_place) return true;
    }
  }
  return false;
}

std::vector<int> Hazards::find(void* const* addresses) const {
  std::vector<int> needing_temporary;
  for (std::size_t k = 0; k < outputs_.size(); ++k) {
    const int output = outputs_[k];
    for (int other = 0; other < std::ssize(accesses_); ++other) {
      if (other == output || !spans_meet(output, other, addresses)) continue;
      if (!conflict(output, other, addresses)) continue;
      if (accesses_[other].front().writes) {
        throw std::invalid_argument("output " + std::to_string(k) +
                                    " may overlap another. Give each result a place of its own");
      }
      if (needing_temporary.empty() || needing_temporary.back() != output)
        needing_temporary.push_back(output);
    }
  }
  return needing_temporary;
}

}  // namespace pyck::fused

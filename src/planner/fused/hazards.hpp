// Finds the outputs that a plan would write before it has read what they cover.
#pragma once

#include "planner/fused/expression.hpp"
#include "planner/fused/pass.hpp"
#include "planner/overlap.hpp"

namespace pyck::fused {

class Hazards {
 public:
  /// Requires: the passes that are each one of many come first.
  Hazards(const Expression& expression, const std::vector<Placement>& placements,
          const std::vector<Pass>& passes);

  /// See FusedPlan::outputs_needing_temporary.
  std::vector<int> find(void* const* addresses) const;

 private:
  struct Access {
    Footprint at(void* const* addresses) const;

    std::size_t pass;
    std::size_t turn;  ///< passes that have the same one may run at once
    int slot;
    bool writes;
    bool is_exact;  ///< if not, the footprint is that of the whole array
    int64_t item_bytes;
    LinearForm form;  ///< from the caller's address
    std::vector<int64_t> lengths;
  };

  bool spans_meet(int x, int y, void* const* addresses) const;
  bool conflict(int output, int other, void* const* addresses) const;

  std::vector<Range> spans_;                   // of bytes, from the caller's addresses
  std::vector<std::vector<Access>> accesses_;  // for each array
  std::vector<int> outputs_;
};

}  // namespace pyck::fused

// Cuts a pass that reduces into passes that run in turn, and hand values on through arrays.
#pragma once

#include <functional>

#include "planner/fused/pass.hpp"

namespace pyck::fused {

/// How each value of a pass stands to its reductions.
struct Levels {
  explicit Levels(const Pass& pass);

  /// Whether there is nothing to do after the first reductions but work on rows.
  bool is_single() const { return most == 1 && !has_item_stores; }

  std::vector<int> depth;    ///< the reductions in a row that it waits for, itself included
  std::vector<bool> is_row;  ///< it is the same all along a row
  int most = 0;
  bool has_item_stores = false;
};

/// Gives a Load of a new array, for values of a type that may change along those axes.
using NewArray = std::function<Value(DataType, std::uint64_t axes)>;

/// A Load of a new array that is dense over those axes of a box. The caller sets where it starts.
Value add_array(std::vector<Placement>& placements, DataType type,
                const std::vector<int64_t>& lengths, std::uint64_t axes);

/// A Store of `operand` to where a Load reads.
Value store_for(Value load, int operand);

/// Returns a pass that stores the marked values, and leaves `pass` reading them back, and unpruned.
/// Marked writes move to that pass.
Pass take_out(Pass& pass, const std::vector<bool>& marked, const NewArray& new_array);

/// Marks those of `inside` that write, or that a value outside it uses.
std::vector<bool> find_border(const Pass& pass, const std::vector<bool>& inside);

/// Leaves out the writes that are marked as `unwanted` is, and what only they need.
Pass without_writes(Pass pass, const std::vector<bool>& marked, bool unwanted);

/// As with_values_replaced, for each Reduce.
Pass with_reduces_replaced(const Pass& pass,
                           const std::function<int(PassBuilder&, Value)>& replace);

}  // namespace pyck::fused

// A pass: a straight-line program that runs once at each index of a box. Every change of index has
// become a linear form, or else arithmetic in the program.
#pragma once

#include <compare>
#include <functional>
#include <map>
#include <vector>

#include "backends/operations.hpp"
#include "planner/fused/expression.hpp"
#include "planner/layout.hpp"

namespace pyck::fused {

/// Arithmetic on indices throws std::invalid_argument rather than come near 63 bits.
int64_t checked_sum(int64_t x, int64_t y);
int64_t checked_product(int64_t x, int64_t y);

struct Range {
  int64_t low, high;  ///< both included

  bool within(int64_t length) const { return 0 <= low && high < length; }
};

/// base + the sum of index[k] * strides[k].
struct LinearForm {
  Range range(const std::vector<int64_t>& lengths) const;
  auto operator<=>(const LinearForm&) const = default;

  int64_t base = 0;
  std::vector<int64_t> strides = {};
};

/// Offsets count bytes from an array's lowest address. A read outside the array gives any value:
/// that happens only in padding, where a Where discards it.
struct Value {
  enum class Kind {
    Load,      ///< from array `slot` at `form`
    Gather,    ///< from array `slot` at operand 0
    Scalar,    ///< the caller's scalar `slot`
    Constant,  ///< `number`
    Index,     ///< `form`
    Guard,     ///< whether 0 <= `form` < `number`
    Apply,     ///< `op` of the operands
    Reduce,   ///< `op` of operand 0 over the reduced axes. Operand 1 is for a Position: the numbers
    Store,    ///< operand 0 to array `slot` at `form`
    Scatter,  ///< operand 0 to array `slot` at operand 1, if there is no operand 2 or it is true
    Fold,     ///< as Reduce, but to array `slot`, which is dense. Only the CPU's stages have one.
  };

  bool is_access() const { return kind == Kind::Load || kind == Kind::Store; }
  bool has_form() const { return is_access() || kind == Kind::Index || kind == Kind::Guard; }
  bool is_constant() const { return kind == Kind::Scalar || kind == Kind::Constant; }
  bool writes() const { return kind == Kind::Store || kind == Kind::Scatter || kind == Kind::Fold; }
  int64_t bytes() const { return info(type).bytes; }
  auto operator<=>(const Value&) const = default;

  Kind kind;
  DataType type;
  Operation op = Operation::Cast;
  int slot = 0;
  int64_t number = 0;
  LinearForm form = {};
  std::vector<int> operands = {};  ///< earlier values
  Statistic statistic = Statistic::Fold;
};

struct Pass {
  int64_t count() const;
  std::size_t count_forms() const;

  bool is_reduced(std::size_t axis) const { return reduced >> axis & 1; }

  /// A row is the items that differ only along the reduced axes.
  int64_t count_row_items() const;

  /// As FusedPlan::work.
  int64_t work() const;

  /// About how much memory the values take.
  int64_t held_bytes() const;

  /// The elements that a form tells apart.
  int64_t count_distinct(const LinearForm& form) const;

  /// For each value, a bit for each axis along which it may change.
  std::vector<std::uint64_t> find_moving_axes() const;

  /// Whether it is a Load or a Store that is large enough to decide the speed.
  bool is_main(const Value& value) const;

  /// Those, with the first Store first.
  std::vector<const Value*> main_accesses() const;

  /// The main Load that has the most bytes, or null.
  const Value* largest_load() const;

  /// Axis k becomes an inner axis of `inner` positions at k, and an outer one at k + 1.
  void split_axis(std::size_t k, int64_t inner);
  void narrow_axis(std::size_t k, int64_t begin, int64_t length);

  /// Keeps these axes, in this order. Requires: the others have length 1.
  void keep_axes(const std::vector<int>& order);
  void drop_unit_axes();

  /// Orders the axes by the size of their strides in `key`, with those that it lacks last.
  void sort_axes(const LinearForm& key);

  /// Joins the axes that every form walks as one.
  void merge_axes();

  /// Drops the values that no write depends on, and returns each old value's new number, or -1.
  std::vector<int> prune();

  std::vector<int64_t> lengths;
  std::vector<Value> values;
  /// A bit for each axis that every Reduce runs over. A Store that does not move along those is
  /// made once for each row.
  std::uint64_t reduced = 0;
  bool is_one_of_many = false;  ///< it is a part of a join of many
};

/// Adds values to a pass, giving equal values one number.
class PassBuilder {
 public:
  explicit PassBuilder(Pass& pass);

  int add(Value value);
  int apply(Operation op, DataType result, std::vector<int> operands);
  int constant(int64_t number);
  int reduce(Operation op, int operand);

  const Value& operator[](int v) const { return pass_.values[v]; }

 private:
  Pass& pass_;
  std::map<Value, int> numbers_;
};

/// A copy in which `replace(builder, value)` gives each value, from operands that are renumbered.
Pass with_values_replaced(const Pass& pass, const std::function<int(PassBuilder&, Value)>& replace);

/// Where an array's items lie, from its lowest address.
struct Placement {
  int64_t shift;          ///< from the caller's address to the lowest
  int64_t offsets;        ///< one more than the highest offset of an item; 0 if there are none
  std::uintptr_t lowest;  ///< when planned: later addresses match it only modulo kMaxAlignment
  bool is_new;            ///< as in Array
  /// For an array of the plan's own: where it starts in the workspace; or, if it holds one tile
  /// after another, in a thread's scratch memory.
  int64_t start = -1;
  bool is_per_tile = false;
};

}  // namespace pyck::fused

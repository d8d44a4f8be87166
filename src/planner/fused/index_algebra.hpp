// Carries indices down through transforms symbolically, keeping them linear wherever their ranges
// allow, and making the rest into values of a pass.
#pragma once

#include <optional>

#include "ck/engine/descriptors/dynamic_descriptor.hpp"
#include "planner/fused/pass.hpp"

namespace pyck::fused {

/// A linear form plus multiples of computed values. Multiples that cancel are dropped, which is how
/// the reshape of a contiguous array comes out linear.
struct Index {
  bool is_linear() const { return computed.empty(); }
  void add(const Index& other, int64_t times);
  auto operator<=>(const Index&) const = default;

  LinearForm form;
  std::map<int, int64_t> computed = {};
};

using Indices = std::vector<Index>;

/// A change to the box that would make a computed value or a guard unnecessary.
struct Remedy {
  enum class Kind {
    Split,  ///< make an inner axis of `length` positions
    Cut,    ///< run the `length` positions from `begin` apart from those before and after
  };

  int value;
  Kind kind;
  std::size_t axis;
  int64_t begin;
  int64_t length;
};

class IndexAlgebra {
 public:
  IndexAlgebra(const std::vector<int64_t>& lengths, PassBuilder& builder);

  struct Lowered {
    Indices indices;
    std::vector<int> conditions;  ///< Bool values, all true unless the position is padding
  };

  /// The indices below a stage; or nothing, if the whole box is padding.
  std::optional<Lowered> lower(const ck::DynamicStage& stage, const Indices& upper);

  Index constant(int64_t number) const;

  /// The Int64 value of an index.
  int compute(const Index& index);

  /// The index of an Int64 value, which is in that range wherever it is used.
  Index index_of(int value, Range range);

  Range range_of(const Index& index) const;

  /// The Bool value of whether 0 <= index < length.
  int is_within(const Index& index, int64_t length);

  const std::vector<Remedy>& remedies() const { return remedies_; }

 private:
  Indices lower(const ck::DynamicTransform& transform, const Indices& upper);
  Indices lower_linear(const ck::DynamicTransform& transform, const Indices& upper) const;
  Index lower_boundary(const ck::DynamicTransform& transform, const Index& upper);
  /// An index that is equal wherever it is in [0, length), which is everywhere but in padding.
  /// A remainder's range is overestimated, and a chain of reshapes would compound that to overflow.
  /// Each remainder also adds a term, which every later one in the chain would compute again.
  Index tightened(const Index& index, int64_t length);
  Index divide(const Index& index, int64_t divisor);
  Index remainder(Index index, int64_t divisor);
  Index exclusive_or(const Index& x, const Index& y);
  Index computed(Operation op, const Index& x, const Index& y, Range range);
  void suggest_cut(int value, const Index& index, Range wanted, bool however_short);

  const std::vector<int64_t>& lengths_;
  PassBuilder& builder_;
  std::map<int, Range> ranges_;
  std::vector<Remedy> remedies_;
};

}  // namespace pyck::fused

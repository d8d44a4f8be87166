// Reads the nodes of an expression at symbolic indices, which gives the values of one pass.
#pragma once

#include <set>
#include <variant>

#include "planner/fused/expression.hpp"
#include "planner/fused/index_algebra.hpp"

namespace pyck::fused {

/// Thrown for a reduction, a join or a merge that cannot run well within the pass that reads it.
struct NeedsOwnPlan {
  int node;
};

/// From a position in row-major order to the dimensions.
ck::DynamicStage merge_of(const std::vector<int64_t>& lengths);

class NodeReader {
 public:
  /// The box must be cut at these positions along an axis, to keep the parts of a join apart.
  struct NeedsCuts {
    std::size_t axis;
    std::vector<int64_t> positions;
  };

  /// The box must have rows of `count` items: along the axes that `position` moves on, or else
  /// along a new one.
  struct NeedsRows {
    int node;
    int64_t count;
    std::optional<LinearForm> position;
  };

  /// In the order in which they are best met.
  using Need = std::variant<NeedsCuts, NeedsRows, NeedsOwnPlan>;

  /// Which joins of a few parts are cut. The others select among their parts.
  enum class CutJoins { None, ThoseThatReduce, ThoseWithLongParts, All };

  /// `row_position` numbers the items of a row, if the pass has reduced axes.
  NodeReader(const Expression& expression, const std::vector<Placement>& placements, Pass& pass,
             std::optional<LinearForm> row_position, CutJoins cut_joins);

  /// If that leaves a need, the pass is good only for its remedies.
  int read(int node, const Indices& indices);
  const std::optional<Need>& need() const { return need_; }

  /// The Reindex node whose merge gave each IndexDivide value.
  const std::map<int, int>& merges() const { return merges_; }

  Index offset_in(int slot, const Indices& indices) const;

  PassBuilder& builder() { return builder_; }
  IndexAlgebra& algebra() { return algebra_; }
  const IndexAlgebra& algebra() const { return algebra_; }

 private:
  using Node = Expression::Node;

  /// A node, and the indices at which it is read: null if it is made of scalars.
  using Read = std::pair<int, const Indices*>;

  /// A read that waits for those of its operands.
  struct Pending {
    Read read;
    std::vector<Read> needs = {};
    /// Of a Reindex: where it is not padding. Of a Concat: where each part but the last has begun
    /// and not ended.
    std::vector<int> conditions = {};
    std::vector<int> values = {};  ///< of the needs that are met
    int64_t repeats = 1;           ///< of its needs, by the reductions that are written out above
    std::optional<int> stand_in = {};
  };

  Read read_of(int node, Indices indices);
  void start(Read read);
  void start_reindex(Pending& pending);
  void start_concat(Pending& pending);
  void start_reduce(Pending& pending);
  void continue_take(Pending& pending);
  int finish(Pending& pending);
  int finish_reduce(const Pending& pending);
  int load(const Node& node, const Indices& indices);

  const Node& node_of(const Pending& pending) const {
    return expression_.nodes()[pending.read.first];
  }
  std::optional<NeedsCuts> find_cuts(const Node& join, const Index& index, int first,
                                     int last) const;
  Index find_broadcast_position() const;

  /// Gives the read a value that keeps the indices' remedies alive.
  void give_up(Pending& pending, Need need, const Indices& indices);

  const Expression& expression_;
  const std::vector<Placement>& placements_;
  Pass& pass_;
  const std::optional<LinearForm> row_position_;
  const CutJoins cut_joins_;
  PassBuilder builder_{pass_};
  IndexAlgebra algebra_{pass_.lengths, builder_};
  std::set<Indices> indices_;  // Equal ones get one address.
  std::map<Read, int> known_;
  std::vector<Pending> stack_;  // Of its own: the longest chain would overflow a small thread's.
  std::map<int, int> merges_;
  std::optional<Need> need_;
};

}  // namespace pyck::fused

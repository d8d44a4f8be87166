#include "planner/fused/expression.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

#include "planner/problem.hpp"
#include "planner/text.hpp"

namespace pyck::fused {
namespace {

void require(bool holds, const char* why) {
  if (!holds) throw std::invalid_argument(why);
}

void require_within(std::size_t count, int limit, const char* what) {
  if (count <= static_cast<std::size_t>(limit)) return;
  throw std::invalid_argument("the expression has more than " + std::to_string(limit) + " " + what +
                              ": evaluate a part of it first");
}

void require_shape(const std::vector<std::int64_t>& given,
                   const std::vector<std::int64_t>& wanted) {
  if (given == wanted) return;
  throw std::invalid_argument("shapes " + as_tuple(given) + " and " + as_tuple(wanted) + " differ");
}

std::vector<std::int64_t> lengths_above(const ck::DynamicStage& stage,
                                        const std::vector<std::int64_t>& below) {
  // Not its reach: an Embed that steps backwards relies on the offset of the Slice below it.
  return ck::check_stage(stage, below, 1);
}

}  // namespace

const Expression::Node& Expression::at(int node) const {
  require(0 <= node && node < std::ssize(nodes_), "there is no such node");
  return nodes_[node];
}

int Expression::add(Node node) {
  for (const int operand : node.operands) node.depth = std::max(node.depth, at(operand).depth + 1);
  node.only_moves = (node.kind == Node::Kind::Input || node.kind == Node::Kind::Scalar ||
                     node.kind == Node::Kind::Reindex || node.kind == Node::Kind::Concat) &&
                    std::ranges::all_of(node.operands, [&](int k) { return at(k).only_moves; });
  node.reduces = node.kind == Node::Kind::Reduce ||
                 std::ranges::any_of(node.operands, [&](int k) { return at(k).reduces; });
  require_within(node.depth, kMaxDepth, "steps in a row");
  require_within(node.lengths.size(), 2 * kMaxRank, "axes");
  require_within(nodes_.size() + 1, kJoinAllowance * kMaxNodes, "nodes");
  nodes_.push_back(std::move(node));
  return nodes_.size() - 1;
}

int Expression::add(Array array) {
  require(array.lengths.size() == array.strides.size(), "give one stride for each length");
  require_within(array.lengths.size(), kMaxRank, "axes");
  require_within(arrays_.size() + 1, kJoinAllowance * kMaxArrays, "arrays");
  arrays_.push_back(std::move(array));
  return arrays_.size() - 1;
}

int Expression::input(Array array) {
  Node node{.kind = Node::Kind::Input, .type = array.type, .lengths = array.lengths};
  node.slot = add(std::move(array));
  return add(std::move(node));
}

int Expression::scalar(DataType type) {
  require_within(scalar_count_ + 1, kJoinAllowance * kMaxScalars, "scalars");
  return add(
      Node{.kind = Node::Kind::Scalar, .type = type, .is_scalar = true, .slot = scalar_count_++});
}

int Expression::apply(Operation op, DataType result, const std::vector<int>& operands) {
  require(std::ssize(operands) == info(op).operands, "the operation takes other operands");
  const DataType type = at(operands.back()).type;
  if (!is_defined(op, type, result)) {
    throw std::invalid_argument(std::string("there is no ") + info(op).name + " from " +
                                info(type).name + " to " + info(result).name);
  }
  Node node{
      .kind = Node::Kind::Apply, .type = result, .is_scalar = true, .op = op, .operands = operands};
  for (std::size_t k = 0; k < operands.size(); ++k) {
    const Node& operand = at(operands[k]);
    const bool is_condition = op == Operation::Where && k == 0;
    require(operand.type == (is_condition ? DataType::Bool : type), "the operands' types differ");
    if (operand.is_scalar) continue;
    if (!node.is_scalar) require_shape(operand.lengths, node.lengths);
    node.is_scalar = false;
    node.lengths = operand.lengths;
  }
  return add(std::move(node));
}

int Expression::reindex(int node, ck::DynamicStage stage, int fill) {
  const Node& below = at(node);
  Node above{.kind = Node::Kind::Reindex,
             .type = below.type,
             .lengths = lengths_above(stage, below.lengths),
             .slot = static_cast<int>(stages_.size()),
             .operands = {node}};
  if (fill != kNoFill) {
    require(at(fill).is_scalar && at(fill).type == below.type,
            "a fill is a scalar of the same type");
    above.operands.push_back(fill);
  }
  for (const ck::DynamicTransform& transform : stage.transforms) {
    require(fill != kNoFill || transform.IsValidUpperIndexAlwaysMappedToValidLowerIndex(),
            "a pad needs a fill");
  }
  stages_.push_back(std::move(stage));
  return add(std::move(above));
}

int Expression::reduce(int node, Operation op, Statistic statistic, std::uint64_t axes) {
  const Node& below = at(node);
  require(folds(op, below.type), "there is no such reduction");
  Node above{.kind = Node::Kind::Reduce,
             .type = statistic == Statistic::Position ? DataType::Int64 : below.type,
             .lengths = below.lengths,
             .op = op,
             .operands = {node},
             .statistic = statistic,
             .reduced = axes};
  std::int64_t count = 1;
  for (std::size_t k = 0; k < above.lengths.size(); ++k) {
    if (axes >> k & 1) count *= std::exchange(above.lengths[k], 1);
  }
  require(count > 1, "a reduction takes two items or more");
  return add(std::move(above));
}

int Expression::concatenate(const std::vector<int>& parts, int axis) {
  const Node& first = at(parts.at(0));
  Node joined{.kind = Node::Kind::Concat,
              .type = first.type,
              .lengths = first.lengths,
              .slot = axis,
              .operands = parts};
  std::int64_t end = 0;
  for (const int part : parts) {
    require(at(part).type == first.type, "the parts' types differ");
    joined.lengths.at(axis) = at(part).lengths.at(axis);
    require(joined.lengths[axis] > 0, "a part is empty");
    require_shape(at(part).lengths, joined.lengths);
    joined.ends.push_back(end += joined.lengths[axis]);
  }
  joined.lengths[axis] = end;
  return add(std::move(joined));
}

int Expression::take(int node, int indices, int axis) {
  const std::vector<std::int64_t>&below = at(node).lengths, &above = at(indices).lengths;
  require((info(at(indices).type).kind & kInteger) != 0, "indices are integers");
  require(
      0 <= axis && axis < std::ssize(below) && below[axis] > 0 && above.size() + 1 >= below.size(),
      "there is no such axis to take from");
  return add(Node{.kind = Node::Kind::Take,
                  .type = at(node).type,
                  .lengths = above,
                  .slot = axis,
                  .operands = {node, indices}});
}

int Expression::count(std::int64_t length) {
  return add(Node{.kind = Node::Kind::Count, .type = DataType::Int64, .lengths = {length}});
}

void Expression::scatter_add(Array values, Array indices, Array sums) {
  const auto &from = values.lengths, &by = indices.lengths, &to = sums.lengths;
  require(arrays_.empty() && info(values.type).kind == kFloat && sums.type == values.type &&
              indices.type == DataType::Int64 && from.size() == 3 && by.size() == 3 &&
              to.size() == 3 && std::ranges::count(from, 0) + std::ranges::count(to, 0) == 0,
          "these arrays cannot be scattered");
  require_shape(from, {to[0], by[1], to[2]});
  require_shape(by, {by[0] == 1 ? 1 : to[0], by[1], by[2] == 1 ? 1 : to[2]});
  for (Array* array : {&values, &indices, &sums}) add(std::move(*array));
  is_scatter_ = true;
}

void Expression::store(int node, Array array, std::vector<ck::DynamicStage> stages) {
  require(at(node).type == array.type, "the result and its array differ in type");
  std::vector<std::int64_t> lengths = array.lengths;
  for (const ck::DynamicStage& stage : stages) lengths = lengths_above(stage, lengths);
  if (!at(node).is_scalar) require_shape(at(node).lengths, lengths);
  stores_.push_back({node, add(std::move(array)), std::move(lengths), std::move(stages)});
}

}  // namespace pyck::fused

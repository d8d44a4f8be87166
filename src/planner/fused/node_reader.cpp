#include "planner/fused/node_reader.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <stdexcept>
#include <string>

#include "planner/overlap.hpp"

namespace pyck::fused {
namespace {

// A reduction is written out as arithmetic if it has this few items; or, unless it is broadcast, if
// it is a small window or a short row that has no whole vectors.
constexpr int64_t kFewItems = 4, kOddItems = 9, kSmallWindow = 49, kMaxRepeats = 64;

constexpr int kMaxSelectedParts = 8;
constexpr int64_t kLongPartBytes = 512;  // Shorter runs would share too many cache lines.

std::uint64_t axes_of(const LinearForm& form) {
  std::uint64_t axes = 0;
  for (std::size_t k = 0; k < form.strides.size(); ++k)
    axes |= std::uint64_t{form.strides[k] != 0} << k;
  return axes;
}

int64_t count_along(const std::vector<int64_t>& lengths, std::uint64_t axes) {
  int64_t count = 1;
  for (std::size_t k = 0; k < lengths.size(); ++k) count *= axes >> k & 1 ? lengths[k] : 1;
  return count;
}

}  // namespace

ck::DynamicStage merge_of(const std::vector<int64_t>& lengths) {
  std::vector<std::int32_t> dimensions(lengths.size());
  std::iota(dimensions.begin(), dimensions.end(), 0);
  return {{ck::DynamicTransform(ck::TransformKind::Merge, lengths, false)}, {dimensions}, {{0}}};
}

NodeReader::NodeReader(const Expression& expression, const std::vector<Placement>& placements,
                       Pass& pass, std::optional<LinearForm> row_position, CutJoins cut_joins)
    : expression_(expression),
      placements_(placements),
      pass_(pass),
      row_position_(std::move(row_position)),
      cut_joins_(cut_joins) {}

Index NodeReader::offset_in(int slot, const Indices& indices) const {
  Index offset = algebra_.constant(-placements_[slot].shift);
  const Array& array = expression_.arrays()[slot];
  for (std::size_t k = 0; k < indices.size(); ++k) {
    if (array.lengths[k] > 1) offset.add(indices[k], array.strides[k]);
  }
  offset.form.range(pass_.lengths);  // Throws if it could overflow.
  return offset;
}

int NodeReader::read(int node, const Indices& indices) {
  start(read_of(node, indices));
  for (;;) {
    Pending& top = stack_.back();
    if (node_of(top).kind == Node::Kind::Take && top.values.size() == top.needs.size())
      continue_take(top);
    if (top.values.size() < top.needs.size()) {
      const Read need = top.needs[top.values.size()];
      if (const auto found = known_.find(need); found != known_.end()) {
        top.values.push_back(found->second);
      } else {
        start(need);
      }
      continue;
    }
    const int value = known_[top.read] = top.stand_in ? *top.stand_in : finish(top);
    stack_.pop_back();
    if (stack_.empty()) return value;
    stack_.back().values.push_back(value);
  }
}

NodeReader::Read NodeReader::read_of(int node, Indices indices) {
  if (expression_.nodes()[node].is_scalar) return {node, nullptr};
  return {node, &*indices_.insert(std::move(indices)).first};
}

void NodeReader::start(Read read) {
  if (known_.size() >= kMaxNodes) {
    throw std::invalid_argument(
        "the expression has more than " + std::to_string(kMaxNodes) +
        " nodes, counting each once for each way it is indexed: evaluate a part of it first");
  }
  const int64_t repeats = stack_.empty() ? 1 : stack_.back().repeats;
  Pending& pending = stack_.emplace_back(Pending{.read = read, .repeats = repeats});
  const Node& node = node_of(pending);
  switch (node.kind) {
    case Node::Kind::Reindex:
      return start_reindex(pending);
    case Node::Kind::Concat:
      return start_concat(pending);
    case Node::Kind::Reduce:
      return start_reduce(pending);
    case Node::Kind::Take:
      return pending.needs.push_back({node.operands[1], read.second});
    default:
      for (const int operand : node.operands) {
        const bool is_scalar = expression_.nodes()[operand].is_scalar;
        pending.needs.push_back({operand, is_scalar ? nullptr : read.second});
      }
  }
}

/// It needs the data, unless all is padding; and then the fill, if any is.
void NodeReader::start_reindex(Pending& pending) {
  const Node& node = node_of(pending);
  const ck::DynamicStage& stage = expression_.stages()[node.slot];
  const int first_new = pass_.values.size();
  auto lowered = algebra_.lower(stage, *pending.read.second);
  if (std::ranges::count(stage.transforms, ck::TransformKind::Merge,
                         &ck::DynamicTransform::GetKind) > 0) {
    for (int v = first_new; v < std::ssize(pass_.values); ++v) {
      if (pass_.values[v].op == Operation::IndexDivide) merges_[v] = pending.read.first;
    }
  }
  if (lowered) {
    pending.needs.push_back(read_of(node.operands[0], std::move(lowered->indices)));
    pending.conditions = std::move(lowered->conditions);
  }
  if (!lowered || !pending.conditions.empty()) pending.needs.push_back({node.operands[1], {}});
}

void NodeReader::start_concat(Pending& pending) {
  const Node& node = node_of(pending);
  const Index& index = (*pending.read.second)[node.slot];
  const auto part_at = [&](int64_t position) -> int {
    return std::upper_bound(node.ends.begin(), node.ends.end() - 1, position) - node.ends.begin();
  };
  const Range range = algebra_.range_of(index);
  const int first = part_at(range.low), last = part_at(range.high);
  if (auto cuts = find_cuts(node, index, first, last)) return give_up(pending, *cuts, {index});
  if (last - first >= kMaxSelectedParts)
    return give_up(pending, NeedsOwnPlan{pending.read.first}, {index});

  for (int part = first; part <= last; ++part) {
    const int64_t begin = part == 0 ? 0 : node.ends[part - 1];
    Indices own = *pending.read.second;
    own[node.slot].add(algebra_.constant(begin), -1);
    if (part < last)
      pending.conditions.push_back(algebra_.is_within(own[node.slot], node.ends[part] - begin));
    // Its neighbours' places would read the one position again, or else outside the part.
    if (node.ends[part] - begin == 1) own[node.slot] = algebra_.constant(0);
    pending.needs.push_back(read_of(node.operands[part], std::move(own)));
  }
}

std::optional<NodeReader::NeedsCuts> NodeReader::find_cuts(const Node& join, const Index& index,
                                                           int first, int last) const {
  const std::uint64_t axes = axes_of(index.form);
  const bool are_many = last - first >= kMaxSelectedParts;
  // A selection would repeat each part's reductions at the others' places, and so be refused.
  const bool must_cut =
      cut_joins_ == CutJoins::All ||
      (join.reduces && !are_many && pass_.reduced == 0 && cut_joins_ != CutJoins::None);
  if (first == last || !index.is_linear() || !std::has_single_bit(axes) ||
      (axes & pass_.reduced) != 0 ||
      !(are_many || must_cut || cut_joins_ == CutJoins::ThoseWithLongParts))
    return {};
  const std::size_t axis = std::countr_zero(axes);
  const int64_t length = pass_.lengths[axis], stride = index.form.strides[axis];
  const int64_t slab = count_along(pass_.lengths, (axes - 1) | pass_.reduced);
  const bool is_outermost = slab * length == pass_.count();
  if (slab * length / (last - first + 1) * info(join.type).bytes < kLongPartBytes &&
      !(is_outermost && are_many) && !must_cut)
    return {};

  NeedsCuts cuts{axis, {}};
  for (int part = first; part < last; ++part) {
    const int64_t distance = join.ends[part] - index.form.base;
    cuts.positions.push_back(stride > 0 ? ceil_div(distance, stride) : distance / stride + 1);
  }
  std::ranges::sort(cuts.positions);
  return cuts;
}

void NodeReader::start_reduce(Pending& pending) {
  const Node& node = node_of(pending);
  const std::vector<int64_t>& lengths = expression_.nodes()[node.operands[0]].lengths;
  const int64_t count = count_along(lengths, node.reduced);
  std::vector<int64_t> reduced_lengths;
  Indices kept;
  for (std::size_t k = 0; k < lengths.size(); ++k) {
    if (node.reduced >> k & 1) {
      reduced_lengths.push_back(lengths[k]);
    } else if (lengths[k] > 1) {
      kept.push_back((*pending.read.second)[k]);
    }
  }
  const auto read_at = [&](const Index& position) {
    const Indices digits = algebra_.lower(merge_of(reduced_lengths), {position})->indices;
    Indices own = *pending.read.second;
    for (std::size_t k = 0, digit = 0; k < own.size(); ++k) {
      if (node.reduced >> k & 1) own[k] = digits[digit++];
    }
    pending.needs.push_back(read_of(node.operands[0], std::move(own)));
  };

  std::uint64_t moving = 0;
  for (const Index& index : kept) moving |= axes_of(index.form);
  const bool is_linear = std::ranges::all_of(kept, &Index::is_linear);
  const int64_t rows = count_along(pass_.lengths, moving), uses = pass_.count() / rows;
  const bool is_window =
      is_linear && uses == 1 &&
      count <= (reduced_lengths.size() > 1 ? kSmallWindow : count % 2 * kOddItems);
  if (node.statistic == Statistic::Fold && (count <= kFewItems || is_window) &&
      pending.repeats * count <= kMaxRepeats) {
    pending.repeats *= count;
    for (int64_t k = 0; k < count; ++k) read_at(algebra_.constant(k));
    return;
  }

  // Each row is to be reduced once: so it has a place in the box, and no more than one.
  const NeedsOwnPlan refusal{pending.read.first};
  if (!is_linear || pending.repeats > 1 || rows > count_along(lengths, ~node.reduced))
    return give_up(pending, refusal, kept);
  if (row_position_) {
    const bool fits =
        (moving & pass_.reduced) == 0 && uses == count && pass_.count_row_items() == count;
    return fits ? read_at({*row_position_}) : give_up(pending, refusal, kept);
  }
  if (uses == 1) return give_up(pending, NeedsRows{pending.read.first, count, {}}, kept);

  const Index position = find_broadcast_position();
  const LinearForm& form = position.form;
  kept.push_back(position);
  std::vector<int64_t> row_lengths = pass_.lengths;
  for (std::size_t k = 0; k < row_lengths.size(); ++k)
    row_lengths[k] = moving >> k & 1 ? 1 : row_lengths[k];
  const bool fits = uses == count && position.is_linear() && (axes_of(form) & moving) == 0 &&
                    form.range(row_lengths).within(count) &&
                    !overlaps_itself({0, 1, row_lengths, form.strides.data()});
  give_up(pending, fits ? Need(NeedsRows{pending.read.first, count, form}) : Need(refusal), kept);
}

/// The row-major position among the axes that the broadcasts above the last read have added. Taking
/// a row in that order reads it at the places where its other readers do.
Index NodeReader::find_broadcast_position() const {
  Index position = algebra_.constant(0);
  for (const Pending& above : stack_) {
    if (node_of(above).kind != Node::Kind::Reindex) continue;
    const ck::DynamicStage& stage = expression_.stages()[node_of(above).slot];
    for (std::size_t t = 0; t < stage.transforms.size(); ++t) {
      if (stage.transforms[t].GetKind() != ck::TransformKind::Insert) continue;
      const int64_t length = stage.transforms[t].GetUpperLengths()[0];
      if (length == 1) continue;
      Index longer = (*above.read.second)[stage.upper_idss[t][0]];
      longer.add(position, length);
      position = std::move(longer);
    }
  }
  return position;
}

void NodeReader::give_up(Pending& pending, Need need, const Indices& indices) {
  Value stand_in{.kind = Value::Kind::Reduce, .type = node_of(pending).type};
  for (const Index& index : indices) stand_in.operands.push_back(algebra_.compute(index));
  pending.stand_in = builder_.add(std::move(stand_in));
  if (!need_ || need.index() < need_->index()) need_ = std::move(need);
}

/// Once it has its index, it needs the data there.
void NodeReader::continue_take(Pending& pending) {
  if (pending.needs.size() > 1) return;
  const Node& node = node_of(pending);
  const std::vector<int64_t>& lengths = expression_.nodes()[node.operands[0]].lengths;
  int index = pending.values[0];
  if (pass_.values[index].type != DataType::Int64)
    index = builder_.apply(Operation::Cast, DataType::Int64, {index});
  Indices own = *pending.read.second;
  const auto first = own.begin() + node.slot;
  own.insert(own.erase(first, first + (own.size() + 1 - lengths.size())),
             algebra_.index_of(index, {0, lengths[node.slot] - 1}));
  pending.needs.push_back(read_of(node.operands[0], std::move(own)));
}

int NodeReader::finish(Pending& pending) {
  const Node& node = node_of(pending);
  const std::vector<int>& values = pending.values;
  const auto select = [&](int condition, int x, int y) {
    return x == y ? x : builder_.apply(Operation::Where, node.type, {condition, x, y});
  };
  switch (node.kind) {
    case Node::Kind::Input:
      return load(node, *pending.read.second);
    case Node::Kind::Scalar:
      return builder_.add({.kind = Value::Kind::Scalar, .type = node.type, .slot = node.slot});
    case Node::Kind::Count:
      return algebra_.compute(pending.read.second->front());
    case Node::Kind::Apply:
      return builder_.apply(node.op, node.type, values);
    case Node::Kind::Reduce:
      return finish_reduce(pending);
    case Node::Kind::Reindex:
      return std::accumulate(
          pending.conditions.begin(), pending.conditions.end(), values.front(),
          [&](int data, int inside) { return select(inside, data, values.back()); });
    case Node::Kind::Concat:
    case Node::Kind::Take:
      break;
  }
  int value = values.back();
  for (std::size_t k = pending.conditions.size(); k-- > 0;)
    value = select(pending.conditions[k], values[k], value);
  return value;
}

int NodeReader::finish_reduce(const Pending& pending) {
  const Node& node = node_of(pending);
  const std::vector<int>& values = pending.values;
  if (values.size() > 1) {
    return std::accumulate(values.begin() + 1, values.end(), values[0], [&](int x, int y) {
      return builder_.apply(node.op, node.type, {x, y});
    });
  }
  Value reduce{.kind = Value::Kind::Reduce,
               .type = node.type,
               .op = node.op,
               .operands = values,
               .statistic = node.statistic};
  if (node.statistic == Statistic::Position)
    reduce.operands.push_back(algebra_.compute({*row_position_}));
  return builder_.add(std::move(reduce));
}

int NodeReader::load(const Node& node, const Indices& indices) {
  const Index offset = offset_in(node.slot, indices);
  if (offset.is_linear()) {
    return builder_.add(
        {.kind = Value::Kind::Load, .type = node.type, .slot = node.slot, .form = offset.form});
  }
  return builder_.add({.kind = Value::Kind::Gather,
                       .type = node.type,
                       .slot = node.slot,
                       .operands = {algebra_.compute(offset)}});
}

}  // namespace pyck::fused

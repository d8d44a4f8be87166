#include "planner/fused/lowering.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>

#include "planner/overlap.hpp"
#include "planner/target_plans.hpp"
#include "planner/text.hpp"
#include "planner/tile.hpp"

namespace pyck::fused {
namespace {

/// A part of a store's indices: a box, with an Index value for each of the store's dimensions; or
/// with just one, for the position in all of them in row-major order. If the box has reduced axes,
/// a last value is the position within a row.
using Domain = Pass;

Domain whole_domain(const std::vector<int64_t>& lengths) {
  Domain domain{{lengths.rbegin(), lengths.rend()}, {}};
  for (std::size_t k = lengths.size(); k-- > 0;) {
    LinearForm form{0, std::vector<int64_t>(lengths.size())};
    form.strides[k] = 1;
    domain.values.push_back({.kind = Value::Kind::Index, .type = DataType::Int64, .form = form});
  }
  return domain;
}

/// Where the box is cut at the borders of a constant pad.
enum class Guards { Kept, CutAlongOneAxis, CutBetweenLongRuns };

/// The pass for one store over one domain.
class Lowering {
 public:
  Lowering(const Expression& expression, const std::vector<Placement>& placements,
           const Expression::Store& store, const Domain& domain, NodeReader::CutJoins cut_joins)
      : pass_{domain.lengths, {}, domain.reduced, domain.is_one_of_many},
        reader_(expression, placements, pass_,
                domain.reduced ? std::optional(domain.values.back().form) : std::nullopt,
                cut_joins) {
    Indices indices;
    for (const Value& dimension : domain.values) indices.push_back({dimension.form});
    if (domain.reduced) indices.pop_back();
    if (indices.size() < store.lengths.size()) {
      indices = algebra_.lower(merge_of(store.lengths), indices)->indices;
    }
    write(expression, store, indices);
    numbers_ = pass_.prune();
  }

  /// What must change before there is a pass.
  std::optional<NodeReader::Need> need() const {
    if (!reader_.need()) return {};
    const auto* const rows = std::get_if<NodeReader::NeedsRows>(&*reader_.need());
    if (rows && pass_.values.back().kind != Value::Kind::Store) return NeedsOwnPlan{rows->node};
    return reader_.need();
  }

  /// The first remedy of this kind for a value that the pass needs.
  const Remedy* find_remedy(Remedy::Kind kind, Guards guards = Guards::Kept) const {
    for (const Remedy& remedy : algebra_.remedies()) {
      const int number = numbers_[remedy.value];
      if (remedy.kind != kind || number < 0) continue;
      if (kind == Remedy::Kind::Cut && pass_.is_reduced(remedy.axis)) continue;
      const Value& value = pass_.values[number];
      if (value.kind != Value::Kind::Guard || is_worth_a_cut(value, remedy, guards)) return &remedy;
    }
    return nullptr;
  }

  /// The first cut, narrowed to do the work of the others along its axis too, such as those for the
  /// taps of a stencil. Nothing if there is none, or if planning the pieces would not pay.
  std::optional<Remedy> choose_cut(Guards guards) const {
    constexpr std::size_t kQuickToPlan = 128;  // values
    constexpr int64_t kQuickToRun = 1024;      // items
    const Remedy* const first = find_remedy(Remedy::Kind::Cut, guards);
    const bool pays = pass_.values.size() <= kQuickToPlan || pass_.count() >= kQuickToRun;
    if (!first || (!pays && pass_.count_forms() <= kMaxForms)) return {};
    Remedy cut = *first;
    for (const Remedy& other : algebra_.remedies()) {
      if (other.kind != cut.kind || other.axis != cut.axis || numbers_[other.value] < 0) continue;
      const int64_t begin = std::max(cut.begin, other.begin);
      const int64_t end = std::min(cut.begin + cut.length, other.begin + other.length);
      if (2 * (end - begin) <= first->length) continue;
      cut.begin = begin;
      cut.length = end - begin;
    }
    return cut;
  }

  /// Whether the store puts each element of this domain in a place of its own, if it is linear.
  std::optional<bool> is_one_to_one() const {
    if (pass_.values.empty() || pass_.values.back().kind != Value::Kind::Store) return {};
    const Value& store = pass_.values.back();
    return !overlaps_itself({0, store.bytes(), pass_.lengths, store.form.strides.data()});
  }

  /// A merge whose digits change every few items along the store's inner axis, or -1.
  int find_slow_merge() const {
    constexpr int64_t kShortRun = 12;
    for (const auto& [value, node] : reader_.merges()) {
      if (numbers_[value] < 0) continue;
      const std::vector<int>& operands = pass_.values[numbers_[value]].operands;
      const Value& dividend = pass_.values[operands[0]];
      if (dividend.kind == Value::Kind::Index && dividend.form.strides[0] != 0 &&
          pass_.values[operands[1]].number / std::abs(dividend.form.strides[0]) < kShortRun)
        return node;
    }
    return -1;
  }

  Pass take_pass() { return std::move(pass_); }

 private:
  /// A guard that only selects costs little, but pieces that share cache lines each move them all.
  bool is_worth_a_cut(const Value& guard, const Remedy& cut, Guards guards) const {
    constexpr int64_t kLongRun = 256, kFewGuards = 4, kWorthTheBorders = 1 << 16;
    if (guards == Guards::Kept) return false;
    const bool has_one_axis =
        std::ranges::count(guard.form.strides, 0) + 1 == std::ssize(pass_.lengths);
    if (guards == Guards::CutAlongOneAxis) return has_one_axis;
    const int64_t run = std::accumulate(pass_.lengths.begin(), pass_.lengths.begin() + cut.axis,
                                        cut.length, std::multiplies());
    if (!has_one_axis) return run >= kLongRun && pass_.count() >= kWorthTheBorders;
    return run >= kLongRun || pass_.values.back().kind == Value::Kind::Scatter ||
           pass_.count_forms() > kMaxForms ||
           std::ranges::count(pass_.values, Value::Kind::Guard, &Value::kind) > kFewGuards;
  }

  void write(const Expression& expression, const Expression::Store& store, const Indices& top) {
    Indices indices = top;
    std::vector<int> condition;
    for (auto stage = store.stages.rbegin(); stage != store.stages.rend(); ++stage) {
      auto lowered = algebra_.lower(*stage, indices);
      if (!lowered) return;
      indices = std::move(lowered->indices);
      for (const int next : lowered->conditions) {
        condition = {condition.empty() ? next
                                       : builder_.apply(Operation::BitwiseAnd, DataType::Bool,
                                                        {condition[0], next})};
      }
    }
    const Index offset = reader_.offset_in(store.array, indices);
    Value written{.kind = Value::Kind::Store,
                  .type = expression.arrays()[store.array].type,
                  .slot = store.array,
                  .operands = {reader_.read(store.node, top)}};
    if (offset.is_linear() && condition.empty()) {
      written.form = offset.form;
    } else {
      written.kind = Value::Kind::Scatter;
      written.operands.push_back(algebra_.compute(offset));
      written.operands.insert(written.operands.end(), condition.begin(), condition.end());
    }
    builder_.add(std::move(written));
  }

  Pass pass_;
  NodeReader reader_;
  PassBuilder& builder_ = reader_.builder();
  IndexAlgebra& algebra_ = reader_.algebra();
  std::vector<int> numbers_;
};

bool is_one_to_one(const ck::DynamicTransform& transform) {
  const std::vector<int64_t> lengths = transform.GetUpperLengths();
  const std::vector<int64_t>& parameters = transform.GetParameters();
  if (std::ranges::count(lengths, 0) > 0) return true;
  switch (transform.GetKind()) {
    case ck::TransformKind::Embed:
      return !overlaps_itself({0, 1, lengths, parameters.data() + lengths.size()});
    case ck::TransformKind::Insert:
      return lengths[0] == 1;
    case ck::TransformKind::Vectorize:
      return lengths[0] == 1 || parameters[0] != 0;
    case ck::TransformKind::Modulo:
    case ck::TransformKind::Clamp:
    case ck::TransformKind::Reflect:
      return lengths[0] <= parameters[0];
    default:
      return true;
  }
}

/// The passes of a store.
struct Lowered {
  /// The items that are read or written at computed offsets.
  double count_slow_accesses() const {
    double count = 0;
    for (const Pass& pass : passes) {
      for (const Value& value : pass.values) {
        if (value.kind == Value::Kind::Gather || value.kind == Value::Kind::Scatter)
          count += pass.count();
      }
    }
    return count;
  }

  std::vector<Pass> passes;
  /// Known if the store is linear before any cut. It is then exact, even where a later stage undoes
  /// the repeats of an earlier one.
  std::optional<bool> is_one_to_one;
  int slow_merge = -1;  ///< one that most of the items go through
};

struct Cuts {
  Guards guards;
  int64_t least_items;  ///< of a piece that is cut
  NodeReader::CutJoins joins = NodeReader::CutJoins::ThoseWithLongParts;
};

void give_rows(Domain& domain, const NodeReader::NeedsRows& rows) {
  if (!rows.position) {
    if (rows.count > kMaxBytes / domain.count()) {
      throw std::invalid_argument("a reduction of " + std::to_string(domain.count()) + " rows of " +
                                  std::to_string(rows.count) +
                                  " is more than the 2**42 items that one call reads");
    }
    domain.lengths.push_back(rows.count);
    for (Value& dimension : domain.values) dimension.form.strides.push_back(0);
  }
  LinearForm position =
      rows.position.value_or(LinearForm{0, std::vector<int64_t>(domain.lengths.size())});
  if (!rows.position) position.strides.back() = 1;
  for (std::size_t k = 0; k < domain.lengths.size(); ++k)
    domain.reduced |= std::uint64_t{position.strides[k] != 0} << k;
  domain.values.push_back({.kind = Value::Kind::Index, .type = DataType::Int64, .form = position});
}

/// Puts the pieces first, in their order.
void cut_into(std::deque<Domain>& domains, Domain domain, NodeReader::NeedsCuts cuts) {
  constexpr std::size_t kMany = 8;
  domain.is_one_of_many |= cuts.positions.size() + 1 >= kMany;
  cuts.positions.insert(cuts.positions.begin(), 0);
  for (int64_t end = domain.lengths[cuts.axis]; !cuts.positions.empty();
       cuts.positions.pop_back()) {
    const int64_t begin = cuts.positions.back();
    if (begin < end) domains.emplace_front(domain).narrow_axis(cuts.axis, begin, end - begin);
    end = begin;
  }
}

Lowered lower_domain(const Expression& expression, const std::vector<Placement>& placements,
                     const Expression::Store& store, Domain whole, Cuts allowed) {
  constexpr int kMaxCuts = 16, kMaxCutJoins = 512;
  Lowered lowered;
  const int64_t items = whole.count();
  std::deque domains{std::move(whole)};
  for (int cuts = 0, joins = 0; !domains.empty();) {
    Domain domain = std::move(domains.front());
    domains.pop_front();
    domain.drop_unit_axes();
    using enum NodeReader::CutJoins;
    Lowering lowering(expression, placements, store, domain,
                      joins >= kMaxCutJoins                  ? None
                      : domain.count() < allowed.least_items ? ThoseThatReduce
                                                             : allowed.joins);
    if (const Remedy* split = lowering.find_remedy(Remedy::Kind::Split)) {
      domain.split_axis(split->axis, split->length);
      domains.push_front(std::move(domain));
      continue;
    }
    if (cuts + joins == 0 && !domain.reduced) lowered.is_one_to_one = lowering.is_one_to_one();
    if (const auto need = lowering.need()) {
      if (const auto* refusal = std::get_if<NeedsOwnPlan>(&*need)) throw *refusal;
      if (const auto* rows = std::get_if<NodeReader::NeedsRows>(&*need)) {
        give_rows(domains.emplace_front(std::move(domain)), *rows);
      } else {
        cut_into(domains, std::move(domain), std::get<NodeReader::NeedsCuts>(*need));
        ++joins;
      }
      continue;
    }
    const auto cut = lowering.choose_cut(allowed.guards);
    const int slow_merge = 2 * domain.count() > items ? lowering.find_slow_merge() : -1;
    if (cut && domain.count() >= allowed.least_items && cuts++ < kMaxCuts) {
      // The middle goes first, since it has the best claim on the cuts that are left.
      const int64_t end = cut->begin + cut->length, after = domain.lengths[cut->axis] - end;
      domains.emplace_front(domain).narrow_axis(cut->axis, cut->begin, cut->length);
      if (cut->begin > 0) domains.emplace_back(domain).narrow_axis(cut->axis, 0, cut->begin);
      if (after > 0) domains.emplace_back(domain).narrow_axis(cut->axis, end, after);
    } else if (Pass pass = lowering.take_pass(); pass.count_forms() > kMaxForms) {
      throw std::invalid_argument("the expression reads and pads its arrays in more than " +
                                  std::to_string(kMaxForms) + " ways: evaluate a part of it first");
    } else if (!pass.values.empty()) {
      lowered.passes.push_back(std::move(pass));
      lowered.slow_merge = std::max(lowered.slow_merge, slow_merge);
    }
  }
  return lowered;
}

/// Whether all the offsets of a pass move by fixed strides along some long axis, such as a batch.
bool has_steady_axis(const Pass& pass) {
  constexpr int64_t kLong = 16;
  const std::vector<std::uint64_t> moving = pass.find_moving_axes();
  std::uint64_t unsteady = 0;
  for (std::size_t v = 0; v < pass.values.size(); ++v) {
    const Value& value = pass.values[v];
    if (value.kind == Value::Kind::Apply && info(value.op).kinds == kIndex) unsteady |= moving[v];
  }
  for (std::size_t k = 1; k < pass.lengths.size(); ++k) {
    if (pass.lengths[k] >= kLong && (unsteady >> k & 1) == 0) return true;
  }
  return false;
}

/// The parts of a join may be made of the same items, as the halves of a rotary embedding are.
std::optional<Pass> lower_parts_together(const Expression& expression,
                                         const std::vector<Placement>& placements,
                                         const Expression::Store& store, const Domain& whole) {
  constexpr std::size_t kFewParts = 4;
  constexpr int64_t kWorthTrying = 1 << 14;  // items
  std::size_t parts = 0;
  for (const Expression::Node& node : expression.nodes()) {
    if (node.kind == Expression::Node::Kind::Reduce) return {};
    if (node.kind == Expression::Node::Kind::Concat) parts += node.operands.size();
  }
  if (parts == 0 || parts > kFewParts || whole.count() < kWorthTrying ||
      expression.nodes()[store.node].only_moves)
    return {};
  const Cuts cuts{Guards::Kept, whole.count(), NodeReader::CutJoins::All};
  try {
    const std::vector<Pass> cut = lower_domain(expression, placements, store, whole, cuts).passes;
    return cut.size() <= kFewParts ? joined_parts(cut) : std::nullopt;
  } catch (const std::invalid_argument&) {
    return {};  // Without cuts at its pads, a part is past a limit.
  }
}

void require_one_to_one(const Array& array, const Expression::Store& store,
                        const Lowered& lowered) {
  const auto& passes = lowered.passes;
  const int64_t item = info(array.type).bytes;
  bool holds = lowered.is_one_to_one.value_or(true);
  const bool is_open = !lowered.is_one_to_one && !passes.empty();
  if (is_open && passes.size() == 1 && passes[0].values.back().kind == Value::Kind::Store) {
    // The rest was padding.
    holds =
        !overlaps_itself({0, item, passes[0].lengths, passes[0].values.back().form.strides.data()});
  } else if (is_open) {
    holds = !overlaps_itself({0, item, array.lengths, array.strides.data()});
    for (const ck::DynamicStage& stage : store.stages)
      holds &= std::ranges::all_of(stage.transforms, is_one_to_one);
  }
  if (holds) return;
  throw std::invalid_argument("the destination of shape " + as_tuple(store.lengths) +
                              ", over an array with strides " + as_tuple(array.strides) +
                              ", overlaps itself. Give each element a place of its own");
}

}  // namespace

std::vector<Pass> lower(const Expression& expression, const std::vector<Placement>& placements,
                        const Expression::Store& store, Cutting cutting) {
  constexpr int64_t kWorthASecondTry = 1024, kWorthALaunch = 1 << 20;  // items
  if (std::ranges::count(store.lengths, 0) > 0) return {};
  const Array& array = expression.arrays()[store.array];
  const Domain whole = whole_domain(store.lengths);
  if (whole.count() > kMaxBytes / info(array.type).bytes) {
    throw std::invalid_argument("shape " + as_tuple(store.lengths) +
                                " is more than the 4 TiB that one call writes");
  }
  const bool freely = cutting == Cutting::Always || expression.nodes()[store.node].only_moves;
  const Cuts cuts{cutting == Cutting::Always ? Guards::CutBetweenLongRuns
                  : freely                   ? Guards::CutAlongOneAxis
                                             : Guards::Kept,
                  freely ? 0 : kWorthALaunch};
  Lowered lowered = lower_domain(expression, placements, store, whole, cuts);
  require_one_to_one(array, store, lowered);
  if (cutting == Cutting::Sparingly) {  // On a CPU, the cache serves the second read as fast.
    if (auto together = lower_parts_together(expression, placements, store, whole))
      return {std::move(*together)};
  }
  const auto is_plain = [](const Expression::Node& node) {
    return node.kind != Expression::Node::Kind::Reduce &&
           node.kind != Expression::Node::Kind::Concat;
  };
  if (!std::ranges::all_of(expression.nodes(), is_plain)) return std::move(lowered.passes);

  // Computed offsets cost a GPU less than many launches, if a thread can step on from one.
  constexpr std::size_t kFewLaunches = 3;
  const auto is_most = [&](const Pass& pass) { return 8 * pass.count() > 7 * whole.count(); };
  if (!freely && lowered.passes.size() > kFewLaunches &&
      std::ranges::none_of(lowered.passes, is_most)) {
    Lowered uncut =
        lower_domain(expression, placements, store, whole, {Guards::Kept, kMaxBytes + 1});
    if (std::ranges::all_of(uncut.passes, has_steady_axis)) return std::move(uncut.passes);
  }

  // A reshape that fits none of the result's axes may fit those of the result taken flat.
  const double slow = lowered.count_slow_accesses();
  if (store.lengths.size() > 1 && whole.count() >= kWorthASecondTry && 2 * slow > whole.count()) {
    try {
      Lowered flat =
          lower_domain(expression, placements, store, whole_domain({whole.count()}), cuts);
      if (2 * flat.count_slow_accesses() < slow) lowered = std::move(flat);
    } catch (const std::invalid_argument&) {
      // Its longer arithmetic on indices is past a limit, and the first way is not.
    }
  }

  // A CPU takes longer to compute each item's offset than to copy the merged array first.
  constexpr int64_t kWorthACopy = 1 << 16;
  if (const int merge = lowered.slow_merge;
      cutting == Cutting::Always && merge >= 0 && merge != store.node &&
      whole.count() >= kWorthACopy &&
      count_of(expression.nodes()[merge].lengths) <= 4 * whole.count())
    throw NeedsOwnPlan{merge};
  return std::move(lowered.passes);
}

}  // namespace pyck::fused

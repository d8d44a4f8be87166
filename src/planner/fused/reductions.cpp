#include "planner/fused/reductions.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "planner/fused/stages.hpp"

namespace pyck::fused {
namespace {

using Kind = Value::Kind;
using enum Operation;

constexpr int64_t kMost32 = std::numeric_limits<std::int32_t>::max();

int number_as(PassBuilder& builder, DataType type, int64_t number) {
  return builder.apply(Cast, type, {builder.constant(number)});
}

int square_of_difference(PassBuilder& builder, int x, int y) {
  const DataType type = builder[x].type;
  const int difference = builder.apply(Subtract, type, {x, y});
  return builder.apply(Multiply, type, {difference, difference});
}

/// The least of the positions at which `x` has its extreme value.
int position_of_extreme(PassBuilder& builder, const Pass& pass, Operation op, int x, int position) {
  int is_extreme = builder.apply(Equal, DataType::Bool, {x, builder.reduce(op, x)});
  if (info(builder[x].type).kind == kFloat) {
    const int is_nan = builder.apply(IsNaN, DataType::Bool, {x});
    is_extreme = builder.apply(BitwiseOr, DataType::Bool, {is_extreme, is_nan});
  }
  const auto least = [&](int numbers, int64_t beyond) {
    const DataType type = builder[numbers].type;
    const int none = builder.add({.kind = Kind::Constant, .type = type, .number = beyond});
    return builder.reduce(Minimum, builder.apply(Where, type, {is_extreme, numbers, none}));
  };
  if (builder[position].kind != Kind::Index)
    return least(position, std::numeric_limits<int64_t>::max());

  // Counted from the start of a row, it is the same in every row, and 32 bits hold it.
  Value start = builder[position], in_row = start;
  for (std::size_t k = 0; k < pass.lengths.size(); ++k)
    (pass.is_reduced(k) ? start : in_row).form.strides[k] = 0;
  in_row.form.base = 0;
  const Range range = in_row.form.range(pass.lengths);
  if (range.high - range.low > kMost32) return least(position, std::numeric_limits<int64_t>::max());
  in_row.type = DataType::Int32;
  const int found = builder.apply(Cast, DataType::Int64, {least(builder.add(in_row), kMost32)});
  return builder.apply(Add, DataType::Int64, {found, builder.add(start)});
}

/// Whether `x` is a widened integer, so small that 32 bits hold the sum of a row.
bool sums_in_32_bits(const PassBuilder& builder, const Pass& pass, int x) {
  const Value& cast = builder[x];
  if (cast.kind != Kind::Apply || cast.op != Cast || (info(cast.type).kind & kInteger) == 0)
    return false;
  const DataTypeInfo& from = info(builder[cast.operands[0]].type);
  return cast.bytes() == 8 && (from.kind & (kBool | kInteger)) != 0 && from.bytes <= 2 &&
         pass.count_row_items() <= kMost32 >> (8 * from.bytes);
}

/// In terms of plain folds, but for what the kernel has.
int spelled_out(PassBuilder& builder, const Pass& pass, Value reduce, bool finds_positions) {
  const int x = reduce.operands[0];
  if (reduce.statistic == Statistic::Position && finds_positions &&
      builder[x].type != DataType::Bool) {
    Value start = builder[reduce.operands[1]];
    if (start.kind == Kind::Index &&
        std::exchange(start.form.strides[std::countr_zero(pass.reduced)], 0) == 1) {
      reduce.operands.pop_back();
      return builder.apply(Add, DataType::Int64, {builder.add(reduce), builder.add(start)});
    }
  }
  if (reduce.statistic == Statistic::Position)
    return position_of_extreme(builder, pass, reduce.op, x, reduce.operands[1]);
  if (reduce.statistic == Statistic::Deviations) {
    const int count = number_as(builder, reduce.type, pass.count_row_items());
    const int mean = builder.apply(Divide, reduce.type, {builder.reduce(Add, x), count});
    return builder.reduce(Add, square_of_difference(builder, x, mean));
  }
  if (reduce.op != Add || !sums_in_32_bits(builder, pass, x)) return builder.add(reduce);
  const int narrow = builder.apply(Cast, DataType::Int32, {builder[x].operands[0]});
  return builder.apply(Cast, reduce.type, {builder.reduce(Add, narrow)});
}

/// A length up to `most` for even pieces of `length`. It leaves no rest if it can, since that takes
/// a pass of its own; and a long one is whole vectors.
int64_t choose_steps(int64_t length, int64_t most) {
  const int64_t granule = most >= 1024 ? 64 : 1;
  for (int64_t steps = most / granule * granule; 2 * steps > most && steps > 1; steps -= granule) {
    if (length % steps == 0) return steps;
  }
  return std::min(round_up(ceil_div(length, ceil_div(length, most)), granule), most);
}

/// Cuts the rows of a pass into chunks. Each chunk gives partial results, which a later pass
/// combines. Requires: Levels::is_single.
class RowSplit {
 public:
  RowSplit(const Pass& pass, int64_t chunk, const NewArray& new_array, Pass& later)
      : pass_(pass), new_array_(new_array) {
    for (; !pass.is_reduced(axis_) || inner_ * pass.lengths[axis_] <= chunk; ++axis_)
      inner_ *= pass.is_reduced(axis_) ? pass.lengths[axis_] : 1;
    const int64_t length = pass.lengths[axis_];
    const int64_t lanes = inner_ == 1 ? count_lanes() : 1;
    const int64_t most = std::clamp<int64_t>(chunk / inner_, 1, length / lanes);
    const int64_t steps = length / lanes, even = choose_steps(steps, most);
    add_piece(lanes, even, steps / even);
    add_piece(lanes, steps % even, 1);
    add_piece(1, length % lanes, 1);

    later.lengths = pass.lengths;
    for (std::size_t k = 0; k < axis_; ++k)
      later.lengths[k] = pass.is_reduced(k) ? 1 : pass.lengths[k];
    later.lengths[axis_] = partials_;
    later.values = with_reduces_replaced(pass, [&](PassBuilder& builder, Value reduce) {
                     return combine(builder, reduce);
                   }).values;
  }

  /// The passes that give the partial results.
  std::vector<Pass> parts() const {
    std::vector<Pass> parts;
    for (const Piece& piece : pieces_) parts.push_back(part_for(piece));
    return parts;
  }

 private:
  /// Positions of the axis, as `chunks` of `steps` of `lanes`. A lane of a chunk gives a partial.
  struct Piece {
    int64_t begin, first_partial, lanes, steps, chunks;
  };

  /// A short inner axis that is kept, such as the channels of pixels, is lengthened by keeping that
  /// many neighbours along the next.
  int64_t count_lanes() const {
    const Value* const load = pass_.largest_load();
    if (axis_ == 0 || !load || load->form.strides[axis_] == 0) return 1;
    const int64_t lanes =
        std::bit_floor<std::uint64_t>(kRowRunBytes / std::abs(load->form.strides[axis_]));
    return lanes >= 4 && pass_.lengths[axis_] >= 16 * lanes ? lanes : 1;
  }

  void add_piece(int64_t lanes, int64_t steps, int64_t chunks) {
    if (steps == 0) return;
    pieces_.push_back({covered_, partials_, lanes, steps, chunks});
    covered_ += lanes * steps * chunks;
    partials_ += lanes * chunks;
  }

  /// The number of items that each partial result is of.
  int count_items(PassBuilder& builder, DataType type) const {
    LinearForm partial{0, std::vector<int64_t>(pass_.lengths.size())};
    partial.strides[axis_] = 1;
    int count = number_as(builder, type, inner_ * pieces_.back().steps);
    for (std::size_t k = pieces_.size() - 1; k > 0; --k) {
      const int is_before = builder.add({.kind = Kind::Guard,
                                         .type = DataType::Bool,
                                         .number = pieces_[k].first_partial,
                                         .form = partial});
      count = builder.apply(
          Where, type, {is_before, number_as(builder, type, inner_ * pieces_[k - 1].steps), count});
    }
    return count;
  }

  /// A Load of the partial results of a Reduce.
  int load_partials(PassBuilder& builder, Value wanted) {
    const auto [entry, is_new] = partial_loads_.try_emplace(wanted);
    if (is_new) entry->second = new_array_(wanted.type, ~std::uint64_t{0});
    return builder.add(entry->second);
  }

  /// The Reduce's operands are numbered as in `pass_`.
  int combine(PassBuilder& builder, Value reduce) {
    const Value& original = next_reduce();
    Value fold{.kind = Kind::Reduce,
               .type = pass_.values[original.operands[0]].type,
               .op = reduce.op,
               .operands = {original.operands[0]}};
    const int folded = load_partials(builder, fold), own = load_partials(builder, original);
    if (reduce.statistic == Statistic::Fold) return builder.reduce(reduce.op, folded);
    if (reduce.statistic == Statistic::Position) {
      reduce.operands = {folded, own};
      return builder.add(reduce);
    }
    const DataType type = reduce.type;
    const int count = count_items(builder, type);
    const int mean = builder.apply(
        Divide, type,
        {builder.reduce(Add, folded), number_as(builder, type, pass_.count_row_items())});
    const int apart =
        square_of_difference(builder, builder.apply(Divide, type, {folded, count}), mean);
    return builder.reduce(
        Add, builder.apply(Add, type, {own, builder.apply(Multiply, type, {count, apart})}));
  }

  const Value& next_reduce() {
    while (pass_.values[next_].kind != Kind::Reduce) ++next_;
    return pass_.values[next_++];
  }

  Pass part_for(const Piece& piece) const {
    Pass part = pass_;
    for (Value& value : part.values) {
      if (value.writes()) value = {.kind = Kind::Constant, .type = DataType::Int64};
    }
    part.narrow_axis(axis_, piece.begin, piece.lanes * piece.steps * piece.chunks);
    part.split_axis(axis_, piece.lanes);
    part.split_axis(axis_ + 1, piece.steps);
    part.reduced = (pass_.reduced & ((std::uint64_t{1} << axis_) - 1)) | std::uint64_t{2} << axis_;

    PassBuilder builder(part);
    for (auto [wanted, load] : partial_loads_) {
      auto& strides = load.form.strides;
      const int64_t stride = strides[axis_];
      load.form.base += piece.first_partial * stride;
      strides.insert(strides.begin() + axis_ + 1, {0, piece.lanes * stride});
      for (std::size_t k = 0; k < axis_; ++k) strides[k] *= !part.is_reduced(k);
      builder.add(store_for(load, builder.add(wanted)));
    }
    part.prune();
    return part;
  }

  const Pass& pass_;
  const NewArray& new_array_;
  std::size_t axis_ = 0, next_ = 0;
  std::vector<Piece> pieces_;
  int64_t inner_ = 1;  // items along the reduced axes before `axis_`
  int64_t covered_ = 0, partials_ = 0;
  std::map<Value, Value> partial_loads_;
};

}  // namespace

void schedule_reductions(Pass pass, FindRowLimits find_limits, std::vector<Placement>& placements,
                         std::vector<Pass>& passes) {
  const auto schedule = [&](Pass next) {
    if (!next.values.empty()) schedule_reductions(std::move(next), find_limits, placements, passes);
  };
  const auto array_over = [&](const Pass& box) -> NewArray {
    return [&](DataType type, std::uint64_t axes) {
      const int64_t start = count_workspace_bytes(placements);
      const Value load = add_array(placements, type, box.lengths, axes);
      placements.back().start = start;
      return load;
    };
  };
  const auto spell_out = [&](bool finds_positions) {
    return with_reduces_replaced(pass, [&](PassBuilder& builder, Value reduce) {
      return spelled_out(builder, pass, reduce, finds_positions);
    });
  };

  pass.merge_axes();
  const Levels levels(pass);
  if (levels.most == 0 && pass.reduced == 0) return passes.push_back(std::move(pass));
  if (pass.reduced == 0) {  // A row of one item is its own fold.
    return schedule(with_reduces_replaced(
        spell_out(false), [](PassBuilder&, Value reduce) { return reduce.operands[0]; }));
  }
  if (levels.most == 0) {
    Pass rows = without_writes(pass, levels.is_row, false);
    Pass items = without_writes(pass, levels.is_row, true);
    for (std::size_t k = 0; k < pass.lengths.size(); ++k)
      rows.lengths[k] = pass.is_reduced(k) ? 1 : pass.lengths[k];
    items.reduced = 0;
    schedule(std::move(items));
    return schedule(std::move(rows));
  }

  if (const Value* const load = pass.largest_load()) pass.sort_axes(load->form);
  const RowLimits limits = find_limits(pass);
  if (pass.count_row_items() <= limits.most)
    return passes.push_back(spell_out(limits.finds_positions));

  pass.is_one_of_many = false;
  if (levels.is_single()) {
    Pass later{{}, {}, pass.reduced};
    const NewArray new_array = array_over(later);
    for (Pass& part : RowSplit(pass, limits.chunk, new_array, later).parts())
      schedule(std::move(part));
    return schedule(std::move(later));
  }
  std::vector<bool> is_first;
  for (std::size_t v = 0; v < pass.values.size(); ++v)
    is_first.push_back(levels.is_row[v] && levels.depth[v] == 1);
  schedule(take_out(pass, find_border(pass, is_first), array_over(pass)));
  pass.prune();
  schedule(std::move(pass));
}

int64_t count_workspace_bytes(const std::vector<Placement>& placements) {
  constexpr int64_t kAlignment = 256;
  if (placements.empty() || placements.back().start < 0) return 0;
  return round_up(placements.back().start + placements.back().offsets + sizeof(ScalarValue),
                  kAlignment);
}

}  // namespace pyck::fused

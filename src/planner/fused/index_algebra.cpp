#include "planner/fused/index_algebra.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>
#include <utility>

namespace pyck::fused {
namespace {

using Kind = ck::TransformKind;

int64_t floor_div(int64_t x, int64_t y) { return x / y - (x % y < 0); }

/// The first lower index of a transform.
[[gnu::noinline]] int64_t lower_at(const ck::DynamicTransform& transform,
                                   const std::vector<int64_t>& upper) {
  std::vector<int64_t> lower(transform.GetNumOfLowerDimension());
  transform.CalculateLowerIndex(lower.data(), upper.data());
  return lower[0];
}

std::size_t count_moving(const Index& index) {
  return std::ranges::count_if(index.form.strides, [](int64_t stride) { return stride != 0; });
}

}  // namespace

void Index::add(const Index& other, int64_t times) {
  auto add_to = [&](int64_t& sum, int64_t x) { sum = checked_sum(sum, checked_product(x, times)); };
  add_to(form.base, other.form.base);
  for (std::size_t k = 0; k < form.strides.size(); ++k)
    add_to(form.strides[k], other.form.strides[k]);
  for (const auto& [value, multiple] : other.computed) add_to(computed[value], multiple);
  std::erase_if(computed, [](const auto& term) { return term.second == 0; });
}

IndexAlgebra::IndexAlgebra(const std::vector<int64_t>& lengths, PassBuilder& builder)
    : lengths_(lengths), builder_(builder) {}

Index IndexAlgebra::constant(int64_t number) const {
  return {{number, std::vector<int64_t>(lengths_.size())}};
}

Range IndexAlgebra::range_of(const Index& index) const {
  Range range = index.form.range(lengths_);
  for (const auto& [value, multiple] : index.computed) {
    const int64_t x = checked_product(multiple, ranges_.at(value).low);
    const int64_t y = checked_product(multiple, ranges_.at(value).high);
    range = {checked_sum(range.low, std::min(x, y)), checked_sum(range.high, std::max(x, y))};
  }
  return range;
}

int IndexAlgebra::compute(const Index& index) {
  range_of(index);  // Throws if it could overflow.
  const bool varies = count_moving(index) > 0;
  int sum =
      varies
          ? builder_.add({.kind = Value::Kind::Index, .type = DataType::Int64, .form = index.form})
          : builder_.constant(index.form.base);
  for (const auto& [value, multiple] : index.computed) {
    const int term =
        builder_.apply(Operation::Multiply, DataType::Int64, {value, builder_.constant(multiple)});
    sum = builder_.apply(Operation::Add, DataType::Int64, {sum, term});
  }
  return sum;
}

Index IndexAlgebra::computed(Operation op, const Index& x, const Index& y, Range range) {
  return index_of(builder_.apply(op, DataType::Int64, {compute(x), compute(y)}), range);
}

Index IndexAlgebra::index_of(int value, Range range) {
  // The same indices may serve axes of different lengths.
  Range& known = ranges_.try_emplace(value, range).first->second;
  known = {std::min(known.low, range.low), std::max(known.high, range.high)};
  Index index = constant(0);
  index.computed[value] = 1;
  return index;
}

void IndexAlgebra::suggest_cut(int value, const Index& index, Range wanted, bool however_short) {
  const auto& strides = index.form.strides;
  const std::size_t moving = count_moving(index);
  if (!index.is_linear() || moving == 0) return;
  // The cut is along the axis that moves the index farthest, and allows for all that the others
  // add.
  const auto reach = [&](std::size_t k) { return std::abs(strides[k]) * (lengths_[k] - 1); };
  const std::size_t axis =
      std::ranges::max(std::views::iota(std::size_t{0}, strides.size()), {}, reach);
  LinearForm others = index.form;
  const int64_t stride = std::exchange(others.strides[axis], 0), step = std::abs(stride);
  const Range added = others.range(lengths_);
  if (stride == 0) return;

  wanted = stride > 0 ? Range{wanted.low - added.low, wanted.high - added.high}
                      : Range{added.high - wanted.high, added.low - wanted.low};
  const int64_t begin = std::max<int64_t>(0, ceil_div(wanted.low, step));
  const int64_t length = std::min(lengths_[axis], floor_div(wanted.high, step) + 1) - begin;
  if (length <= 0 || length == lengths_[axis]) return;
  // With several axes the borders stay as slow as they were, so the middle must be most of the box.
  if (moving > 1 ? 2 * length >= lengths_[axis] : however_short || length >= lengths_[axis] / 4) {
    remedies_.push_back({value, Remedy::Kind::Cut, axis, begin, length});
  }
}

Index IndexAlgebra::tightened(const Index& index, int64_t length) {
  // Below this the slack is harmless, and the index's terms may yet cancel.
  constexpr int64_t kHarmless = int64_t{1} << 31;
  constexpr std::size_t kMaxTerms = 8;
  const Range range = range_of(index);
  const int64_t span = range.high - range.low;
  const bool is_slack = !index.is_linear() && span > kHarmless && span / 4 > length;
  if (!is_slack && index.computed.size() <= kMaxTerms) return index;
  return computed(Operation::IndexClamp, index, constant(length), {0, length - 1});
}

Index IndexAlgebra::divide(const Index& index, int64_t divisor) {
  // Terms that are multiples of the divisor pass straight to the quotient.
  Index quotient = constant(0), rest = index;
  auto pass_on = [&](int64_t& from, int64_t& to) {
    if (from % divisor == 0) to = std::exchange(from, 0) / divisor;
  };
  for (std::size_t k = 0; k < lengths_.size(); ++k)
    pass_on(rest.form.strides[k], quotient.form.strides[k]);
  for (auto& [value, multiple] : rest.computed) pass_on(multiple, quotient.computed[value]);
  quotient.add(constant(floor_div(range_of(rest).low, divisor)), 1);
  rest.add(constant(quotient.form.base), -divisor);

  const Range range = range_of(rest);
  if (range.high < divisor) return quotient;
  const Index digit =
      computed(Operation::IndexDivide, rest, constant(divisor), {0, range.high / divisor});
  const int value = digit.computed.begin()->first;
  for (std::size_t k = 0; k < lengths_.size(); ++k) {
    const int64_t period = divisor / std::gcd(divisor, rest.form.strides[k]);
    if (period == 1 || period >= lengths_[k]) continue;
    const int64_t whole = lengths_[k] / period * period;
    if (whole == lengths_[k]) {
      remedies_.push_back({value, Remedy::Kind::Split, k, 0, period});
    } else if (whole > period && rest.is_linear() && count_moving(rest) == 1 &&
               divisor % rest.form.strides[k] == 0) {
      remedies_.push_back({value, Remedy::Kind::Cut, k, 0, whole});  // which can then be split
    }
  }
  const int64_t middle = std::midpoint(range.low, range.high) / divisor * divisor;
  suggest_cut(value, rest, {middle, middle + divisor - 1}, false);
  quotient.add(digit, 1);
  return quotient;
}

Index IndexAlgebra::remainder(Index index, int64_t divisor) {
  index.add(divide(index, divisor), -divisor);
  return index;
}

Index IndexAlgebra::exclusive_or(const Index& x, const Index& y) {
  const Range a = range_of(x), b = range_of(y);
  const int64_t largest = std::max({a.high, b.high, ~a.low, ~b.low});
  const int64_t bound = std::bit_ceil(std::uint64_t(largest) + 1);
  return computed(Operation::BitwiseXor, x, y, {a.low < 0 || b.low < 0 ? -bound : 0, bound - 1});
}

int IndexAlgebra::is_within(const Index& index, int64_t length) {
  if (!index.is_linear()) {
    return builder_.apply(Operation::IndexInRange, DataType::Bool,
                          {compute(index), builder_.constant(length)});
  }
  return builder_.add(
      {.kind = Value::Kind::Guard, .type = DataType::Bool, .number = length, .form = index.form});
}

Indices IndexAlgebra::lower_linear(const ck::DynamicTransform& transform,
                                   const Indices& upper) const {
  if (transform.GetNumOfLowerDimension() == 0) return {};
  // The transform itself gives its constant, at the origin, and each coefficient, one step from it.
  std::vector<int64_t> probe(upper.size());
  const int64_t origin = lower_at(transform, probe);
  Index lower = constant(origin);
  for (std::size_t k = 0; k < upper.size(); ++k) {
    probe[k] = 1;
    const int64_t stepped = lower_at(transform, probe);
    probe[k] = 0;
    lower.add(upper[k], stepped - origin);
  }
  return {lower};
}

Index IndexAlgebra::lower_boundary(const ck::DynamicTransform& transform, const Index& upper) {
  const int64_t length = transform.GetParameters()[0], before = transform.GetParameters()[1];
  const bool clamps = transform.GetKind() == Kind::Clamp;
  // Neither map is steeper than 1, so one that moves as far as its index does is a straight line.
  const Range range = range_of(upper);
  const int64_t first = lower_at(transform, {range.low}), last = lower_at(transform, {range.high});
  if (std::abs(last - first) == range.high - range.low ||
      (first == last && (clamps || length == 1))) {
    const int64_t slope = (last > first) - (last < first);
    Index lower = constant(first - slope * range.low);
    lower.add(upper, slope);
    return lower;
  }
  Index shifted = upper;
  shifted.add(constant(before), -1);
  const Index lower = computed(clamps ? Operation::IndexClamp : Operation::IndexReflect, shifted,
                               constant(length), {0, length - 1});
  suggest_cut(lower.computed.begin()->first, shifted, {0, length - 1}, clamps);
  return lower;
}

Indices IndexAlgebra::lower(const ck::DynamicTransform& transform, const Indices& upper) {
  const std::vector<int64_t>& parameters = transform.GetParameters();
  switch (transform.GetKind()) {
    case Kind::Merge: {
      // An empty array is read only in its padding.
      if (std::ranges::count(parameters, 0) > 0) return Indices(parameters.size(), constant(0));
      Indices digits(parameters.size(), tightened(upper[0], transform.GetUpperLengths()[0]));
      for (std::size_t k = digits.size(); k-- > 1;) {
        digits[k - 1] = divide(digits[k], parameters[k]);
        digits[k].add(digits[k - 1], -parameters[k]);
      }
      return digits;
    }
    case Kind::Modulo:
      return {remainder(tightened(upper[0], transform.GetUpperLengths()[0]), parameters[0])};
    case Kind::Xor:
      return {upper[0], exclusive_or(upper[1], upper[0])};
    case Kind::XorWithModulo:
      return {upper[0], exclusive_or(upper[1], remainder(upper[0], parameters[1]))};
    case Kind::Clamp:
    case Kind::Reflect:
      return {lower_boundary(transform, upper[0])};
    default:
      return lower_linear(transform, upper);
  }
}

std::optional<IndexAlgebra::Lowered> IndexAlgebra::lower(const ck::DynamicStage& stage,
                                                         const Indices& upper) {
  Lowered lowered;
  for (const auto& ids : stage.lower_idss)
    lowered.indices.resize(lowered.indices.size() + ids.size());
  for (std::size_t t = 0; t < stage.transforms.size(); ++t) {
    const ck::DynamicTransform& transform = stage.transforms[t];
    Indices own;
    for (const int id : stage.upper_idss[t]) own.push_back(upper[id]);
    own = lower(transform, own);

    if (!transform.IsValidUpperIndexAlwaysMappedToValidLowerIndex()) {
      const int64_t length = transform.GetParameters()[0];
      const Range range = range_of(own[0]);
      if (length == 0 || range.high < 0 || range.low >= length) return {};
      if (!range.within(length)) {
        lowered.conditions.push_back(is_within(own[0], length));
        suggest_cut(lowered.conditions.back(), own[0], {0, length - 1}, true);
      }
    }
    for (std::size_t k = 0; k < own.size(); ++k)
      lowered.indices[stage.lower_idss[t][k]] = std::move(own[k]);
  }
  return lowered;
}

}  // namespace pyck::fused

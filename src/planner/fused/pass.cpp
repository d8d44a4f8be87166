#include "planner/fused/pass.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace pyck::fused {
namespace {

int64_t checked(bool overflowed, int64_t result) {
  constexpr int64_t kLimit = int64_t{1} << 61;
  if (overflowed || result > kLimit || result < -kLimit) {
    throw std::invalid_argument("an index or an offset of this view is beyond 2**61");
  }
  return result;
}

template <typename F>
void for_each_form(Pass& pass, F f) {
  for (Value& value : pass.values) {
    if (value.has_form()) f(value.form);
  }
}

}  // namespace

int64_t checked_sum(int64_t x, int64_t y) {
  const bool overflowed = __builtin_add_overflow(x, y, &x);
  return checked(overflowed, x);
}

int64_t checked_product(int64_t x, int64_t y) {
  const bool overflowed = __builtin_mul_overflow(x, y, &x);
  return checked(overflowed, x);
}

Range LinearForm::range(const std::vector<int64_t>& lengths) const {
  Range range{base, base};
  for (std::size_t k = 0; k < strides.size(); ++k) {
    int64_t& end = strides[k] < 0 ? range.low : range.high;
    end = checked_sum(end, checked_product(strides[k], lengths[k] - 1));
  }
  return range;
}

int64_t Pass::count() const {
  return std::accumulate(lengths.begin(), lengths.end(), int64_t{1}, checked_product);
}

std::size_t Pass::count_forms() const { return std::ranges::count_if(values, &Value::has_form); }

int64_t Pass::count_row_items() const {
  int64_t count = 1;
  for (std::size_t k = 0; k < lengths.size(); ++k) count *= is_reduced(k) ? lengths[k] : 1;
  return count;
}

int64_t Pass::work() const {
  int64_t bytes = 0;
  for (const Value& value : values) bytes += value.bytes();
  constexpr int64_t kMost = int64_t{1} << 48;  // So that a plan can add up its passes'.
  return std::min(count(), kMost / bytes) * bytes / 2;
}

int64_t Pass::held_bytes() const {
  constexpr int64_t kSmallestAllocation = 32;
  return values.capacity() * (sizeof(Value) + kSmallestAllocation) +
         count_forms() * lengths.size() * sizeof(int64_t);
}

int64_t Pass::count_distinct(const LinearForm& form) const {
  int64_t count = 1;
  for (std::size_t k = 0; k < lengths.size(); ++k) count *= form.strides[k] != 0 ? lengths[k] : 1;
  return count;
}

std::vector<std::uint64_t> Pass::find_moving_axes() const {
  std::vector<std::uint64_t> moving;
  for (const Value& value : values) {
    std::uint64_t axes = 0;
    for (std::size_t k = 0; k < value.form.strides.size(); ++k)
      axes |= std::uint64_t{value.form.strides[k] != 0} << k;
    for (const int operand : value.operands) axes |= moving[operand];
    moving.push_back(value.kind == Value::Kind::Reduce ? axes & ~reduced : axes);
  }
  return moving;
}

bool Pass::is_main(const Value& value) const {
  return value.is_access() && 8 * count_distinct(value.form) > count();
}

std::vector<const Value*> Pass::main_accesses() const {
  std::vector<const Value*> accesses;
  for (const Value& value : values) {
    if (is_main(value)) accesses.push_back(&value);
  }
  const auto store = std::ranges::find_if(accesses, &Value::writes);
  if (store != accesses.end()) std::rotate(accesses.begin(), store, store + 1);
  return accesses;
}

const Value* Pass::largest_load() const {
  const Value* largest = nullptr;
  const auto bytes = [&](const Value& load) { return count_distinct(load.form) * load.bytes(); };
  for (const Value& value : values) {
    if (is_main(value) && !value.writes() && (!largest || bytes(value) > bytes(*largest)))
      largest = &value;
  }
  return largest;
}

void Pass::split_axis(std::size_t k, int64_t inner) {
  reduced = (reduced >> k << (k + 1)) | (reduced & ((std::uint64_t{2} << k) - 1));
  lengths.insert(lengths.begin() + k + 1, lengths[k] / inner);
  lengths[k] = inner;
  for_each_form(*this, [&](LinearForm& form) {
    // Only the stride of an axis of one position can overflow, and it is never taken.
    int64_t outer = 0;
    if (__builtin_mul_overflow(form.strides[k], inner, &outer)) outer = 0;
    form.strides.insert(form.strides.begin() + k + 1, outer);
  });
}

void Pass::narrow_axis(std::size_t k, int64_t begin, int64_t length) {
  lengths[k] = length;
  for_each_form(*this, [&](LinearForm& form) { form.base += form.strides[k] * begin; });
}

void Pass::keep_axes(const std::vector<int>& order) {
  auto reorder = [&](std::vector<int64_t>& numbers) {
    std::vector<int64_t> kept;
    for (const int k : order) kept.push_back(numbers[k]);
    numbers = std::move(kept);
  };
  std::uint64_t still_reduced = 0;
  for (std::size_t k = 0; k < order.size(); ++k)
    still_reduced |= std::uint64_t{is_reduced(order[k])} << k;
  reduced = still_reduced;
  reorder(lengths);
  for_each_form(*this, [&](LinearForm& form) { reorder(form.strides); });
}

void Pass::drop_unit_axes() {
  std::vector<int> order;
  for (int k = 0; k < std::ssize(lengths); ++k) {
    if (lengths[k] > 1) order.push_back(k);
  }
  keep_axes(order);
}

void Pass::sort_axes(const LinearForm& key) {
  std::vector<int> order(lengths.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](int k) { return std::uint64_t(std::abs(key.strides[k])) - 1; });
  keep_axes(order);
}

void Pass::merge_axes() {
  drop_unit_axes();
  for (std::size_t outer = 0; outer < lengths.size(); ++outer) {
    for (std::size_t inner = 0; inner < lengths.size() && lengths[outer] > 1; ++inner) {
      bool continues =
          inner != outer && lengths[inner] > 1 && is_reduced(inner) == is_reduced(outer);
      for_each_form(*this, [&](const LinearForm& form) {
        continues = continues && form.strides[outer] == form.strides[inner] * lengths[inner];
      });
      if (continues) lengths[inner] *= std::exchange(lengths[outer], 1);
    }
  }
  drop_unit_axes();
}

std::vector<int> Pass::prune() {
  std::vector<bool> live(values.size());
  for (std::size_t v = values.size(); v-- > 0;) {
    if (values[v].writes()) live[v] = true;
    for (const int operand : values[v].operands) live[operand] = live[operand] || live[v];
  }
  std::vector<int> numbers(values.size(), -1);
  std::vector<Value> kept;
  for (std::size_t v = 0; v < values.size(); ++v) {
    if (!live[v]) continue;
    numbers[v] = kept.size();
    kept.push_back(std::move(values[v]));
    for (int& operand : kept.back().operands) operand = numbers[operand];
  }
  values = std::move(kept);
  return numbers;
}

PassBuilder::PassBuilder(Pass& pass) : pass_(pass) {
  for (int v = 0; v < std::ssize(pass.values); ++v) numbers_.emplace(pass.values[v], v);
}

int PassBuilder::add(Value value) {
  const auto [entry, is_new] = numbers_.try_emplace(value, pass_.values.size());
  if (is_new) pass_.values.push_back(std::move(value));
  return entry->second;
}

int PassBuilder::apply(Operation op, DataType result, std::vector<int> operands) {
  return add(
      {.kind = Value::Kind::Apply, .type = result, .op = op, .operands = std::move(operands)});
}

int PassBuilder::reduce(Operation op, int operand) {
  return add({.kind = Value::Kind::Reduce,
              .type = pass_.values[operand].type,
              .op = op,
              .operands = {operand}});
}

int PassBuilder::constant(int64_t number) {
  return add({.kind = Value::Kind::Constant, .type = DataType::Int64, .number = number});
}

Pass with_values_replaced(const Pass& pass,
                          const std::function<int(PassBuilder&, Value)>& replace) {
  Pass copy{pass.lengths, {}, pass.reduced, pass.is_one_of_many};
  PassBuilder builder(copy);
  std::vector<int> numbers;
  for (Value value : pass.values) {
    for (int& operand : value.operands) operand = numbers[operand];
    numbers.push_back(replace(builder, std::move(value)));
  }
  copy.prune();
  return copy;
}

}  // namespace pyck::fused

// Index arithmetic that reports overflow, and ranges of indices. For the host only.
#pragma once

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

#include "ck/utility/number.hpp"

namespace ck {

using DynamicIndex = std::vector<long_index_t>;

/// The indices from `first` to `last`, both included.
struct IndexRange {
  long_index_t first = 0;
  long_index_t last = -1;

  bool IsEmpty() const { return last < first; }
};

namespace detail {

inline constexpr long_index_t kLargestIndex = std::numeric_limits<long_index_t>::max();

[[noreturn]] inline void throw_overflow(long_index_t x, const char* operation, long_index_t y) {
  throw std::invalid_argument(std::to_string(x) + operation + std::to_string(y) +
                              " overflows a 64-bit index");
}

/// The results of these two can be negated, so the lowest integer counts as an overflow.
inline long_index_t checked_add(long_index_t x, long_index_t y) {
  if (y > 0 ? x > kLargestIndex - y : x < -kLargestIndex - y) throw_overflow(x, " + ", y);
  return x + y;
}

inline long_index_t checked_multiply(long_index_t x, long_index_t y) {
  if (y == 0) return 0;
  const long_index_t limit = y < 0 ? -(kLargestIndex / y) : kLargestIndex / y;
  if (x > limit || x < -limit) throw_overflow(x, " * ", y);
  return x * y;
}

/// Zeros hide no overflow among the other factors, so every partial product fits too.
inline long_index_t checked_product(const DynamicIndex& factors) {
  long_index_t product = 1;
  for (const long_index_t factor : factors)
    product = checked_multiply(product, factor ? factor : 1);
  return std::count(factors.begin(), factors.end(), 0) > 0 ? 0 : product;
}

/// `sum` plus `scale` times an index of `range`.
inline IndexRange checked_add_scaled(IndexRange sum, IndexRange range, long_index_t scale) {
  const long_index_t a = checked_multiply(range.first, scale);
  const long_index_t b = checked_multiply(range.last, scale);
  return {checked_add(sum.first, std::min(a, b)), checked_add(sum.last, std::max(a, b))};
}

}  // namespace detail

}  // namespace ck

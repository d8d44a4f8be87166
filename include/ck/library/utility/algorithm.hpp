// The standard algorithms, on a whole range.
#pragma once

#include <algorithm>
#include <iterator>

namespace ck::ranges {

template <typename Range, typename Output>
Output copy(const Range& range, Output output) {
  return std::copy(std::begin(range), std::end(range), output);
}

template <typename Range, typename T>
void fill(Range&& range, const T& value) {
  std::fill(std::begin(range), std::end(range), value);
}

template <typename Range, typename Output, typename F>
Output transform(Range&& range, Output output, F f) {
  return std::transform(std::begin(range), std::end(range), output, f);
}

}  // namespace ck::ranges

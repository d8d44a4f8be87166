// Compares a result with a reference.
#pragma once

#include "ck/host_utility/compare_ranges.hpp"
#include "ck/utility/type_convert.hpp"

namespace ck::utils {

/// Whether the sizes agree, every value is finite, and |out - ref| <= atol + rtol * |ref|
/// throughout. Integers ignore `rtol`. The first failures go to standard error, after `message`.
template <typename Range, typename RefRange>
bool check_err(const Range& out, const RefRange& ref,
               const std::string& message = host_side::kIncorrectResults,
               double rtol = host_side::DefaultTolerance<host_side::element_t<Range>>::kRelative,
               double atol = host_side::DefaultTolerance<host_side::element_t<Range>>::kAbsolute) {
  using T = host_side::element_t<Range>;
  const auto passes = [&](T x, T y) { return host_side::is_close(x, y, rtol, atol); };
  return host_side::compare_ranges(out, ref, message, passes, [](T x) { return x; });
}

}  // namespace ck::utils

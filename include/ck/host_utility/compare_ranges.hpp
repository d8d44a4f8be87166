// What check_err does, for ck and ck_tile alike.
#pragma once

#include "ck/host_utility/tensor_shape.hpp"
#include "ck/utility/narrow_float.hpp"

namespace ck::host_side {

inline constexpr char kIncorrectResults[] = "Error: Incorrect results!";

template <typename T>
struct DefaultTolerance {
  static constexpr bool kIsNarrow = detail::is_narrow_float<T>;
  static constexpr double kRelative = kIsNarrow ? 1e-3 : 1e-5;
  static constexpr double kAbsolute = std::is_integral_v<T> ? 0 : (kIsNarrow ? 1e-3 : 3e-6);
};

/// A NaN is close to nothing, and neither is an infinity unless equal ones are allowed.
template <typename T>
bool is_close(T out, T ref, double rtol, double atol, bool allow_infinity = false) {
  if constexpr (std::is_integral_v<T>) {
    // Exact, although a double cannot hold every integer.
    const uint64_t distance = uint64_t(std::max(out, ref)) - uint64_t(std::min(out, ref));
    return static_cast<double>(distance) <= atol;
  } else {
    const double x = out, y = ref;
    if (!std::isfinite(x) || !std::isfinite(y)) return allow_infinity && x == y;
    return std::abs(x - y) <= atol + rtol * std::abs(y);
  }
}

/// Whether `passes(out[i], ref[i])` throughout. If not, standard error gets the first four failures
/// and a summary. `show` gives an element as a number.
template <typename Range, typename RefRange, typename Passes, typename Show>
bool compare_ranges(const Range& out, const RefRange& ref, const std::string& message,
                    Passes passes, Show show) {
  static_assert(std::is_same_v<element_t<Range>, element_t<RefRange>>,
                "check_err compares two ranges of one element type");
  const auto size = std::distance(std::begin(out), std::end(out));
  if (const auto ref_size = std::distance(std::begin(ref), std::end(ref)); size != ref_size) {
    std::cerr << message << " out has " << size << " elements, but ref has " << ref_size << '\n';
    return false;
  }
  std::ostringstream report;
  report.precision(sizeof(element_t<Range>) == 8 ? 17 : 9);
  long_index_t position = 0, failures = 0;
  auto expected = std::begin(ref);
  for (auto actual = std::begin(out); actual != std::end(out); ++actual, ++expected, ++position) {
    if (passes(*actual, *expected) || ++failures > 4) continue;
    report << message << " out[" << position << "] != ref[" << position << "]: " << +show(*actual)
           << " != " << +show(*expected) << '\n';
  }
  if (failures > 0)
    std::cerr << report.str() << failures << " of " << size << " values are wrong\n";
  return failures == 0;
}

}  // namespace ck::host_side

// Compares a result with a reference.
#pragma once

#include "ck/host_utility/compare_ranges.hpp"
#include "ck_tile/core/numeric/type_convert.hpp"

namespace ck_tile {

namespace detail {
template <typename Range>
using DefaultTolerance =
    ck::host_side::DefaultTolerance<ck::detail::read_as_t<ck::host_side::element_t<Range>>>;

template <typename Range, bool Wanted>
using if_fp8_t =
    std::enable_if_t<std::is_same_v<ck::host_side::element_t<Range>, fp8_t> == Wanted, bool>;
}  // namespace detail

/// As ck::utils::check_err. With `allow_infinity_ref`, equal infinities pass.
template <typename Range, typename RefRange, detail::if_fp8_t<Range, false> = true>
bool check_err(const Range& out, const RefRange& ref,
               const std::string& message = ck::host_side::kIncorrectResults,
               double rtol = detail::DefaultTolerance<Range>::kRelative,
               double atol = detail::DefaultTolerance<Range>::kAbsolute,
               bool allow_infinity_ref = false) {
  using T = ck::host_side::element_t<Range>;
  const auto widen = ck_tile::bit_cast<ck::detail::read_as_t<T>, T>;
  const auto passes = [&](T x, T y) {
    return ck::host_side::is_close(widen(x), widen(y), rtol, atol, allow_infinity_ref);
  };
  return ck::host_side::compare_ranges(out, ref, message, passes, widen);
}

/// For fp8_t: each value is within `most_steps` representable values of its reference, or `atol`.
template <typename Range, typename RefRange, detail::if_fp8_t<Range, true> = true>
bool check_err(const Range& out, const RefRange& ref,
               const std::string& message = ck::host_side::kIncorrectResults,
               unsigned most_steps = 1, double atol = 0.1, bool /*allow_infinity_ref*/ = false) {
  const auto widen = ck_tile::type_convert<float, fp8_t>;
  const auto steps_from_zero = [&](fp8_t x) { return (int(x) & 0x7f) * (widen(x) < 0 ? -1 : 1); };
  const auto passes = [&](fp8_t x, fp8_t y) {
    if (std::isnan(widen(x)) || std::isnan(widen(y))) return false;
    const unsigned steps = std::abs(steps_from_zero(x) - steps_from_zero(y));
    return steps <= most_steps || ck::host_side::is_close(widen(x), widen(y), 0, atol);
  };
  return ck::host_side::compare_ranges(out, ref, message, passes, widen);
}

}  // namespace ck_tile

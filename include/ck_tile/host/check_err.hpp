// Compares a result with a reference.
#pragma once

#include "ck/host_utility/compare_ranges.hpp"
#include "ck_tile/core/numeric/type_convert.hpp"

namespace ck_tile {

namespace detail {
template <typename T>
using number_t = std::conditional_t<is_float8<T>, float8_format_t<T>, T>;

template <typename Range>
using DefaultTolerance = ck::host::DefaultTolerance<number_t<ck::host::element_t<Range>>>;

template <typename Range, bool Wanted>
using if_fp8_t =
    std::enable_if_t<std::is_same_v<ck::host::element_t<Range>, fp8_t> == Wanted, bool>;
}  // namespace detail

/// As ck::utils::check_err. With `allow_infinity_ref`, equal infinities pass.
template <typename Range, typename RefRange, detail::if_fp8_t<Range, false> = true>
bool check_err(const Range& out, const RefRange& ref,
               const std::string& message = ck::host::kIncorrectResults,
               double rtol = detail::DefaultTolerance<Range>::kRelative,
               double atol = detail::DefaultTolerance<Range>::kAbsolute,
               bool allow_infinity_ref = false) {
  using T = ck::host::element_t<Range>;
  const auto widen = ck_tile::type_convert<detail::number_t<T>, T>;
  const auto passes = [&](T x, T y) {
    return ck::host::is_close(widen(x), widen(y), rtol, atol, allow_infinity_ref);
  };
  return ck::host::compare_ranges(out, ref, message, passes, widen);
}

/// For fp8_t: each value is within `most_steps` representable values of its reference, or `atol`.
template <typename Range, typename RefRange, detail::if_fp8_t<Range, true> = true>
bool check_err(const Range& out, const RefRange& ref,
               const std::string& message = ck::host::kIncorrectResults, unsigned most_steps = 1,
               double atol = 0.1, bool /*allow_infinity_ref*/ = false) {
  const auto widen = ck_tile::type_convert<float, fp8_t>;
  const auto steps_from_zero = [&](fp8_t x) { return (int(x) & 0x7f) * (widen(x) < 0 ? -1 : 1); };
  const auto passes = [&](fp8_t x, fp8_t y) {
    if (std::isnan(widen(x)) || std::isnan(widen(y))) return false;
    const unsigned steps = std::abs(steps_from_zero(x) - steps_from_zero(y));
    return steps <= most_steps || ck::host::is_close(widen(x), widen(y), 0, atol);
  };
  return ck::host::compare_ranges(out, ref, message, passes, widen);
}

}  // namespace ck_tile

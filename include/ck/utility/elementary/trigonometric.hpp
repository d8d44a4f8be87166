// The sine and cosine. Unlike their neighbours they branch, to the library, for a huge angle.
#pragma once

#include "ck/utility/elementary/polynomials.hpp"

namespace ck::detail::elementary {

template <typename T>
CK_HOST_DEVICE bool is_huge_angle(T x) {
  return fabs(x) > T{0x1p20};
}

/// sin(x + QuarterTurns pi / 2). Requires: !is_huge_angle(x).
template <index_t QuarterTurns, typename T>
CK_HOST_DEVICE T turned_sine(T x) {
  constexpr T kRounder = Format<T>::kRounder;
  const T shifted = multiply_add(x, static_cast<T>(0x1.45f306dc9c883p-1), kRounder);
  // x - n pi / 2. The leading pieces of pi / 2 have 33 bits, so their products with n are exact.
  const double n = shifted - kRounder;
  double reduced = multiply_add<double>(n, -0x1.921fb544p+0, x);
  if constexpr (sizeof(T) == 4) {
    reduced = multiply_add(n, -0x1.0b4611a626331p-34, reduced);
  } else {
    reduced = multiply_add(n, -0x1.0b4611a6p-34, reduced);
    reduced = multiply_add(n, -0x1.3198a2ep-69, reduced);
    reduced = multiply_add(n, -0x1.b839a252049c1p-104, reduced);
  }
  const T r = static_cast<T>(reduced), square = r * r;
  const T sine = copysign(multiply_add(r * square, sine_series(square), r), r);
  const T cosine = multiply_add(square, cosine_series(square), T{1});

  const auto quadrant = to_bits(shifted) + QuarterTurns, odd = 0 - (quadrant & 1);
  const auto sign = quadrant >> 1 << (8 * sizeof(T) - 1);
  return bit_cast<T>(((to_bits(cosine) & odd) | (to_bits(sine) & ~odd)) ^ sign);
}

template <typename T>
CK_HOST_DEVICE T sin(T x) {
  return is_huge_angle(x) ? platform::sin(x) : turned_sine<0>(x);
}

template <typename T>
CK_HOST_DEVICE T cos(T x) {
  return is_huge_angle(x) ? platform::cos(x) : turned_sine<1>(x);
}

}  // namespace ck::detail::elementary

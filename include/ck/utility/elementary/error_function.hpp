// The error function, and the normal distribution.
#pragma once

#include "ck/utility/elementary/exponential.hpp"

namespace ck::detail::elementary {

/// Past this, the normal distribution's tail is too small for a T.
template <typename T>
inline constexpr T kTailLimit = sizeof(T) == 4 ? 14.75 : 38.875;

/// The probability that a normal variable exceeds a, times e^(a^2 / 2).
/// Requires: 0 <= a <= kTailLimit, or NaN.
template <typename T>
CK_HOST_DEVICE T scaled_normal_tail(T a) {
  const T t = platform::divide_roughly(T{1}, a + 4);
  return t * normal_tail_series(multiply_add(2 * a, t, T{-1}));
}

template <typename T>
CK_HOST_DEVICE T erf(T x) {
  const T a = at_most(fabs(x), T{6});
  const auto e = Exponential<T>::Natural(-a * a);
  const T tail = multiply_add(e.fraction, e.Scale(1), e.Scale(1));
  const T far = multiply_add(-tail, scaled_normal_tail(a * static_cast<T>(kSqrt2)), T{1});
  const T near_0 = multiply_add(a, erf_series(a * a), a);
  return copysign(a < 1 ? near_0 : far, x);
}

/// x times the probability that a normal variable is below x, and -0 at minus infinity.
template <typename T>
CK_HOST_DEVICE T gelu(T x) {
  using E = Exponential<T>;
  // The exponential would magnify any rounding of a^2, so that is split into an exact part and a
  // small one.
  const T a = at_most(fabs(x), kTailLimit<T>);
  const T high = high_part<Format<T>::kMantissaBits / 2 + 1>(a);
  const T lifted = E::Natural(T{-0.5} * high * high, T{-0.5} * (a - high) * (a + high)).Lifted();
  const T tail = lifted * scaled_normal_tail(a);
  const T below_0 = a * tail * -E::kDrop, above_0 = x * multiply_add(tail, -E::kDrop, T{1});
  return x < 0 ? below_0 : above_0;
}

}  // namespace ck::detail::elementary

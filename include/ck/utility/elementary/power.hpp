// Functions of two floats, for which double has range and precision to spare.
#pragma once

#include "ck/utility/elementary/exponential.hpp"
#include "ck/utility/elementary/logarithm.hpp"

namespace ck::detail::elementary {

/// With the special cases of C's pow.
template <typename T>
CK_HOST_DEVICE T pow(T x, T y) {
  using Limits = NumericLimits<T>;
  const T a = fabs(x), computed = static_cast<T>(exp(y * log<double>(a)));
  const T magnitude = a == 1 || y == 0 ? 1 : computed;
  const bool is_whole = platform::trunc(y) == y, is_even = platform::trunc(y / 2) == y / 2;
  const T result = copysign(magnitude, is_whole && !is_even ? x : 1);
  return ((x < 0) & (a < Limits::Infinity()) & !is_whole) ? Limits::QuietNaN() : result;
}

template <typename T>
CK_HOST_DEVICE T hypot(T x, T y) {
  const T kInfinity = NumericLimits<T>::Infinity();
  const T length = static_cast<T>(platform::sqrt(double{x} * x + double{y} * y));
  const bool x_is_infinite = fabs(x) == kInfinity, y_is_infinite = fabs(y) == kInfinity;
  return (x_is_infinite | y_is_infinite) ? kInfinity : length;  // even with a NaN
}

}  // namespace ck::detail::elementary

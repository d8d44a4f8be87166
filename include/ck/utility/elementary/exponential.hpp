// The exponential, and the functions that are built from it.
#pragma once

#include "ck/utility/elementary/polynomials.hpp"

namespace ck::detail::elementary {

/// Past this, in either direction, every function here has reached 0, its limit or infinity.
template <typename T>
inline constexpr T kExpLimit = sizeof(T) == 4 ? 112 : 760;

/// An exponential as (1 + fraction) 2^n.
template <typename T>
struct Exponential {
  using F = Format<T>;

  /// e^(x + small). Requires: |x| <= kExpLimit or NaN, and |small| < 1.
  template <typename... Small>
  CK_HOST_DEVICE static Exponential Natural(T x, Small... small) {
    const SplitConstant<T> kStep(kLn2, kLn2Rest);
    const T shifted = multiply_add((x + ... + small), static_cast<T>(kLog2OfE), kShift);
    const T n = shifted - kShift;
    const T r = multiply_add(n, -kStep.low, (multiply_add(n, -kStep.high, x) + ... + small));
    return {Expm1Near0(r), to_bits(shifted)};
  }

  /// 2^x. Requires: |x| <= 1.5 kExpLimit or NaN.
  CK_HOST_DEVICE static Exponential Binary(T x) {
    const T shifted = x + kShift;
    return {Expm1Near0((x - (shifted - kShift)) * static_cast<T>(kLn2)), to_bits(shifted)};
  }

  /// 2^(n + k). Requires: that is a normal number.
  CK_HOST_DEVICE T Scale(index_t k) const { return from_exponent_field<T>(field + (k - F::kBias)); }

  /// The value times 2^k, which may overflow or be subnormal.
  CK_HOST_DEVICE T Value(index_t k = 0) const {
    const auto whole = field + k, half = whole >> 1;
    const T first = from_exponent_field<T>(half);
    return multiply_add(fraction, first, first) * from_exponent_field<T>(whole - half);
  }

  /// The value divided by kDrop, which keeps it normal. Requires: n <= 0.
  CK_HOST_DEVICE T Lifted() const { return multiply_add(fraction, Scale(80), Scale(80)); }
  static constexpr T kDrop = 0x1p-80;

  T fraction;
  typename F::Bits field;  ///< n + 2 kBias, in the low bits

 private:
  static constexpr T kShift = F::kRounder + 2 * F::kBias;

  CK_HOST_DEVICE static T Expm1Near0(T r) { return multiply_add(r * r, exp_series(r), r); }
};

template <typename T>
CK_HOST_DEVICE T exp(T x) {
  return Exponential<T>::Natural(clamp_keeping_nan(x, -kExpLimit<T>, kExpLimit<T>)).Value();
}

template <typename T>
CK_HOST_DEVICE T exp2(T x) {
  constexpr T kLimit = kExpLimit<T> * T{1.5};
  return Exponential<T>::Binary(clamp_keeping_nan(x, -kLimit, kLimit)).Value();
}

template <typename T>
CK_HOST_DEVICE T expm1(T x) {
  // Just past overflow, where half the scale is still finite.
  constexpr T kLimit = sizeof(T) == 4 ? 89 : 710;
  const auto e = Exponential<T>::Natural(clamp_keeping_nan(x, T{-40}, kLimit));
  const T half_scale = e.Scale(-1);
  const T y = 2 * multiply_add(e.fraction, half_scale, half_scale - T{0.5});
  return fabs(x) < T{0x1p-60} ? x : y;
}

/// e^|x| / 2, which is finite a little further than e^|x|.
template <typename T>
CK_HOST_DEVICE T half_exp_of_magnitude(T x) {
  return Exponential<T>::Natural(at_most(fabs(x), kExpLimit<T>)).Value(-1);
}

template <typename T>
CK_HOST_DEVICE T cosh(T x) {
  const T half = half_exp_of_magnitude(x);
  return half + T{0.25} / half;
}

template <typename T>
CK_HOST_DEVICE T sinh(T x) {
  const T a = fabs(x), half = half_exp_of_magnitude(x);
  const T near_0 = multiply_add(a * a * a, sinh_series(a * a), a), far = half - T{0.25} / half;
  return copysign(a < 1 ? near_0 : far, x);
}

template <typename T>
CK_HOST_DEVICE T tanh(T x) {
  const auto e = Exponential<T>::Natural(2 * at_most(fabs(x), T{20}));
  const T less_1 = multiply_add(e.fraction, e.Scale(0), e.Scale(0) - 1);
  return copysign(less_1 / (less_1 + 2), x);
}

/// 1 / (1 + e^-x)
template <typename T>
CK_HOST_DEVICE T sigmoid(T x) {
  using E = Exponential<T>;
  const T e = E::Natural(-at_most(fabs(x), kExpLimit<T>)).Lifted() * E::kDrop;
  return platform::divide_roughly(x < 0 ? e : 1, 1 + e);
}

/// x sigmoid(x), and -0 at minus infinity.
template <typename T>
CK_HOST_DEVICE T silu(T x) {
  using E = Exponential<T>;
  const T a = at_most(fabs(x), kExpLimit<T>), lifted = E::Natural(-a).Lifted();
  const T below_0 = a * lifted * -E::kDrop;
  return platform::divide_roughly(x < 0 ? below_0 : x, multiply_add(lifted, E::kDrop, T{1}));
}

}  // namespace ck::detail::elementary

// What the elementary functions share. They are written without branches or calls, so that a loop
// over one vectorises, and hold their error bounds with or without a fused multiply-add.
#pragma once

#include "ck/platform/arithmetic.hpp"
#include "ck/platform/math.hpp"
#include "ck/utility/data_type.hpp"

namespace ck::detail::elementary {

using platform::copysign;
using platform::fabs;
using platform::multiply_add;

template <typename T>
struct Format {
  using Bits = wrapping_t<T>;
  static constexpr index_t kMantissaBits = sizeof(T) == 4 ? 23 : 52;
  static constexpr index_t kBias = sizeof(T) == 4 ? 127 : 1023;
  /// Adding this rounds a small number to an integer, and leaves that in the low bits of the sum.
  static constexpr T kRounder = static_cast<T>(Bits{3} << (kMantissaBits - 1));
};

template <typename T>
CK_HOST_DEVICE constexpr auto to_bits(T x) {
  return bit_cast<typename Format<T>::Bits>(x);
}

/// The power of two whose exponent field is the low bits of `field`.
template <typename T>
CK_HOST_DEVICE constexpr T from_exponent_field(typename Format<T>::Bits field) {
  return bit_cast<T>(field << Format<T>::kMantissaBits);
}

template <typename T>
CK_HOST_DEVICE constexpr T power_of_two(index_t n) {
  return from_exponent_field<T>(n + Format<T>::kBias);
}

/// x with its low `Count` bits cleared, so that products with it can be exact.
template <index_t Count, typename T>
CK_HOST_DEVICE constexpr T high_part(T x) {
  return bit_cast<T>(to_bits(x) >> Count << Count);
}

/// A constant in two parts. The product of `high` and any exponent of a T is exact.
template <typename T>
struct SplitConstant {
  CK_HOST_DEVICE constexpr SplitConstant(double nearest, double rest)
      : high(high_part<sizeof(T) == 4 ? 9 : 12>(static_cast<T>(nearest))),
        low(static_cast<T>(nearest - high + rest)) {}
  T high, low;
};

// Each is the nearest double, and then what that leaves.
inline constexpr double kLn2 = 0x1.62e42fefa39efp-1, kLn2Rest = 0x1.abc9e3b39803fp-56;
inline constexpr double kLog10Of2 = 0x1.34413509f79ffp-2, kLog10Of2Rest = -0x1.9dc1da994fd21p-59;
inline constexpr double kLog2OfE = 0x1.71547652b82fep+0, kLog2OfERest = 0x1.777d0ffda0d24p-56;
inline constexpr double kLog10OfE = 0x1.bcb7b1526e50ep-2, kLog10OfERest = 0x1.95355baaafad3p-57;
inline constexpr double kSqrt2 = 0x1.6a09e667f3bcdp+0;

/// The lesser of x and `limit`. A NaN stays.
template <typename T>
CK_HOST_DEVICE T at_most(T x, T limit) {
  return limit < x ? limit : x;
}

/// c0 + c1 x + c2 x^2 + ...
template <typename T, typename... Ts>
CK_HOST_DEVICE T polynomial([[maybe_unused]] T x, T c0, Ts... rest) {
  if constexpr (sizeof...(Ts) == 0) {
    return c0;
  } else {
    return multiply_add(polynomial(x, rest...), x, c0);
  }
}

}  // namespace ck::detail::elementary

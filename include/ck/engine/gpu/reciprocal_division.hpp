// Division of many floats by a few divisors, with the bits of IEEE division at a third of its cost.
#pragma once

#include "ck/platform/arithmetic.hpp"
#include "ck/platform/math.hpp"

namespace ck {

/// Multiplies by the rounded reciprocal, and corrects the product once by its exact remainder. That
/// is right for every pair of significands, provided that no step overflows or underflows. Rather
/// than branch on each division, it keeps a record to be checked once, after them all.
class ReciprocalDivision {
 public:
  /// `Moderate` promises that x is zero, or has a magnitude within [2^-60, 2^60].
  template <bool Moderate = false>
  CK_HOST_DEVICE float Divide(float x, float divisor) {
    const float magnitude = platform::fabs(divisor);
    divisors_are_moderate_ &= (magnitude >= 0x1p-60f) & (magnitude <= 0x1p60f);

    // With a positive divisor, these signs keep the sign of a zero.
    const float reciprocal = platform::divide(1.0f, magnitude);
    const float product = platform::multiply(x, reciprocal);
    const float excess = platform::multiply_add_exactly(product, magnitude, -x);
    const float quotient = platform::multiply_add_exactly(-excess, reciprocal, product);
    if constexpr (!Moderate) {
      nan_if_overflowed_ = platform::multiply_add_exactly(quotient, 0.0f, nan_if_overflowed_);
      least_ = Rank(x) < least_ ? Rank(x) : least_;
    }
    return platform::multiply(quotient, platform::copysign(1.0f, divisor));
  }

  /// Whether every quotient so far was correctly rounded.
  CK_HOST_DEVICE bool IsExact() const {
    return divisors_are_moderate_ & (nan_if_overflowed_ == 0) & (least_ >= Rank(0x1p-60f));
  }

 private:
  /// Orders floats by magnitude, but with zero last.
  CK_HOST_DEVICE static uint32_t Rank(float x) { return 2 * bit_cast<uint32_t>(x) - 1; }

  bool divisors_are_moderate_ = true;
  float nan_if_overflowed_ = 0;
  uint32_t least_ = ~0u;
};

}  // namespace ck

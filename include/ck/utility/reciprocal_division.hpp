// Division of many floats by one divisor, with the bits of IEEE division at a third of its cost.
#pragma once

#include "ck/platform/arithmetic.hpp"
#include "ck/platform/math.hpp"

namespace ck {

/// Multiplies by the rounded reciprocal, and corrects the product once by its exact remainder.
/// Ensures: the result is x / divisor, correctly rounded, unless `is_exact` is cleared. That
/// happens for a zero divisor, and for any other operand outside [2^-60, 2^60].
CK_HOST_DEVICE float divide_by_reciprocal(float x, float divisor, bool& is_exact) {
  // Doubling the bits drops the sign, and subtracting one sends zero to the top.
  constexpr uint32_t kLeast = (127u - 60) << 24, kMost = (127u + 60) << 24;
  const uint32_t x_bits = 2 * bit_cast<uint32_t>(x), divisor_bits = 2 * bit_cast<uint32_t>(divisor);
  is_exact &=
      (x_bits - 1 >= kLeast - 1) & (x_bits <= kMost) & (divisor_bits - kLeast <= kMost - kLeast);

  const float reciprocal = platform::divide(1.0f, divisor);
  const float product = platform::multiply(x, reciprocal);
  const float remainder = platform::multiply_add_exactly(-product, divisor, x);
  // The correction loses the sign of a zero.
  return platform::copysign(platform::multiply_add_exactly(remainder, reciprocal, product),
                            product);
}

}  // namespace ck

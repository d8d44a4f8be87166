// Logarithms.
#pragma once

#include "ck/utility/elementary/polynomials.hpp"

namespace ck::detail::elementary {

/// The natural logarithm of x as `exponent` ln 2 + head + tail, with |tail| < |head| / 4.
template <typename T>
struct Logarithm {
  CK_HOST_DEVICE explicit Logarithm(T x) : argument(x) {
    using F = Format<T>;
    const auto kLeast = to_bits(static_cast<T>(kSqrt2 / 2));
    const auto kMantissa = to_bits(power_of_two<T>(1 - F::kBias)) - 1;
    constexpr T kShift = F::kRounder + F::kBias;
    // x = (1 + head) 2^exponent, with the first factor between sqrt(1/2) and sqrt(2).
    const bool is_subnormal = x < power_of_two<T>(1 - F::kBias);
    const auto bits = to_bits(x * (is_subnormal ? T{0x1p64} : 1)) + (to_bits(T{1}) - kLeast);
    exponent = bit_cast<T>(bits >> F::kMantissaBits | to_bits(F::kRounder)) -
               (is_subnormal ? kShift + 64 : kShift);
    head = bit_cast<T>((bits & kMantissa) + kLeast) - 1;
    // ln(1 + head) = 2 atanh(s), and 2 s = head - s head.
    const T s = head / (2 + head);
    tail = s * multiply_add(s * s, atanh_series(s * s), -head);
  }

  CK_HOST_DEVICE T Natural() const {
    const SplitConstant<T> kStep(kLn2, kLn2Rest);
    return OrLimit(
        multiply_add(exponent, kStep.high, multiply_add(exponent, kStep.low, tail) + head));
  }

  /// In the base in which 2 and e have these logarithms.
  CK_HOST_DEVICE T InBase(SplitConstant<T> of_2, double of_e, double of_e_rest) const {
    constexpr index_t kHalf = Format<T>::kMantissaBits / 2 + 1;
    const T factor = high_part<kHalf>(static_cast<T>(of_e)), top = high_part<kHalf>(head);
    const T rest =
        multiply_add(top, static_cast<T>(of_e - factor + of_e_rest), exponent * of_2.low);
    const T small = multiply_add(head - top + tail, static_cast<T>(of_e), rest);
    // Both products are exact, and what their sum loses is recovered.
    const T whole = exponent * of_2.high, part = top * factor, sum = whole + part;
    return OrLimit(sum + (whole - sum + part + small));
  }

  T argument, exponent, head, tail;

 private:
  CK_HOST_DEVICE T OrLimit(T y) const {
    using Limits = NumericLimits<T>;
    const T at_or_below_0 = argument == 0 ? -Limits::Infinity() : Limits::QuietNaN();
    const T above_0 = argument == Limits::Infinity() ? argument : y;
    return argument > 0 ? above_0 : at_or_below_0;
  }
};

template <typename T>
CK_HOST_DEVICE T log(T x) {
  return Logarithm<T>(x).Natural();
}

template <typename T>
CK_HOST_DEVICE T log2(T x) {
  return Logarithm<T>(x).InBase({1, 0}, kLog2OfE, kLog2OfERest);
}

template <typename T>
CK_HOST_DEVICE T log10(T x) {
  return Logarithm<T>(x).InBase({kLog10Of2, kLog10Of2Rest}, kLog10OfE, kLog10OfERest);
}

template <typename T>
CK_HOST_DEVICE T log1p(T x) {
  const T sum = 1 + x;
  Logarithm<T> logarithm(sum);
  logarithm.tail += (x - (sum - 1)) / sum;  // for what rounding the sum lost
  return copysign(logarithm.Natural(), x);
}

}  // namespace ck::detail::elementary

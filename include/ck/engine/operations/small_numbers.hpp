// The numbers of block-scaled formats that NarrowFloat does not cover. Each takes a byte, as in
// ml_dtypes: one of four bits lies in the low half, and is written with a high half of zero.
#pragma once

#include "ck/platform/arithmetic.hpp"
#include "ck/utility/data_type.hpp"

namespace ck {

/// 0, 0.5, 1, 1.5, 2, 3, 4 and 6, and their negatives. It has no infinity, so it always saturates,
/// and no NaN.
struct f4_e2m1fn_t {
  static constexpr index_t kMantissaBits = 1, kBias = 1;
  static constexpr uint8_t kSignBit = 8;

  f4_e2m1fn_t() = default;

  /// Rounds to nearest even. NaN gives -0.
  template <typename X>
  CK_HOST_DEVICE explicit f4_e2m1fn_t(X x)
      : bits(Narrow(detail::to_float_for_narrowing(x), kSignBit)) {}

  /// The same, but NaN gives 0.
  CK_HOST_DEVICE static f4_e2m1fn_t Saturate(float x) {
    return bit_cast<f4_e2m1fn_t>(Narrow(x, 0));
  }

  /// Its magnitude is that of a half with a short exponent. Any higher bit counts as the sign.
  CK_HOST_DEVICE explicit operator float() const {
    return half_t::FromBits((bits & 7) << 9 | (bits >= kSignBit) << 15) * 0x1p14f;
  }

  uint8_t bits;

 private:
  /// Counts the steps below |x|: four of 0.5, two of 1 and one of 2. Only one count can have a
  /// fraction, and adding it to 2^23 rounds it. A GPU does such sums twice as fast as comparisons.
  CK_HOST_DEVICE static uint8_t Narrow(float x, uint8_t of_nan) {
    constexpr int32_t kMinusInfinity = -0x800000;
    const bool has_sign = (bit_cast<int32_t>(x) <= kMinusInfinity) | (of_nan != 0 && x != x);
    const auto above = [&](float start) {
      return platform::saturate(platform::multiply_add(platform::fabs(x), 0.5f, -start / 2));
    };
    float code = has_sign ? 0x1p23f + kSignBit : 0x1p23f;
    code = platform::multiply_add(above(0), 4.0f, code);
    code = platform::multiply_add(above(2), 2.0f, code);
    return static_cast<uint8_t>(bit_cast<uint32_t>(platform::add(above(4), code)));
  }
};

/// The powers of two from 2^-127 to 2^127, and NaN.
struct f8_e8m0fnu_t {
  f8_e8m0fnu_t() = default;

  /// Rounds to nearest, and a tie upward. Zero, a negative number and an overflow give NaN.
  template <typename X>
  CK_HOST_DEVICE explicit f8_e8m0fnu_t(X x) : bits(kNaN) {
    const float wide = detail::to_float_for_narrowing(x);
    bits = x > 0 ? Narrow(wide) : kNaN;
  }

  /// The nearest finite value, or NaN for NaN.
  CK_HOST_DEVICE static f8_e8m0fnu_t Saturate(float x) {
    const uint8_t nearest = Narrow(detail::clamp_keeping_nan(x, 0x1p-127f, 0x1p127f));
    return bit_cast<f8_e8m0fnu_t>(x != x ? kNaN : nearest);
  }

  /// The least value is a subnormal float, and NaN is an infinity with the same bit set.
  CK_HOST_DEVICE explicit operator float() const {
    return bit_cast<float>(uint32_t{bits} << 23 | (bits == 0 || bits == kNaN ? kHalf : 0));
  }

  uint8_t bits;

 private:
  static constexpr uint8_t kNaN = 0xff;
  static constexpr uint32_t kHalf = 0x400000;  // of a float's fraction

  CK_HOST_DEVICE static uint8_t Narrow(float positive) {
    const auto wide = bit_cast<uint32_t>(positive);
    return wide < kHalf + kHalf / 2 ? 0 : (wide + kHalf) >> 23;
  }
};

/// An integer of four bits. The high half of its byte is ignored.
template <bool Signed>
struct Nibble {
  static constexpr int8_t kMin = Signed ? -8 : 0, kMax = kMin + 15;

  CK_HOST_DEVICE static Nibble Wrap(int8_t x) { return {static_cast<uint8_t>(x & 15)}; }
  CK_HOST_DEVICE int8_t Widen() const { return ((bits & 15) ^ -kMin) + kMin; }

  uint8_t bits;
};

using i4_t = Nibble<true>;
using u4_t = Nibble<false>;

namespace detail {
template <>
inline constexpr bool is_narrow_float<f4_e2m1fn_t> = true;
template <>
inline constexpr bool is_narrow_float<f8_e8m0fnu_t> = true;

template <typename T>
inline constexpr bool is_nibble = is_one_of<T, i4_t, u4_t>;
}  // namespace detail

}  // namespace ck

// The floating-point types of 8 and 16 bits. They hold bits, and do arithmetic by widening to
// float. Conversions have no branches, so that a loop over them vectorises.
#pragma once

#include "ck/platform/conversion.hpp"
#include "ck/platform/math.hpp"
#include "ck/utility/type.hpp"

namespace ck {

namespace detail {

/// What a format spends on values that are not finite.
enum struct NonFinite {
  Ieee,          ///< the top exponent, for infinities and NaNs
  TopValue,      ///< the top value of each sign, for NaN ("fn")
  NegativeZero,  ///< the bits of -0, for NaN; the bias is one higher ("fnuz")
};

/// Clears the low `Count` bits of x, and sets the next one if any of them was set.
template <index_t Count>
CK_HOST_DEVICE constexpr uint64_t round_to_odd(uint64_t x) {
  constexpr uint64_t kLow = (uint64_t{1} << Count) - 1;
  return (x | ((x & kLow) + kLow)) & ~kLow;
}

/// A float that rounds to the same value as x in every narrow format. Rounding x to the nearest
/// float would not do: it can land on a tie that x was only near.
template <typename X>
CK_HOST_DEVICE constexpr float to_float_for_narrowing(X x) {
  if constexpr (is_same_v<X, double>) {
    // 13 significant bits are two more than half_t has, and exact wherever bhalf_t is not 0.
    return static_cast<float>(bit_cast<double>(round_to_odd<40>(bit_cast<uint64_t>(x))));
  } else if constexpr (is_same_v<X, float> || sizeof(X) <= 2) {
    return static_cast<float>(x);
  } else if constexpr (sizeof(X) == 4) {
    return to_float_for_narrowing(static_cast<double>(x));
  } else {
    const X exact = x / (X{1} << 53) == 0 ? x : static_cast<X>(round_to_odd<11>(x));
    return to_float_for_narrowing(static_cast<double>(exact));
  }
}

/// The nearest value to x in [low, high]. A NaN stays.
template <typename T>
CK_HOST_DEVICE constexpr T clamp_keeping_nan(T x, T low, T high) {
  const T raised = low > x ? low : x;
  return high < raised ? high : raised;
}

}  // namespace detail

/// A binary format of 8 or 16 bits, with subnormals. Construction rounds once, to nearest even; an
/// overflow gives infinity, or NaN in a format without one.
template <index_t ExponentBits, index_t MantissaBits,
          detail::NonFinite Kind = detail::NonFinite::Ieee>
struct NarrowFloat {
  static constexpr index_t kWidth = 1 + ExponentBits + MantissaBits;
  static_assert(kWidth == 8 || kWidth == 16, "a narrow float has 8 or 16 bits");
  using Bits = conditional_t<kWidth == 8, uint8_t, uint16_t>;

  static constexpr bool kHasInfinity = Kind == detail::NonFinite::Ieee;
  static constexpr bool kHasNegativeZero = Kind != detail::NonFinite::NegativeZero;

  static constexpr index_t kMantissaBits = MantissaBits;
  static constexpr index_t kBias = (1 << (ExponentBits - 1)) - kHasNegativeZero;
  static constexpr Bits kSignBit = 1 << (kWidth - 1);
  static constexpr Bits kMinNormalBits = 1 << MantissaBits;
  /// What follows the largest finite value: infinity if there is one, and otherwise NaN.
  static constexpr Bits kOverflowBits =
      kSignBit - (kHasInfinity ? kMinNormalBits : kHasNegativeZero);
  static constexpr Bits kQuietNaNBits = kOverflowBits | (kHasInfinity ? kMinNormalBits / 2 : 0);

  NarrowFloat() = default;

  template <typename X,
            enable_if_t<is_integral_v<X> || detail::is_one_of<X, float, double>, bool> = true>
  CK_HOST_DEVICE constexpr NarrowFloat(X x)
      : bits(static_cast<Bits>(Narrow<false>(detail::to_float_for_narrowing(x)))) {}

  CK_HOST_DEVICE static constexpr NarrowFloat FromBits(Bits bits) {
    NarrowFloat x{};
    x.bits = bits;
    return x;
  }

  /// The nearest finite value, or NaN for NaN. An 8-bit NaN has the same bits on every target.
  CK_HOST_DEVICE static constexpr NarrowFloat Saturate(float x) {
    return FromBits(static_cast<Bits>(Narrow<true>(x)));
  }

  CK_HOST_DEVICE constexpr operator float() const {
    if constexpr (kInHardware) {
      if (!__builtin_is_constant_evaluated()) return Hardware::Widen(bits);
    }
    return bit_cast<float>(WidenInSoftware(bits));
  }

  CK_HOST_DEVICE constexpr NarrowFloat operator-() const {
    return kHasNegativeZero || bits % kSignBit != 0 ? FromBits(bits ^ kSignBit) : *this;
  }
  CK_HOST_DEVICE constexpr NarrowFloat& operator+=(float x) { return *this = float{*this} + x; }
  CK_HOST_DEVICE constexpr NarrowFloat& operator-=(float x) { return *this = float{*this} - x; }
  CK_HOST_DEVICE constexpr NarrowFloat& operator*=(float x) { return *this = float{*this} * x; }
  CK_HOST_DEVICE constexpr NarrowFloat& operator/=(float x) { return *this = float{*this} / x; }

  Bits bits;

 private:
  using Hardware = platform::HardwareFloat<ExponentBits, MantissaBits>;
  static constexpr bool kInHardware =
      Hardware::kExists && (ExponentBits == 4 ? Kind == detail::NonFinite::TopValue : kHasInfinity);

  static constexpr index_t kDropped = 23 - MantissaBits;
  static constexpr int32_t kFloatInfinity = 0x7f800000;

  /// The bits of the float that equals a normal magnitude.
  CK_HOST_DEVICE static constexpr int32_t AsFloatBits(int32_t magnitude) {
    return (magnitude << kDropped) + ((127 - kBias) << 23);
  }

  CK_HOST_DEVICE static constexpr float Clamp(float x) {
    const float largest = bit_cast<float>(AsFloatBits(kOverflowBits - 1));
    return detail::clamp_keeping_nan(x, -largest, largest);
  }

  CK_HOST_DEVICE static constexpr uint32_t WidenInSoftware(uint32_t narrow) {
    if constexpr (ExponentBits == 8) {
      return narrow << 16;
    } else {
      const int32_t magnitude = narrow & (kSignBit - 1);
      // A subnormal is read with the least normal exponent, less the leading one that this adds.
      const bool is_subnormal = magnitude < kMinNormalBits;
      const float leading_one = bit_cast<float>(is_subnormal ? AsFloatBits(kMinNormalBits) : 0);
      const int32_t normal = AsFloatBits(magnitude) + (is_subnormal ? 1 << 23 : 0);
      const auto finite = bit_cast<uint32_t>(bit_cast<float>(normal) - leading_one);

      const bool is_finite = kHasNegativeZero ? magnitude < kOverflowBits : narrow != kSignBit;
      const uint32_t not_finite = kHasInfinity ? kFloatInfinity : 0x7fc00000;
      return (narrow & kSignBit) << (32 - kWidth) | finite | (is_finite ? 0 : not_finite);
    }
  }

  template <bool Saturating>
  CK_HOST_DEVICE static constexpr uint32_t Narrow(float x) {
    if constexpr (kInHardware) {
      if (!__builtin_is_constant_evaluated()) return NarrowInHardware<Saturating>(x);
    }
    if constexpr (Saturating && kWidth == 8 && kHasNegativeZero) {
      const uint32_t rounded = NarrowInSoftware<true>(x);
      return x != x ? 0x7f : rounded;  // as a GPU's instruction gives
    } else {
      return NarrowInSoftware<Saturating>(x);
    }
  }

  template <bool Saturating>
  CK_HOST_DEVICE static uint32_t NarrowInHardware(float x) {
    if constexpr (Saturating == Hardware::kSaturates) {
      return Hardware::Narrow(x);
    } else if constexpr (Saturating) {
      return Hardware::Narrow(Clamp(x));
    } else {
      // The tie above the largest value rounds to the even one of the two.
      constexpr int32_t kTie = AsFloatBits(kOverflowBits) - (1 << (kDropped - 1));
      const float least = bit_cast<float>(kTie + kOverflowBits % 2);
      return Hardware::Narrow(x) + (platform::fabs(x) >= least);
    }
  }

  /// Only the low kWidth bits of the result count.
  template <bool Saturating>
  CK_HOST_DEVICE static constexpr uint32_t NarrowInSoftware(float x) {
    if constexpr (Saturating) x = Clamp(x);
    const auto wide = bit_cast<uint32_t>(x);
    if constexpr (ExponentBits == 8) {
      return (x != x ? wide | 0x400000 : wide + 0x7fff + (wide >> 16 & 1)) >> 16;
    } else {
      // What overflows, and NaN, are first replaced by the number that their bits would stand for.
      constexpr int32_t kOverflow = AsFloatBits(kOverflowBits),
                        kLeast = AsFloatBits(kMinNormalBits);
      const int32_t magnitude = wide & 0x7fffffff;
      const int32_t quiet = magnitude > kFloatInfinity ? AsFloatBits(kQuietNaNBits) - kOverflow : 0;
      const int32_t bounded = (magnitude < kOverflow ? magnitude : kOverflow) + quiet;
      // Adding a power of two whose last place is the result's leaves the rounded significand in
      // the low bits. Its leading one, and any carry out of that, add to the exponent field.
      const int32_t exponent = (bounded > kLeast ? bounded : kLeast) & kFloatInfinity;
      const float sum = bit_cast<float>(bounded) + bit_cast<float>(exponent + (kDropped << 23));
      const uint32_t rounded = bit_cast<uint32_t>(sum) + ((exponent - kLeast) >> kDropped);

      const uint32_t sign = wide >> (32 - kWidth) & kSignBit;
      // Adding kSignBit - 1 carries into the sign's place from every magnitude but 0.
      return rounded | (kHasNegativeZero ? sign : sign & (rounded + kSignBit - 1));
    }
  }
};

using half_t = NarrowFloat<5, 10>;
using bhalf_t = NarrowFloat<8, 7>;
using f8_e4m3fn_t = NarrowFloat<4, 3, detail::NonFinite::TopValue>;
using f8_e5m2_t = NarrowFloat<5, 2>;
using f8_e4m3fnuz_t = NarrowFloat<4, 3, detail::NonFinite::NegativeZero>;
using f8_e5m2fnuz_t = NarrowFloat<5, 2, detail::NonFinite::NegativeZero>;

namespace detail {
template <typename T>
inline constexpr bool is_narrow_float = false;
template <index_t ExponentBits, index_t MantissaBits, NonFinite Kind>
inline constexpr bool is_narrow_float<NarrowFloat<ExponentBits, MantissaBits, Kind>> = true;
}  // namespace detail

}  // namespace ck

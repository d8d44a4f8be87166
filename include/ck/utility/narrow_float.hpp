// The 16-bit floating-point types. They hold bits, and do arithmetic by widening to float.
#pragma once

#include "ck/utility/type.hpp"

namespace ck {

/// An IEEE-style binary format of 16 bits. Construction rounds once, to nearest even.
template <index_t ExponentBits, index_t MantissaBits>
struct NarrowFloat {
  static_assert(1 + ExponentBits + MantissaBits == 16, "only 16-bit formats are supported");

  static constexpr uint16_t kSignBit = 0x8000;
  static constexpr uint16_t kInfinityBits = ((1 << ExponentBits) - 1) << MantissaBits;
  static constexpr uint16_t kQuietNaNBits = kInfinityBits | 1 << (MantissaBits - 1);
  static constexpr uint16_t kMinNormalBits = 1 << MantissaBits;

  NarrowFloat() = default;

  template <typename X,
            enable_if_t<is_integral_v<X> || detail::is_one_of<X, float, double>, bool> = true>
  CK_HOST_DEVICE constexpr NarrowFloat(X x) : bits(Round(static_cast<double>(x))) {}

  CK_HOST_DEVICE static constexpr NarrowFloat FromBits(uint16_t bits) {
    NarrowFloat x{};
    x.bits = bits;
    return x;
  }

  CK_HOST_DEVICE constexpr operator float() const {
    const uint32_t sign = static_cast<uint32_t>(bits & kSignBit) << 16;
    const uint32_t magnitude = bits & (kSignBit - 1u);
    const uint32_t shifted = magnitude << (23 - MantissaBits);
    if constexpr (ExponentBits == 8) {
      return bit_cast<float>(sign | shifted);
    } else if (magnitude >= kInfinityBits) {
      return bit_cast<float>(sign | 0x7f800000u | shifted);
    } else if (magnitude >= kMinNormalBits) {
      return bit_cast<float>(sign | (shifted + (uint32_t{127 - kBias} << 23)));
    } else {
      const float step = bit_cast<float>(uint32_t{127 + 1 - kBias - MantissaBits} << 23);
      return bit_cast<float>(sign | bit_cast<uint32_t>(static_cast<float>(magnitude) * step));
    }
  }

  CK_HOST_DEVICE constexpr NarrowFloat operator-() const { return FromBits(bits ^ kSignBit); }
  CK_HOST_DEVICE constexpr NarrowFloat& operator+=(float x) { return *this = float{*this} + x; }
  CK_HOST_DEVICE constexpr NarrowFloat& operator-=(float x) { return *this = float{*this} - x; }
  CK_HOST_DEVICE constexpr NarrowFloat& operator*=(float x) { return *this = float{*this} * x; }
  CK_HOST_DEVICE constexpr NarrowFloat& operator/=(float x) { return *this = float{*this} / x; }

  uint16_t bits;

 private:
  static constexpr index_t kBias = (1 << (ExponentBits - 1)) - 1;

  CK_HOST_DEVICE static constexpr uint16_t Round(double x) {
    const auto wide = bit_cast<uint64_t>(x);
    const auto sign = static_cast<uint16_t>(wide >> 48 & kSignBit);
    if (x != x) return sign | kQuietNaNBits;

    const index_t exponent = static_cast<index_t>(wide >> 52 & 0x7ff) - 1023 + kBias;
    const index_t dropped = 52 - MantissaBits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 53) return sign;
    const uint64_t significand = (wide & ((uint64_t{1} << 52) - 1)) | uint64_t{1} << 52;
    const uint64_t below_half = (uint64_t{1} << (dropped - 1)) - 1;
    const uint64_t kept = (significand + below_half + (significand >> dropped & 1)) >> dropped;
    // The leading one of `kept`, and any carry out of it, add to the exponent field.
    const uint64_t field = exponent < 1 ? 0 : exponent - 1;
    const uint64_t magnitude = (field << MantissaBits) + kept;
    return sign | (magnitude < kInfinityBits ? static_cast<uint16_t>(magnitude) : kInfinityBits);
  }
};

using half_t = NarrowFloat<5, 10>;
using bhalf_t = NarrowFloat<8, 7>;

}  // namespace ck

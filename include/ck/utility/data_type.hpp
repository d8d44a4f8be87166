// The scalar and vector types, and their limits.
#pragma once

#include "ck/utility/functional.hpp"
#include "ck/utility/narrow_float.hpp"
#include "ck/utility/vector_type.hpp"

namespace ck {

/// As std::numeric_limits: Min() of a floating-point type is its least positive normal value, and
/// an integer's NaN and infinity are 0.
template <typename T>
struct NumericLimits {
  static_assert(is_integral_v<T>, "NumericLimits knows the integer and floating-point scalars");

  CK_HOST_DEVICE static constexpr T Max() {
    constexpr bool is_signed = static_cast<T>(-1) < static_cast<T>(1);
    return static_cast<T>(~uint64_t{0} >> (64 - 8 * sizeof(T) + is_signed));
  }
  CK_HOST_DEVICE static constexpr T Min() { return static_cast<T>(~Max()); }
  CK_HOST_DEVICE static constexpr T Lowest() { return Min(); }
  CK_HOST_DEVICE static constexpr T QuietNaN() { return 0; }
  CK_HOST_DEVICE static constexpr T Infinity() { return 0; }
};

namespace detail {

template <typename T, typename Bits, index_t MantissaBits>
struct FloatLimits {
  CK_HOST_DEVICE static constexpr T Min() { return From(kMinNormal); }
  CK_HOST_DEVICE static constexpr T Max() { return From(kSign - kMinNormal - 1); }
  CK_HOST_DEVICE static constexpr T Lowest() { return -Max(); }
  CK_HOST_DEVICE static constexpr T QuietNaN() { return From(kSign - kMinNormal / 2); }
  CK_HOST_DEVICE static constexpr T Infinity() { return From(kSign - kMinNormal); }

 private:
  static constexpr uint64_t kSign = uint64_t{1} << (8 * sizeof(T) - 1);
  static constexpr uint64_t kMinNormal = uint64_t{1} << MantissaBits;

  CK_HOST_DEVICE static constexpr T From(uint64_t bits) {
    return bit_cast<T>(static_cast<Bits>(bits));
  }
};

}  // namespace detail

template <>
struct NumericLimits<float> : detail::FloatLimits<float, uint32_t, 23> {};
template <>
struct NumericLimits<double> : detail::FloatLimits<double, uint64_t, 52> {};

/// The Infinity() of a format without one is its NaN, as every overflow is.
template <index_t ExponentBits, index_t MantissaBits, detail::NonFinite Kind>
struct NumericLimits<NarrowFloat<ExponentBits, MantissaBits, Kind>> {
  using T = NarrowFloat<ExponentBits, MantissaBits, Kind>;

  CK_HOST_DEVICE static constexpr T Min() { return T::FromBits(T::kMinNormalBits); }
  CK_HOST_DEVICE static constexpr T Max() { return T::FromBits(T::kOverflowBits - 1); }
  CK_HOST_DEVICE static constexpr T Lowest() { return -Max(); }
  CK_HOST_DEVICE static constexpr T QuietNaN() { return T::FromBits(T::kQuietNaNBits); }
  CK_HOST_DEVICE static constexpr T Infinity() { return T::FromBits(T::kOverflowBits); }
};

}  // namespace ck

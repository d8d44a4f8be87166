// Division by a value known in advance, as a multiplication and a shift.
#pragma once

#include "ck/utility/tuple.hpp"

namespace ck {

/// DoMagicDivision(n, m, s) == n / d for the magic numbers m, s of d, whenever 1 <= d < 2^31 and
/// 0 <= n < 2^31. Any other divisor has m = s = 0.
struct MagicDivision {
  CK_HOST_DEVICE static constexpr uint32_t CalculateMagicShift(uint32_t divisor) {
    uint32_t shift = 0;
    while (IsInRange(divisor) && (uint32_t{1} << shift) < divisor) ++shift;
    return shift;
  }

  CK_HOST_DEVICE static constexpr uint32_t CalculateMagicMultiplier(uint32_t divisor) {
    if (!IsInRange(divisor)) return 0;
    const uint64_t excess = (uint64_t{1} << CalculateMagicShift(divisor)) - divisor;
    return static_cast<uint32_t>((excess << 32) / divisor + 1);
  }

  template <typename T, T Divisor>
  CK_HOST_DEVICE static constexpr auto CalculateMagicShift(integral_constant<T, Divisor>) {
    return integral_constant<uint32_t, CalculateMagicShift(static_cast<uint32_t>(Divisor))>{};
  }

  template <typename T, T Divisor>
  CK_HOST_DEVICE static constexpr auto CalculateMagicMultiplier(integral_constant<T, Divisor>) {
    return integral_constant<uint32_t, CalculateMagicMultiplier(static_cast<uint32_t>(Divisor))>{};
  }

  template <typename Divisor>
  CK_HOST_DEVICE static constexpr auto CalculateMagicNumbers(Divisor divisor) {
    return make_tuple(CalculateMagicMultiplier(divisor), CalculateMagicShift(divisor));
  }

  CK_HOST_DEVICE static constexpr uint32_t DoMagicDivision(uint32_t dividend, uint32_t multiplier,
                                                           uint32_t shift) {
    const auto high = static_cast<uint32_t>(uint64_t{dividend} * multiplier >> 32);
    return (high + dividend) >> shift;
  }

  CK_HOST_DEVICE static constexpr int32_t DoMagicDivision(int32_t dividend, uint32_t multiplier,
                                                          uint32_t shift) {
    return static_cast<int32_t>(
        DoMagicDivision(static_cast<uint32_t>(dividend), multiplier, shift));
  }

 private:
  CK_HOST_DEVICE static constexpr bool IsInRange(uint32_t divisor) {
    return 1 <= divisor && divisor <= 0x7fffffffu;
  }
};

/// A divisor, prepared for dividing non-negative numbers quickly. The compiler prepares a constant,
/// and 64-bit numbers are divided plainly.
template <typename T>
struct Divisor {
  constexpr Divisor() = default;
  CK_HOST_DEVICE constexpr explicit Divisor(T divisor) : value(divisor) {}

  template <typename N>
  CK_HOST_DEVICE constexpr N Divide(N n) const {
    using Unsigned = detail::wrapping_t<decltype(n + value)>;
    const auto divisor = static_cast<Unsigned>(value);
    return divisor == 0 ? n : static_cast<N>(static_cast<Unsigned>(n) / divisor);
  }

  T value{};
};

template <>
struct Divisor<index_t> {
  constexpr Divisor() = default;
  CK_HOST_DEVICE constexpr explicit Divisor(index_t divisor)
      : value(divisor),
        multiplier(MagicDivision::CalculateMagicMultiplier(divisor)),
        shift(MagicDivision::CalculateMagicShift(divisor)) {}

  CK_HOST_DEVICE constexpr index_t Divide(index_t n) const {
    return MagicDivision::DoMagicDivision(n, multiplier, shift);
  }
  CK_HOST_DEVICE constexpr long_index_t Divide(long_index_t n) const {
    return Divisor<long_index_t>(value).Divide(n);
  }

  index_t value = 0;
  uint32_t multiplier = 0;
  uint32_t shift = 0;
};

}  // namespace ck

// Pads that repeat the data in place of leaving a gap. CK has neither. Every upper index, however
// far out, is valid and maps inside the data.
#pragma once

#include "ck/tensor_description/linear_transforms.hpp"

namespace ck {

namespace detail {

/// Requires: low_length >= 1, and both pads >= 0.
template <typename Transform, typename LowLength, typename Left, typename Right>
struct Boundary : TransformBase<Transform, 1, 1, Map::NonLinear, LowLength, Left, Right> {
  constexpr Boundary() = default;
  CK_HOST_DEVICE constexpr Boundary(LowLength low_length, Left left, Right right)
      : values_(low_length + left + right, left, low_length - Number<1>{}) {}

  CK_HOST_DEVICE constexpr auto GetUpperLengths() const { return make_tuple(values_[Number<0>{}]); }

 protected:
  CK_HOST_DEVICE constexpr auto GetLeftPad() const { return values_[Number<1>{}]; }
  CK_HOST_DEVICE constexpr auto GetLastIndex() const { return values_[Number<2>{}]; }

 private:
  Tuple<sum_t<LowLength, Left, Right>, Left, difference_t<LowLength, Number<1>>> values_;
};

}  // namespace detail

/// lower = the index of the data that is nearest to u - left_pad: np.pad's "edge".
template <typename LowLength, typename LeftPadLength, typename RightPadLength>
struct Clamp : detail::Boundary<Clamp<LowLength, LeftPadLength, RightPadLength>, LowLength,
                                LeftPadLength, RightPadLength> {
  constexpr Clamp() = default;
  CK_HOST_DEVICE constexpr Clamp(const LowLength& low_length, const LeftPadLength& left_pad,
                                 const RightPadLength& right_pad)
      : Clamp::Boundary(low_length, left_pad, right_pad) {}

  template <typename LowIdx, typename UpIdx>
  CK_HOST_DEVICE constexpr void CalculateLowerIndex(LowIdx& idx_low, const UpIdx& idx_up) const {
    const auto u = detail::upper_entry<0>(idx_low, idx_up);
    using Index = decltype(u + this->GetLeftPad() + this->GetLastIndex());
    const Index left = this->GetLeftPad(), last = this->GetLastIndex();
    const Index past_left = u < left ? 0 : u - left;
    idx_low(Number<0>{}) = past_left < last ? past_left : last;
  }
};

/// lower = u - left_pad, mirrored about the first and last index as often as it takes to land
/// inside: np.pad's "reflect".
template <typename LowLength, typename LeftPadLength, typename RightPadLength>
struct Reflect : detail::Boundary<Reflect<LowLength, LeftPadLength, RightPadLength>, LowLength,
                                  LeftPadLength, RightPadLength> {
  constexpr Reflect() = default;
  CK_HOST_DEVICE constexpr Reflect(const LowLength& low_length, const LeftPadLength& left_pad,
                                   const RightPadLength& right_pad)
      : Reflect::Boundary(low_length, left_pad, right_pad) {}

  template <typename LowIdx, typename UpIdx>
  CK_HOST_DEVICE constexpr void CalculateLowerIndex(LowIdx& idx_low, const UpIdx& idx_up) const {
    const auto u = detail::upper_entry<0>(idx_low, idx_up);
    using Index = decltype(u + this->GetLeftPad() + this->GetLastIndex());
    // The distance between any two indices, and twice any length, fit without a sign.
    using Unsigned = detail::wrapping_t<Index>;
    const Index left = this->GetLeftPad();
    const Unsigned last = static_cast<Unsigned>(this->GetLastIndex()), period = 2 * last;
    const Unsigned offset = static_cast<Unsigned>(u) - static_cast<Unsigned>(left);
    Unsigned distance = u < left ? Unsigned{0} - offset : offset;
    if (distance > period) distance %= period == 0 ? 1 : period;
    idx_low(Number<0>{}) = static_cast<Index>(distance > last ? period - distance : distance);
  }
};

template <typename LowLength, typename LeftPadLength, typename RightPadLength>
CK_HOST_DEVICE constexpr auto make_clamp_transform(const LowLength& low_length,
                                                   const LeftPadLength& left_pad,
                                                   const RightPadLength& right_pad) {
  return Clamp<LowLength, LeftPadLength, RightPadLength>(low_length, left_pad, right_pad);
}

template <typename LowLength, typename LeftPadLength, typename RightPadLength>
CK_HOST_DEVICE constexpr auto make_reflect_transform(const LowLength& low_length,
                                                     const LeftPadLength& left_pad,
                                                     const RightPadLength& right_pad) {
  return Reflect<LowLength, LeftPadLength, RightPadLength>(low_length, left_pad, right_pad);
}

}  // namespace ck

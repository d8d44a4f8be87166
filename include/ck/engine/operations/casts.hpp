// Conversions between any two of the types that arrays hold.
#pragma once

#include "ck/engine/operations/small_numbers.hpp"
#include "ck/platform/memory.hpp"
#include "ck/utility/elementary/functor.hpp"

namespace ck::detail {

/// Truncates and saturates. NaN gives 0.
template <typename Y, typename X>
CK_HOST_DEVICE Y float_to_integer(X x) {
  constexpr Y kMax = NumericLimits<Y>::Max();
  constexpr X kLow = static_cast<X>(NumericLimits<Y>::Min());
  constexpr X kPastMax = 2 * static_cast<X>(kMax / 2 + 1);
  const X kHigh = bit_cast<X>(bit_cast<wrapping_t<X>>(kPastMax) - 1);
  const X number = is_signed_integer<Y> && x != x ? 0 : x;
  const X raised = number > kLow ? number : kLow;
  const auto y =
      static_cast<conditional_t<(sizeof(Y) < 4), int32_t, Y>>(raised < kHigh ? raised : kHigh);
  if constexpr (sizeof(Y) < sizeof(X)) {
    return static_cast<Y>(y);
  } else {
    return y | (x >= kPastMax ? kMax : 0);  // which X cannot hold
  }
}

template <typename Y, typename X>
CK_HOST_DEVICE Y saturate_integer(X x) {
  using From = NumericLimits<X>;
  using To = NumericLimits<Y>;
  constexpr X kLow =
      int64_t{To::Min()} > int64_t{From::Min()} ? static_cast<X>(To::Min()) : From::Min();
  constexpr X kHigh =
      uint64_t{To::Max()} < uint64_t{From::Max()} ? static_cast<X>(To::Max()) : From::Max();
  return static_cast<Y>(clamp_keeping_nan(x, kLow, kHigh));
}

template <typename Y, bool Saturating, typename X>
CK_HOST_DEVICE Y convert(X x) {
  if constexpr (is_same_v<Y, X> && !is_bool<X> && !Saturating) {
    return x;
  } else if constexpr (is_narrow_float<X>) {
    return convert<Y, Saturating>(static_cast<float>(x));
  } else if constexpr (is_nibble<X>) {
    return convert<Y, Saturating>(x.Widen());
  } else if constexpr (is_bool<X>) {
    return convert<Y, Saturating>(static_cast<uint8_t>(static_cast<bool>(x)));
  } else if constexpr (is_complex<X> && is_bool<Y>) {
    return static_cast<bool>((x.real != 0) | (x.imag != 0));
  } else if constexpr (is_complex<X> && is_complex<Y>) {
    using Part = typename Y::Part;
    return {convert<Part, Saturating>(x.real), convert<Part, Saturating>(x.imag)};
  } else if constexpr (is_complex<X>) {
    return convert<Y, Saturating>(x.real);
  } else if constexpr (is_complex<Y>) {
    return {convert<typename Y::Part, Saturating>(x), 0};
  } else if constexpr (is_bool<Y>) {
    return x != 0;
  } else if constexpr (is_nibble<Y> && is_integral_v<X> && !Saturating) {
    return Y::Wrap(static_cast<int8_t>(x));
  } else if constexpr (is_nibble<Y>) {
    return Y::Wrap(clamp_keeping_nan(convert<int8_t, true>(x), Y::kMin, Y::kMax));
  } else if constexpr (is_integral_v<X> && sizeof(X) <= 2 && !is_integral_v<Y>) {
    return convert<Y, (Saturating && is_narrow_float<Y>)>(platform::small_integer_to_float(x));
  } else if constexpr (is_narrow_float<Y>) {
    return Saturating ? Y::Saturate(to_float_for_narrowing(x)) : Y(x);
  } else if constexpr (is_float<X> && is_integral_v<Y>) {
    return float_to_integer<Y>(x);
  } else if constexpr (Saturating && is_integral_v<Y>) {
    return saturate_integer<Y>(x);
  } else if constexpr (Saturating && is_float<X>) {
    return clamp_keeping_nan(static_cast<Y>(x), NumericLimits<Y>::Lowest(),
                             NumericLimits<Y>::Max());
  } else {
    return static_cast<Y>(x);
  }
}

/// The unsigned integer that can stand for T wherever only its bits matter.
template <typename T>
using unsigned_t = conditional_t<sizeof(T) == 8, uint64_t, platform::bits_t<sizeof(T)>>;

template <typename Bits>
CK_HOST_DEVICE Bits reverse_bytes(Bits x) {
  if constexpr (sizeof(Bits) == 1) {
    return x;
  } else {
    using Half = platform::bits_t<sizeof(Bits) / 2>;
    constexpr index_t kHalf = 4 * sizeof(Bits);
    const Bits low = reverse_bytes(static_cast<Half>(x));
    return static_cast<Bits>(low << kHalf | reverse_bytes(static_cast<Half>(x >> kHalf)));
  }
}

}  // namespace ck::detail

namespace ck::tensor_operation::array_wise {

/// NumPy's astype. Floats round once, to nearest even. Float to integer truncates and saturates,
/// with NaN giving 0; integer to integer wraps; complex to real takes the real part.
struct Cast {
  template <typename Y, typename X>
  CK_HOST_DEVICE void operator()(Y& y, const X& x) const {
    y = ck::detail::convert<Y, false>(x);
  }
};

/// As Cast, but a value outside the finite range of Y, infinity too, gives the nearer end of it.
struct SaturatingCast {
  template <typename Y, typename X>
  CK_HOST_DEVICE void operator()(Y& y, const X& x) const {
    y = ck::detail::convert<Y, true>(x);
  }
};

/// The same bits, as another type of that size.
struct Reinterpret {
  template <typename Y, typename X>
  CK_HOST_DEVICE void operator()(Y& y, const X& x) const {
    y = bit_cast<Y>(x);
  }
};

/// The first (`Part` 0) or the second half of the bytes of an unsigned integer, as any type of that
/// size.
template <index_t Part>
struct Half {
  template <typename Y, typename X>
  CK_HOST_DEVICE void operator()(Y& y, const X& x) const {
    y = bit_cast<Y>(static_cast<ck::detail::unsigned_t<Y>>(x >> Part * 8 * sizeof(Y)));
  }
};
using LowHalf = Half<0>;
using HighHalf = Half<1>;

/// Reverses the bytes of a value, or of each part of a complex one.
struct ByteSwap : ck::detail::Returning<ByteSwap> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T x) {
    if constexpr (ck::detail::is_complex<T>) {
      return {Of(x.real), Of(x.imag)};
    } else {
      return bit_cast<T>(ck::detail::reverse_bytes(bit_cast<ck::detail::unsigned_t<T>>(x)));
    }
  }
};

}  // namespace ck::tensor_operation::array_wise

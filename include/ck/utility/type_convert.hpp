// Conversions between scalar types.
#pragma once

#include "ck/utility/data_type.hpp"

namespace ck {

namespace detail {

/// The type whose value T's bits have. It is T itself, except for ck_tile's 8-bit floats.
template <typename T>
struct ReadAs : Identity<T> {};
template <typename T>
using read_as_t = typename ReadAs<T>::type;

}  // namespace detail

/// A C++ value conversion, except that bhalf_t keeps the top 16 bits of the value as a float.
/// That truncates: 1.99999f becomes 1.9921875. Use bf16_convert_rtn to round. ck_tile's 8-bit
/// floats round to nearest even, and saturate.
template <typename Y, typename X>
CK_HOST_DEVICE constexpr remove_cv_t<Y> type_convert(X x) {
  if constexpr (is_same_v<remove_cv_t<Y>, X>) {
    return x;
  } else if constexpr (!is_same_v<detail::read_as_t<X>, X>) {
    return type_convert<Y>(bit_cast<detail::read_as_t<X>>(x));
  } else if constexpr (!is_same_v<detail::read_as_t<remove_cv_t<Y>>, remove_cv_t<Y>>) {
    using Format = detail::read_as_t<remove_cv_t<Y>>;
    return bit_cast<remove_cv_t<Y>>(Format::Saturate(type_convert<float>(x)));
  } else if constexpr (detail::is_narrow_float<X>) {
    return type_convert<Y>(static_cast<float>(x));
  } else if constexpr (is_same_v<remove_cv_t<Y>, bhalf_t>) {
    return bhalf_t::FromBits(bit_cast<uint32_t>(static_cast<float>(x)) >> 16);
  } else {
    return static_cast<remove_cv_t<Y>>(x);
  }
}

/// Rounds to the nearest bhalf_t, ties to even.
template <typename Y, typename X>
CK_HOST_DEVICE constexpr Y bf16_convert_rtn(X x) {
  static_assert(is_same_v<Y, bhalf_t>, "bf16_convert_rtn converts to bhalf_t");
  return bhalf_t(type_convert<double>(x));
}

}  // namespace ck

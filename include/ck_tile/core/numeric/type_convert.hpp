// Conversions between scalar types.
#pragma once

#include "ck/utility/type_convert.hpp"
#include "ck_tile/core/config.hpp"

namespace ck_tile {

using ck::bit_cast;

namespace detail {

template <typename T>
inline constexpr bool is_float8 = ck::detail::is_one_of<T, fp8_t, bf8_t>;

/// The formats of the AMD GPUs that CK was written for.
template <typename T>
using float8_format_t =
    ck::conditional_t<ck::is_same_v<T, fp8_t>, ck::f8_e4m3fnuz_t, ck::f8_e5m2fnuz_t>;

}  // namespace detail

/// As ck::type_convert. To fp8_t or bf8_t it rounds a float to nearest even, and saturates.
template <typename Y, typename X>
CK_HOST_DEVICE constexpr ck::remove_cv_t<Y> type_convert(X x) {
  using To = ck::remove_cv_t<Y>;
  if constexpr (ck::is_same_v<To, X>) {
    return x;
  } else if constexpr (detail::is_float8<X>) {
    using Format = detail::float8_format_t<X>;
    return ck_tile::type_convert<To>(float{Format::FromBits(static_cast<ck::uint8_t>(x))});
  } else if constexpr (detail::is_float8<To>) {
    return To{detail::float8_format_t<To>::Saturate(ck::type_convert<float>(x)).bits};
  } else {
    return ck::type_convert<To>(x);
  }
}

}  // namespace ck_tile

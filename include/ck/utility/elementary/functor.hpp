// What the array-wise functors share.
#pragma once

#include "ck/platform/arithmetic.hpp"
#include "ck/platform/math.hpp"
#include "ck/utility/bool8.hpp"
#include "ck/utility/complex.hpp"
#include "ck/utility/data_type.hpp"

namespace ck::detail {

template <typename T>
inline constexpr bool is_bool = is_one_of<T, bool8_t, bool>;
template <typename T>
inline constexpr bool is_float = is_one_of<T, float, double>;
template <typename T>
inline constexpr bool is_signed_integer = is_one_of<T, signed char, short, int, long, long long>;

/// Gives CK's calling convention to a functor that states its result as `Of(operands...)`.
template <typename Functor>
struct Returning {
  template <typename Y, typename... Xs>
  CK_HOST_DEVICE void operator()(Y& y, const Xs&... xs) const {
    y = Functor::Of(xs...);
  }
};

}  // namespace ck::detail

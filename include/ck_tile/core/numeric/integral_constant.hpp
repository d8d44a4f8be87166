// Values that live in a type. Arithmetic on two of them gives a third.
#pragma once

#include "ck/utility/math.hpp"
#include "ck_tile/core/config.hpp"

namespace ck_tile {

template <auto v>
struct constant {
  using value_type = decltype(v);
  using type = constant;
  static constexpr value_type value = v;
  CK_HOST_DEVICE constexpr operator value_type() const noexcept { return v; }
  CK_HOST_DEVICE constexpr value_type operator()() const noexcept { return v; }
};

template <index_t v>
using number = constant<v>;

template <bool b>
using bool_constant = constant<b>;

template <auto x>
CK_HOST_DEVICE constexpr auto operator-(constant<x>) {
  return constant<-x>{};
}

#define CK_TILE_CONSTANT_OPERATOR(op)                                   \
  template <auto x, auto y>                                             \
  CK_HOST_DEVICE constexpr auto operator op(constant<x>, constant<y>) { \
    return constant<(x op y)>{};                                        \
  }
CK_TILE_CONSTANT_OPERATOR(+)
CK_TILE_CONSTANT_OPERATOR(-)
CK_TILE_CONSTANT_OPERATOR(*)
CK_TILE_CONSTANT_OPERATOR(/)
CK_TILE_CONSTANT_OPERATOR(%)
CK_TILE_CONSTANT_OPERATOR(&)
CK_TILE_CONSTANT_OPERATOR(|)
CK_TILE_CONSTANT_OPERATOR(^)
CK_TILE_CONSTANT_OPERATOR(<<)
CK_TILE_CONSTANT_OPERATOR(>>)
#undef CK_TILE_CONSTANT_OPERATOR

namespace detail {

/// An integer or a constant, in the vocabulary of ck; from_ck is the way back.
template <typename T>
CK_HOST_DEVICE constexpr auto to_ck(T x) {
  static_assert(ck::is_integral_v<T>, "a length or a stride must be an integer or a number");
  return static_cast<ck::conditional_t<(sizeof(T) > 4), long_index_t, index_t>>(x);
}
template <auto v>
CK_HOST_DEVICE constexpr auto to_ck(constant<v>) {
  return ck::integral_constant<decltype(to_ck(v)), v>{};
}

template <typename T>
CK_HOST_DEVICE constexpr T from_ck(T x) {
  return x;
}
template <typename T, T v>
CK_HOST_DEVICE constexpr auto from_ck(ck::integral_constant<T, v>) {
  return constant<v>{};
}

}  // namespace detail

/// A constant if both arguments are. Requires: x >= 0 and y > 0. Does not overflow.
template <typename X, typename Y>
CK_HOST_DEVICE constexpr auto integer_divide_ceil(X x, Y y) {
  return detail::from_ck(ck::math::integer_divide_ceil(detail::to_ck(x), detail::to_ck(y)));
}

}  // namespace ck_tile

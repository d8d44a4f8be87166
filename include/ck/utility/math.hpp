// Integer arithmetic that gives a constant whenever all its arguments are constants.
#pragma once

#include "ck/utility/number.hpp"

namespace ck::math {

template <typename X, typename Y>
CK_HOST_DEVICE constexpr auto integer_divide_floor(X x, Y y) {
  return x / y;
}

/// Requires: x >= 0 and y > 0. Does not overflow.
template <typename X, typename Y>
CK_HOST_DEVICE constexpr auto integer_divide_ceil(X x, Y y) {
  if constexpr (is_known_at_compile_time<X>::value && is_known_at_compile_time<Y>::value) {
    constexpr auto result = integer_divide_ceil(X::value, Y::value);
    return integral_constant<remove_cv_t<decltype(result)>, result>{};
  } else {
    return x / y + (x % y > 0 ? 1 : 0);
  }
}

/// Whether 0 <= x < limit, in one comparison. Requires: limit >= 0.
CK_HOST_DEVICE constexpr bool is_within(long_index_t x, long_index_t limit) {
  return static_cast<uint64_t>(x) < static_cast<uint64_t>(limit);
}

/// The least multiple of y that is not below x.
template <typename X, typename Y>
CK_HOST_DEVICE constexpr auto integer_least_multiple(X x, Y y) {
  return y * integer_divide_ceil(x, y);
}

namespace detail {

struct Min {
  template <typename T>
  CK_HOST_DEVICE static constexpr T Of(T x, T y) {
    return x < y ? x : y;
  }
};

struct Max {
  template <typename T>
  CK_HOST_DEVICE static constexpr T Of(T x, T y) {
    return x > y ? x : y;
  }
};

struct Gcd {
  template <typename T>
  CK_HOST_DEVICE static constexpr T Of(T x, T y) {
    while (y != 0) {
      const T rest = x % y;
      x = y;
      y = rest;
    }
    return Max::Of<T>(x, 0 - x);
  }
};

struct Lcm {
  template <typename T>
  CK_HOST_DEVICE static constexpr T Of(T x, T y) {
    return x == 0 ? x : x / Gcd::Of(x, y) * y;
  }
};

template <typename Op, typename X>
CK_HOST_DEVICE constexpr auto reduce(X x) {
  return x;
}

template <typename Op, typename X, typename Y, typename... Rest>
CK_HOST_DEVICE constexpr auto reduce([[maybe_unused]] X x, [[maybe_unused]] Y y, Rest... rest) {
  if constexpr (is_known_at_compile_time<X>::value && is_known_at_compile_time<Y>::value) {
    using T = decltype(X::value + Y::value);
    return reduce<Op>(integral_constant<T, Op::template Of<T>(X::value, Y::value)>{}, rest...);
  } else {
    using T = conditional_t<is_same_v<X, Y>, X, decltype(x + y)>;
    return reduce<Op>(Op::template Of<T>(x, y), rest...);
  }
}

}  // namespace detail

template <typename... Xs>
CK_HOST_DEVICE constexpr auto min(Xs... xs) {
  return detail::reduce<detail::Min>(xs...);
}

template <typename... Xs>
CK_HOST_DEVICE constexpr auto max(Xs... xs) {
  return detail::reduce<detail::Max>(xs...);
}

template <typename... Xs>
CK_HOST_DEVICE constexpr auto gcd(Xs... xs) {
  return detail::reduce<detail::Gcd>(xs...);
}

template <typename... Xs>
CK_HOST_DEVICE constexpr auto lcm(Xs... xs) {
  return detail::reduce<detail::Lcm>(xs...);
}

/// Arithmetic as function objects. Without a type, each takes any two values.
#define CK_FUNCTION_OBJECT(name, result)                                        \
  template <typename T = void>                                                  \
  struct name {                                                                 \
    CK_HOST_DEVICE constexpr auto operator()(T x, T y) const { return result; } \
  };                                                                            \
  template <>                                                                   \
  struct name<void> {                                                           \
    template <typename X, typename Y>                                           \
    CK_HOST_DEVICE constexpr auto operator()(X x, Y y) const {                  \
      return result;                                                            \
    }                                                                           \
  };
CK_FUNCTION_OBJECT(plus, x + y)
CK_FUNCTION_OBJECT(minus, x - y)
CK_FUNCTION_OBJECT(maximize, max(x, y))
CK_FUNCTION_OBJECT(minimize, min(x, y))
CK_FUNCTION_OBJECT(less, (x < y))
CK_FUNCTION_OBJECT(equal, x == y)
namespace detail {
CK_FUNCTION_OBJECT(Product, (x * y))
}  // namespace detail
#undef CK_FUNCTION_OBJECT

/// Unlike the others, it is no template.
struct multiplies : detail::Product<> {};

}  // namespace ck::math

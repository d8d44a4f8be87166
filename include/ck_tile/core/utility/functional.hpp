// A loop that unrolls at compile time.
#pragma once

#include "ck/utility/functional.hpp"
#include "ck_tile/core/numeric/integral_constant.hpp"

namespace ck_tile {

namespace detail {

/// Hands `f` each of ck's Numbers as a number.
template <typename F>
struct WithNumber {
  CK_CALLS_EITHER_SIDE
  template <index_t I>
  CK_HOST_DEVICE constexpr auto operator()(ck::Number<I>) const {
    return f(number<I>{});
  }

  F& f;
};

}  // namespace detail

/// Calls `f(number<i>{})` for i = Begin, Begin + Step, ..., stopping short of End.
template <index_t Begin, index_t End, index_t Step>
struct static_for {
  template <typename F>
  CK_HOST_DEVICE constexpr void operator()(F f) const {
    ck::static_for<Begin, End, Step>{}(detail::WithNumber<F>{f});
  }
};

}  // namespace ck_tile

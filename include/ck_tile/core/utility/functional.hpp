// A loop that unrolls at compile time.
#pragma once

#include "ck/utility/functional.hpp"
#include "ck_tile/core/numeric/integral_constant.hpp"

namespace ck_tile {

/// Calls `f(number<i>{})` for i = Begin, Begin + Step, ..., stopping short of End.
template <index_t Begin, index_t End, index_t Step>
struct static_for {
  template <typename F>
  CK_HOST_DEVICE constexpr void operator()(F f) const {
    ck::static_for<Begin, End, Step>{}([&](auto i) { f(number<decltype(i)::value>{}); });
  }
};

}  // namespace ck_tile

// Integers that live in a type. Arithmetic on two of them gives a third; with a run-time integer it
// gives a run-time integer.
#pragma once

#include "ck/utility/type.hpp"

namespace ck {

template <index_t N>
using Number = integral_constant<index_t, N>;

template <long_index_t N>
using LongNumber = integral_constant<long_index_t, N>;

#define CK_CONSTANT_OPERATOR(op)                                                                  \
  template <typename TX, TX X, typename TY, TY Y>                                                 \
  CK_HOST_DEVICE constexpr auto operator op(integral_constant<TX, X>, integral_constant<TY, Y>) { \
    return integral_constant<decltype(X op Y), (X op Y)>{};                                       \
  }
CK_CONSTANT_OPERATOR(+)
CK_CONSTANT_OPERATOR(-)
CK_CONSTANT_OPERATOR(*)
CK_CONSTANT_OPERATOR(/)
CK_CONSTANT_OPERATOR(%)
#undef CK_CONSTANT_OPERATOR

}  // namespace ck

// What the functors share: the type that they compute in, and one conversion at the end.
#pragma once

#include "ck/platform/math.hpp"
#include "ck/utility/math.hpp"
#include "ck/utility/type_convert.hpp"

namespace ck::detail {

/// Gives `Functor` its call operator, `y = Evaluate(x...)`. It computes in double if the output or
/// an input is one, and otherwise in float. If all inputs are integers it computes in `ForIntegers`
/// instead of float: long_index_t for a formula that is exact in integers, and double for one that
/// can give back its input.
template <typename Functor, typename ForIntegers = float>
struct Formula {
  template <typename Y, typename... Xs>
  CK_HOST_DEVICE constexpr void operator()(Y& y, const Xs&... xs) const {
    using Real = conditional_t<is_one_of<double, Y, Xs...>, double, float>;
    using T = conditional_t<(is_integral_v<Xs> && ...) && !is_same_v<ForIntegers, float>,
                            ForIntegers, Real>;
    y = type_convert<Y>(static_cast<const Functor&>(*this).Evaluate(type_convert<T>(xs)...));
  }
};

}  // namespace ck::detail

/// Defines a functor without parameters. `inputs` declares the arguments of `result`, of type T.
#define CK_FORMULA(Name, ForIntegers, inputs, result)      \
  struct Name : ::ck::detail::Formula<Name, ForIntegers> { \
    template <typename T>                                  \
    CK_HOST_DEVICE static T Evaluate inputs {              \
      return result;                                       \
    }                                                      \
  };

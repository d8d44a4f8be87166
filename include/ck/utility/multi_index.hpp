// An index into several dimensions, with entry-wise arithmetic.
#pragma once

#include "ck/utility/tuple_helper.hpp"

namespace ck {

template <index_t N, typename Index = index_t>
using MultiIndex = StaticallyIndexedArray<Index, N>;

template <typename Index = index_t, typename... Xs>
CK_HOST_DEVICE constexpr auto make_multi_index(const Xs&... xs) {
  return MultiIndex<sizeof...(Xs), Index>(static_cast<Index>(xs)...);
}

template <index_t N>
CK_HOST_DEVICE constexpr auto make_zero_multi_index() {
  return MultiIndex<N>{};
}

/// The entries of a Tuple or a Sequence, as run-time integers.
template <typename Index = index_t, typename List>
CK_HOST_DEVICE constexpr auto to_multi_index(const List& list) {
  return generate_tuple([&](auto i) { return static_cast<Index>(list[i]); },
                        Number<List::Size()>{});
}

namespace detail {

template <typename T, typename = void>
inline constexpr bool is_list = false;
template <typename T>
inline constexpr bool is_list<T, decltype(static_cast<void>(T::Size()))> = true;

/// Entry I of a list of N, or the value itself for a scalar.
template <index_t N, typename X, index_t I>
CK_HOST_DEVICE constexpr auto entry_or_scalar(const X& x, [[maybe_unused]] Number<I> i) {
  if constexpr (is_list<X>) {
    static_assert(X::Size() == N, "the two indices must have the same size");
    return x[i];
  } else {
    return x;
  }
}

}  // namespace detail

#define CK_MULTI_INDEX_OPERATOR(op, assign)                                                 \
  template <typename... Xs, typename Y>                                                     \
  CK_HOST_DEVICE constexpr auto operator op(const Tuple<Xs...>& x, const Y& y) {            \
    constexpr index_t N = sizeof...(Xs);                                                    \
    return generate_tuple([&](auto i) { return x[i] op detail::entry_or_scalar<N>(y, i); }, \
                          Number<N>{});                                                     \
  }                                                                                         \
  template <typename... Xs, typename Y>                                                     \
  CK_HOST_DEVICE constexpr Tuple<Xs...>& operator assign(Tuple<Xs...>& x, const Y& y) {     \
    return x = x op y;                                                                      \
  }
CK_MULTI_INDEX_OPERATOR(+, +=)
CK_MULTI_INDEX_OPERATOR(-, -=)
CK_MULTI_INDEX_OPERATOR(*, *=)
#undef CK_MULTI_INDEX_OPERATOR

template <typename Scalar, typename... Xs, enable_if_t<!detail::is_list<Scalar>, bool> = true>
CK_HOST_DEVICE constexpr auto operator*(Scalar scale, const Tuple<Xs...>& x) {
  return x * scale;
}

/// As static_ford, but a loop that passes each index as a MultiIndex.
template <typename Lengths, typename Orders = detail::iota_t<Lengths::Size()>>
struct ford {
  template <typename F>
  CK_HOST_DEVICE constexpr void operator()(F f) const {
    using Ordered = decltype(Lengths::ReorderGivenNew2Old(Orders{}));
    for (index_t n = 0; n < Lengths::Product(); ++n) {
      MultiIndex<Lengths::Size()> index;
      static_for<0, Lengths::Size(), 1>{}([&](auto k) {
        index(Orders::At(k)) = n / detail::row_major_stride<Ordered>(k) % Ordered::At(k.value);
      });
      detail::call(f, index);
    }
  }
};

}  // namespace ck

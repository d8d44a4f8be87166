// Building Tuples, and taking them apart.
#pragma once

#include "ck/utility/functional.hpp"
#include "ck/utility/tuple.hpp"

namespace ck {

namespace detail {

CK_CALLS_EITHER_SIDE
template <typename F, index_t... Is>
CK_HOST_DEVICE constexpr auto generate([[maybe_unused]] F& f, Sequence<Is...>) {
  return ck::make_tuple(f(Number<Is>{})...);
}

CK_CALLS_EITHER_SIDE
template <typename F, index_t... Is>
CK_HOST_DEVICE constexpr auto generate_references([[maybe_unused]] F& f, Sequence<Is...>) {
  return ck::tie(f(Number<Is>{})...);
}

CK_CALLS_EITHER_SIDE
template <typename F, typename List, index_t... Is>
CK_HOST_DEVICE constexpr decltype(auto) unpack_at(F& f, [[maybe_unused]] List& list,
                                                  Sequence<Is...>) {
  return f(list.At(Number<Is>{})...);
}

/// The entries of `list` at `Ps`, as a Tuple.
template <typename List, index_t... Ps>
CK_HOST_DEVICE constexpr auto pick([[maybe_unused]] const List& list, Sequence<Ps...>) {
  return ck::make_tuple(list[Number<Ps>{}]...);
}

}  // namespace detail

/// Entry i is `f(Number<i>{})`.
template <typename F, index_t N>
CK_HOST_DEVICE constexpr auto generate_tuple(F&& f, Number<N>) {
  return detail::generate(f, detail::iota_t<N>{});
}

/// Entry i is the reference that `f(Number<i>{})` returns.
template <typename F, index_t N>
CK_HOST_DEVICE constexpr auto generate_tie(F&& f, Number<N>) {
  return detail::generate_references(f, detail::iota_t<N>{});
}

/// Calls `f` with the entries of a Tuple or a Sequence.
template <typename F, typename List>
CK_HOST_DEVICE constexpr decltype(auto) unpack(F&& f, List&& list) {
  return detail::unpack_at(f, list, detail::iota_t<remove_cvref_t<List>::Size()>{});
}

template <typename... Xs>
CK_HOST_DEVICE constexpr auto concat_tuple(const Tuple<Xs...>& x) {
  return x;
}

template <typename... Xs, typename... Ys, typename... Rest>
CK_HOST_DEVICE constexpr auto concat_tuple(const Tuple<Xs...>& x, const Tuple<Ys...>& y,
                                           const Rest&... rest) {
  constexpr index_t kFirst = sizeof...(Xs);
  auto entry = [&](auto i) {
    if constexpr (kFirst > decltype(i)::value) {
      return x[i];
    } else {
      return y[i - Number<kFirst>{}];
    }
  };
  return concat_tuple(generate_tuple(entry, Number<kFirst + sizeof...(Ys)>{}), rest...);
}

template <index_t... Is>
CK_HOST_DEVICE constexpr auto sequence_to_tuple_of_number(Sequence<Is...>) {
  return Tuple<Number<Is>...>{};
}

namespace detail {

/// The entries of a Tuple or a Sequence, as a Tuple.
template <typename List>
CK_HOST_DEVICE constexpr auto to_tuple(const List& list) {
  return pick(list, iota_t<List::Size()>{});
}

template <typename List, index_t... Is>
__host__ __device__
    Sequence<remove_cvref_t<decltype(declval<const List>()[Number<Is>{}])>::value...>
        sequence_of(Sequence<Is...>);

/// A list of constants, as a Sequence.
template <typename List>
using to_sequence_t = decltype(sequence_of<List>(iota_t<List::Size()>{}));

/// `init` times the entries of `list` from `Begin` on; a constant if they all are.
template <index_t Begin = 0, typename List, typename Init>
CK_HOST_DEVICE constexpr auto product([[maybe_unused]] const List& list, Init init) {
  if constexpr (Begin >= List::Size()) {
    return init;
  } else {
    return product<Begin + 1>(list, init * list[Number<Begin>{}]);
  }
}

/// The Sequences of a Tuple, joined.
template <typename... Sequences>
CK_HOST_DEVICE constexpr auto join(const Tuple<Sequences...>&) {
  return merge_sequences(Sequences{}...);
}

}  // namespace detail

}  // namespace ck

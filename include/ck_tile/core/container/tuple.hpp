// A list of values of mixed types: ck::Tuple, under ck_tile's names.
#pragma once

#if !defined(__CUDACC_RTC__)
#include <utility>
#endif

#include "ck/utility/tuple_helper.hpp"
#include "ck_tile/core/numeric/integral_constant.hpp"

namespace ck_tile {

template <typename... Ts>
struct tuple {
  constexpr tuple() = default;

  template <typename... Us, ck::enable_if_t<sizeof...(Us) == sizeof...(Ts) && sizeof...(Us) != 0 &&
                                                !(ck::is_same_v<remove_cvref_t<Us>, tuple> || ...),
                                            bool> = true>
  CK_HOST_DEVICE constexpr tuple(Us&&... us) : entries_(static_cast<Us&&>(us)...) {}

  /// Assigns entry by entry.
  template <typename... Us, ck::enable_if_t<sizeof...(Us) == sizeof...(Ts), bool> = true>
  CK_HOST_DEVICE constexpr tuple& operator=(const tuple<Us...>& other) {
    entries_ = other.entries_;
    return *this;
  }

  CK_HOST_DEVICE static constexpr index_t size() { return sizeof...(Ts); }

#define CK_TILE_TUPLE_ENTRY(name, parameter)                      \
  template <index_t I>                                            \
  CK_HOST_DEVICE constexpr decltype(auto) name(parameter) const { \
    return entries_.At(ck::Number<I>{});                          \
  }                                                               \
  template <index_t I>                                            \
  CK_HOST_DEVICE constexpr decltype(auto) name(parameter) {       \
    return entries_.At(ck::Number<I>{});                          \
  }
  CK_TILE_TUPLE_ENTRY(operator[], number<I>)
  CK_TILE_TUPLE_ENTRY(at, number<I> = {})
  CK_TILE_TUPLE_ENTRY(get, number<I> = {})
#undef CK_TILE_TUPLE_ENTRY

 private:
  template <typename...>
  friend struct tuple;

  ck::Tuple<Ts...> entries_;
};

CK_HOST_DEVICE constexpr tuple<> make_tuple() { return {}; }

// Naming the first entry makes this the better match where an argument brings ck's or the standard
// library's make_tuple into view.
template <typename T, typename... Ts>
CK_HOST_DEVICE constexpr auto make_tuple(T&& first, Ts&&... rest) {
  return tuple<remove_cvref_t<T>, remove_cvref_t<Ts>...>(static_cast<T&&>(first),
                                                         static_cast<Ts&&>(rest)...);
}

/// A tuple of references. Assigning a tuple to it assigns to each of the targets.
template <typename T, typename... Ts>
CK_HOST_DEVICE constexpr tuple<T&, Ts&...> tie(T& first, Ts&... rest) {
  return tuple<T&, Ts&...>(first, rest...);
}

namespace detail {

CK_CALLS_EITHER_SIDE
template <typename F, typename Entries, index_t... Is>
CK_HOST_DEVICE constexpr decltype(auto) apply(F& f, [[maybe_unused]] Entries& entries,
                                              ck::Sequence<Is...>) {
  return f(entries[number<Is>{}]...);
}

CK_CALLS_EITHER_SIDE
template <typename F, index_t... Is>
CK_HOST_DEVICE constexpr auto generate([[maybe_unused]] F& f, ck::Sequence<Is...>) {
  return ck_tile::make_tuple(f(number<Is>{})...);
}

}  // namespace detail

// Calls `f` with the entries. Each form is a better match than std::apply, which a tuple of the
// standard library's types brings into view.
#define CK_TILE_APPLY(Tuple)                                               \
  template <typename F, typename... Ts>                                    \
  CK_HOST_DEVICE constexpr decltype(auto) apply(F&& f, Tuple entries) {    \
    return detail::apply(f, entries, ck::detail::iota_t<sizeof...(Ts)>{}); \
  }
CK_TILE_APPLY(tuple<Ts...>&)
CK_TILE_APPLY(const tuple<Ts...>&)
CK_TILE_APPLY(tuple<Ts...>&&)
#undef CK_TILE_APPLY

/// Entry i is `f(number<i>{})`.
template <typename F, index_t N>
CK_HOST_DEVICE constexpr auto generate_tuple(F&& f, number<N>) {
  return detail::generate(f, ck::detail::iota_t<N>{});
}

namespace detail {

/// A tuple, sequence or array of integers and constants, as a ck::Tuple.
template <typename List, index_t... Is>
CK_HOST_DEVICE constexpr auto to_ck_tuple([[maybe_unused]] const List& list, ck::Sequence<Is...>) {
  return ck::make_tuple(to_ck(list[number<Is>{}])...);
}
template <typename List>
CK_HOST_DEVICE constexpr auto to_ck_tuple(const List& list) {
  return to_ck_tuple(list, ck::detail::iota_t<List::size()>{});
}

}  // namespace detail

}  // namespace ck_tile

#if !defined(__CUDACC_RTC__)
// For structured bindings.
template <typename... Ts>
struct std::tuple_size<ck_tile::tuple<Ts...>> : std::integral_constant<size_t, sizeof...(Ts)> {};

template <size_t I, typename... Ts>
struct std::tuple_element<I, ck_tile::tuple<Ts...>> {
  using type = ck::tuple_element_t<I, ck::Tuple<Ts...>>;
};
#endif

// A list of values of mixed types, indexed by Number.
#pragma once

#include "ck/utility/sequence.hpp"

namespace ck {

template <typename... Ts>
struct Tuple;

namespace detail {

struct FromValues {};

template <index_t I, typename T>
struct TupleEntry {
  constexpr TupleEntry() = default;
  template <typename U>
  CK_HOST_DEVICE constexpr TupleEntry(FromValues, U&& u) : value(static_cast<U&&>(u)) {}

  CK_HOST_DEVICE constexpr const T& Get() const { return value; }
  CK_HOST_DEVICE constexpr T& Get() { return value; }

  T value = T();
};

template <index_t I, typename T>
struct TupleEntry<I, T&> {
  CK_HOST_DEVICE constexpr TupleEntry(FromValues, T& target) : address(&target) {}
  constexpr TupleEntry(const TupleEntry&) = default;
  // Assigns through the reference, as `tie(a) = tie(b)` must.
  CK_HOST_DEVICE constexpr TupleEntry& operator=(const TupleEntry& other) {
    *address = *other.address;
    return *this;
  }

  CK_HOST_DEVICE constexpr T& Get() const { return *address; }

  T* address;
};

// A constant takes no storage.
template <index_t I, typename T, T v>
struct TupleEntry<I, integral_constant<T, v>> {
  constexpr TupleEntry() = default;
  CK_HOST_DEVICE constexpr TupleEntry(FromValues, integral_constant<T, v>) {}
  CK_HOST_DEVICE constexpr integral_constant<T, v> Get() const { return {}; }
};

template <index_t I, typename T>
CK_HOST_DEVICE constexpr decltype(auto) get_entry(const TupleEntry<I, T>& entry) {
  return entry.Get();
}
template <index_t I, typename T>
CK_HOST_DEVICE constexpr decltype(auto) get_entry(TupleEntry<I, T>& entry) {
  return entry.Get();
}
template <index_t I, typename T>
__host__ __device__ Identity<T> entry_type(const TupleEntry<I, T>&);

template <typename Positions, typename... Ts>
struct TupleEntries;

template <index_t... Is, typename... Ts>
struct TupleEntries<Sequence<Is...>, Ts...> : TupleEntry<Is, Ts>... {
  constexpr TupleEntries() = default;
  template <typename... Us>
  CK_HOST_DEVICE constexpr TupleEntries(FromValues, Us&&... us)
      : TupleEntry<Is, Ts>(FromValues{}, static_cast<Us&&>(us))... {}
};

template <typename Positions, typename T>
struct UniformTuple;
template <index_t, typename T>
using repeat_t = T;
template <index_t... Is, typename T>
struct UniformTuple<Sequence<Is...>, T> : Identity<Tuple<repeat_t<Is, T>...>> {};

}  // namespace detail

/// `t[i]` reads an entry, `t(i)` gives a writable reference, and `At` does either.
template <typename... Ts>
struct Tuple {
  constexpr Tuple() = default;

  template <typename... Us, enable_if_t<sizeof...(Us) == sizeof...(Ts) && sizeof...(Us) != 0 &&
                                            !(is_same_v<remove_cvref_t<Us>, Tuple> || ...),
                                        bool> = true>
  CK_HOST_DEVICE constexpr Tuple(Us&&... us)
      : entries_(detail::FromValues{}, static_cast<Us&&>(us)...) {}

  /// Assigns entry by entry, from anything indexable of the same size.
  template <typename Other, enable_if_t<Other::Size() == sizeof...(Ts), bool> = true>
  CK_HOST_DEVICE constexpr Tuple& operator=(const Other& other) {
    Assign(other, detail::iota_t<sizeof...(Ts)>{});
    return *this;
  }

  CK_HOST_DEVICE static constexpr index_t Size() { return sizeof...(Ts); }

  template <index_t I>
  CK_HOST_DEVICE constexpr decltype(auto) At(Number<I>) const {
    static_assert(0 <= I && I < Size(), "this position is outside the Tuple");
    return detail::get_entry<I>(entries_);
  }
  template <index_t I>
  CK_HOST_DEVICE constexpr decltype(auto) At(Number<I>) {
    static_assert(0 <= I && I < Size(), "this position is outside the Tuple");
    return detail::get_entry<I>(entries_);
  }
  template <index_t I>
  CK_HOST_DEVICE constexpr decltype(auto) operator[](Number<I> i) const {
    return At(i);
  }
  template <index_t I>
  CK_HOST_DEVICE constexpr decltype(auto) operator()(Number<I> i) {
    return At(i);
  }

  // A member rather than a base, so that an entry which is itself a Tuple cannot be mistaken for
  // one. Without the braces, nvcc finds no constexpr default constructor for a Tuple of constants.
  detail::TupleEntries<detail::iota_t<sizeof...(Ts)>, Ts...> entries_{};

 private:
  template <typename Other, index_t... Is>
  CK_HOST_DEVICE constexpr void Assign([[maybe_unused]] const Other& other, Sequence<Is...>) {
    (static_cast<void>(At(Number<Is>{}) = other[Number<Is>{}]), ...);
  }
};

template <typename... Ts>
struct is_known_at_compile_time<Tuple<Ts...>>
    : bool_constant<(is_known_at_compile_time<Ts>::value && ...)> {};

template <index_t I, typename T>
using tuple_element_t = typename decltype(detail::entry_type<I>(declval<T>().entries_))::type;

template <typename T, index_t N>
using StaticallyIndexedArray = typename detail::UniformTuple<detail::iota_t<N>, T>::type;

template <typename... Ts>
CK_HOST_DEVICE constexpr auto make_tuple(Ts&&... values) {
  return Tuple<remove_cvref_t<Ts>...>(static_cast<Ts&&>(values)...);
}

template <typename... Ts>
CK_HOST_DEVICE constexpr Tuple<Ts&...> tie(Ts&... targets) {
  return Tuple<Ts&...>(targets...);
}

}  // namespace ck

// A fixed number of values of one type.
#pragma once

#include "ck_tile/core/numeric/integral_constant.hpp"

namespace ck_tile {

template <typename T, index_t N>
struct array {
  using value_type = T;

  constexpr array() = default;

  /// A short list repeats its last value.
  template <typename First, typename... Rest,
            typename = decltype(static_cast<T>(ck::declval<const First&>()))>
  CK_HOST_DEVICE constexpr array(const First& first, const Rest&... rest) {
    constexpr index_t kLast = sizeof...(Rest);
    static_assert(kLast < N, "the list has more values than the array");
    const T given[] = {static_cast<T>(first), static_cast<T>(rest)...};
    for (index_t i = 0; i < N; ++i) data[i] = given[i < kLast ? i : kLast];
  }

  CK_HOST_DEVICE static constexpr index_t size() { return N; }

  CK_HOST_DEVICE constexpr const T& operator[](index_t i) const { return data[i]; }
  CK_HOST_DEVICE constexpr T& operator[](index_t i) { return data[i]; }
  CK_HOST_DEVICE constexpr const T& operator()(index_t i) const { return data[i]; }
  CK_HOST_DEVICE constexpr T& operator()(index_t i) { return data[i]; }

  T data[N > 0 ? N : 1]{};
};

template <index_t N>
using multi_index = array<index_t, N>;

/// Values that belong to one thread.
template <typename T, index_t N>
using thread_buffer = array<T, N>;

template <typename T, index_t N>
CK_HOST_DEVICE constexpr bool operator==(const array<T, N>& x, const array<T, N>& y) {
  for (index_t i = 0; i != N; ++i) {
    if (!(x[i] == y[i])) return false;
  }
  return true;
}

template <typename T, index_t N>
CK_HOST_DEVICE constexpr bool operator!=(const array<T, N>& x, const array<T, N>& y) {
  return !(x == y);
}

template <index_t N>
CK_HOST_DEVICE constexpr multi_index<N> operator+(multi_index<N> x, const multi_index<N>& y) {
  for (index_t i = 0; i != N; ++i) x[i] += y[i];
  return x;
}

}  // namespace ck_tile

// Loops that unroll at compile time, and hand their body the index as a type.
#pragma once

#include "ck/utility/sequence.hpp"

namespace ck {

namespace detail {

CK_CALLS_EITHER_SIDE
template <typename F, index_t... Is>
CK_HOST_DEVICE constexpr void for_each_number([[maybe_unused]] F& f, Sequence<Is...>) {
  // A list rather than a fold, which clang limits to 256 terms.
  [[maybe_unused]] const bool in_order[] = {true, (static_cast<void>(f(Number<Is>{})), true)...};
}

/// `f(arguments...)`, for use inside a lambda, which cannot be marked as this is.
CK_CALLS_EITHER_SIDE
template <typename F, typename... Arguments>
CK_HOST_DEVICE constexpr decltype(auto) call(F& f, const Arguments&... arguments) {
  return f(arguments...);
}

/// The product of the entries of `Lengths` after position k.
template <typename Lengths>
CK_HOST_DEVICE constexpr index_t row_major_stride(index_t k) {
  index_t stride = 1;
  for (index_t j = k + 1; j < Lengths::Size(); ++j) stride *= Lengths::At(j);
  return stride;
}

/// The N-th index of the box `Lengths`, last dimension fastest.
template <typename Lengths, index_t N>
CK_HOST_DEVICE constexpr auto row_major_index() {
  return tabulate<Lengths::Size()>(
      [](index_t k) { return N / row_major_stride<Lengths>(k) % Lengths::At(k); });
}

/// The inverse of row_major_index.
template <typename Lengths, typename Index>
CK_HOST_DEVICE constexpr index_t row_major_number() {
  index_t number = 0;
  for (index_t k = 0; k < Lengths::Size(); ++k) number = number * Lengths::At(k) + Index::At(k);
  return number;
}

}  // namespace detail

/// Calls `f(Number<i>{})` for i = Begin, Begin + Inc, ..., stopping short of End.
template <index_t Begin, index_t End, index_t Inc>
struct static_for {
  static_assert(Inc != 0 && (End - Begin) % Inc == 0, "the increment must divide End - Begin");
  static_assert((End - Begin) / Inc >= 0, "the increment must lead from Begin towards End");

  template <typename F>
  CK_HOST_DEVICE constexpr void operator()(F f) const {
    detail::for_each_number(f, typename arithmetic_sequence_gen<Begin, End, Inc>::type{});
  }
};

/// Calls `f` with each index of the box `Lengths`, as a Sequence. `Orders` lists the dimensions
/// from the slowest to the fastest.
template <typename Lengths, typename Orders = detail::iota_t<Lengths::Size()>>
struct static_ford {
  template <typename F>
  CK_HOST_DEVICE constexpr void operator()(F f) const {
    using Ordered = decltype(Lengths::ReorderGivenNew2Old(Orders{}));
    static_for<0, Lengths::Product(), 1>{}([&](auto n) {
      using Index = decltype(detail::row_major_index<Ordered, decltype(n)::value>());
      if constexpr (is_same_v<remove_cv_t<Orders>, detail::iota_t<Lengths::Size()>>) {
        detail::call(f, Index{});  // which is quicker to compile
      } else {
        detail::call(f, Index::ReorderGivenOld2New(Orders{}));
      }
    });
  }
};

}  // namespace ck

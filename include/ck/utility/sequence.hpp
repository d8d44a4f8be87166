// A list of integers that lives in a type.
#pragma once

#include "ck/utility/number.hpp"

namespace ck {

template <index_t... Is>
struct Sequence;

namespace detail {

template <typename Half, bool Odd>
struct Doubled;
template <index_t... Is>
struct Doubled<Sequence<Is...>, false>
    : Identity<Sequence<Is..., (index_t{sizeof...(Is)} + Is)...>> {};
template <index_t... Is>
struct Doubled<Sequence<Is...>, true>
    : Identity<Sequence<Is..., (index_t{sizeof...(Is)} + Is)..., 2 * index_t{sizeof...(Is)}>> {};

template <index_t N>
struct Iota : Doubled<typename Iota<N / 2>::type, N % 2 == 1> {
  static_assert(N > 0, "a Sequence cannot have a negative size");
};
template <>
struct Iota<0> : Identity<Sequence<>> {};

/// Sequence<0, ..., N - 1>.
template <index_t N>
using iota_t = typename Iota<N>::type;

template <typename F, index_t... Is>
CK_HOST_DEVICE constexpr auto tabulate([[maybe_unused]] F f, Sequence<Is...>) {
  return Sequence<f(Is)...>{};
}

/// Sequence<f(0), ..., f(N - 1)>, for a lambda that captures nothing.
template <index_t N, typename F>
CK_HOST_DEVICE constexpr auto tabulate(F f) {
  return tabulate(f, iota_t<N>{});
}

}  // namespace detail

template <index_t... Is>
struct Sequence {
  using Type = Sequence;
  using data_type = index_t;

  CK_HOST_DEVICE static constexpr auto Size() { return Number<sizeof...(Is)>{}; }

  CK_HOST_DEVICE static constexpr index_t At(index_t i) {
    constexpr index_t values[] = {Is..., 0};
    return values[i];
  }

  template <index_t I>
  CK_HOST_DEVICE static constexpr auto At(Number<I>) {
    static_assert(0 <= I && I < kSize, "this position is outside the Sequence");
    return Number<At(I)>{};
  }

  template <typename I>
  CK_HOST_DEVICE constexpr auto operator[](I i) const {
    return At(i);
  }

  CK_HOST_DEVICE static constexpr auto Front() { return At(Number<0>{}); }
  CK_HOST_DEVICE static constexpr auto Back() { return At(Number<kSize - 1>{}); }

  template <index_t... Xs>
  CK_HOST_DEVICE static constexpr auto PushFront(Sequence<Xs...>) {
    return Sequence<Xs..., Is...>{};
  }
  template <index_t... Xs>
  CK_HOST_DEVICE static constexpr auto PushFront(Number<Xs>...) {
    return Sequence<Xs..., Is...>{};
  }
  template <index_t... Xs>
  CK_HOST_DEVICE static constexpr auto PushBack(Sequence<Xs...>) {
    return Sequence<Is..., Xs...>{};
  }
  template <index_t... Xs>
  CK_HOST_DEVICE static constexpr auto PushBack(Number<Xs>...) {
    return Sequence<Is..., Xs...>{};
  }

  CK_HOST_DEVICE static constexpr auto PopFront() {
    return detail::tabulate<kSize - 1>([](index_t k) { return At(k + 1); });
  }
  CK_HOST_DEVICE static constexpr auto PopBack() { return Extract(detail::iota_t<kSize - 1>{}); }

  CK_HOST_DEVICE static constexpr auto Reverse() {
    return detail::tabulate<kSize>([](index_t k) { return At(kSize - 1 - k); });
  }

  template <index_t... Ps>
  CK_HOST_DEVICE static constexpr auto Extract(Sequence<Ps...>) {
    static_assert(((0 <= Ps && Ps < kSize) && ...), "a position is outside the Sequence");
    return Sequence<At(Ps)...>{};
  }
  template <index_t... Ps>
  CK_HOST_DEVICE static constexpr auto Extract(Number<Ps>...) {
    return Extract(Sequence<Ps...>{});
  }

  template <index_t Position, index_t Value>
  CK_HOST_DEVICE static constexpr auto Modify(Number<Position>, Number<Value>) {
    static_assert(0 <= Position && Position < kSize, "this position is outside the Sequence");
    return detail::tabulate<kSize>([](index_t k) { return k == Position ? Value : At(k); });
  }

  /// Entry k of the result is entry `new2old[k]` of this.
  template <index_t... Ps>
  CK_HOST_DEVICE static constexpr auto ReorderGivenNew2Old(Sequence<Ps...> new2old) {
    static_assert(sizeof...(Ps) == kSize && Sequence<Ps...>::IsPermutation(),
                  "the order must name each position of the Sequence once");
    return Extract(new2old);
  }

  /// Entry `old2new[k]` of the result is entry k of this.
  template <index_t... Ps>
  CK_HOST_DEVICE static constexpr auto ReorderGivenOld2New(Sequence<Ps...>) {
    return ReorderGivenNew2Old(
        detail::tabulate<sizeof...(Ps)>([](index_t k) { return Sequence<Ps...>::Find(k); }));
  }

  /// The first position that holds `value`, or the size if none does.
  CK_HOST_DEVICE static constexpr index_t Find(index_t value) {
    index_t position = 0;
    while (position != kSize && At(position) != value) ++position;
    return position;
  }

  /// Whether each of 0 to Size() - 1 appears once.
  CK_HOST_DEVICE static constexpr bool IsPermutation() {
    for (index_t value = 0; value != kSize; ++value) {
      if (Find(value) == kSize) return false;
    }
    return true;
  }

  CK_HOST_DEVICE static constexpr index_t Product() { return (1 * ... * Is); }

 private:
  static constexpr index_t kSize = sizeof...(Is);
};

template <index_t... Is>
struct is_known_at_compile_time<Sequence<Is...>> : true_type {};

#define CK_SEQUENCE_OPERATOR(op)                                                            \
  template <index_t... Xs, index_t... Ys>                                                   \
  CK_HOST_DEVICE constexpr auto operator op(Sequence<Xs...>, Sequence<Ys...>) {             \
    static_assert(sizeof...(Xs) == sizeof...(Ys), "the Sequences must have the same size"); \
    return Sequence<(Xs op Ys)...>{};                                                       \
  }                                                                                         \
  template <index_t... Xs, index_t Y>                                                       \
  CK_HOST_DEVICE constexpr auto operator op(Sequence<Xs...>, Number<Y>) {                   \
    return Sequence<(Xs op Y)...>{};                                                        \
  }                                                                                         \
  template <index_t X, index_t... Ys>                                                       \
  CK_HOST_DEVICE constexpr auto operator op(Number<X>, Sequence<Ys...>) {                   \
    return Sequence<(X op Ys)...>{};                                                        \
  }
CK_SEQUENCE_OPERATOR(+)
CK_SEQUENCE_OPERATOR(-)
CK_SEQUENCE_OPERATOR(*)
CK_SEQUENCE_OPERATOR(/)
CK_SEQUENCE_OPERATOR(%)
#undef CK_SEQUENCE_OPERATOR

template <index_t... Xs, index_t... Ys>
CK_HOST_DEVICE constexpr bool operator==(Sequence<Xs...>, Sequence<Ys...>) {
  return is_same_v<Sequence<Xs...>, Sequence<Ys...>>;
}

template <index_t... Xs, index_t... Ys>
CK_HOST_DEVICE constexpr bool operator!=(Sequence<Xs...> x, Sequence<Ys...> y) {
  return !(x == y);
}

/// Begin, Begin + Inc, ..., stopping short of End.
template <index_t Begin, index_t End, index_t Inc>
struct arithmetic_sequence_gen {
  static_assert(Inc != 0, "the increment cannot be zero");
  static constexpr index_t kCount = (End - Begin + Inc + (Inc > 0 ? -1 : 1)) / Inc;
  using type =
      decltype(detail::iota_t<(kCount > 0 ? kCount : 0)>{} * Number<Inc>{} + Number<Begin>{});
};

template <index_t Count, index_t Value>
struct uniform_sequence_gen {
  using type = decltype(detail::iota_t<Count>{} * Number<0>{} + Number<Value>{});
};

template <index_t Count, index_t Value>
using uniform_sequence_gen_t = typename uniform_sequence_gen<Count, Value>::type;

CK_HOST_DEVICE constexpr auto merge_sequences() { return Sequence<>{}; }

template <index_t... Is, typename... Rest>
CK_HOST_DEVICE constexpr auto merge_sequences(Sequence<Is...>, Rest... rest) {
  return merge_sequences(rest...).PushFront(Sequence<Is...>{});
}

}  // namespace ck

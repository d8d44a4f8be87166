// Algorithms on lists of integers that live in a type. Each takes a ck::Sequence or a
// ck_tile::sequence, and gives the same kind. A function that is passed in is called at compile
// time, and so may hold no run-time state.
#pragma once

#include "ck/utility/math.hpp"
#include "ck/utility/sequence.hpp"

namespace ck {

namespace detail {

/// Integers that a constant expression can change.
template <index_t Capacity>
struct Integers {
  index_t at[Capacity + 1];  // One more, since C++ has no empty array.
  index_t size = Capacity;
};

/// `Source::Compute()`, which gives Integers, as a List.
template <template <index_t...> class List, typename Source,
          typename Positions = iota_t<Source::Compute().size>>
struct Computed;
template <template <index_t...> class List, typename Source, index_t... Ks>
struct Computed<List, Source, Sequence<Ks...>> {
  static constexpr auto kValues = Source::Compute();
  using type = List<kValues.at[Ks]...>;
};

/// The positions of the values in sorted order, which keeps ties in theirs. A value that is `Equal`
/// to the one before it is left out.
template <typename Less, typename Equal, index_t... Is>
struct SortedPositions {
  CK_HOST_DEVICE static constexpr auto Compute() {
    const auto value = [](index_t k) { return Sequence<Is...>::At(k); };
    constexpr index_t kSize = sizeof...(Is);
    Integers<kSize> sorted{}, unique{{}, 0};
    for (index_t next = 0; next != kSize; ++next) {
      index_t k = next;
      for (; k > 0 && Less{}(value(next), value(sorted.at[k - 1])); --k) {
        sorted.at[k] = sorted.at[k - 1];
      }
      sorted.at[k] = next;
    }
    for (index_t k = 0; k != kSize; ++k) {
      if (k > 0 && Equal{}(value(sorted.at[k - 1]), value(sorted.at[k]))) continue;
      unique.at[unique.size++] = sorted.at[k];
    }
    return unique;
  }
};

struct NeverEqual {
  CK_HOST_DEVICE constexpr bool operator()(index_t, index_t) const { return false; }
};

template <template <index_t...> class List, index_t... Is, template <index_t...> class Positions,
          index_t... Ps>
CK_HOST_DEVICE constexpr auto pick_entries(List<Is...>, Positions<Ps...>) {
  static_assert(((0 <= Ps && Ps < index_t{sizeof...(Is)}) && ...),
                "a position is outside the Sequence");
  return List<Sequence<Is...>::At(Ps)...>{};
}

/// `init` combined with the entries from `first` up to `end`, or down to it, as `f(entry, so_far)`.
CK_CALLS_EITHER_SIDE
template <index_t... Is, typename F>
CK_HOST_DEVICE constexpr index_t scan_entries(F f, index_t init, index_t first, index_t end) {
  for (index_t k = first; k != end; k += first < end ? 1 : -1)
    init = f(Sequence<Is...>::At(k), init);
  return init;
}

/// Entry k covers the entries from `First` to `k + Reach`, without that last one.
template <index_t First, index_t Reach, index_t Init, template <index_t...> class List,
          index_t... Is, typename F, index_t... Ks>
CK_HOST_DEVICE constexpr auto scan(List<Is...>, [[maybe_unused]] F f, Sequence<Ks...>) {
  return List<scan_entries<Is...>(f, Init, First, Ks + Reach)...>{};
}

template <typename List>
inline constexpr index_t kListSize = 0;
template <template <index_t...> class List, index_t... Is>
inline constexpr index_t kListSize<List<Is...>> = sizeof...(Is);

/// `f(Constant<k>{})` for each k below N, as a List. `f` gives a constant, or is constexpr.
CK_CALLS_EITHER_SIDE
template <template <index_t...> class List, template <index_t> class Constant, typename F,
          index_t... Ks>
CK_HOST_DEVICE constexpr auto generate_entries([[maybe_unused]] F f, Sequence<Ks...>) {
  return List<static_cast<index_t>(f(Constant<Ks>{}))...>{};
}

}  // namespace detail

/// Entry i is `f(Number<i>{})`.
template <typename F, index_t N>
CK_HOST_DEVICE constexpr auto generate_sequence(F f, Number<N>) {
  return detail::generate_entries<Sequence, Number>(f, detail::iota_t<N>{});
}

template <typename F, index_t N>
CK_HOST_DEVICE constexpr auto generate_sequence_v2(F f, Number<N> size) {
  return generate_sequence(f, size);
}

template <index_t N, typename F>
struct sequence_gen {
  using type = decltype(generate_sequence(F{}, Number<N>{}));
};

/// `type` holds the entries of all the lists, in order.
template <typename First, typename... Rest>
struct sequence_merge : detail::Identity<remove_cv_t<First>> {
  static_assert(sizeof...(Rest) == 0, "sequence_merge takes sequences of one kind");
};
template <template <index_t...> class List, index_t... Xs, index_t... Ys, typename... Rest>
struct sequence_merge<List<Xs...>, List<Ys...>, Rest...>
    : sequence_merge<List<Xs..., Ys...>, Rest...> {};

template <typename Values, typename Positions>
CK_HOST_DEVICE constexpr auto pick_sequence_elements_by_ids(Values values, Positions positions) {
  return detail::pick_entries(values, positions);
}

/// The first `I` entries, and the rest.
template <typename List, index_t I>
struct sequence_split {
  using left_type = decltype(detail::pick_entries(List{}, detail::iota_t<I>{}));
  using right_type = decltype(detail::pick_entries(
      List{}, detail::iota_t<detail::kListSize<remove_cv_t<List>> - I>{} + Number<I>{}));
};

template <typename List>
struct sequence_reverse {
  using type = decltype(detail::pick_entries(
      List{}, detail::iota_t<detail::kListSize<remove_cv_t<List>>>::Reverse()));
};

/// `type` is sorted by `Less`, and has one of each run of `Equal` values. Its entry k is entry
/// `sorted2unsorted_map[k]` of the list.
template <typename List, typename Less, typename Equal>
struct sequence_unique_sort;
template <typename List, typename Less, typename Equal>
struct sequence_unique_sort<const List, Less, Equal> : sequence_unique_sort<List, Less, Equal> {};
template <template <index_t...> class List, index_t... Is, typename Less, typename Equal>
struct sequence_unique_sort<List<Is...>, Less, Equal> {
  using sorted2unsorted_map =
      typename detail::Computed<List, detail::SortedPositions<Less, Equal, Is...>>::type;
  using type = decltype(detail::pick_entries(List<Is...>{}, sorted2unsorted_map{}));
};

/// The same, with every value kept.
template <typename List, typename Less>
struct sequence_sort : sequence_unique_sort<List, Less, detail::NeverEqual> {};

/// Whether the list holds each of 0 to its size - 1 once.
template <typename List>
struct is_valid_sequence_map;
template <typename List>
struct is_valid_sequence_map<const List> : is_valid_sequence_map<List> {};
template <template <index_t...> class List, index_t... Is>
struct is_valid_sequence_map<List<Is...>> : bool_constant<Sequence<Is...>::IsPermutation()> {};

/// Entry `map[k]` of `type` is k.
template <typename Map>
struct sequence_map_inverse {
  static_assert(is_valid_sequence_map<Map>::value, "a map must name each of its positions once");
  using type = typename sequence_sort<Map, math::less<index_t>>::sorted2unsorted_map;
};

/// Entry k is `f` of entry k of each list.
CK_CALLS_EITHER_SIDE
template <typename F, template <index_t...> class List, index_t... Xs>
CK_HOST_DEVICE constexpr auto transform_sequences([[maybe_unused]] F f, List<Xs...>) {
  return List<f(Xs)...>{};
}
CK_CALLS_EITHER_SIDE
template <typename F, template <index_t...> class List, index_t... Xs, index_t... Ys>
CK_HOST_DEVICE constexpr auto transform_sequences([[maybe_unused]] F f, List<Xs...>, List<Ys...>) {
  return List<f(Xs, Ys)...>{};
}
CK_CALLS_EITHER_SIDE
template <typename F, template <index_t...> class List, index_t... Xs, index_t... Ys, index_t... Zs>
CK_HOST_DEVICE constexpr auto transform_sequences([[maybe_unused]] F f, List<Xs...>, List<Ys...>,
                                                  List<Zs...>) {
  return List<f(Xs, Ys, Zs)...>{};
}

/// Starts from the constant `Init`, and takes `f(result, entry)` for each entry, first to last.
CK_CALLS_EITHER_SIDE
template <template <index_t...> class List, index_t... Is, typename F, typename Init>
CK_HOST_DEVICE constexpr index_t reduce_on_sequence(List<Is...>, [[maybe_unused]] F f, Init) {
  index_t result = Init::value;
  (static_cast<void>(result = f(result, Is)), ...);
  return result;
}

CK_CALLS_EITHER_SIDE
template <template <index_t...> class List, index_t... Is, typename F>
CK_HOST_DEVICE constexpr bool sequence_any_of(List<Is...>, [[maybe_unused]] F f) {
  return (false || ... || f(Is));
}

CK_CALLS_EITHER_SIDE
template <template <index_t...> class List, index_t... Is, typename F>
CK_HOST_DEVICE constexpr bool sequence_all_of(List<Is...>, [[maybe_unused]] F f) {
  return (true && ... && f(Is));
}

// Entry k of a scan is the constant `Init` combined with the entries before k, or in reverse with
// those after it. An inclusive scan takes in entry k too.
#define CK_SEQUENCE_SCAN(name, first, reach)                                      \
  template <typename List, typename F, typename Init>                             \
  CK_HOST_DEVICE constexpr auto name(List list, F f, Init) {                      \
    constexpr index_t N = detail::kListSize<List>;                                \
    return detail::scan<first, reach, Init::value>(list, f, detail::iota_t<N>{}); \
  }
CK_SEQUENCE_SCAN(exclusive_scan_sequence, 0, 0)
CK_SEQUENCE_SCAN(inclusive_scan_sequence, 0, 1)
CK_SEQUENCE_SCAN(reverse_exclusive_scan_sequence, N - 1, 0)
CK_SEQUENCE_SCAN(reverse_inclusive_scan_sequence, N - 1, -1)
#undef CK_SEQUENCE_SCAN

template <typename List, typename F, index_t Init>
struct sequence_reverse_inclusive_scan {
  using type = decltype(reverse_inclusive_scan_sequence(List{}, F{}, Number<Init>{}));
};

}  // namespace ck

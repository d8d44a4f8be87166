// ck's algorithms on sequences, which serve ck_tile's too.
#pragma once

#include "ck/utility/sequence_algorithms.hpp"
#include "ck_tile/core/container/sequence.hpp"

namespace ck_tile {

using ck::exclusive_scan_sequence;
using ck::inclusive_scan_sequence;
using ck::is_valid_sequence_map;
using ck::pick_sequence_elements_by_ids;
using ck::reduce_on_sequence;
using ck::reverse_exclusive_scan_sequence;
using ck::reverse_inclusive_scan_sequence;
using ck::sequence_all_of;
using ck::sequence_any_of;
using ck::sequence_map_inverse;
using ck::sequence_merge;
using ck::sequence_reverse;
using ck::sequence_reverse_inclusive_scan;
using ck::sequence_sort;
using ck::sequence_split;
using ck::sequence_unique_sort;
using ck::transform_sequences;

using ck::math::equal;
using ck::math::less;
using ck::math::maximize;
using ck::math::minimize;
using ck::math::minus;
using ck::math::plus;

template <typename T = void>
struct multiplies : ck::math::detail::Product<T> {};

/// Entry i is `f(number<i>{})`.
template <typename F, index_t N>
CK_HOST_DEVICE constexpr auto generate_sequence(F f, number<N>) {
  return ck::detail::generate_entries<sequence, number>(f, ck::detail::iota_t<N>{});
}

template <typename F, index_t N>
CK_HOST_DEVICE constexpr auto generate_sequence_v2(F f, number<N> size) {
  return ck_tile::generate_sequence(f, size);
}

template <index_t N, typename F>
struct sequence_gen {
  using type = decltype(ck_tile::generate_sequence(F{}, number<N>{}));
};

/// Begin, Begin + Step, ..., stopping short of End.
template <index_t Begin, index_t End, index_t Step>
struct arithmetic_sequence_gen {
  using type =
      decltype(detail::as_sequence(typename ck::arithmetic_sequence_gen<Begin, End, Step>::type{}));
};

template <index_t Count, index_t Value>
struct uniform_sequence_gen {
  using type = decltype(detail::as_sequence(ck::uniform_sequence_gen_t<Count, Value>{}));
};

template <index_t... Is, typename... Rest>
CK_HOST_DEVICE constexpr auto merge_sequences(sequence<Is...>, Rest...) {
  return typename sequence_merge<sequence<Is...>, Rest...>::type{};
}

}  // namespace ck_tile

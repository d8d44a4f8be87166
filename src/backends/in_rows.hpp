// Lays a list of items out as the matrix that GridwiseElementwise takes.
#pragma once

#include "ck/tensor_description/tensor_descriptor_helper.hpp"

namespace pyck {

/// A descriptor of one dimension as rows of `Columns`, the last of them padded. With one access of
/// each thread to a row, a warp's accesses are consecutive and every thread has work.
template <ck::index_t Columns, typename List>
auto in_rows(const List& list) {
  using ck::make_tuple, ck::Number, ck::Sequence;
  constexpr auto kOnly = make_tuple(Sequence<0>{});
  const auto items = list.GetLength(Number<0>{});
  const auto rows = ck::math::integer_divide_ceil(items, Columns);
  const auto padded = ck::transform_tensor_descriptor(
      list, make_tuple(ck::make_right_pad_transform(items, rows * Columns - items)), kOnly, kOnly);
  return ck::transform_tensor_descriptor(
      padded, make_tuple(ck::make_unmerge_transform(make_tuple(rows, Number<Columns>{}))), kOnly,
      make_tuple(Sequence<0, 1>{}));
}

}  // namespace pyck

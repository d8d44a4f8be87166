// Transforms as functors of an index and a length. A length below 1 counts as 1 wherever it would
// break a transform's precondition.
#pragma once

#include "ck/engine/descriptors/boundary_transforms.hpp"
#include "ck/tensor_description/nonlinear_transforms.hpp"
#include "ck/utility/elementary/functor.hpp"

namespace ck::detail {

template <typename Transform>
CK_HOST_DEVICE long_index_t leading_lower_index(const Transform& transform, long_index_t u) {
  MultiIndex<Transform::GetNumOfLowerDimension(), long_index_t> lower{};
  transform.CalculateLowerIndex(lower, make_tuple(u));
  return lower[Number<0>{}];
}

template <template <typename, typename, typename> class Transform>
struct WithoutPadding : Returning<WithoutPadding<Transform>> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T u, T length) {
    return leading_lower_index(Transform<T, Number<0>, Number<0>>(length < 1 ? 1 : length, {}, {}),
                               u);
  }
};

}  // namespace ck::detail

namespace ck::tensor_operation::array_wise {

/// u / n for u >= 0: the leading digit of a merge whose other lengths multiply to n.
struct IndexDivide : ck::detail::Returning<IndexDivide> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T u, T n) {
    const Tuple<T, T> lengths(T{1}, n < 1 ? 1 : n);
    return ck::detail::leading_lower_index(Merge_v3_division_mod<Tuple<T, T>>(lengths), u);
  }
};

struct IndexClamp : ck::detail::WithoutPadding<Clamp> {};
struct IndexReflect : ck::detail::WithoutPadding<Reflect> {};

/// 0 <= u < length: whether a pad holds data at u.
struct IndexInRange : ck::detail::Returning<IndexInRange> {
  template <typename T>
  CK_HOST_DEVICE static bool Of(T u, T length) {
    const Pad<T, Number<0>, Number<0>> pad(length, {}, {});
    return pad.IsValidUpperIndexMappedToValidLowerIndex(make_tuple(u));
  }
};

}  // namespace ck::tensor_operation::array_wise

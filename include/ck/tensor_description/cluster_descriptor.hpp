// Arranges threads in a box.
#pragma once

#include "ck/tensor_description/tensor_adaptor.hpp"

namespace ck {

/// An adaptor from a thread's number to its position in the box `lengths`, in which dimension
/// `order.Back()` changes fastest. Its element size is the number of threads.
template <typename Lengths, typename ArrangeOrder = detail::iota_t<Lengths::Size()>>
CK_HOST_DEVICE constexpr auto make_cluster_descriptor(const Lengths& lengths,
                                                      ArrangeOrder order = {}) {
  static_assert(ArrangeOrder::Size() == Lengths::Size() && ArrangeOrder::IsPermutation(),
                "the order must name each dimension of the cluster once");
  return make_single_stage_tensor_adaptor(
      make_tuple(make_merge_transform(detail::pick(lengths, order))), make_tuple(order),
      make_tuple(Sequence<0>{}));
}

}  // namespace ck

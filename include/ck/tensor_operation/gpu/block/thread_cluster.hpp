// Shares a block's slice among a group of threads.
#pragma once

#include "ck/tensor_description/cluster_descriptor.hpp"

namespace ck::detail {

/// Each thread of the cluster takes one contiguous box. The group's spare threads take none.
template <typename ThreadGroup, typename BlockSliceLengths, typename ThreadClusterLengths,
          typename ThreadClusterArrangeOrder>
struct ThreadCluster {
  using ThreadSliceLengths = decltype(BlockSliceLengths{} / ThreadClusterLengths{});

  static_assert(ThreadSliceLengths{} * ThreadClusterLengths{} == BlockSliceLengths{},
                "the thread cluster's lengths must divide the slice's");
  static_assert(ThreadGroup::GetNumOfThread() >= ThreadClusterLengths::Product(),
                "the thread group has fewer threads than the cluster");

  CK_HOST_DEVICE static bool IsMember() {
    return ThreadGroup::GetNumOfThread() == ThreadClusterLengths::Product() ||
           ThreadGroup::GetThreadId() < ThreadClusterLengths::Product();
  }

  /// Where the calling thread's box starts, for each of a Tuple of block origins.
  template <typename Origins>
  CK_HOST_DEVICE static auto ThreadOrigins(const Origins& block_origins) {
    constexpr auto cluster =
        make_cluster_descriptor(ThreadClusterLengths{}, ThreadClusterArrangeOrder{});
    const auto corner = cluster.CalculateBottomIndex(make_multi_index(ThreadGroup::GetThreadId())) *
                        ThreadSliceLengths{};
    return generate_tuple([&](auto i) { return corner + block_origins[i]; },
                          Number<Origins::Size()>{});
  }
};

}  // namespace ck::detail

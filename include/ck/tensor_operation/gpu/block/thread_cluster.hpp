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

/// Each member of `Cluster` moves its box with a `Threadwise` transfer.
template <typename Cluster, typename Threadwise>
class ThreadGroupTransfer {
  using SrcDescs = typename Threadwise::SrcDescriptors;
  using DstDescs = typename Threadwise::DstDescriptors;

 public:
  static constexpr index_t nDim = Threadwise::nDim;
  using Index = MultiIndex<nDim>;

  template <typename SrcOrigins, typename DstOrigins>
  CK_HOST_DEVICE ThreadGroupTransfer(const SrcDescs& src_descs,
                                     const SrcOrigins& src_block_slice_origins,
                                     const DstDescs& dst_descs,
                                     const DstOrigins& dst_block_slice_origins,
                                     const typename Threadwise::Operation& element_op)
      : transfer_(src_descs, Cluster::ThreadOrigins(src_block_slice_origins), dst_descs,
                  Cluster::ThreadOrigins(dst_block_slice_origins), element_op) {}

  template <typename SrcBuffers, index_t ScratchId = 0>
  CK_HOST_DEVICE void RunRead(const SrcDescs& src_descs, const SrcBuffers& src_bufs,
                              Number<ScratchId> id = {}) {
    if (Cluster::IsMember()) transfer_.RunRead(src_descs, src_bufs, id);
  }

  template <typename DstBuffers, index_t ScratchId = 0>
  CK_HOST_DEVICE void RunWrite(const DstDescs& dst_descs, const DstBuffers& dst_bufs,
                               Number<ScratchId> id = {}) {
    if (Cluster::IsMember()) transfer_.RunWrite(dst_descs, dst_bufs, id);
  }

  template <typename SrcBuffers, typename DstBuffers, index_t ScratchId = 0>
  CK_HOST_DEVICE void Run(const SrcDescs& src_descs, const SrcBuffers& src_bufs,
                          const DstDescs& dst_descs, const DstBuffers& dst_bufs,
                          Number<ScratchId> id = {}) {
    RunRead(src_descs, src_bufs, id);
    RunWrite(dst_descs, dst_bufs, id);
  }

  /// `how` is a step for all the tensors, or the Number of one tensor and then its step.
  template <typename... How>
  CK_HOST_DEVICE void MoveSrcSliceWindow(const SrcDescs& src_descs, const How&... how) {
    transfer_.MoveSrcSliceWindow(src_descs, how...);
  }

  template <typename... How>
  CK_HOST_DEVICE void MoveDstSliceWindow(const DstDescs& dst_descs, const How&... how) {
    transfer_.MoveDstSliceWindow(dst_descs, how...);
  }

 private:
  Threadwise transfer_;
};

}  // namespace ck::detail

// A group of threads moves a slice of several tensors to several others.
#pragma once

#include "ck/tensor_operation/gpu/block/thread_cluster.hpp"
#include "ck/tensor_operation/gpu/thread/threadwise_tensor_slice_transfer_v3r2.hpp"

namespace ck {

/// Each thread's share is a ThreadwiseTensorSliceTransfer_v3r2. Threads never wait for each other.
template <typename ThreadGroup, typename ElementwiseOperation, typename DstInMemOps,
          typename BlockSliceLengths, typename ThreadClusterLengths,
          typename ThreadClusterArrangeOrder, typename SrcDatas, typename DstDatas,
          typename SrcDescs, typename DstDescs, typename SrcDimAccessOrder,
          typename DstDimAccessOrder, index_t SrcVectorDim, index_t DstVectorDim,
          typename SrcsScalarPerVector, typename DstsScalarPerVector,
          typename SrcsScalarStrideInVector, typename DstsScalarStrideInVector,
          typename ThreadTransferSrcsResetCoordinateAfterRun,
          typename ThreadTransferDstsResetCoordinateAfterRun, index_t NumThreadScratch = 1>
struct ThreadGroupTensorSliceTransfer_v4r2 {
  static constexpr index_t nDim = BlockSliceLengths::Size();
  using Index = MultiIndex<nDim>;

  template <typename SrcOrigins, typename DstOrigins>
  CK_HOST_DEVICE ThreadGroupTensorSliceTransfer_v4r2(const SrcDescs& src_descs,
                                                     const SrcOrigins& src_block_slice_origins,
                                                     const DstDescs& dst_descs,
                                                     const DstOrigins& dst_block_slice_origins,
                                                     const ElementwiseOperation& element_op)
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

  CK_HOST_DEVICE void MoveSrcSliceWindow(const SrcDescs& src_descs, const Index& step) {
    transfer_.MoveSrcSliceWindow(src_descs, step);
  }

  CK_HOST_DEVICE void MoveDstSliceWindow(const DstDescs& dst_descs, const Index& step) {
    transfer_.MoveDstSliceWindow(dst_descs, step);
  }

 private:
  using Cluster = detail::ThreadCluster<ThreadGroup, BlockSliceLengths, ThreadClusterLengths,
                                        ThreadClusterArrangeOrder>;

  ThreadwiseTensorSliceTransfer_v3r2<
      typename Cluster::ThreadSliceLengths, ElementwiseOperation, DstInMemOps, SrcDatas, DstDatas,
      SrcDescs, DstDescs, SrcDimAccessOrder, DstDimAccessOrder, SrcVectorDim, DstVectorDim,
      SrcsScalarPerVector, DstsScalarPerVector, SrcsScalarStrideInVector, DstsScalarStrideInVector,
      ThreadTransferSrcsResetCoordinateAfterRun, ThreadTransferDstsResetCoordinateAfterRun,
      NumThreadScratch>
      transfer_;
};

}  // namespace ck

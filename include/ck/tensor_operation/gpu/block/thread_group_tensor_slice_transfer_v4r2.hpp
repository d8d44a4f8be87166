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
struct ThreadGroupTensorSliceTransfer_v4r2
    : detail::ThreadGroupTransfer<
          detail::ThreadCluster<ThreadGroup, BlockSliceLengths, ThreadClusterLengths,
                                ThreadClusterArrangeOrder>,
          ThreadwiseTensorSliceTransfer_v3r2<
              decltype(BlockSliceLengths{} / ThreadClusterLengths{}), ElementwiseOperation,
              DstInMemOps, SrcDatas, DstDatas, SrcDescs, DstDescs, SrcDimAccessOrder,
              DstDimAccessOrder, SrcVectorDim, DstVectorDim, SrcsScalarPerVector,
              DstsScalarPerVector, SrcsScalarStrideInVector, DstsScalarStrideInVector,
              ThreadTransferSrcsResetCoordinateAfterRun, ThreadTransferDstsResetCoordinateAfterRun,
              NumThreadScratch>> {
  using ThreadGroupTensorSliceTransfer_v4r2::ThreadGroupTransfer::ThreadGroupTransfer;
};

}  // namespace ck

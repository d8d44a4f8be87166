// A group of threads combines slices of several tensors as it reads them.
#pragma once

#include "ck/tensor_operation/gpu/block/thread_cluster.hpp"
#include "ck/tensor_operation/gpu/thread/threadwise_tensor_slice_transfer_v7r2.hpp"

namespace ck {

/// Each thread's share is a ThreadwiseTensorSliceTransfer_v7r2. Threads never wait for each other.
template <typename ThreadGroup, typename SrcDatas, typename DstDatas, typename SrcDescs,
          typename DstDescs, typename ElementwiseOperation, typename DstInMemOps,
          typename SliceLengths, typename ThreadClusterLengths, typename ThreadClusterArrangeOrder,
          typename SrcDimAccessOrder, typename DstDimAccessOrder, index_t SrcVectorDim,
          index_t DstVectorDim, index_t SrcScalarPerVector, index_t DstScalarPerVector,
          typename ThreadTransferSrcResetCoordinateAfterRunFlags,
          typename ThreadTransferDstResetCoordinateAfterRunFlags, index_t NumThreadScratch = 1>
struct ThreadGroupTensorSliceTransfer_v7r2
    : detail::ThreadGroupTransfer<
          detail::ThreadCluster<ThreadGroup, SliceLengths, ThreadClusterLengths,
                                ThreadClusterArrangeOrder>,
          ThreadwiseTensorSliceTransfer_v7r2<
              SrcDatas, DstDatas, SrcDescs, DstDescs, ElementwiseOperation, DstInMemOps,
              decltype(SliceLengths{} / ThreadClusterLengths{}), SrcDimAccessOrder,
              DstDimAccessOrder, SrcVectorDim, DstVectorDim, SrcScalarPerVector, DstScalarPerVector,
              ThreadTransferSrcResetCoordinateAfterRunFlags,
              ThreadTransferDstResetCoordinateAfterRunFlags, NumThreadScratch>> {
  using ThreadGroupTensorSliceTransfer_v7r2::ThreadGroupTransfer::ThreadGroupTransfer;
};

}  // namespace ck

// One thread moves a slice of several tensors to several others, through its registers.
#pragma once

#include "ck/tensor_operation/gpu/element/unary_element_wise_operation.hpp"
#include "ck/tensor_operation/gpu/thread/multi_tensor_side.hpp"

namespace ck {

/// The functor runs in RunWrite, so an invalid input enters it as its buffer's invalid value.
/// Sides with different vector dimensions transpose.
template <typename SliceLengths, typename ElementwiseOperation, typename DstInMemOps,
          typename SrcDatas, typename DstDatas, typename SrcDescs, typename DstDescs,
          typename SrcDimAccessOrder, typename DstDimAccessOrder, index_t SrcVectorDim,
          index_t DstVectorDim, typename SrcsScalarPerVector, typename DstsScalarPerVector,
          typename SrcsScalarStrideInVector, typename DstsScalarStrideInVector,
          typename SrcsResetCoordinateAfterRun, typename DstsResetCoordinateAfterRun,
          index_t NumThreadScratch = 1>
struct ThreadwiseTensorSliceTransfer_v3r2
    : detail::MultiTensorTransfer<
          detail::MultiTensorSide<SrcDatas, SrcDescs, SliceLengths, SrcDimAccessOrder, SrcVectorDim,
                                  SrcsScalarPerVector, SrcsResetCoordinateAfterRun, true>,
          detail::MultiTensorSide<DstDatas, DstDescs, SliceLengths, DstDimAccessOrder, DstVectorDim,
                                  DstsScalarPerVector, DstsResetCoordinateAfterRun, true>,
          ElementwiseOperation> {
  using ThreadwiseTensorSliceTransfer_v3r2::MultiTensorTransfer::MultiTensorTransfer;

  template <typename SrcBuffers, index_t ScratchId = 0>
  CK_HOST_DEVICE void RunRead(const SrcDescs& src_descs, const SrcBuffers& src_bufs,
                              Number<ScratchId> id = {}) {
    this->srcs_.Read(src_descs, src_bufs, scratch_(id), [](auto, bool) {});
  }

  template <typename DstBuffers, index_t ScratchId = 0>
  CK_HOST_DEVICE void RunWrite(const DstDescs& dst_descs, const DstBuffers& dst_bufs,
                               Number<ScratchId> id = {}) {
    using Accesses = typename Dsts::template Accesses<0>;
    typename Dsts::Tiles results;
    if constexpr (kIsPlainMove) {
      results(Number<0>{}) = scratch_[id][Number<0>{}].template Recut<Accesses>();
    } else {
      Accesses::ForEachScalar([&](auto index) {
        detail::apply_at(this->element_op_, results, scratch_[id], index,
                         detail::iota_t<Dsts::kSize>{}, detail::iota_t<Srcs::kSize>{});
      });
    }
    this->dsts_.template Write<DstInMemOps>(dst_descs, dst_bufs, results);
  }

 private:
  using Srcs = typename ThreadwiseTensorSliceTransfer_v3r2::SrcSide;
  using Dsts = typename ThreadwiseTensorSliceTransfer_v3r2::DstSide;

  // Then scalars need not be taken out of their vectors one by one.
  static constexpr bool kIsPlainMove =
      is_same_v<remove_cv_t<ElementwiseOperation>, tensor_operation::element_wise::PassThrough> &&
      Srcs::kSize == 1 && Dsts::kSize == 1 &&
      is_same_v<typename Srcs::template Data<0>, typename Dsts::template Data<0>>;

  StaticallyIndexedArray<typename Srcs::Tiles, NumThreadScratch> scratch_;
};

}  // namespace ck

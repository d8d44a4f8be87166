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
struct ThreadwiseTensorSliceTransfer_v3r2 {
  static constexpr index_t nDim = SliceLengths::Size();
  using Index = MultiIndex<nDim>;

  template <typename SrcOrigins, typename DstOrigins>
  CK_HOST_DEVICE constexpr ThreadwiseTensorSliceTransfer_v3r2(
      const SrcDescs& src_descs, const SrcOrigins& src_slice_origins, const DstDescs& dst_descs,
      const DstOrigins& dst_slice_origins, const ElementwiseOperation& element_op)
      : srcs_(src_descs, src_slice_origins),
        dsts_(dst_descs, dst_slice_origins),
        element_op_(element_op) {}

  template <typename Origins>
  CK_HOST_DEVICE void SetSrcSliceOrigins(const SrcDescs& src_descs, const Origins& origins) {
    srcs_ = Srcs(src_descs, origins);
  }

  template <typename Origins>
  CK_HOST_DEVICE void SetDstSliceOrigins(const DstDescs& dst_descs, const Origins& origins) {
    dsts_ = Dsts(dst_descs, origins);
  }

  template <typename SrcBuffers, index_t ScratchId = 0>
  CK_HOST_DEVICE void RunRead(const SrcDescs& src_descs, const SrcBuffers& src_bufs,
                              Number<ScratchId> id = {}) {
    srcs_.Read(src_descs, src_bufs, scratch_(id), [](auto, bool) {});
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
        detail::apply_at(element_op_, results, scratch_[id], index, detail::iota_t<Dsts::kSize>{},
                         detail::iota_t<Srcs::kSize>{});
      });
    }
    dsts_.template Write<DstInMemOps>(dst_descs, dst_bufs, results);
  }

  CK_HOST_DEVICE void MoveSrcSliceWindow(const SrcDescs& src_descs, const Index& step) {
    srcs_.Move(src_descs, step);
  }

  CK_HOST_DEVICE void MoveDstSliceWindow(const DstDescs& dst_descs, const Index& step) {
    dsts_.Move(dst_descs, step);
  }

 private:
  using Srcs =
      detail::MultiTensorSide<SrcDatas, SrcDescs, SliceLengths, SrcDimAccessOrder, SrcVectorDim,
                              SrcsScalarPerVector, SrcsResetCoordinateAfterRun, true>;
  using Dsts =
      detail::MultiTensorSide<DstDatas, DstDescs, SliceLengths, DstDimAccessOrder, DstVectorDim,
                              DstsScalarPerVector, DstsResetCoordinateAfterRun, true>;

  // Then scalars need not be taken out of their vectors one by one.
  static constexpr bool kIsPlainMove =
      is_same_v<remove_cv_t<ElementwiseOperation>, tensor_operation::element_wise::PassThrough> &&
      Srcs::kSize == 1 && Dsts::kSize == 1 &&
      is_same_v<typename Srcs::template Data<0>, typename Dsts::template Data<0>>;

  Srcs srcs_;
  Dsts dsts_;
  ElementwiseOperation element_op_;
  StaticallyIndexedArray<typename Srcs::Tiles, NumThreadScratch> scratch_;
};

}  // namespace ck

// The transfer from memory to memory. threadwise_tensor_slice_transfer.hpp has the rules.
#pragma once

#include "ck/tensor_operation/gpu/thread/thread_tile.hpp"
#include "ck/tensor_operation/gpu/thread/transfer_side.hpp"

namespace ck {

/// RunRead fills a private tile. RunWrite, which may be repeated, applies `type_convert<DstData>`
/// of it with DstInMemOp. Sides with different vector dimensions transpose.
template <typename SliceLengths, InMemoryDataOperationEnum DstInMemOp, typename SrcData,
          typename DstData, typename SrcDesc, typename DstDesc, typename SrcDimAccessOrder,
          typename DstDimAccessOrder, index_t SrcVectorDim, index_t DstVectorDim,
          index_t SrcScalarPerVector, index_t DstScalarPerVector, index_t SrcScalarStrideInVector,
          index_t DstScalarStrideInVector, bool SrcResetCoordinateAfterRun,
          bool DstResetCoordinateAfterRun>
struct ThreadwiseTensorSliceTransfer_v3
    : detail::SrcInMemory<
          SrcDesc,
          detail::SliceAccesses<SliceLengths, SrcDimAccessOrder, SrcVectorDim, SrcScalarPerVector>,
          SrcResetCoordinateAfterRun>,
      detail::DstInMemory<
          DstDesc,
          detail::SliceAccesses<SliceLengths, DstDimAccessOrder, DstVectorDim, DstScalarPerVector>,
          DstResetCoordinateAfterRun> {
  static constexpr index_t nDim = SliceLengths::Size();
  using Index = MultiIndex<nDim>;

  template <typename SrcOrigin = Index, typename DstOrigin = Index>
  CK_HOST_DEVICE constexpr ThreadwiseTensorSliceTransfer_v3(const SrcDesc& src_desc,
                                                            const SrcOrigin& src_slice_origin,
                                                            const DstDesc& dst_desc,
                                                            const DstOrigin& dst_slice_origin)
      : ThreadwiseTensorSliceTransfer_v3::SrcInMemory(src_desc, src_slice_origin),
        ThreadwiseTensorSliceTransfer_v3::DstInMemory(dst_desc, dst_slice_origin) {}

  template <typename SrcBuffer, typename Hint = Sequence<>>
  CK_HOST_DEVICE void RunRead(const SrcDesc& src_desc, const SrcBuffer& src_buf, const Hint& = {}) {
    detail::require_buffer_of<SrcData, SrcBuffer>();
    this->src_.Read(src_desc, src_buf,
                    [&](auto first, const auto& vector, bool) { tile_.VectorAt(first) = vector; });
  }

  template <typename DstBuffer, typename Hint = Sequence<>>
  CK_HOST_DEVICE void RunWrite(const DstDesc& dst_desc, DstBuffer& dst_buf, const Hint& = {}) {
    detail::require_buffer_of<DstData, DstBuffer>();
    using Accesses = typename ThreadwiseTensorSliceTransfer_v3::DstAccesses;
    const auto recut = tile_.template Recut<Accesses>();
    this->dst_.template Write<DstInMemOp>(dst_desc, dst_buf, [&](auto first) {
      return Accesses::template MakeVector<DstData>(
          first, [&](auto& y, auto index) { y = type_convert<DstData>(recut[index]); });
    });
  }

 private:
  detail::ThreadTile<remove_cv_t<SrcData>, typename ThreadwiseTensorSliceTransfer_v3::SrcAccesses>
      tile_;
};

}  // namespace ck

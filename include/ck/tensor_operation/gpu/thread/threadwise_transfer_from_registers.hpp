// The transfers out of a StaticBuffer. threadwise_tensor_slice_transfer.hpp has the rules.
#pragma once

#include "ck/tensor_operation/gpu/thread/register_slice.hpp"
#include "ck/tensor_operation/gpu/thread/transfer_side.hpp"

namespace ck {

/// To memory. `element_op(y, x)` makes each DstData, which is applied with DstInMemOp.
template <typename SrcData, typename DstData, typename SrcDesc, typename DstDesc,
          typename ElementwiseOperation, typename SliceLengths, typename DimAccessOrder,
          index_t DstVectorDim, index_t DstScalarPerVector, InMemoryDataOperationEnum DstInMemOp,
          index_t DstScalarStrideInVector, bool DstResetCoordinateAfterRun, bool = false>
struct ThreadwiseTensorSliceTransfer_v1r3
    : detail::DstInMemory<
          DstDesc,
          detail::SliceAccesses<SliceLengths, DimAccessOrder, DstVectorDim, DstScalarPerVector>,
          DstResetCoordinateAfterRun> {
  static constexpr index_t nDim = SliceLengths::Size();
  using Index = MultiIndex<nDim>;

  template <typename Origin = Index>
  CK_HOST_DEVICE constexpr ThreadwiseTensorSliceTransfer_v1r3(
      const DstDesc& dst_desc, const Origin& dst_slice_origin_idx,
      const ElementwiseOperation& element_op)
      : ThreadwiseTensorSliceTransfer_v1r3::DstInMemory(dst_desc, dst_slice_origin_idx),
        element_op_(element_op) {}

  template <typename SrcOrigin, typename SrcBuffer, typename DstBuffer>
  CK_HOST_DEVICE void Run(const SrcDesc&, const SrcOrigin&, const SrcBuffer& src_buf,
                          const DstDesc& dst_desc, DstBuffer& dst_buf) {
    detail::require_buffer_of<DstData, DstBuffer>();
    using Src = detail::RegisterSlice<SrcDesc, SrcOrigin, SrcBuffer>;
    using Accesses = typename ThreadwiseTensorSliceTransfer_v1r3::DstAccesses;
    this->dst_.template Write<DstInMemOp>(dst_desc, dst_buf, [&](auto first) {
      return Accesses::template MakeVector<DstData>(
          first, [&](auto& y, auto index) { element_op_(y, src_buf[Src::OffsetOf(index)]); });
    });
  }

 private:
  ElementwiseOperation element_op_;
};

namespace detail {

/// Between two StaticBuffers. In snake order, `element_op` makes a `Result` of each scalar, and
/// `Placement::Store<DstData>(dst_buf, offset, result)` puts it away.
template <typename Result, typename DstData, typename SrcDesc, typename DstDesc,
          typename ElementwiseOperation, typename Accesses, typename Placement>
class RegisterTransfer {
 public:
  static constexpr index_t nDim = Accesses::kRank;
  using Index = MultiIndex<nDim>;

  template <typename SrcOrigin, typename DstOrigin, typename SrcBuffer, typename DstBuffer>
  CK_HOST_DEVICE void Run(const SrcDesc&, const SrcOrigin&, const SrcBuffer& src_buf,
                          const DstDesc&, const DstOrigin&, DstBuffer& dst_buf) const {
    Accesses::ForEachScalar([&](auto index) {
      remove_cv_t<Result> result{};
      element_op_(result, src_buf[RegisterSlice<SrcDesc, SrcOrigin, SrcBuffer>::OffsetOf(index)]);
      Placement::template Store<DstData>(
          dst_buf, RegisterSlice<DstDesc, DstOrigin, DstBuffer>::OffsetOf(index), result);
    });
  }

 protected:
  CK_HOST_DEVICE constexpr explicit RegisterTransfer(const ElementwiseOperation& element_op)
      : element_op_(element_op) {}

 private:
  ElementwiseOperation element_op_;
};

/// A warp is two rows of this many lanes.
inline constexpr index_t kLanesPerRow = platform::kLanesPerWarp / 2;

CK_HOST_DEVICE index_t lane_row() { return get_thread_local_1d_id() / kLanesPerRow % 2; }
CK_HOST_DEVICE index_t lane_column() { return get_thread_local_1d_id() % kLanesPerRow; }

/// Stores the thread's own value or, if Swizzle, that of lanes 0, 8, 1, 9, ... of its row.
template <bool Swizzle>
struct WithinRow {
  template <typename T>
  CK_HOST_DEVICE static T Fetch(T x) {
    if constexpr (Swizzle) {
      const index_t column = lane_column() / 2 + lane_column() % 2 * (kLanesPerRow / 2);
      return platform::exchange_lanes(x, lane_row() * kLanesPerRow + column);
    } else {
      return x;
    }
  }

  template <typename DstData, typename Buffer, typename Offset, typename T>
  CK_HOST_DEVICE static void Store(Buffer& buf, Offset offset, T x) {
    buf(offset) = type_convert<DstData>(Fetch(x));
  }
};

/// Stores the even row's value, and the odd row's `Gap` further on. Nibble c of `Selector` is the
/// lane of the other row that serves lane c.
template <bool Swizzle, uint64_t Selector, index_t Gap>
struct AcrossRows {
  template <typename DstData, typename Buffer, typename Offset, typename T>
  CK_HOST_DEVICE static void Store(Buffer& buf, Offset offset, T x) {
    const T own = WithinRow<Swizzle>::Fetch(x);
    const auto column = static_cast<index_t>(Selector >> 4 * lane_column() & 0xf);
    const T other = platform::exchange_lanes(own, (1 - lane_row()) * kLanesPerRow + column);
    buf(offset) = type_convert<DstData>(lane_row() == 0 ? own : other);
    buf(offset + Number<Gap>{}) = type_convert<DstData>(lane_row() == 0 ? other : own);
  }
};

}  // namespace detail

/// To another StaticBuffer, through `element_op(y, x)`.
template <typename SrcData, typename DstData, typename SrcDesc, typename DstDesc,
          typename ElementwiseOperation, typename SliceLengths, typename DimAccessOrder,
          index_t DstVectorDim, index_t DstScalarPerVector, bool = false>
struct ThreadwiseTensorSliceTransfer_StaticToStatic
    : detail::RegisterTransfer<
          DstData, DstData, SrcDesc, DstDesc, ElementwiseOperation,
          detail::SliceAccesses<SliceLengths, DimAccessOrder, DstVectorDim, DstScalarPerVector>,
          detail::WithinRow<false>> {
  CK_HOST_DEVICE constexpr ThreadwiseTensorSliceTransfer_StaticToStatic(
      const ElementwiseOperation& element_op)
      : ThreadwiseTensorSliceTransfer_StaticToStatic::RegisterTransfer(element_op) {}
};

/// To the StaticBuffers of the same row of 16 lanes: if IntraRowSwizzlePerm, lane c gets the values
/// of lane c / 2 + 8 * (c % 2). The functor makes a SrcData, which travels bit for bit and is then
/// converted. Requires: all 32 lanes of the warp call Run together.
template <typename SrcData, typename DstData, typename SrcDesc, typename DstDesc,
          typename ElementwiseOperation, typename SliceLengths, typename DimAccessOrder,
          index_t DstVectorDim, index_t DstScalarPerVector, bool IntraRowSwizzlePerm, bool = false>
struct ThreadwiseTensorSliceTransfer_StaticToStatic_IntraRow
    : detail::RegisterTransfer<
          SrcData, DstData, SrcDesc, DstDesc, ElementwiseOperation,
          detail::SliceAccesses<SliceLengths, DimAccessOrder, DstVectorDim, DstScalarPerVector>,
          detail::WithinRow<IntraRowSwizzlePerm>> {
  CK_HOST_DEVICE constexpr ThreadwiseTensorSliceTransfer_StaticToStatic_IntraRow(
      const MultiIndex<SliceLengths::Size()>&)
      : ThreadwiseTensorSliceTransfer_StaticToStatic_IntraRow::RegisterTransfer(
            ElementwiseOperation{}) {}
};

/// As IntraRow; then each lane also fetches the values of one lane of the warp's other row, named
/// by its nibble of the two selector words. The even row's value goes to the slice's offset, and
/// the odd row's DstScalarPerVector further on, where the layout must leave room.
template <typename SrcData, typename DstData, typename SrcDesc, typename DstDesc,
          typename ElementwiseOperation, typename SliceLengths, typename DimAccessOrder,
          index_t DstVectorDim, index_t DstScalarPerVector, uint32_t LowEightRowlaneIdx,
          uint32_t HighEightRowLaneIdx, bool IntraRowSwizzlePerm, bool = false>
struct ThreadwiseTensorSliceTransfer_StaticToStatic_InterRow
    : detail::RegisterTransfer<
          SrcData, DstData, SrcDesc, DstDesc, ElementwiseOperation,
          detail::SliceAccesses<SliceLengths, DimAccessOrder, DstVectorDim, DstScalarPerVector>,
          detail::AcrossRows<IntraRowSwizzlePerm,
                             (uint64_t{HighEightRowLaneIdx} << 32 | LowEightRowlaneIdx),
                             DstScalarPerVector>> {
  CK_HOST_DEVICE constexpr ThreadwiseTensorSliceTransfer_StaticToStatic_InterRow(
      const MultiIndex<SliceLengths::Size()>&)
      : ThreadwiseTensorSliceTransfer_StaticToStatic_InterRow::RegisterTransfer(
            ElementwiseOperation{}) {}
};

}  // namespace ck

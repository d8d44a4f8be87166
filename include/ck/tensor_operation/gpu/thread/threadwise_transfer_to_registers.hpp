// The transfers from memory to a StaticBuffer. threadwise_tensor_slice_transfer.hpp has the rules.
#pragma once

#include "ck/tensor_operation/gpu/thread/register_slice.hpp"
#include "ck/tensor_operation/gpu/thread/transfer_side.hpp"

namespace ck {

namespace detail {

/// Walks `window` over `src_buf`, `shift` elements further on, and stores each scalar in `dst_buf`.
template <typename DstData, typename DstDesc, typename DstOrigin, bool InvalidAsNaN, typename Desc,
          typename Accesses, bool Reset, typename SrcBuffer, typename DstBuffer>
CK_HOST_DEVICE void read_to_registers(SliceWindow<Desc, Accesses, Reset>& window,
                                      const remove_cvref_t<Desc>& desc, const SrcBuffer& src_buf,
                                      DstBuffer& dst_buf, long_index_t shift = 0) {
  static_assert(!InvalidAsNaN || !is_integral_v<DstData>,
                "InvalidElementAsNaN needs a floating-point destination");
  auto store = [&](auto first, const auto& vector, [[maybe_unused]] bool is_valid) {
    Accesses::ForEachLane(first, [&](auto index, auto lane) {
      auto& y = dst_buf(RegisterSlice<DstDesc, DstOrigin, DstBuffer>::OffsetOf(index));
      y = type_convert<DstData>(lane_of(vector, lane));
      if constexpr (InvalidAsNaN) y = is_valid ? y : NumericLimits<DstData>::QuietNaN();
    });
  };
  window.Read(desc, src_buf, store, shift);
}

}  // namespace detail

/// Stores `type_convert<DstData>` of each scalar. An invalid access gives the buffer's invalid
/// value, or NaN if InvalidElementAsNaN.
template <typename SrcData, typename DstData, typename SrcDesc, typename DstDesc,
          typename SliceLengths, typename DimAccessOrder, index_t SrcVectorDim,
          index_t SrcScalarPerVector, index_t SrcScalarStrideInVector,
          bool SrcResetCoordinateAfterRun, bool InvalidElementAsNaN = false, bool = false>
struct ThreadwiseTensorSliceTransfer_v2
    : detail::SrcInMemory<
          SrcDesc,
          detail::SliceAccesses<SliceLengths, DimAccessOrder, SrcVectorDim, SrcScalarPerVector>,
          SrcResetCoordinateAfterRun> {
  static constexpr index_t nDim = SliceLengths::Size();
  using Index = MultiIndex<nDim>;

  template <typename Origin = Index>
  CK_HOST_DEVICE constexpr ThreadwiseTensorSliceTransfer_v2(const SrcDesc& src_desc,
                                                            const Origin& src_slice_origin_idx)
      : ThreadwiseTensorSliceTransfer_v2::SrcInMemory(src_desc, src_slice_origin_idx) {}

  template <typename SrcBuffer, typename DstBuffer, typename DstOrigin>
  CK_HOST_DEVICE void Run(const SrcDesc& src_desc, const SrcBuffer& src_buf, const DstDesc&,
                          const DstOrigin&, DstBuffer& dst_buf) {
    detail::require_buffer_of<SrcData, SrcBuffer>();
    detail::read_to_registers<DstData, DstDesc, DstOrigin, InvalidElementAsNaN>(
        this->src_, src_desc, src_buf, dst_buf);
  }
};

/// v2 once for each g, reading `offsets[g]` elements further on and storing g rows further down.
/// The offsets play no part in validity. The coordinate ends where one run of v2 leaves it.
template <typename SrcData, typename DstData, typename SrcDesc, typename DstDesc,
          typename SliceLengths, typename DimAccessOrder, index_t SrcVectorDim,
          index_t SrcScalarPerVector, index_t SrcScalarStrideInVector,
          bool SrcResetCoordinateAfterRun, index_t scale_gather_num,
          bool InvalidElementAsNaN = false, bool = false>
struct ThreadwiseTensorSliceTransfer_v2_gather
    : detail::SrcInMemory<
          SrcDesc,
          detail::SliceAccesses<SliceLengths, DimAccessOrder, SrcVectorDim, SrcScalarPerVector>,
          SrcResetCoordinateAfterRun> {
  static constexpr index_t nDim = SliceLengths::Size();
  using Index = MultiIndex<nDim>;

  static_assert(nDim == 2, "a gather reads rows of a two-dimensional tensor");
  static_assert(scale_gather_num >= 1, "a gather needs at least one offset");

  template <typename Origin = Index>
  CK_HOST_DEVICE constexpr ThreadwiseTensorSliceTransfer_v2_gather(
      const SrcDesc& src_desc, const Origin& src_slice_origin_idx,
      const StaticallyIndexedArray<index_t, scale_gather_num>& offsets)
      : ThreadwiseTensorSliceTransfer_v2_gather::SrcInMemory(src_desc, src_slice_origin_idx),
        offsets_(offsets) {}

  /// Unlike the constructor, this takes the origin's row to be 0.
  template <typename Origin = Index>
  CK_HOST_DEVICE constexpr void SetSrcSliceOrigin(const SrcDesc& src_desc, const Origin& origin) {
    this->src_ = {src_desc, make_tuple(Number<0>{}, origin[Number<1>{}])};
  }

  template <typename SrcBuffer, typename DstBuffer, typename DstOrigin>
  CK_HOST_DEVICE void Run(const SrcDesc& src_desc, const SrcBuffer& src_buf, const DstDesc&,
                          const DstOrigin&, DstBuffer& dst_buf) {
    detail::require_buffer_of<SrcData, SrcBuffer>();
    const auto start = this->src_;
    static_for<0, scale_gather_num, 1>{}([&](auto g) {
      using Row = decltype(declval<Tuple<decltype(g), Number<0>>>() + DstOrigin{});
      this->src_ = start;
      detail::read_to_registers<DstData, DstDesc, Row, InvalidElementAsNaN>(
          this->src_, src_desc, src_buf, dst_buf, offsets_[g]);
    });
  }

 private:
  StaticallyIndexedArray<index_t, scale_gather_num> offsets_;
};

/// Reads at a static displacement from a reference point, which a run leaves where it is. Both
/// descriptors are static. A source in a StaticBuffer is read at the displacement alone.
template <typename SrcData, typename DstData, typename SrcDesc, typename DstDesc,
          typename SliceLengths, typename DimAccessOrder, index_t SrcVectorDim,
          index_t SrcScalarPerVector, index_t SrcScalarStrideInVector, bool = false>
struct ThreadwiseTensorSliceTransfer_v4 {
  static constexpr index_t nDim = SliceLengths::Size();
  using Index = MultiIndex<nDim>;

  static_assert(remove_cvref_t<SrcDesc>::IsKnownAtCompileTime(),
                "the source descriptor of v4 must be made of Numbers");

  CK_HOST_DEVICE constexpr ThreadwiseTensorSliceTransfer_v4(const Index& src_ref_idx)
      : reference_({}, src_ref_idx) {}

  template <typename Displacement, typename DstOrigin, typename SrcBuffer, typename DstBuffer>
  CK_HOST_DEVICE void Run(const SrcDesc& src_desc, const Displacement& displacement,
                          const SrcBuffer& src_buf, const DstDesc&, const DstOrigin&,
                          DstBuffer& dst_buf) const {
    static_assert(is_known_at_compile_time<Displacement>::value,
                  "the displacement must be a Sequence or a Tuple of Numbers");
    detail::require_buffer_of<SrcData, SrcBuffer>();
    if constexpr (SrcBuffer::IsStaticBuffer()) {
      Accesses::ForEachScalar([&](auto index) {
        dst_buf(detail::RegisterSlice<DstDesc, DstOrigin, DstBuffer>::OffsetOf(index)) =
            type_convert<DstData>(
                src_buf[detail::RegisterSlice<SrcDesc, Displacement, SrcBuffer>::OffsetOf(index)]);
      });
    } else {
      auto window = reference_;
      window.Move(src_desc, displacement);
      detail::read_to_registers<DstData, DstDesc, DstOrigin, false>(window, src_desc, src_buf,
                                                                    dst_buf);
    }
  }

  template <typename Step>
  CK_HOST_DEVICE constexpr void MoveSrcSliceWindow(const SrcDesc& src_desc, const Step& step) {
    reference_.Move(src_desc, step);
  }

  CK_HOST_DEVICE constexpr void SetSrcCoord(const Index& src_ref_idx) {
    reference_ = {{}, src_ref_idx};
  }

  /// The reference point.
  CK_HOST_DEVICE constexpr const auto& GetSrcCoordinate() const {
    return reference_.GetCoordinate();
  }

 private:
  using Accesses =
      detail::SliceAccesses<SliceLengths, DimAccessOrder, SrcVectorDim, SrcScalarPerVector>;

  detail::SliceWindow<SrcDesc, Accesses, true> reference_;
};

}  // namespace ck

// The sources, or the destinations, of a transfer over several tensors.
#pragma once

#include "ck/tensor_operation/gpu/thread/thread_tile.hpp"

namespace ck::detail {

/// One SliceWindow for each tensor. `Widths` and `ResetFlags` are Sequences with an entry for each.
template <typename Datas, typename Descs, typename SliceLengths, typename DimAccessOrder,
          index_t VectorDim, typename Widths, typename ResetFlags, bool Snake,
          typename Numbers = iota_t<remove_cvref_t<Datas>::Size()>>
class MultiTensorSide;

template <typename Datas, typename Descs, typename SliceLengths, typename DimAccessOrder,
          index_t VectorDim, typename Widths, typename ResetFlags, bool Snake, index_t... Is>
class MultiTensorSide<Datas, Descs, SliceLengths, DimAccessOrder, VectorDim, Widths, ResetFlags,
                      Snake, Sequence<Is...>> {
 public:
  using Descriptors = Descs;

  static constexpr index_t kSize = sizeof...(Is);
  static constexpr index_t kRank = SliceLengths::Size();

  static_assert(remove_cvref_t<Descs>::Size() == kSize && Widths::Size() == kSize &&
                    ResetFlags::Size() == kSize,
                "give one descriptor, vector width and reset flag for each data type");

  template <index_t I>
  using Data = remove_cvref_t<tuple_element_t<I, Datas>>;
  template <index_t I>
  using Accesses = SliceAccesses<SliceLengths, DimAccessOrder, VectorDim, Widths::At(I), Snake>;
  template <index_t I>
  using Window = SliceWindow<tuple_element_t<I, Descs>, Accesses<I>, ResetFlags::At(I) != 0>;

  /// The slices of all the tensors, in registers.
  using Tiles = Tuple<ThreadTile<Data<Is>, Accesses<Is>>...>;
  template <typename OtherAccesses>
  using TilesCutAs = Tuple<ThreadTile<Data<Is>, OtherAccesses>...>;

  template <typename Origins>
  CK_HOST_DEVICE constexpr MultiTensorSide(const Descs& descs, const Origins& origins)
      : windows_(Window<Is>(descs[Number<Is>{}], origins[Number<Is>{}])...) {
    static_assert(Origins::Size() == kSize, "give one origin for each tensor");
  }

  template <typename Step>
  CK_HOST_DEVICE constexpr void Move(const Descs& descs, const Step& step) {
    (windows_(Number<Is>{}).Move(descs[Number<Is>{}], step), ...);
  }

  template <index_t I, typename Step>
  CK_HOST_DEVICE constexpr void Move(const Descs& descs, Number<I> i, const Step& step) {
    windows_(i).Move(descs[i], step);
  }

  /// Fills `tiles`, and calls `on_access(slice_index, is_valid)` for each access of each tensor.
  template <typename Buffers, typename OnAccess>
  CK_HOST_DEVICE void Read(const Descs& descs, const Buffers& bufs, Tiles& tiles,
                           OnAccess on_access) {
    static_for<0, kSize, 1>{}([&](auto i) {
      require_buffer_of<Data<decltype(i)::value>, decltype(bufs[i])>();
      windows_(i).Read(descs[i], bufs[i], [&](auto index, const auto& vector, bool is_valid) {
        tiles(i).VectorAt(index) = vector;
        on_access(index, is_valid);
      });
    });
  }

  /// `Ops` is a Sequence of InMemoryDataOperationEnum values.
  template <typename Ops, typename Buffers>
  CK_HOST_DEVICE void Write(const Descs& descs, const Buffers& bufs, const Tiles& tiles) {
    static_assert(Ops::Size() == kSize, "give one in-memory operation for each destination");
    static_for<0, kSize, 1>{}([&](auto i) {
      require_buffer_of<Data<decltype(i)::value>, decltype(bufs[i])>();
      constexpr auto op = static_cast<InMemoryDataOperationEnum>(Ops::At(decltype(i)::value));
      windows_(i).template Write<op>(descs[i], bufs[i],
                                     [&](auto index) { return tiles[i].VectorAt(index); });
    });
  }

 private:
  Tuple<Window<Is>...> windows_;
};

/// The two sides of a transfer and its functor: all but how it runs.
template <typename Srcs, typename Dsts, typename ElementwiseOperation>
class MultiTensorTransfer {
 public:
  static constexpr index_t nDim = Srcs::kRank;
  using Index = MultiIndex<nDim>;
  using SrcDescriptors = typename Srcs::Descriptors;
  using DstDescriptors = typename Dsts::Descriptors;
  using Operation = ElementwiseOperation;

  template <typename SrcOrigins, typename DstOrigins>
  CK_HOST_DEVICE constexpr MultiTensorTransfer(const SrcDescriptors& src_descs,
                                               const SrcOrigins& src_slice_origins,
                                               const DstDescriptors& dst_descs,
                                               const DstOrigins& dst_slice_origins,
                                               const Operation& element_op)
      : srcs_(src_descs, src_slice_origins),
        dsts_(dst_descs, dst_slice_origins),
        element_op_(element_op) {}

  template <typename Origins>
  CK_HOST_DEVICE void SetSrcSliceOrigins(const SrcDescriptors& src_descs, const Origins& origins) {
    srcs_ = Srcs(src_descs, origins);
  }

  template <typename Origins>
  CK_HOST_DEVICE void SetDstSliceOrigins(const DstDescriptors& dst_descs, const Origins& origins) {
    dsts_ = Dsts(dst_descs, origins);
  }

  /// `how` is a step for all the tensors, or the Number of one tensor and then its step.
  template <typename... How>
  CK_HOST_DEVICE void MoveSrcSliceWindow(const SrcDescriptors& src_descs, const How&... how) {
    srcs_.Move(src_descs, how...);
  }

  template <typename... How>
  CK_HOST_DEVICE void MoveDstSliceWindow(const DstDescriptors& dst_descs, const How&... how) {
    dsts_.Move(dst_descs, how...);
  }

 protected:
  using SrcSide = Srcs;
  using DstSide = Dsts;

  Srcs srcs_;
  Dsts dsts_;
  Operation element_op_;
};

/// Calls `op(y_0, ..., x_0, ...)` on the scalars at one index of two Tuples of tiles.
template <typename Op, typename DstTiles, typename SrcTiles, typename Index, index_t... Ds,
          index_t... Ss>
CK_HOST_DEVICE void apply_at(const Op& op, DstTiles& dsts, const SrcTiles& srcs, Index index,
                             Sequence<Ds...>, Sequence<Ss...>) {
  op(dsts(Number<Ds>{})(index)..., srcs[Number<Ss>{}][index]...);
}

}  // namespace ck::detail

// One thread combines slices of several tensors as it reads them, and keeps only the results.
#pragma once

#include "ck/tensor_operation/gpu/element/unary_element_wise_operation.hpp"
#include "ck/tensor_operation/gpu/thread/multi_tensor_side.hpp"

namespace ck {

namespace detail {

/// The most lanes that a functor says it takes at once.
template <typename Op, enable_if_t<Op::is_pack8_invocable, bool> = true>
__host__ __device__ Number<8> pack_width(int, int, int);
template <typename Op, enable_if_t<Op::is_pack4_invocable, bool> = true>
__host__ __device__ Number<4> pack_width(int, int, long);
template <typename Op, enable_if_t<Op::is_pack2_invocable, bool> = true>
__host__ __device__ Number<2> pack_width(int, long, long);
template <typename Op>
__host__ __device__ Number<1> pack_width(long, long, long);

}  // namespace detail

/// The functor runs in RunRead. Where any source is invalid the results are 0, whatever the
/// functor. One with a true `is_pack2_invocable` (or 4, or 8) gets raw vectors of up to that many
/// lanes. Accesses go in plain row-major order of the dimensions given, not along a snake.
template <typename SrcDatas, typename DstDatas, typename SrcDescs, typename DstDescs,
          typename ElementwiseOperation, typename DstInMemOps, typename SliceLengths,
          typename SrcDimAccessOrder, typename DstDimAccessOrder, index_t SrcVectorDim,
          index_t DstVectorDim, index_t SrcScalarPerVector, index_t DstScalarPerVector,
          typename SrcResetCoordinateAfterRunFlags, typename DstResetCoordinateAfterRunFlags,
          index_t NumThreadScratch = 1>
struct ThreadwiseTensorSliceTransfer_v7r2
    : detail::MultiTensorTransfer<
          detail::MultiTensorSide<SrcDatas, SrcDescs, SliceLengths, SrcDimAccessOrder, SrcVectorDim,
                                  uniform_sequence_gen_t<SrcDatas::Size(), SrcScalarPerVector>,
                                  SrcResetCoordinateAfterRunFlags, false>,
          detail::MultiTensorSide<DstDatas, DstDescs, SliceLengths, DstDimAccessOrder, DstVectorDim,
                                  uniform_sequence_gen_t<DstDatas::Size(), DstScalarPerVector>,
                                  DstResetCoordinateAfterRunFlags, false>,
          ElementwiseOperation> {
  using ThreadwiseTensorSliceTransfer_v7r2::MultiTensorTransfer::MultiTensorTransfer;

  template <typename SrcBuffers, index_t ScratchId = 0>
  CK_HOST_DEVICE void RunRead(const SrcDescs& src_descs, const SrcBuffers& src_bufs,
                              Number<ScratchId> id = {}) {
    typename Srcs::Tiles inputs;
    detail::ThreadTile<bool, Accesses> is_masked;
    this->srcs_.Read(src_descs, src_bufs, inputs,
                     [&](auto first, bool is_valid) { is_masked(first) |= !is_valid; });
    static_for<0, Accesses::kCount, 1>{}([&](auto n) {
      using First = typename Accesses::template IndexOf<decltype(n)::value>;
      static_for<0, SrcScalarPerVector, Pack::kWidth>{}([&](auto lane) {
        Apply(scratch_(id), inputs, First{} + typename Pack::LaneStep{} * lane, is_masked[First{}],
              detail::iota_t<Dsts::kSize>{}, detail::iota_t<Srcs::kSize>{});
      });
    });
  }

  template <typename DstBuffers, index_t ScratchId = 0>
  CK_HOST_DEVICE void RunWrite(const DstDescs& dst_descs, const DstBuffers& dst_bufs,
                               Number<ScratchId> id = {}) {
    typename Dsts::Tiles results;
    static_for<0, Dsts::kSize, 1>{}([&](auto i) {
      results(i) = scratch_[id][i].template Recut<typename Dsts::template Accesses<0>>();
    });
    this->dsts_.template Write<DstInMemOps>(dst_descs, dst_bufs, results);
  }

  template <typename SrcBuffers, typename DstBuffers>
  CK_HOST_DEVICE void Run(const SrcDescs& src_descs, const SrcBuffers& src_bufs,
                          const DstDescs& dst_descs, const DstBuffers& dst_bufs) {
    RunRead(src_descs, src_bufs);
    RunWrite(dst_descs, dst_bufs);
  }

 private:
  using Srcs = typename ThreadwiseTensorSliceTransfer_v7r2::SrcSide;
  using Dsts = typename ThreadwiseTensorSliceTransfer_v7r2::DstSide;
  using Accesses = typename Srcs::template Accesses<0>;
  /// The slice, cut into what the functor takes at once.
  using Pack =
      detail::SliceAccesses<SliceLengths, SrcDimAccessOrder, SrcVectorDim,
                            math::gcd(
                                decltype(detail::pack_width<ElementwiseOperation>(0, 0, 0))::value,
                                SrcScalarPerVector)>;
  using Results = typename Dsts::template TilesCutAs<Accesses>;

  template <typename First, index_t... Ds, index_t... Ss>
  CK_HOST_DEVICE void Apply(Results& results, const typename Srcs::Tiles& inputs, First first,
                            bool is_masked, Sequence<Ds...>, Sequence<Ss...>) const {
    Tuple<raw_vector_t<typename Dsts::template Data<Ds>, Pack::kWidth>...> ys;
    if (!is_masked) this->element_op_(ys(Number<Ds>{})..., PackOf(inputs[Number<Ss>{}], first)...);
    Pack::ForEachLane(first, [&](auto index, auto lane) {
      static_for<0, Dsts::kSize, 1>{}(
          [&](auto i) { results(i)(index) = detail::lane_of(ys[i], lane); });
    });
  }

  template <typename T, typename First>
  CK_HOST_DEVICE static auto PackOf(const detail::ThreadTile<T, Accesses>& tile, First first) {
    return Pack::template MakeVector<T>(first, [&](T& x, auto index) { x = tile[index]; });
  }

  StaticallyIndexedArray<Results, NumThreadScratch> scratch_;
};

}  // namespace ck

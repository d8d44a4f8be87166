// An element-wise operation over two-dimensional descriptors, one tile to a block.
#pragma once

#if !defined(__CUDACC_RTC__)
#include <array>
#endif

#include "ck/tensor_operation/gpu/block/thread_group_tensor_slice_transfer_v4r2.hpp"
#include "ck/tensor_operation/gpu/block/thread_group_tensor_slice_transfer_v7r2.hpp"
#include "ck/tensor_operation/gpu/element/element_wise_operation.hpp"
#include "ck/tensor_operation/gpu/grid/block_to_ctile_map.hpp"
#include "ck/tensor_operation/gpu/thread/threadwise_tensor_slice_transfer.hpp"
#include "ck/utility/common_header.hpp"

#if defined(CK_NATIVE_HOST)
#include "ck/tensor_operation/cpu/elementwise_box.hpp"
#endif

namespace ck {

/// Ragged edges are safe only if the descriptors are right-padded. Each thread reads all its inputs
/// before it writes, so an output may alias an input of the same layout.
template <typename InGridDescTuple, typename OutGridDescTuple, typename InDataTypePointerTuple,
          typename OutDataTypePointerTuple, typename Block2TileMap, typename ElementwiseOperation,
          index_t BlockSize, index_t M0PerBlock, index_t M1PerBlock, index_t M0PerThread,
          index_t M1PerThread, typename ThreadClusterArrangeOrder, typename InScalarPerVectorSeq,
          typename OutScalarPerVectorSeq, index_t SrcVectorDim, index_t DstVectorDim>
struct GridwiseElementwise {
  static constexpr index_t NumInput = InDataTypePointerTuple::Size();
  static constexpr index_t NumOutput = OutDataTypePointerTuple::Size();

  static_assert(M0PerBlock % M0PerThread == 0 && M1PerBlock % M1PerThread == 0,
                "a thread's box must divide the block's");
  static_assert((SrcVectorDim == 0 || SrcVectorDim == 1) &&
                    (DstVectorDim == 0 || DstVectorDim == 1),
                "a vector dimension must be 0 or 1");

  /// It takes other types of descriptor and tile map too, so that the two problems of the dual
  /// kernel can differ in them.
  template <typename InDescs = InGridDescTuple, typename OutDescs = OutGridDescTuple,
            typename TileMap = Block2TileMap>
  CK_HOST_DEVICE static void Run(const InDescs& in_grid_desc_tuple,
                                 const OutDescs& out_grid_desc_tuple,
                                 const InDataTypePointerTuple& p_in_global_tuple,
                                 const OutDataTypePointerTuple& p_out_global_tuple,
                                 const TileMap& block_2_tile_map,
                                 const ElementwiseOperation& elementwise_op,
                                 index_t block_id = get_block_1d_id()) {
    using Index = typename remove_cvref_t<tuple_element_t<0, OutDescs>>::index_type;
    const auto tile = block_2_tile_map.CalculateBottomIndex(make_multi_index(block_id));
    const auto origin = to_multi_index<Index>(tile) * BlockLengths{};
    const auto at_origin = [&](auto) { return origin; };

    Transfer<InDescs, OutDescs> transfer(
        in_grid_desc_tuple, generate_tuple(at_origin, Number<NumInput>{}), out_grid_desc_tuple,
        generate_tuple(at_origin, Number<NumOutput>{}), elementwise_op);
    transfer.Run(in_grid_desc_tuple, MakeBuffers(p_in_global_tuple, in_grid_desc_tuple),
                 out_grid_desc_tuple, MakeBuffers(p_out_global_tuple, out_grid_desc_tuple));
  }

#if defined(CK_NATIVE_HOST)
  /// What Run does in all the threads of a block.
  template <typename InDescs, typename OutDescs, typename TileMap>
  static void RunBlock(const InDescs& in_descs, const OutDescs& out_descs,
                       const InDataTypePointerTuple& ins, const OutDataTypePointerTuple& outs,
                       const TileMap& tile_map, const ElementwiseOperation& op,
                       index_t block_id = get_block_1d_id()) {
    static_assert(BlockSize >= M0PerBlock / M0PerThread * (M1PerBlock / M1PerThread),
                  "the block has fewer threads than the cluster");
    const auto descs = concat_tuple(out_descs, in_descs);
    const auto pointers = concat_tuple(outs, ins);
    using Widths = decltype(merge_sequences(OutScalarPerVectorSeq{}, InScalarPerVectorSeq{}));
    using VectorDims = decltype(merge_sequences(uniform_sequence_gen_t<NumOutput, DstVectorDim>{},
                                                uniform_sequence_gen_t<NumInput, SrcVectorDim>{}));
    detail::ElementwiseBox<ElementwiseOperation, NumOutput, remove_cv_t<decltype(pointers)>,
                           remove_cv_t<decltype(descs)>, Widths, VectorDims>::Run(op, pointers,
                                                                                  descs,
                                                                                  BoxOf(tile_map,
                                                                                        block_id));
  }
#endif

 private:
#if defined(CK_NATIVE_HOST)
  static detail::Box BoxOf(const detail::HostTileMap& tile_map, index_t block_id) {
    return tile_map.GetBox(block_id);
  }

  template <typename TileMap>
  static detail::Box BoxOf(const TileMap& tile_map, index_t block_id) {
    const auto tile = tile_map.CalculateBottomIndex(make_multi_index(block_id));
    return {long_index_t{tile[Number<0>{}]} * M0PerBlock,
            long_index_t{tile[Number<1>{}]} * M1PerBlock, M0PerBlock, M1PerBlock};
  }
#endif

  template <typename... Pointers>
  __host__ __device__ static auto DatasOf(const Tuple<Pointers...>&)
      -> Tuple<remove_cv_t<remove_pointer_t<Pointers>>...>;

  template <typename Pointers, typename Descs>
  CK_HOST_DEVICE static auto MakeBuffers(const Pointers& pointers, const Descs& descs) {
    return generate_tuple(
        [&](auto i) {
          return make_dynamic_buffer<AddressSpaceEnum::Global>(pointers[i],
                                                               descs[i].GetElementSpaceSize());
        },
        Number<Pointers::Size()>{});
  }

  using BlockLengths = Sequence<M0PerBlock, M1PerBlock>;
  template <typename InDescs, typename OutDescs>
  using Transfer = ThreadGroupTensorSliceTransfer_v4r2<
      ThisThreadBlock<BlockSize>, ElementwiseOperation,
      uniform_sequence_gen_t<NumOutput, static_cast<index_t>(InMemoryDataOperationEnum::Set)>,
      BlockLengths, Sequence<M0PerBlock / M0PerThread, M1PerBlock / M1PerThread>,
      ThreadClusterArrangeOrder, decltype(DatasOf(declval<InDataTypePointerTuple>())),
      decltype(DatasOf(declval<OutDataTypePointerTuple>())), InDescs, OutDescs,
      Sequence<1 - SrcVectorDim, SrcVectorDim>, Sequence<1 - DstVectorDim, DstVectorDim>,
      SrcVectorDim, DstVectorDim, InScalarPerVectorSeq, OutScalarPerVectorSeq,
      uniform_sequence_gen_t<NumInput, 1>, uniform_sequence_gen_t<NumOutput, 1>,
      uniform_sequence_gen_t<NumInput, 0>, uniform_sequence_gen_t<NumOutput, 0>>;
};

inline constexpr index_t kMaxElementwiseBlockSize = 256;

namespace detail {

/// Calls `Gridwise::Run` for this thread, or on a CPU does the work of its whole block.
template <typename Gridwise>
struct ElementwiseRunner {
  template <typename... Arguments>
  __device__ static CK_INLINE void Run(const Arguments&... arguments) {
    Gridwise::Run(arguments...);
  }
};

#if defined(CK_NATIVE_HOST)
template <typename A, typename B, typename C, typename D, typename E, typename F, index_t G,
          index_t H, index_t I, index_t J, index_t K, typename L, typename M, typename N, index_t O,
          index_t P>
struct ElementwiseRunner<GridwiseElementwise<A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P>> {
  template <typename... Arguments>
  static void Run(const Arguments&... arguments) {
    GridwiseElementwise<A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P>::RunBlock(arguments...);
    platform::skip_other_threads();
  }
};

/// For a HostTileMap, which sets the size of the boxes.
template <typename InDescs, typename OutDescs, typename Ins, typename Outs, typename Operation>
using HostGridwiseElementwise =
    GridwiseElementwise<InDescs, OutDescs, Ins, Outs, HostTileMap, Operation, 1, 1, 1, 1, 1,
                        Sequence<0, 1>, uniform_sequence_gen_t<Ins::Size(), 1>,
                        uniform_sequence_gen_t<Outs::Size(), 1>, 1, 1>;
#endif

}  // namespace detail

template <typename GridwiseElementwiseFunctor, typename InGridDescTuple, typename OutGridDescTuple,
          typename InDataTypePointerTuple, typename OutDataTypePointerTuple, typename Block2TileMap,
          typename ElementwiseOperation>
__global__ void __launch_bounds__(kMaxElementwiseBlockSize)
    kernel_elementwise(const __grid_constant__ InGridDescTuple in_grid_desc_tuple,
                       const __grid_constant__ OutGridDescTuple out_grid_desc_tuple,
                       const InDataTypePointerTuple p_in_global_tuple,
                       const OutDataTypePointerTuple p_out_global_tuple,
                       const Block2TileMap block_2_tile_map,
                       const ElementwiseOperation elementwise_op) {
  platform::await_earlier_kernels();
  detail::ElementwiseRunner<GridwiseElementwiseFunctor>::Run(
      in_grid_desc_tuple, out_grid_desc_tuple, p_in_global_tuple, p_out_global_tuple,
      block_2_tile_map, elementwise_op);
}

/// Two problems in one launch: the first `a_grid_size` blocks take A, and the rest B.
template <typename GridwiseElementwiseFunctor, typename InAGridDescTuple, typename InBGridDescTuple,
          typename OutAGridDescTuple, typename OutBGridDescTuple, typename InDataTypePointerTuple,
          typename OutDataTypePointerTuple, typename Block2TileMapA, typename Block2TileMapB,
          typename ElementwiseOperation>
__global__ void __launch_bounds__(kMaxElementwiseBlockSize)
    kernel_elementwise_dual(const __grid_constant__ InAGridDescTuple in_grid_desc_tuple_a,
                            const __grid_constant__ InBGridDescTuple in_grid_desc_tuple_b,
                            const __grid_constant__ OutAGridDescTuple out_grid_desc_tuple_a,
                            const __grid_constant__ OutBGridDescTuple out_grid_desc_tuple_b,
                            const InDataTypePointerTuple p_in_global_tuple_a,
                            const InDataTypePointerTuple p_in_global_tuple_b,
                            const OutDataTypePointerTuple p_out_global_tuple_a,
                            const OutDataTypePointerTuple p_out_global_tuple_b,
                            const Block2TileMapA block_2_tile_map_a,
                            const Block2TileMapB block_2_tile_map_b,
                            const ElementwiseOperation elementwise_op, const index_t a_grid_size) {
  if (get_block_1d_id() < a_grid_size) {
    detail::ElementwiseRunner<GridwiseElementwiseFunctor>::Run(
        in_grid_desc_tuple_a, out_grid_desc_tuple_a, p_in_global_tuple_a, p_out_global_tuple_a,
        block_2_tile_map_a, elementwise_op, get_block_1d_id());
  } else {
    detail::ElementwiseRunner<GridwiseElementwiseFunctor>::Run(
        in_grid_desc_tuple_b, out_grid_desc_tuple_b, p_in_global_tuple_b, p_out_global_tuple_b,
        block_2_tile_map_b, elementwise_op, get_block_1d_id() - a_grid_size);
  }
}

namespace detail {

#if defined(__CUDACC_RTC__)
template <index_t N>
struct BatchStrides {
  index_t strides[N];
};
#else
template <index_t N>
using BatchStrides = std::array<index_t, N>;
#endif

/// Each pointer, advanced by `batch` times its stride.
template <index_t N, typename Pointers>
CK_HOST_DEVICE Pointers pointers_of_batch(Pointers pointers, const BatchStrides<N>& batch_strides,
                                          long_index_t batch) {
  static_assert(Pointers::Size() == N, "give one batch stride for each pointer");
  index_t strides[N];  // Device code cannot call the members of std::array.
  platform::copy_bytes(strides, &batch_strides, sizeof strides);
  static_for<0, N, 1>{}([&](auto i) { pointers(i) += batch * strides[i]; });
  return pointers;
}

}  // namespace detail

/// The same problem for each batch, launched with `batch_count` times its number of tiles. Strides
/// count elements, and 0 shares a tensor. The tile map must wrap block numbers at its grid size.
template <typename GridwiseElementwiseFunctor, typename InGridDescTuple, typename OutGridDescTuple,
          typename InDataTypePointerTuple, typename OutDataTypePointerTuple, typename Block2TileMap,
          typename ElementwiseOperation, index_t NumInputs, index_t NumOutputs>
__global__ void __launch_bounds__(kMaxElementwiseBlockSize)
    kernel_batched_elementwise(const __grid_constant__ InGridDescTuple in_grid_desc_tuple,
                               const __grid_constant__ OutGridDescTuple out_grid_desc_tuple,
                               const InDataTypePointerTuple p_in_global_tuple,
                               const OutDataTypePointerTuple p_out_global_tuple,
                               const Block2TileMap block_2_tile_map,
                               const ElementwiseOperation elementwise_op, const index_t batch_count,
                               const detail::BatchStrides<NumInputs> input_batch_strides,
                               const detail::BatchStrides<NumOutputs> output_batch_strides) {
  const index_t batch = get_block_1d_id() / (get_grid_size() / batch_count);
  detail::ElementwiseRunner<GridwiseElementwiseFunctor>::Run(
      in_grid_desc_tuple, out_grid_desc_tuple,
      detail::pointers_of_batch<NumInputs>(p_in_global_tuple, input_batch_strides, batch),
      detail::pointers_of_batch<NumOutputs>(p_out_global_tuple, output_batch_strides, batch),
      block_2_tile_map, elementwise_op);
}

}  // namespace ck

// An element-wise operation over two-dimensional descriptors, one tile to a block.
#pragma once

#include "ck/tensor_operation/gpu/block/thread_group_tensor_slice_transfer_v4r2.hpp"
#include "ck/tensor_operation/gpu/element/element_wise_operation.hpp"
#include "ck/tensor_operation/gpu/grid/block_to_ctile_map.hpp"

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

  CK_HOST_DEVICE static void Run(const InGridDescTuple& in_grid_desc_tuple,
                                 const OutGridDescTuple& out_grid_desc_tuple,
                                 const InDataTypePointerTuple& p_in_global_tuple,
                                 const OutDataTypePointerTuple& p_out_global_tuple,
                                 const Block2TileMap& block_2_tile_map,
                                 const ElementwiseOperation& elementwise_op,
                                 index_t block_id = get_block_1d_id()) {
    using Index = typename remove_cvref_t<tuple_element_t<0, OutGridDescTuple>>::index_type;
    const auto tile = block_2_tile_map.CalculateBottomIndex(make_multi_index(block_id));
    const auto origin = to_multi_index<Index>(tile) * BlockLengths{};
    const auto at_origin = [&](auto) { return origin; };

    Transfer transfer(in_grid_desc_tuple, generate_tuple(at_origin, Number<NumInput>{}),
                      out_grid_desc_tuple, generate_tuple(at_origin, Number<NumOutput>{}),
                      elementwise_op);
    transfer.Run(in_grid_desc_tuple, MakeBuffers(p_in_global_tuple, in_grid_desc_tuple),
                 out_grid_desc_tuple, MakeBuffers(p_out_global_tuple, out_grid_desc_tuple));
  }

 private:
  template <typename... Pointers>
  static auto DatasOf(const Tuple<Pointers...>&)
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
  using Transfer = ThreadGroupTensorSliceTransfer_v4r2<
      ThisThreadBlock<BlockSize>, ElementwiseOperation,
      uniform_sequence_gen_t<NumOutput, static_cast<index_t>(InMemoryDataOperationEnum::Set)>,
      BlockLengths, Sequence<M0PerBlock / M0PerThread, M1PerBlock / M1PerThread>,
      ThreadClusterArrangeOrder, decltype(DatasOf(declval<InDataTypePointerTuple>())),
      decltype(DatasOf(declval<OutDataTypePointerTuple>())), InGridDescTuple, OutGridDescTuple,
      Sequence<1 - SrcVectorDim, SrcVectorDim>, Sequence<1 - DstVectorDim, DstVectorDim>,
      SrcVectorDim, DstVectorDim, InScalarPerVectorSeq, OutScalarPerVectorSeq,
      uniform_sequence_gen_t<NumInput, 1>, uniform_sequence_gen_t<NumOutput, 1>,
      uniform_sequence_gen_t<NumInput, 0>, uniform_sequence_gen_t<NumOutput, 0>>;
};

inline constexpr index_t kMaxElementwiseBlockSize = 256;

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
  GridwiseElementwiseFunctor::Run(in_grid_desc_tuple, out_grid_desc_tuple, p_in_global_tuple,
                                  p_out_global_tuple, block_2_tile_map, elementwise_op);
}

}  // namespace ck

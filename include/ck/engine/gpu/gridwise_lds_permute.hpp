// Permutes tiles of any rank through shared memory. Unlike GridwiseElementwise, it needs neither
// long axes nor aligned ones: it reads and writes runs that may each span several short axes.
#pragma once

#include "ck/engine/gpu/thread_group_run_transfer_gather.hpp"
#include "ck/engine/gpu/thread_group_run_transfer_load.hpp"
#include "ck/tensor_operation/gpu/element/unary_element_wise_operation.hpp"

namespace ck {

/// All tiles have one shape, and may overlap their neighbours. So some items are written twice, and
/// the destination must not overlap the source. Sizes and offsets count bytes.
struct LdsPermuteProblem {
  /// Maps a block's number to its tile's offsets in the source and the destination, and to its
  /// place among the tiles that carry on each other's runs.
  using Tiles = StridedDigits<3, 31, index_t, long_index_t>;

  /// Shared memory holds the tile, its origin, and the tables of each transfer.
  CK_HOST_DEVICE constexpr index_t GetLdsBytes() const {
    return lds_tile_size + sizeof(Tiles::Offsets) + src.GetLdsBytes() + dst.GetLdsBytes();
  }

  index_t lds_tile_size = 0;  ///< a multiple of 128
  LdsSwizzle swizzle;
  LoadedRuns src;
  GatheredRuns dst;
  Tiles tiles;
};

template <typename SrcData, typename DstData, typename ElementwiseOperation>
struct GridwiseLdsPermute {
  using Load = ThreadGroupRunTransfer_Load;
  using Gather = ThreadGroupRunTransfer_Gather<SrcData, DstData, ElementwiseOperation>;

  /// `p_src` and `p_dst` are the lowest addresses of the tensors.
  CK_HOST_DEVICE static void Run(const LdsPermuteProblem& problem, const SrcData* p_src,
                                 DstData* p_dst, const ElementwiseOperation& op) {
    using Origin = LdsPermuteProblem::Tiles::Offsets;
    char* const lds = platform::dynamic_shared_memory();
    Origin& origin = *reinterpret_cast<Origin*>(lds + problem.lds_tile_size);
    char* const tables = reinterpret_cast<char*>(&origin + 1);
    if (get_thread_local_1d_id() == 0) origin = problem.tiles(get_block_1d_id());
    block_sync_lds();

    const Load load(problem.src, reinterpret_cast<const char*>(p_src), origin[Number<0>{}], tables);
    block_sync_lds();
    platform::await_earlier_kernels();
    load.Start(lds, problem.swizzle);

    const long_index_t place = origin[Number<2>{}];
    const Gather gather(problem.dst,
                        {reinterpret_cast<char*>(p_dst) + origin[Number<1>{}], load.GetSkew(),
                         place == 0, place + 1 == problem.tiles.GetSpan()[Number<2>{}]},
                        tables + problem.src.GetLdsBytes(), op);
    Load::Finish();
    block_sync_lds();
    gather.Run(lds, problem.swizzle);
  }
};

inline constexpr index_t kMaxLdsPermuteBlockSize = 256;

template <typename GridwiseFunctor, typename SrcData, typename DstData,
          typename ElementwiseOperation>
__global__ void __launch_bounds__(kMaxLdsPermuteBlockSize, 6)
    kernel_lds_permute(const __grid_constant__ LdsPermuteProblem problem, const SrcData* p_src,
                       DstData* p_dst, const ElementwiseOperation op) {
  GridwiseFunctor::Run(problem, p_src, p_dst, op);
}

}  // namespace ck

// Permutes tiles of any rank through shared memory. Unlike GridwiseElementwise, it needs neither
// long axes nor aligned ones: it reads and writes runs that may each span several short axes.
#pragma once

#include "ck/tensor_operation/gpu/block/thread_group_run_transfer_gather.hpp"
#include "ck/tensor_operation/gpu/block/thread_group_run_transfer_load.hpp"
#include "ck/tensor_operation/gpu/element/unary_element_wise_operation.hpp"

namespace ck {

/// All tiles have one shape; those at an edge overlap their neighbours. So some items are written
/// twice, and the destination must not overlap the source. Sizes and offsets count bytes.
struct LdsPermuteProblem {
  /// Shared memory holds the tile, its origin, and the tables of its runs and their positions.
  CK_HOST_DEVICE constexpr index_t GetLdsBytes() const {
    return lds_tile_size + sizeof(TileOrigins::Offsets) + RunTable::GetLdsBytes(src_runs) +
           RunTable::GetLdsBytes(dst_runs) + dst_positions.GetSize() * sizeof(uint16_t);
  }

  TileOrigins tiles;  ///< one for each block
  long_index_t src_size = 0;
  long_index_t src_tile_span = 0;  ///< from a tile's lowest source byte to just past its highest
  index_t lds_tile_size = 0;       ///< a multiple of 16
  TileRuns src_runs;
  TileRuns dst_runs;
  RunPositions dst_positions;
};

template <typename SrcData, typename DstData, typename ElementwiseOperation, index_t SrcChunkBytes,
          index_t DstScalarPerVector, bool RaggedDst>
struct GridwiseLdsPermute {
  using Load = ThreadGroupRunTransfer_Load<SrcChunkBytes>;
  using Gather = ThreadGroupRunTransfer_Gather<SrcData, DstData, ElementwiseOperation,
                                               DstScalarPerVector, RaggedDst>;

  /// `p_src` and `p_dst` are the lowest addresses of the tensors.
  CK_HOST_DEVICE static void Run(const LdsPermuteProblem& problem, const SrcData* p_src,
                                 DstData* p_dst, const ElementwiseOperation& op) {
    char* const lds = platform::dynamic_shared_memory();
    auto* const origin = reinterpret_cast<TileOrigins::Offsets*>(lds + problem.lds_tile_size);
    char* const tables = reinterpret_cast<char*>(origin + 1);

    // The first threads fill the tables, so the last one finds the origin.
    if (get_thread_local_1d_id() == get_block_size() - 1)
      *origin = problem.tiles(get_block_1d_id());
    const Load load(problem.src_runs, tables);
    block_sync_lds();

    const index_t skew = load.Start(reinterpret_cast<const char*>(p_src), problem.src_size,
                                    (*origin)[Number<0>{}], problem.src_tile_span, lds);
    const Gather gather(problem.dst_runs, problem.dst_positions,
                        tables + RunTable::GetLdsBytes(problem.src_runs), op);
    Load::Finish();
    block_sync_lds();

    gather.Run(lds, skew, reinterpret_cast<char*>(p_dst) + (*origin)[Number<1>{}]);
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

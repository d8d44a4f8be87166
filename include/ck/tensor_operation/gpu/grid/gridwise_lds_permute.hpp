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
  CK_HOST_DEVICE constexpr index_t GetGridSize() const {
    return math::integer_divide_ceil(tiles.GetSize(), tiles_per_block);
  }

  /// Shared memory holds the tile, and tables of the block's tiles, their runs and their positions.
  CK_HOST_DEVICE constexpr index_t GetLdsBytes() const {
    return lds_tile_size + tiles_per_block * sizeof(TileOrigins::Offsets) +
           RunTable::GetLdsBytes(src_runs) + RunTable::GetLdsBytes(dst_runs) +
           dst_positions.GetSize() * sizeof(uint16_t);
  }

  TileOrigins tiles;
  long_index_t src_size = 0;
  long_index_t src_tile_span = 0;  ///< from a tile's lowest source byte to just past its highest
  index_t lds_tile_size = 0;       ///< a multiple of 16
  index_t tiles_per_block = 1;     ///< at most the number of threads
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
    auto* const origins = reinterpret_cast<TileOrigins::Offsets*>(lds + problem.lds_tile_size);
    char* const tables = reinterpret_cast<char*>(origins + problem.tiles_per_block);

    // The first threads fill the other tables, so the last ones fill this.
    const index_t first = get_block_1d_id() * problem.tiles_per_block;
    const index_t count = math::min(problem.tiles_per_block, problem.tiles.GetSize() - first);
    const index_t from_last = get_block_size() - 1 - get_thread_local_1d_id();
    if (from_last < count) origins[from_last] = problem.tiles(first + from_last);
    const Load load(problem.src_runs, tables);
    const Gather gather(problem.dst_runs, problem.dst_positions,
                        tables + RunTable::GetLdsBytes(problem.src_runs), op);

    CK_UNROLL(1)
    for (index_t tile = 0; tile < count; ++tile) {
      block_sync_lds();
      const index_t skew = load.Run(reinterpret_cast<const char*>(p_src), problem.src_size,
                                    origins[tile][Number<0>{}], problem.src_tile_span, lds);
      block_sync_lds();
      gather.Run(lds, skew, reinterpret_cast<char*>(p_dst) + origins[tile][Number<1>{}]);
    }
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

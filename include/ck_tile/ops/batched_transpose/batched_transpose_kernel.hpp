// Transposes a batch of dense matrices.
#pragma once

#if !defined(__CUDACC_RTC__)
#include <stdexcept>
#include <string>
#endif

#include "ck_tile/ops/batched_transpose/aligned_tile.hpp"
#include "ck_tile/ops/batched_transpose/batched_transpose_args.hpp"
#include "ck_tile/ops/batched_transpose/batched_transpose_problem.hpp"
#include "ck_tile/ops/batched_transpose/unaligned_tile.hpp"

#if defined(CK_NATIVE_HOST)
#include "ck_tile/ops/batched_transpose/host_schedule.hpp"
#endif

namespace ck_tile {

namespace detail {

template <typename Problem>
struct ProblemOf : ck::detail::Identity<Problem> {};
template <typename Problem, typename Policy>
struct ProblemOf<BatchedTransposePipeline<Problem, Policy>> : ProblemOf<remove_cvref_t<Problem>> {};

template <typename Problem, typename = void>
inline constexpr bool has_transposing_load = false;
template <typename Problem>
inline constexpr bool has_transposing_load<Problem, ck::enable_if_t<(Problem::kWavesWide > 0)>> =
    sizeof(typename Problem::DataType) <= 2;

}  // namespace detail

/// Takes a problem of either form, or a BatchedTransposePipeline of one.
template <typename ProblemOrPipeline>
struct BatchedTransposeKernel {
  using Problem = typename detail::ProblemOf<remove_cvref_t<ProblemOrPipeline>>::type;
  using DataType = typename Problem::DataType;
  using Kargs = BatchedTransposeHostArgs;
  using Hargs = BatchedTransposeHostArgs;
  static constexpr index_t kBlockSize = Problem::kBlockSize;

#if !defined(__CUDACC_RTC__)
  /// Throws std::invalid_argument for a negative count, or matrices that overlap.
  static Kargs MakeKargs(const BatchedTransposeHostArgs& h) {
    const bool overlap = h.batch > 1 && h.width > 0 && h.dim_stride / h.width < h.height;
    if (h.batch < 0 || h.height < 0 || h.width < 0 || h.dim_stride < 0 || overlap) {
      throw std::invalid_argument(
          "cannot transpose " + std::to_string(h.batch) + " matrices of " +
          std::to_string(h.height) + " x " + std::to_string(h.width) + " that lie " +
          std::to_string(h.dim_stride) +
          " elements apart: no count may be negative, and no two matrices may overlap");
    }
    return h;
  }

  /// Tiles down, tiles across and matrices, as far as a grid can reach; blocks loop over the rest.
  /// Consecutive blocks thus write along a row of the output. Throws as MakeKargs does.
  static dim3 GridSize(const BatchedTransposeHostArgs& h) {
    MakeKargs(h);
    const auto blocks = [](long_index_t count, index_t per_block, index_t most) {
      return static_cast<unsigned>(ck::math::min(integer_divide_ceil(count, per_block), most));
    };
    return {blocks(h.height, kHeight, INT32_MAX),
            blocks(h.width, kWidth, ck::platform::kMaxGridSizeYZ),
            blocks(h.batch, 1, ck::platform::kMaxGridSizeYZ)};
  }
#endif

  CK_HOST_DEVICE static constexpr index_t BlockSize() { return kBlockSize; }

  CK_TILE_DEVICE void operator()(Kargs kargs) const {
    using ck::platform::block_id;
    using ck::platform::grid_size;
    alignas(16) __shared__ char lds[Tile::kLdsBytes];

    const long_index_t row = long_index_t{block_id(0)} * kHeight;
    bool is_lds_in_use = false;
    CK_UNROLL(1)
    for (long_index_t matrix = block_id(2); matrix < kargs.batch; matrix += grid_size(2)) {
      CK_UNROLL(1)
      for (long_index_t column = block_id(1) * kWidth; column < kargs.width;
           column += grid_size(1) * kWidth) {
        if (is_lds_in_use) block_sync_lds();
        is_lds_in_use = true;
        Tile::Move(MatrixOf(kargs, matrix), row, column, lds);
      }
    }
  }

  /// The input and the output of one matrix.
  CK_HOST_DEVICE static detail::TransposedMatrix<DataType> MatrixOf(const Kargs& kargs,
                                                                    long_index_t matrix) {
    const long_index_t start = matrix * kargs.dim_stride;
    return {static_cast<const DataType*>(kargs.p_input) + start,
            static_cast<DataType*>(kargs.p_output) + start, kargs.height, kargs.width};
  }

 private:
  using Tile = ck::conditional_t<detail::has_transposing_load<Problem>,
                                 detail::AlignedTile<Problem>, detail::UnalignedTile<Problem>>;

  static constexpr index_t kHeight = Problem::kTileHeight;
  static constexpr index_t kWidth = Problem::kTileWidth;
};

}  // namespace ck_tile

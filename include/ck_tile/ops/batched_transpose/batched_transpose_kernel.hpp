// Transposes a batch of dense matrices with load_tile_transpose.
#pragma once

#if !defined(__CUDACC_RTC__)
#include <stdexcept>
#include <string>
#endif

#include "ck_tile/core.hpp"

namespace ck_tile {

/// `batch` matrices of `height` x `width` become ones of `width` x `height`. In input and output
/// alike, each starts `dim_stride` elements after the last. The two do not overlap.
struct BatchedTransposeHostArgs {
  const void* p_input;
  void* p_output;
  long_index_t batch;
  long_index_t height;
  long_index_t width;
  long_index_t dim_stride;
};

namespace detail {

/// Consecutive threads hold consecutive vectors of a row, and then of the next row.
template <index_t Rows, index_t Columns, index_t Vector, index_t Threads>
CK_HOST_DEVICE constexpr auto make_row_wise_distribution() {
  static_assert(Columns % Vector == 0, "the vector size must divide both sides of the tile");
  constexpr index_t kAlong = ck::math::gcd(Columns / Vector, Threads);
  constexpr index_t kDown = Threads / kAlong;
  static_assert(Rows % kDown == 0, "each thread must own a whole number of vectors of the tile");
  return make_static_tile_distribution(
      tile_distribution_encoding<
          sequence<>,
          tuple<sequence<Rows / kDown, kDown>, sequence<Columns / Vector / kAlong, kAlong, Vector>>,
          tuple<sequence<1, 2>>, tuple<sequence<1, 1>>, sequence<1, 2, 2>, sequence<0, 0, 2>>{});
}

}  // namespace detail

template <typename Problem_>
struct BatchedTransposeKernel {
  using Problem = remove_cvref_t<Problem_>;
  using DataType = typename Problem::DataType;
  using Kargs = BatchedTransposeHostArgs;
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
    alignas(16) __shared__ DataType lds[kLdsSize];

    const long_index_t row = long_index_t{block_id(0)} * kHeight;
    bool is_lds_in_use = false;
    CK_UNROLL(1)
    for (long_index_t matrix = block_id(2); matrix < kargs.batch; matrix += grid_size(2)) {
      CK_UNROLL(1)
      for (long_index_t column = block_id(1) * kWidth; column < kargs.width;
           column += grid_size(1) * kWidth) {
        if (is_lds_in_use) block_sync_lds();
        is_lds_in_use = true;
        MoveTile(kargs, matrix, row, column, lds);
      }
    }
  }

 private:
  static constexpr index_t kHeight = Problem::kTileHeight;
  static constexpr index_t kWidth = Problem::kTileWidth;

  static constexpr index_t kLdsVector = 16 / sizeof(DataType);
  // Lanes write the transposed tile down a column. One more vector in each row spreads them over
  // all the banks. The input tile is accessed only along its rows, and needs none.
  static constexpr index_t kTransposedPitch = kHeight + kLdsVector;
  static constexpr index_t kLdsSize = kWidth * kTransposedPitch;

  /// Each lane receives a column of its wave's part of the tile, or a piece of one.
  CK_HOST_DEVICE static constexpr auto MakeTransposingDistribution() {
    using Traits = LaneGroupTransposeTraits<DataType>;
    constexpr index_t kGroupsWide = kWidth / Problem::kWavesWide / Traits::kleadDim;
    constexpr index_t kGroupsHigh = get_warp_size() / Traits::kleadDim / kGroupsWide;
    constexpr index_t kQuads = kHeight / Problem::kWavesHigh / kGroupsHigh / Traits::ksecondDim;
    using Wave = typename Traits::template TileDistribution<kGroupsHigh, kQuads, kGroupsWide, 1>;
    return make_static_tile_distribution(
        InputTileDistributionEncoding<Wave, 1, 1, Problem::kWavesWide, Problem::kWavesHigh>());
  }

  /// The tile whose first element is `corner`, of which `rows` x `columns` or less is data.
  template <index_t Rows, index_t Columns, typename T>
  CK_HOST_DEVICE static auto MakeGlobalWindow(T* corner, long_index_t rows, long_index_t columns,
                                              long_index_t row_stride) {
    constexpr tuple<number<Rows>, number<Columns>> kTile;
    const auto view = make_naive_tensor_view<address_space_enum::global>(
        corner,
        make_tuple(static_cast<index_t>(ck::math::min(rows, Rows)),
                   static_cast<index_t>(ck::math::min(columns, Columns))),
        make_tuple(row_stride, number<1>{}), number<Problem::kVectorSize>{}, number<1>{});
    return make_tile_window(pad_tensor_view(view, kTile, sequence<1, 1>{}), kTile, {0, 0});
  }

  template <index_t Rows, index_t Columns, index_t Pitch>
  CK_HOST_DEVICE static auto MakeLdsWindow(DataType* lds) {
    constexpr tuple<number<Rows>, number<Columns>> kTile;
    const auto view = make_naive_tensor_view<address_space_enum::lds>(
        lds, kTile, make_tuple(number<Pitch>{}, number<1>{}), number<kLdsVector>{}, number<1>{});
    return make_tile_window(view, kTile, {0, 0});
  }

  template <typename View, index_t Rows, index_t Columns>
  CK_HOST_DEVICE static auto LoadRows(
      const tile_window_with_static_lengths<View, tuple<number<Rows>, number<Columns>>>& window) {
    return load_tile(make_tile_window(
        window,
        detail::make_row_wise_distribution<Rows, Columns, Problem::kVectorSize, kBlockSize>()));
  }

  CK_HOST_DEVICE static void MoveTile(const Kargs& kargs, long_index_t matrix, long_index_t row,
                                      long_index_t column, DataType* lds) {
    const long_index_t start = matrix * kargs.dim_stride;
    const long_index_t rows = kargs.height - row, columns = kargs.width - column;
    const auto* input = static_cast<const DataType*>(kargs.p_input);
    auto* output = static_cast<DataType*>(kargs.p_output);

    const auto staged = MakeLdsWindow<kHeight, kWidth, kWidth>(lds);
    store_tile(staged,
               LoadRows(MakeGlobalWindow<kHeight, kWidth>(
                   input + (start + row * kargs.width + column), rows, columns, kargs.width)));
    block_sync_lds();
    const auto tile = load_tile_transpose(make_tile_window(staged, MakeTransposingDistribution()));
    block_sync_lds();

    // A transposing load leaves neighbouring lanes with different rows of the output. Stored from
    // there, a warp would touch 16 or 32 cache lines at once, so the tile is first shared out anew.
    const auto transposed = MakeLdsWindow<kWidth, kHeight, kTransposedPitch>(lds);
    store_tile(transposed, tile);
    block_sync_lds();
    store_tile(MakeGlobalWindow<kWidth, kHeight>(output + (start + column * kargs.height + row),
                                                 columns, rows, kargs.height),
               LoadRows(transposed));
  }
};

}  // namespace ck_tile

// Transposes a tile with load_tile_transpose, which is quickest if every row starts a vector.
#pragma once

#include "ck_tile/ops/batched_transpose/transposed_matrix.hpp"

namespace ck_tile::detail {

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

template <typename Problem>
class AlignedTile {
  using DataType = typename Problem::DataType;

  static constexpr index_t kHeight = Problem::kTileHeight;
  static constexpr index_t kWidth = Problem::kTileWidth;

  static constexpr index_t kLdsVector = 16 / sizeof(DataType);
  // Lanes write the transposed tile down a column. One more vector in each row spreads them over
  // all the banks. The input tile is accessed only along its rows, and needs none.
  static constexpr index_t kTransposedPitch = kHeight + kLdsVector;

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
        window, detail::make_row_wise_distribution<Rows, Columns, Problem::kVectorSize,
                                                   Problem::kBlockSize>()));
  }

 public:
  static constexpr index_t kLdsBytes = kWidth * kTransposedPitch * sizeof(DataType);

  /// The block moves the tile that starts at this row and column of the input.
  CK_HOST_DEVICE static void Move(const TransposedMatrix<DataType>& matrix, long_index_t row,
                                  long_index_t column, char* lds_bytes) {
    const auto [input, output, height, width] = matrix;
    const long_index_t rows = height - row, columns = width - column;
    auto* const lds = reinterpret_cast<DataType*>(lds_bytes);

    const auto staged = MakeLdsWindow<kHeight, kWidth, kWidth>(lds);
    store_tile(staged, LoadRows(MakeGlobalWindow<kHeight, kWidth>(input + (row * width + column),
                                                                  rows, columns, width)));
    block_sync_lds();
    const auto tile = load_tile_transpose(make_tile_window(staged, MakeTransposingDistribution()));
    block_sync_lds();

    // A transposing load leaves neighbouring lanes with different rows of the output. Stored from
    // there, a warp would touch 16 or 32 cache lines at once, so the tile is first shared out anew.
    const auto transposed = MakeLdsWindow<kWidth, kHeight, kTransposedPitch>(lds);
    store_tile(transposed, tile);
    block_sync_lds();
    store_tile(
        MakeGlobalWindow<kWidth, kHeight>(output + (column * height + row), columns, rows, height),
        LoadRows(transposed));
  }
};

}  // namespace ck_tile::detail

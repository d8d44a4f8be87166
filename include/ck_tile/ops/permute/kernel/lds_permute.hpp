// Moves a PermutedMatrix on a GPU, one tile to a block, through shared memory.
#pragma once

#include "ck/platform/launch.hpp"
#include "ck_tile/ops/permute/kernel/permuted_matrix.hpp"

namespace ck_tile::detail {

template <typename Tiles>
__global__ void __launch_bounds__(Tiles::kThreads)
    kernel_permute(const __grid_constant__ Tiles tiles) {
  tiles.MoveTile();
}

/// Requires: no offset passes 2^31.
template <typename T, index_t MaxRank>
class LdsPermute {
 public:
  using Index = ck::uint32_t;

  static constexpr index_t kThreads = 256;

  static void Launch(const void* src, void* dst, const PermutedAxis<Index> (&axes)[MaxRank],
                     ck::platform::stream_t stream) {
    const PermutedMatrix<Index, MaxRank> matrix(axes, ~Index{0});  // One matrix has all the axes.
    // A tile is square unless a side is too short. Without a transpose it is as wide as can be.
    const index_t least =
        ck::math::max(kAreaBits - BitsFor(matrix.rows.size), kAreaBits - kLongestBits);
    const index_t wanted = matrix.transposes ? kAreaBits / 2 : kLongestBits;
    const index_t width_bits =
        ck::math::max(least, ck::math::min(BitsFor(matrix.columns.size), wanted));
    const index_t bits = ck::math::min(width_bits, kLongestBits);
    const Index down = ((matrix.rows.size - 1) >> (kAreaBits - bits)) + 1;
    const Index across = ((matrix.columns.size - 1) >> bits) + 1;
    const LdsPermute tiles{static_cast<const T*>(src),
                           static_cast<T*>(dst),
                           matrix.rows,
                           matrix.columns,
                           matrix.transposes,
                           bits,
                           matrix.transposes ? down : across};
    ck::platform::launch(kernel_permute<LdsPermute>, {down * across, kThreads}, stream, tiles);
  }

  CK_TILE_DEVICE void MoveTile() const {
    __shared__ Offsets<Index> table[(1 << kLongestBits) + (kArea >> kLongestBits)];
    alignas(16) __shared__ char lds[(kArea + (1 << kLongestBits)) * sizeof(T)];

    const index_t height_bits = kAreaBits - width_bits;
    const Index width = 1 << width_bits, height = 1 << height_bits;
    // Consecutive blocks write next to each other.
    const Index slow = get_block_id() / tiles_in_turn, fast = get_block_id() % tiles_in_turn;
    const Index row = (transposes ? fast : slow) << height_bits;
    const Index column = (transposes ? slow : fast) << width_bits;
    const Offsets<Index>*const row_table = table + width, *const column_table = table;
    // An edge tile repeats its last row or column, so that no access needs a test.
    for (Index i = get_thread_id(); i < width + height; i += kThreads) {
      table[i] = i < width ? columns.OffsetsOf(ck::math::min(column + i, columns.size - 1))
                           : rows.OffsetsOf(ck::math::min(row + i - width, rows.size - 1));
    }
    block_sync_lds();

    T items[kPerThread];
    const auto along_rows = [&](auto f) {
      ForEachItem([&](index_t k, Index n) { f(k, n >> width_bits, n & (width - 1)); });
    };
    const auto down_columns = [&](auto f) {
      ForEachItem([&](index_t k, Index n) { f(k, n & (height - 1), n >> height_bits); });
    };
    const auto in_lds = [&](Index i, Index j) { return lds + (i * (width + 1) + j) * sizeof(T); };
    const auto write = [&](index_t k, Index i, Index j) {
      ck::platform::store(dst + (row_table[i].dst + column_table[j].dst), items[k]);
    };
    along_rows([&](index_t k, Index i, Index j) {
      items[k] = ck::platform::load<T>(src + (row_table[i].src + column_table[j].src));
    });
    if (!transposes) return along_rows(write);
    along_rows([&](index_t k, Index i, Index j) { ck::platform::store(in_lds(i, j), items[k]); });
    block_sync_lds();
    down_columns([&](index_t k, Index i, Index j) {
      items[k] = ck::platform::load<T>(in_lds(i, j));
      write(k, i, j);
    });
  }

  const T* src;
  T* dst;
  MatrixSide<Index, MaxRank> rows, columns;
  bool transposes;
  index_t width_bits;
  Index tiles_in_turn;  ///< along the side that consecutive blocks follow

 private:
  static constexpr index_t kAreaBits = sizeof(T) <= 4 ? 12 : sizeof(T) <= 8 ? 11 : 10;
  static constexpr index_t kLongestBits = kAreaBits - 2;
  static constexpr index_t kArea = 1 << kAreaBits, kPerThread = kArea / kThreads;

  /// Of the least power of two that is not below `count`.
  static index_t BitsFor(Index count) { return ck::MagicDivision::CalculateMagicShift(count); }

  template <typename F>
  CK_TILE_DEVICE static void ForEachItem(F f) {
    CK_UNROLL(16)
    for (index_t k = 0; k < kPerThread; ++k) f(k, k * kThreads + get_thread_id());
  }
};

}  // namespace ck_tile::detail

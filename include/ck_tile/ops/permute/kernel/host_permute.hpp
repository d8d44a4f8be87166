// Moves a PermutedMatrix on a CPU, one tile to a block of one thread.
#pragma once

#include "ck/platform/launch.hpp"
#include "ck/tensor_operation/cpu/move_tile.hpp"
#include "ck_tile/ops/permute/kernel/permuted_matrix.hpp"

namespace ck_tile::detail {

template <size_t ItemBytes, index_t MaxRank>
class HostPermute {
 public:
  using Index = long_index_t;
  using Matrix = PermutedMatrix<Index, MaxRank>;

  static void Launch(const void* src, void* dst, const PermutedAxis<Index> (&axes)[MaxRank],
                     ck::platform::stream_t) {
    const Matrix matrix(axes, kLeastArea);
    const Index rows = matrix.rows.size, columns = matrix.columns.size;
    // Long runs are copied where they lie, and need no staging area to bound their tiles.
    const Index area = matrix.transposes ? kStagedArea : 2 * kStagedArea;
    const auto longest = [&](const Side& side) { return side.rank > 1 ? kLongestTable : area; };
    const Index least_height = matrix.transposes ? ck::math::min(rows, kLeastHeight) : 1;
    const Index width =
        ck::detail::even_part(columns, ck::math::min(area / least_height, longest(matrix.columns)));
    const Index height =
        ck::detail::even_part(rows, ck::math::min(area / width, longest(matrix.rows)));
    const HostPermute tiles{static_cast<const char*>(src),
                            static_cast<char*>(dst),
                            matrix,
                            height,
                            width,
                            integer_divide_ceil(rows, height),
                            integer_divide_ceil(columns, width)};
    const Index count = matrix.matrices.size * tiles.tiles_down * tiles.tiles_across;
    const Index along_x = ck::math::min(count, Index{1} << 30);
    const dim3 grid(along_x, integer_divide_ceil(count, along_x));
    ck::platform::launch(MoveTile, {grid, 1}, nullptr, &tiles);
  }

  const char* src;
  char* dst;
  Matrix matrix;
  Index height, width, tiles_down, tiles_across;

 private:
  using Side = MatrixSide<Index, MaxRank>;
  using Move = ck::detail::TileMove<ItemBytes>;

  static constexpr Index kItem = ItemBytes;
  static constexpr Index kStagedArea = 32768 / kItem;
  static constexpr Index kLeastHeight = kStagedArea / (ck::detail::kRunBytes / kItem);
  static constexpr Index kLeastArea = 1024;  // to pay for a block
  static constexpr Index kLongestTable = 512;

  /// A tile's part of a side.
  struct Line {
    Line(const Side& side, Index start, index_t count) : first(side.OffsetsOf(start)) {
      const PermutedAxis<Index> fastest = side.axes[0];
      src = {fastest.stride.src};
      dst = {fastest.stride.dst};
      if (side.rank <= 1 || start % fastest.length + count <= fastest.length) return;

      Index digits[MaxRank];
      for (index_t k = 0; k < side.rank; ++k) {
        digits[k] = start % side.axes[k].length;
        start /= side.axes[k].length;
      }
      Offsets<Index> at{0, 0};
      for (index_t i = 0; i < count; ++i) {
        src_table[i] = at.src;
        dst_table[i] = at.dst;
        for (index_t k = 0; k < side.rank; ++k) {
          const auto [length, stride] = side.axes[k];
          const Index step = digits[k] + 1 < length ? 1 : 1 - length;
          digits[k] += step;
          at = {at.src + step * stride.src, at.dst + step * stride.dst};
          if (step == 1) break;
        }
      }
      src = ck::detail::axis_of_table(src_table, count);
      dst = ck::detail::axis_of_table(dst_table, count);
    }

    Offsets<Index> first;
    ck::detail::TileAxis src, dst;
    Index src_table[kLongestTable], dst_table[kLongestTable];
  };

  static void MoveTile(const HostPermute* tiles) {
    const auto& [src, dst, matrix, height, width, tiles_down, tiles_across] = *tiles;
    const Index tile = Index{ck::platform::block_id(1)} * get_grid_size() + get_block_id();
    const Index band = tile / tiles_across;
    if (band / tiles_down >= matrix.matrices.size) return;
    const Offsets<Index> start = matrix.matrices.OffsetsOf(band / tiles_down);
    const Index row = band % tiles_down * height, column = tile % tiles_across * width;
    const auto rows = static_cast<index_t>(ck::math::min(height, matrix.rows.size - row));
    const auto columns = static_cast<index_t>(ck::math::min(width, matrix.columns.size - column));
    const Line down(matrix.rows, row, rows), along(matrix.columns, column, columns);
    const char* const from = src + (start.src + down.first.src + along.first.src) * kItem;
    char* const to = dst + (start.dst + down.first.dst + along.first.dst) * kItem;
    if (!down.dst.HasStride(1) || !along.src.HasStride(1) || ck::math::min(rows, columns) < 16) {
      return Move::Run(from, {down.src, along.src}, to, {down.dst, along.dst}, rows, columns);
    }
    // Transposed in the cache first, so that each line of the output is visited once.
    alignas(ck::platform::kCacheLineBytes) char staged[kStagedArea * kItem];
    const ck::detail::TileLayout by_columns{{1}, {rows}};
    Move::Run(from, {down.src, along.src}, staged, by_columns, rows, columns);
    Move::Run(staged, by_columns, to, {down.dst, along.dst}, rows, columns);
  }
};

}  // namespace ck_tile::detail

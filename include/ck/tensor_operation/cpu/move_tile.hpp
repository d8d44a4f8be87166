// Copies a small matrix between any two layouts: the step that the port's kernels take on a CPU.
#pragma once

#include "ck/tensor_operation/cpu/vector_moves.hpp"

namespace ck::detail {

/// A transposed tile reads and writes runs of about this length. Shorter ones wait on memory.
inline constexpr index_t kRunBytes = 256;

/// Where a tile's rows, or its columns, lie. Offsets count items.
struct TileAxis {
  long_index_t operator[](index_t i) const { return table ? table[i] : i * stride; }

  /// Calls `f` with a function that is `[]` without the choice. A compiler would vectorise that
  /// choice as masked loads from a null table, which some processors take microseconds over.
  template <typename F>
  void WithOffsets(F f) const {
    if (table) return f([offsets = table](index_t i) { return offsets[i]; });
    f([step = stride](index_t i) { return i * step; });
  }

  bool HasStride(long_index_t wanted) const { return !table && stride == wanted; }

  long_index_t stride = 0;
  const long_index_t* table = nullptr;  ///< if no stride describes them
};

/// The axis of `count` offsets, of which the first is 0. It keeps the table only if it must.
inline TileAxis axis_of_table(const long_index_t* table, index_t count) {
  const long_index_t stride = count > 1 ? table[1] : 1;
  bool is_strided = true;
  for (index_t i = 2; i < count; ++i) is_strided &= table[i] - table[i - 1] == stride;
  return {stride, is_strided ? nullptr : table};
}

/// The length of the fewest equal parts, of at most `most`, that cover `length`. It is rounded up
/// to whole vectors where that fits. No part is then left too thin for them.
inline long_index_t even_part(long_index_t length, long_index_t most) {
  if (length <= most) return math::max(length, 1);
  const long_index_t part =
      math::integer_divide_ceil(length, math::integer_divide_ceil(length, most));
  return math::min(math::integer_least_multiple(part, 16), most);
}

/// Item (i, j) lies `rows[i] + columns[j]` items after the first.
struct TileLayout {
  TileLayout Transposed() const { return {columns, rows}; }

  TileAxis rows, columns;
};

/// Room for a value that is written before it is read, and so need not be cleared.
template <typename T>
union Uninitialised {
  Uninitialised() {}
  alignas(platform::kCacheLineBytes) T value;
};

template <size_t ItemBytes>
class TileMove {
 public:
  /// Requires: the two do not overlap.
  [[gnu::noinline]] static void Run(const void* src, TileLayout from, void* dst, TileLayout to,
                                    index_t rows, index_t columns) {
    const TileMove move{
        static_cast<const char*>(src), static_cast<char*>(dst), from, to, rows, columns};
    if (move.TryInVectors() || move.Transposed().TryInVectors()) return;
    if (move.TryRunByRun() || move.Transposed().TryRunByRun()) return;
    // The inner loop goes along the output, unless that is too short to pay for a loop.
    const bool is_along_columns = to.rows.HasStride(1) ? rows < kShort && columns > rows
                                                       : columns >= kShort || columns >= rows;
    (is_along_columns ? move : move.Transposed()).MoveSingly();
  }

  const char* src;
  char* dst;
  TileLayout from, to;
  index_t rows, columns;

 private:
  static constexpr long_index_t kItem = ItemBytes;
  static constexpr index_t kShort = 12;
  static constexpr bool kHasSquares =
      is_one_of<Number<ItemBytes>, Number<1>, Number<2>, Number<4>, Number<8>>;
  static constexpr index_t kSide = kHasSquares ? platform::kSimdLaneBytes / ItemBytes : 1;

  TileMove Transposed() const {
    return {src, dst, from.Transposed(), to.Transposed(), columns, rows};
  }

  bool TryInVectors() const {
    if (!from.columns.HasStride(1)) return false;
    if (to.columns.HasStride(1) && columns * kItem >= 8 && columns > 1) {
      CopyRows<platform::kCacheLineBytes>();
      return true;
    }
    if constexpr (kHasSquares) {
      if (to.rows.HasStride(1) && rows >= kSide && columns >= kSide) {
        TransposeSquares<platform::kSimdBytes>();
        return true;
      }
      if (to.rows.HasStride(1)) return TryChannels<2>() || TryChannels<3>() || TryChannels<4>();
    }
    return false;
  }

  /// Splits a table of columns into its runs of neighbours, if those are long enough for vectors.
  bool TryRunByRun() const {
    for (const long_index_t* table : {from.columns.table, to.columns.table}) {
      if (!table) continue;
      index_t runs = 1;
      for (index_t j = 1; j < columns; ++j) runs += table[j] != table[j - 1] + 1;
      if (runs * math::max(kSide, 6) > columns) continue;
      for (index_t start = 0, end = 1; start < columns; start = end++) {
        while (end < columns && table[end] == table[end - 1] + 1) ++end;
        const auto part_of = [&](TileAxis axis) {
          return axis.table == table
                     ? TileAxis{1}
                     : TileAxis{axis.stride, axis.table ? axis.table + start : nullptr};
        };
        const auto first_of = [&](TileAxis axis) {
          return part_of(axis).table ? 0 : axis[start] * kItem;
        };
        Run(src + first_of(from.columns), {from.rows, part_of(from.columns)},
            dst + first_of(to.columns), {to.rows, part_of(to.columns)}, rows, end - start);
      }
      return true;
    }
    return false;
  }

  /// Takes N interleaved channels apart, or puts them together, in a loop that can be vectorised.
  /// Requires: the source's columns are neighbours, and so are the destination's rows.
  template <index_t N>
  [[gnu::flatten]] bool TryChannels() const {
    using Item = platform::detail::simd_item_t<ItemBytes>;
    const TileMove m = *this;
    long_index_t planes[N];
    const auto move = [&](long_index_t to_item, long_index_t from_item) {
      platform::store(m.dst + to_item * kItem, platform::load<Item>(m.src + from_item * kItem));
    };
    if (m.columns == N && m.from.rows.HasStride(N)) {
      static_for<0, N, 1>{}([&](auto j) { planes[j] = m.to.columns[j]; });
      CK_INDEPENDENT_ITERATIONS
      for (long_index_t i = 0; i < m.rows; ++i) {
        static_for<0, N, 1>{}([&](auto j) { move(planes[j] + i, i * N + j); });
      }
      return true;
    }
    if (m.rows == N && m.to.columns.HasStride(N)) {
      static_for<0, N, 1>{}([&](auto i) { planes[i] = m.from.rows[i]; });
      CK_INDEPENDENT_ITERATIONS
      for (long_index_t j = 0; j < m.columns; ++j) {
        static_for<0, N, 1>{}([&](auto i) { move(j * N + i, planes[i] + j); });
      }
      return true;
    }
    return false;
  }

  template <index_t ChunkBytes>
  [[gnu::flatten]] void CopyRows() const {
    const TileMove m = *this;  // A copy, or each store of bytes would reload the members.
    const index_t bytes = static_cast<index_t>(columns * kItem);
    if constexpr (ChunkBytes > 8) {
      if (bytes < ChunkBytes) return CopyRows<ChunkBytes / 2>();
    }
    for (index_t i = 0; i < m.rows; ++i) {
      copy_by_chunks<ChunkBytes>(m.dst + m.to.rows[i] * kItem, m.src + m.from.rows[i] * kItem,
                                 bytes, [] {});
    }
  }

  /// Each lane of a vector takes a square, and the lanes lie down a column of squares. Meanwhile it
  /// prefetches the next tile along the source, a few rows at a time: a core drops a burst.
  template <index_t VectorBytes>
  [[gnu::flatten]] void TransposeSquares() const {
    constexpr index_t kHigh = VectorBytes / ItemBytes;
    if constexpr (kHigh > kSide) {
      if (rows < kHigh) return TransposeSquares<VectorBytes / 2>();
    }
    const TileMove m = *this;
    const index_t bytes = static_cast<index_t>(math::min(columns * kItem, kRunBytes));
    m.to.columns.WithOffsets([&](auto dst_offset) {
      for_each_window(m.rows, kHigh, [&](index_t row) {
        const char* starts[kHigh];
        m.from.rows.WithOffsets([&](auto src_offset) {
          static_for<0, kHigh, 1>{}(
              [&](auto i) { starts[i] = m.src + src_offset(row + i) * kItem; });
        });
        for (index_t at = bytes; at < 2 * bytes; at += platform::kCacheLineBytes) {
          static_for<0, kHigh, 1>{}([&](auto i) { platform::prefetch_to_read(starts[i] + at); });
        }
        for_each_window(m.columns, kSide, [&](index_t column) {
          platform::simd_t<VectorBytes> square[kSide];
          static_for<0, kSide, 1>{}([&](auto i) {
            square[i] = platform::load_lanes<VectorBytes>(
                [&](index_t lane) { return starts[lane * kSide + i] + column * kItem; });
          });
          transpose_lanes<ItemBytes>(square);
          static_for<0, kSide, 1>{}([&](auto j) {
            platform::store(m.dst + (dst_offset(column + j) + row) * kItem, square[j]);
          });
        });
      });
    });
  }

  [[gnu::flatten]] void MoveSingly() const {
    const TileMove m = *this;
    const auto each_row = [&](auto src_offset, auto dst_offset) {
      for (index_t i = 0; i < m.rows; ++i) {
        const char* const from_row = m.src + m.from.rows[i] * kItem;
        char* const to_row = m.dst + m.to.rows[i] * kItem;
        CK_UNROLL(4)
        for (index_t j = 0; j < m.columns; ++j) {
          platform::copy_bytes(to_row + dst_offset(j) * kItem, from_row + src_offset(j) * kItem,
                               ItemBytes);
        }
      }
    };
    if constexpr (kHasSquares) {
      if (m.from.columns.HasStride(0) && m.to.columns.HasStride(1) && m.columns >= kSide) {
        return FillRows();
      }
    }
    m.from.columns.WithOffsets([&](auto src_offset) {
      m.to.columns.WithOffsets([&](auto dst_offset) { each_row(src_offset, dst_offset); });
    });
  }

  void FillRows() const {
    using Item = platform::detail::simd_item_t<ItemBytes>;
    const TileMove m = *this;
    for (index_t i = 0; i < m.rows; ++i) {
      const auto items = platform::simd_t<platform::kSimdLaneBytes, Item>{} +
                         platform::load<Item>(m.src + m.from.rows[i] * kItem);
      char* const row = m.dst + m.to.rows[i] * kItem;
      for_each_window(m.columns, kSide,
                      [&](index_t j) { platform::store(row + j * kItem, items); });
    }
  }
};

template <typename T>
void move_tile(const T* src, TileLayout from, T* dst, TileLayout to, index_t rows,
               index_t columns) {
  TileMove<sizeof(T)>::Run(src, from, dst, to, rows, columns);
}

}  // namespace ck::detail

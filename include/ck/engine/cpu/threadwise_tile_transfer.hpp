// The ways in which one CPU thread rearranges a tile that is in its cache. None reads or writes
// outside the tile's span: a last vector overlaps its neighbour instead.
//
// Arguments are taken by value, or the compiler would reload them after each store of bytes.
#pragma once

#include "ck/engine/cpu/prefetcher.hpp"
#include "ck/tensor_operation/cpu/vector_moves.hpp"

namespace ck {

/// Where the squares in the lanes of one vector lie in the source.
enum class Lanes {
  DownColumns,  ///< so that a store is a whole vector
  AlongRows,    ///< so that a load is, and fewer rows are in use at once
  InHalves,     ///< one square, each side of which is two halves that may overlap
};

/// Transposes squares of 16 bytes a side in registers, one in each lane of a vector.
/// Requires: the tables of rows and columns each cover at least 16 bytes.
template <index_t ItemBytes, Lanes Direction>
struct ThreadwiseTileTransfer_Transpose {
  [[gnu::noinline]] static Prefetcher Run(const TileMoves& moves, const char* src, char* dst,
                                          Prefetcher ahead) {
    return RunWith<Direction == Lanes::InHalves ? 16 : platform::kSimdBytes>(moves, src, dst,
                                                                             ahead);
  }

 private:
  template <index_t VectorBytes>
  [[gnu::flatten]] static Prefetcher RunWith(const TileMoves& moves, const char* src, char* dst,
                                             Prefetcher ahead) {
    constexpr index_t kSide = platform::kSimdLaneBytes / ItemBytes, kLong = VectorBytes / ItemBytes;
    // Any cache holds eight rows, wherever they lie.
    constexpr bool kDown = Direction == Lanes::DownColumns || kLong <= 8;
    constexpr index_t kLines = math::max(1, kSide * VectorBytes / platform::kCacheLineBytes);
    using Vector = platform::simd_t<VectorBytes>;
    using Halves = platform::simd_t<16, uint64_t>;

    const Table<long_index_t> rows = moves.row_starts, columns = moves.column_starts;
    const OffsetPair half = moves.second_half;
    if constexpr (kLong > kSide) {
      if ((kDown ? rows : columns).size < kLong)
        return RunWith<VectorBytes / 2>(moves, src, dst, ahead);
    }
    for (const OffsetPair step : moves.steps) {
      detail::for_each_window(rows.size, kDown ? kLong : kSide, [&](index_t row) {
        const long_index_t* const row_starts = rows.data + row;
        char* const to = dst + step.dst + row * ItemBytes;
        detail::for_each_window(columns.size, kDown ? kSide : kLong, [&](index_t column) {
          const char* const from = src + step.src + column * ItemBytes;
          const long_index_t* const column_starts = columns.data + column;
          Vector square[kSide];
          static_for<0, kSide, 1>{}([&](auto i) {
            if constexpr (kDown) {
              square[i] = platform::load_lanes<VectorBytes>(
                  [&](index_t lane) { return from + row_starts[lane * kSide + i]; });
            } else if constexpr (Direction == Lanes::InHalves) {
              square[i] = Vector(Halves{platform::load<uint64_t>(from + row_starts[i]),
                                        platform::load<uint64_t>(from + row_starts[i] + half.src)});
            } else {
              square[i] = platform::load<Vector>(from + row_starts[i]);
            }
          });
          detail::transpose_lanes<ItemBytes>(square);
          static_for<0, kSide, 1>{}([&](auto i) {
            if constexpr (kDown) {
              platform::store(to + column_starts[i], square[i]);
            } else if constexpr (Direction == Lanes::InHalves) {
              platform::store(to + column_starts[i], Halves(square[i])[0]);
              platform::store(to + column_starts[i] + half.dst, Halves(square[i])[1]);
            } else {
              platform::store_lanes(
                  square[i], [&](index_t lane) { return to + column_starts[lane * kSide + i]; });
            }
          });
          ahead.Advance<kLines>();
        });
      });
    }
    return ahead;
  }
};

/// Makes each 16 destination bytes by byte shuffles of `Sources` loads. It serves short axes and
/// odd item sizes, such as interleaved channels, small matrices and 3-byte pixels.
template <index_t Sources>
struct ThreadwiseTileTransfer_Shuffle {
  static_assert(ShuffleSource::kFromAnotherSource == platform::kZeroByteSelector);

  [[gnu::flatten, gnu::noinline]] static Prefetcher Run(const TileMoves& moves, const char* src,
                                                        char* dst, Prefetcher ahead) {
    using Lane = platform::simd_lane_t;
    constexpr index_t kPerLine = platform::kCacheLineBytes / sizeof(Lane);
    const Table<OffsetPair> steps = moves.steps;
    const ShuffleSource* source = moves.sources.data;

    for (const long_index_t start : moves.vector_starts) {
      const char* from[Sources];
      Lane selectors[Sources];
      static_for<0, Sources, 1>{}([&](auto k) {
        from[k] = src + source->offset;
        selectors[k] = platform::load<Lane>(source++->selectors);
      });
      auto move = [&](const OffsetPair step) {
        Lane vector{};
        static_for<0, Sources, 1>{}([&](auto k) {
          vector |= platform::lookup_bytes(platform::load<Lane>(from[k] + step.src), selectors[k]);
        });
        platform::store(dst + start + step.dst, vector);
      };
      const OffsetPair* step = steps.begin();
      for (; steps.end() - step >= kPerLine; ahead.Advance()) {
        static_for<0, kPerLine, 1>{}([&](auto) { move(*step++); });
      }
      while (step != steps.end()) move(*step++);
    }
    return ahead;
  }
};

/// Copies blocks that are contiguous on both sides.
/// Requires: a block has at least ChunkBytes, and at most twice that if ChunkBytes is below a line.
template <index_t ChunkBytes>
struct ThreadwiseTileTransfer_Blocks {
  [[gnu::flatten, gnu::noinline]] static Prefetcher Run(const TileMoves& moves, const char* src,
                                                        char* dst, Prefetcher ahead) {
    auto copy_all = [&](auto bytes) {
      constexpr index_t kPerLine = platform::kCacheLineBytes / ChunkBytes;
      const index_t count = moves.block_count;
      const OffsetPair first = moves.first_block, stride = moves.block_stride;
      for (const OffsetPair step : moves.steps) {
        OffsetPair at{step.src + first.src, step.dst + first.dst};
        for (index_t block = 0; block < count; ahead.Advance()) {
          for (const index_t end = math::min(block + kPerLine, count); block < end; ++block) {
            detail::copy_by_chunks<ChunkBytes>(dst + at.dst, src + at.src, bytes,
                                               [&] { ahead.Advance(); });
            at = {at.src + stride.src, at.dst + stride.dst};
          }
        }
      }
    };
    if constexpr (ChunkBytes <= platform::kSimdLaneBytes) {
      if (IsSplat(moves)) return Splat(moves, src, dst, ahead);
      if (moves.block_bytes == ChunkBytes) return CopyItems(moves, src, dst, ahead);
    }
    if (moves.block_bytes == ChunkBytes) {
      copy_all(Number<ChunkBytes>{});
    } else {
      copy_all(moves.block_bytes);
    }
    return ahead;
  }

 private:
  /// Whether each step repeats one item along a row of at least a lane.
  static bool IsSplat(const TileMoves& moves) {
    return moves.block_bytes == ChunkBytes && moves.block_stride.src == 0 &&
           moves.block_stride.dst == ChunkBytes &&
           moves.block_count * ChunkBytes >= platform::kSimdLaneBytes;
  }

  /// Each block is one load and one store, so the loop around them is unrolled.
  static Prefetcher CopyItems(const TileMoves& moves, const char* src, char* dst,
                              Prefetcher ahead) {
    constexpr index_t kAtOnce = math::min(8, platform::kCacheLineBytes / ChunkBytes);
    const index_t count = moves.block_count;
    const OffsetPair first = moves.first_block, stride = moves.block_stride;
    for (const OffsetPair step : moves.steps) {
      long_index_t from = step.src + first.src, to = step.dst + first.dst;
      const auto copy = [&](auto) {
        platform::copy_bytes(dst + to, src + from, ChunkBytes);
        from += stride.src, to += stride.dst;
      };
      index_t left = count;
      for (; left >= kAtOnce; left -= kAtOnce, ahead.Advance()) static_for<0, kAtOnce, 1>{}(copy);
      for (; left > 0; --left) copy(left);
      if (count < kAtOnce) ahead.Advance();
    }
    return ahead;
  }

  static Prefetcher Splat(const TileMoves& moves, const char* src, char* dst, Prefetcher ahead) {
    constexpr index_t kLane = platform::kSimdLaneBytes, kWide = platform::kSimdBytes;
    const index_t bytes = moves.block_count * ChunkBytes;
    for (const OffsetPair step : moves.steps) {
      const auto item = platform::load<platform::bits_t<ChunkBytes>>(src + step.src);
      alignas(kWide) char repeated[kWide];
      static_for<0, kWide, ChunkBytes>{}([&](auto at) { platform::store(repeated + at, item); });
      auto fill = [&](auto width) {
        const auto vector = platform::load<platform::simd_t<width>>(repeated);
        detail::for_each_window(bytes, width, [&](index_t at) {
          platform::store(dst + step.dst + at, vector);
          ahead.Advance();
        });
      };
      bytes >= kWide ? fill(Number<kWide>{}) : fill(Number<kLane>{});
    }
    return ahead;
  }
};

}  // namespace ck

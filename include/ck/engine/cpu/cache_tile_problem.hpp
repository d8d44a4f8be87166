// The description of a job for GridwiseCacheTile. It uses no vector types, so code built for any
// instruction set may fill it in. All sizes and offsets count bytes.
#pragma once

#include "ck/engine/descriptors/strided_digits.hpp"

namespace ck {

/// The values of a descriptor at each of its indices. It does not own them.
template <typename T>
struct Table {
  const T* begin() const { return data; }
  const T* end() const { return data + size; }
  const T& operator[](index_t i) const { return data[i]; }

  const T* data = nullptr;
  index_t size = 0;
};

struct OffsetPair {
  long_index_t src;
  long_index_t dst;
};

/// Stretches of memory that pass through a dense buffer, where run r lies at r * pitch.
/// With no runs, nothing is staged: the transfer writes to the tensor itself.
struct StagedRuns {
  Table<long_index_t> starts;
  index_t bytes = 0;
  index_t pitch = 0;
};

/// Sixteen source bytes, and the place that each byte of a destination vector has among them.
struct ShuffleSource {
  long_index_t offset;
  uint8_t selectors[16];  ///< kFromAnotherSource for a byte that is not among them

  static constexpr uint8_t kFromAnotherSource = 0x80;
};

/// What a tile transfer does. It repeats one move at each of `steps`.
struct TileMoves {
  Table<OffsetPair> steps;

  /// Transpose: a matrix whose rows are contiguous in the source, and columns in the destination.
  Table<long_index_t> row_starts;
  Table<long_index_t> column_starts;
  OffsetPair second_half{};  ///< Lanes::InHalves: from the start of a row, and of a column

  /// Shuffle: destination vectors of 16 bytes, each made from the same number of sources.
  Table<long_index_t> vector_starts;
  Table<ShuffleSource> sources;

  /// Blocks: `block_count` evenly spaced blocks.
  index_t block_bytes = 0;
  index_t block_count = 0;
  OffsetPair first_block{};
  OffsetPair block_stride{};
};

/// All tiles have one shape; those at an edge overlap their neighbours. So some items are written
/// twice, and the destination must not overlap the source.
struct CacheTileProblem {
  TileOrigins tiles;
  TileMoves moves;

  /// Staged to be written with streaming stores. Each is at least a cache line long.
  StagedRuns dst_runs;
  /// The tiles of a strip carry on each other's destination runs, and strip s + strips_per_band
  /// usually carries on those of strip s.
  index_t tiles_per_strip = 1;
  index_t strips_per_band = 1;

  /// Each `tiles_per_panel` tiles make a panel, whose source is these cache lines. They are
  /// prefetched while an earlier panel moves.
  Table<long_index_t> panel_lines;
  index_t tiles_per_panel = 1;
  index_t panels_ahead = 1;
};

}  // namespace ck

// The argument of GridwiseTileProgram, and the static facts about a program's accesses.
//
// Like BoxArgument, it is a plain row of 8-byte-aligned parts: a TileGrid, the walks, the forms,
// the tensors, the scalars.
#pragma once

#include "ck/engine/gpu/box_program_argument.hpp"

namespace ck {

inline constexpr index_t kMaxTileDigits = 12;
inline constexpr index_t kMaxTileThreads = 512;

/// Global memory is read in aligned chunks, and written in aligned sectors.
inline constexpr index_t kTileChunkBytes = 16;
inline constexpr index_t kTileSectorBytes = 32;

/// No form moves this far down one tile.
inline constexpr index_t kMaxTileReach = 1 << 30;

struct TileDigit {
  Divisor<index_t> count;
  index_t p_step, q_step;  ///< how far it moves a tile, if it is a digit of the block's number
};

/// The job is a stack of matrices. A position p along a row is written in the digits before
/// `p_rank`, and a block's number in the others; fastest first.
struct alignas(8) TileGrid {
  Divisor<index_t> width;  ///< of a tile, which has a thread for each p in each band
  index_t bands;
  index_t band_rows;
  index_t p_length, q_length;
  /// From one tile to the next along p. If that is less than the width, it is whole sectors of the
  /// only store, and tiles overlap by one so that each sector has one writer.
  index_t p_advance;
  index_t p_rank, rank;
  TileDigit digits[kMaxTileDigits];
};

/// The strides that some forms share, such as the taps of a stencil.
struct TileWalk {
  long_index_t strides[kMaxTileDigits];
  index_t q_stride;
};

/// A walk from `base`. It is valid in [0, limit).
struct TileForm {
  long_index_t base, limit;

  // Only for an access that passes through shared memory.
  index_t lds;    ///< where its part starts
  index_t pitch;  ///< in bytes, from one of its runs to the next
  Divisor<index_t> chunks_per_run;
};

template <index_t NumWalks, index_t NumForms, index_t NumTensors, index_t NumScalars>
struct TileArgument {
  TileGrid grid;
  TileWalk walks[NumWalks];
  TileForm forms[NumForms];
  BoxTensor tensors[NumTensors];
  BoxScalar scalars[NumScalars];
};

/// How a form's values reach the threads, or leave them.
enum class TileRoute {
  Once,    ///< it is the same all down a column
  Direct,  ///< a value at a time, with neighbouring threads at neighbouring p
  Staged,  ///< in vectors, through shared memory: a load is contiguous along q, and a store along p
};

/// A staged load's part of shared memory has a table of its columns' offsets, and then the columns.
/// Each eighth column starts a chunk later, which spreads a warp's reads over the banks.
CK_HOST_DEVICE constexpr index_t staged_column_start(index_t width, index_t pitch, index_t column) {
  return (width + 1) / 2 * kTileChunkBytes + column * pitch + column / 8 * kTileChunkBytes;
}

}  // namespace ck

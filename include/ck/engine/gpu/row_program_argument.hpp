// The argument of GridwiseRowProgram, and the static facts about a program's accesses.
//
// Like BoxArgument, it is a plain row of 8-byte-aligned parts: a RowGrid, the digits, each form
// with its strides, the tensors, the scalars.
#pragma once

#include "ck/engine/gpu/box_program_argument.hpp"

namespace ck {

/// A position counts vectors, along whichever axis they lie.
struct RowGrid {
  index_t rows, row_length;  ///< If a block takes a tile of rows, `rows` counts the tiles.
  index_t rounds;            ///< in which a thread takes kK positions of its row
  index_t kept_rank;
};

/// The digits of a position in a row come first, and then those of a row's number.
template <index_t RowRank, index_t MaxKeptRank, index_t NumForms, index_t NumTensors,
          index_t NumScalars>
struct RowArgument {
  static constexpr index_t kRowRank = RowRank, kMaxKeptRank = MaxKeptRank;

  /// Of a BoxForm it uses the base, the limit and the step within a vector.
  struct Form : BoxForm {
    long_index_t strides[RowRank + MaxKeptRank];
  };

  RowGrid grid;
  BoxDigit digits[RowRank + MaxKeptRank];
  Form forms[NumForms];
  BoxTensor tensors[NumTensors];
  BoxScalar scalars[NumScalars];
};

/// How a form is used in the phases of a row.
enum class RowUse {
  Once,     ///< it is the same all along a row
  Each,     ///< it moves along a row, and stays inside its tensor
  Checked,  ///< it may lie in padding
};

/// The bytes between two lines of a ThreadGroupCrossingStore. An odd number of pieces puts
/// neighbouring lines in different banks.
CK_HOST_DEVICE constexpr index_t GetCrossingPitch(index_t line_bytes, index_t piece_bytes) {
  const index_t unit = piece_bytes < 4 ? 4 : piece_bytes;
  return ((line_bytes + unit - 1) / unit | 1) * unit;
}

}  // namespace ck

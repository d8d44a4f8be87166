// Sees any permute as a move of one matrix, whose tiles can be read and written in long runs.
#pragma once

#include "ck_tile/core.hpp"

namespace ck_tile::detail {

template <typename Index>
struct Offsets {
  Index src, dst;
};

template <typename Index>
struct PermutedAxis {
  Index length;
  Offsets<Index> stride;
};

/// The rows or the columns: a number whose digits are some of the axes, the fastest first.
template <typename Index, index_t MaxRank>
struct MatrixSide {
  CK_HOST_DEVICE void Add(const PermutedAxis<Index>& axis) {
    axes[rank++] = axis;
    size *= axis.length;
  }

  CK_HOST_DEVICE Offsets<Index> OffsetsOf(Index number) const {
    Offsets<Index> sum{0, 0};
    CK_UNROLL(8)
    for (index_t k = 0; k < MaxRank; ++k) {
      if (k >= rank) break;
      const Index rest = k + 1 < rank ? number / axes[k].length : 0;
      const Index digit = number - rest * axes[k].length;
      sum = {sum.src + digit * axes[k].stride.src, sum.dst + digit * axes[k].stride.dst};
      number = rest;
    }
    return sum;
  }

  PermutedAxis<Index> axes[MaxRank] = {};
  index_t rank = 0;
  Index size = 1;
};

/// The columns start with the input's innermost axes, and the rows with the output's. There is a
/// matrix for each index of the axes that neither has.
template <typename Index, index_t MaxRank>
struct PermutedMatrix {
  /// The axes are in the output's order. A transposed matrix of `enough` elements takes no more of
  /// them, except to lengthen a short run. Requires: no length is 0.
  CK_HOST_DEVICE PermutedMatrix(const PermutedAxis<Index> (&axes)[MaxRank], Index enough) {
    for (const auto& axis : axes) Append(axis);
    if (left_.rank == 0) return;
    if (InnermostOfInput() != left_.rank - 1) {
      transposes = true;
      rows.Add(Take(left_.rank - 1));
      columns.Add(Take(InnermostOfInput()));
    } else {
      // Both sides have the same innermost axis. If that is long, it is all that a run needs.
      transposes = left_.axes[left_.rank - 1].length < kLongRun;
      columns.Add(Take(left_.rank - 1));
    }
    while (left_.rank > 0) {
      const index_t of_input = InnermostOfInput(), of_output = left_.rank - 1;
      const bool is_small = rows.size * columns.size < enough;
      const bool for_columns =
          transposes && (is_small || (columns.size < kShortRun &&
                                      left_.axes[of_input].stride.src == columns.size));
      const bool for_rows =
          !transposes || is_small || rows.rank == 0 ||
          (rows.size < kShortRun && left_.axes[of_output].stride.dst == rows.size);
      if (for_columns && rows.rank > 0 && (!for_rows || columns.size < rows.size)) {
        columns.Add(Take(of_input));
      } else {
        (for_rows ? rows : matrices).Add(Take(of_output));
      }
    }
  }

  MatrixSide<Index, MaxRank> rows, columns, matrices;
  bool transposes = false;  ///< whether the output is best written down the columns

 private:
  static constexpr Index kLongRun = 16, kShortRun = 64;

  /// Leaves out an axis of length 1, and joins one that both sides step through as a whole.
  CK_HOST_DEVICE void Append(PermutedAxis<Index> axis) {
    if (axis.length == 1) return;
    if (left_.rank > 0) {
      const Offsets<Index> outer = left_.axes[left_.rank - 1].stride;
      if (long_index_t{axis.length} * axis.stride.src == outer.src &&
          long_index_t{axis.length} * axis.stride.dst == outer.dst) {
        axis.length *= Take(left_.rank - 1).length;
      }
    }
    left_.axes[left_.rank++] = axis;
  }

  CK_HOST_DEVICE index_t InnermostOfInput() const {
    index_t innermost = left_.rank - 1;
    for (index_t k = 0; k < left_.rank; ++k) {
      if (left_.axes[k].stride.src < left_.axes[innermost].stride.src) innermost = k;
    }
    return innermost;
  }

  CK_HOST_DEVICE PermutedAxis<Index> Take(index_t position) {
    const PermutedAxis<Index> taken = left_.axes[position];
    for (index_t k = position + 1; k < left_.rank && k < MaxRank; ++k)
      left_.axes[k - 1] = left_.axes[k];
    left_.rank -= 1;
    return taken;
  }

  MatrixSide<Index, MaxRank> left_;  // the axes that have no place yet
};

}  // namespace ck_tile::detail

// A copy in its simplest form, from which every back end's plan is made.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <vector>

#include "planner/problem.hpp"

namespace pyck {

using std::int64_t;

/// Strides count bytes.
struct Axis {
  int64_t length;
  int64_t src;
  int64_t dst;
};

using Axes = std::vector<Axis>;

/// Names one side of a copy: &Axis::src or &Axis::dst.
using Side = int64_t Axis::*;

/// Destination strides are positive and ascend. Every length is above 1, and no two axes could be
/// one. Offsets count from each side's lowest address.
struct Layout {
  int64_t item_bytes = 1;
  Axes axes;
  int64_t src_shift = 0;  ///< from the problem's pointers to the lowest addresses
  int64_t dst_shift = 0;
  int64_t src_alignment = 1;  ///< of the lowest addresses, up to kMaxAlignment
  int64_t dst_alignment = 1;

  int64_t bytes() const;

  /// The bytes that are contiguous on both sides.
  int64_t block_bytes() const;
};

inline constexpr int64_t kMaxAlignment = 32;

/// The largest power of two, up to kMaxAlignment, that divides `bytes`.
constexpr int64_t alignment_of(int64_t bytes) {
  bytes |= kMaxAlignment;
  return bytes & -bytes;
}

constexpr int64_t ceil_div(int64_t x, int64_t y) { return x / y + (x % y > 0); }
constexpr int64_t round_up(int64_t x, int64_t multiple) { return ceil_div(x, multiple) * multiple; }

/// From the lowest byte that `axes` reach on one side to just past the highest.
int64_t span_of(const Axes& axes, Side side, int64_t item_bytes);

/// The number of indices of `axes`.
int64_t count_of(const Axes& axes);

/// The layout in items of one byte. Requires: the problem is valid, and moves at least one byte.
Layout simplify(const CopyProblem& problem);

/// The same copy in the widest items, up to `max_bytes`, that are aligned wherever they lie.
Layout widen_items(Layout layout, int64_t max_bytes);

}  // namespace pyck

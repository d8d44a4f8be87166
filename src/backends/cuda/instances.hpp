// CUDA's fixed instances, and the arguments that the planner makes for them. A move depends on the
// size of its items, not on their type.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "ck/engine/descriptors/strided_digits.hpp"
#include "ck/engine/gpu/gridwise_lds_permute.hpp"

namespace pyck::cuda {

enum class Kernel {
  Flat,       ///< GridwiseElementwise over the items in the destination's order
  Registers,  ///< GridwiseElementwise, with each thread transposing a square of 16-byte vectors
  Lds,        ///< GridwiseLdsPermute
};

struct Instance {
  Kernel kernel;
  int item_bytes;
  bool wide = false;  ///< Flat: 64-bit indices

  friend constexpr bool operator==(const Instance&, const Instance&) = default;
};

inline constexpr std::array instances{
    Instance{.kernel = Kernel::Flat, .item_bytes = 1},
    Instance{.kernel = Kernel::Flat, .item_bytes = 2},
    Instance{.kernel = Kernel::Flat, .item_bytes = 4},
    Instance{.kernel = Kernel::Flat, .item_bytes = 8},
    Instance{.kernel = Kernel::Flat, .item_bytes = 16},
    Instance{.kernel = Kernel::Flat, .item_bytes = 1, .wide = true},
    Instance{.kernel = Kernel::Flat, .item_bytes = 2, .wide = true},
    Instance{.kernel = Kernel::Flat, .item_bytes = 4, .wide = true},
    Instance{.kernel = Kernel::Flat, .item_bytes = 8, .wide = true},
    Instance{.kernel = Kernel::Flat, .item_bytes = 16, .wide = true},

    // For wider items, the shared-memory kernel is as fast.
    Instance{.kernel = Kernel::Registers, .item_bytes = 1},
    Instance{.kernel = Kernel::Registers, .item_bytes = 2},

    Instance{.kernel = Kernel::Lds, .item_bytes = 1},
    Instance{.kernel = Kernel::Lds, .item_bytes = 2},
    Instance{.kernel = Kernel::Lds, .item_bytes = 4},
    Instance{.kernel = Kernel::Lds, .item_bytes = 8},
    Instance{.kernel = Kernel::Lds, .item_bytes = 16},
};

/// The number of rows, if there is no such instance.
constexpr std::int32_t row_of(const Instance& instance) {
  return std::ranges::find(instances, instance) - instances.begin();
}

/// Maps an item's number to its offset, in items, on each side.
template <typename Index>
struct FlatArgument {
  using Offsets = ck::StridedDigits<1, sizeof(Index) == 4 ? 31 : 48, Index, Index>;
  Offsets src;
  Offsets dst;
};

/// A block of the flat kernel moves this many items, so 32-bit indices need that much to spare.
inline constexpr int kFlatBlockItems = 1024;

/// A batch of matrices whose rows are contiguous in the source and columns in the destination.
/// Strides count items.
struct RegistersArgument {
  std::int32_t batches, rows, columns;
  std::int32_t src_batch_stride, src_row_stride;
  std::int32_t dst_batch_stride, dst_column_stride;
};

/// The threads of a block of the register kernel, down and along the source's rows. A warp reads
/// four rows of 128 bytes, and writes 64 bytes to each column.
inline constexpr int kRegistersThreadRows = 16;
inline constexpr int kRegistersThreadColumns = 8;

struct LdsArgument {
  ck::LdsPermuteProblem problem;
  std::int32_t threads;
};

}  // namespace pyck::cuda

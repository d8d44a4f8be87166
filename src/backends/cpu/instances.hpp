// The CPU's fixed instances: GridwiseCacheTile over each tile transfer, and GridwiseBlockProgram.
#pragma once

#include <array>
#include <cstdint>

#include "backends/operations.hpp"
#include "ck/engine/cpu/block_program.hpp"

namespace pyck::cpu {

enum class Transfer { Transpose, TransposeAlongRows, TransposeInHalves, Shuffle, Blocks };

struct Instance {
  Transfer transfer;
  int size;  ///< the transfer's template argument: item bytes, sources or chunk bytes
};

// Within a transfer, sizes ascend.
inline constexpr std::array instances{
    Instance{Transfer::Transpose, 1},
    Instance{Transfer::Transpose, 2},
    Instance{Transfer::Transpose, 4},
    Instance{Transfer::Transpose, 8},
    Instance{Transfer::TransposeAlongRows, 1},
    Instance{Transfer::TransposeAlongRows, 2},
    Instance{Transfer::TransposeAlongRows, 4},
    Instance{Transfer::TransposeInHalves, 1},
    Instance{Transfer::Shuffle, 1},
    Instance{Transfer::Shuffle, 2},
    Instance{Transfer::Shuffle, 3},
    Instance{Transfer::Shuffle, 4},
    Instance{Transfer::Shuffle, 5},
    Instance{Transfer::Shuffle, 6},
    Instance{Transfer::Shuffle, 8},
    Instance{Transfer::Shuffle, 12},
    Instance{Transfer::Shuffle, 16},
    Instance{Transfer::Blocks, 1},
    Instance{Transfer::Blocks, 2},
    Instance{Transfer::Blocks, 4},
    Instance{Transfer::Blocks, 8},
    Instance{Transfer::Blocks, 16},
    Instance{Transfer::Blocks, 32},
    Instance{Transfer::Blocks, 64},
};

/// The argument of every instance in the list.
struct Argument {
  ck::CacheTileProblem problem;
  std::int32_t useful_threads = 1;
};

/// The instance after the list. It takes no `src` or `dst`.
inline constexpr std::int32_t kProgramInstance = instances.size();

/// A port's `transfer` is a row of the list. A `function` is a `function_number`, or a row of
/// `links`.
struct ProgramArgument {
  const ck::BlockStages* stages;
  char* const* arrays;
  const ScalarValue* scalars;
  std::int32_t useful_threads;
  std::int32_t tiles_per_piece;  ///< that a thread takes at once, with no pause for the watch
};

/// The variant of a loop takes a uniform last operand, and that of a fold finds positions.
constexpr std::int32_t function_number(Operation op, DataType operand, DataType result,
                                       bool is_variant) {
  return is_variant << 24 | static_cast<int>(op) << 16 | static_cast<int>(operand) << 8 |
         static_cast<int>(result);
}

}  // namespace pyck::cpu

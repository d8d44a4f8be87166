// The CPU's fixed instances. Each is GridwiseCacheTile over one tile transfer.
#pragma once

#include <array>
#include <cstdint>

#include "ck/tensor_operation/cpu/cache_tile_problem.hpp"

namespace pyck::cpu {

enum class Transfer { Transpose, Shuffle, Blocks };

struct Instance {
  Transfer transfer;
  int size;  ///< the transfer's template argument: item bytes, sources or chunk bytes
};

// Within a transfer, sizes ascend.
inline constexpr std::array instances{
    Instance{Transfer::Transpose, 1}, Instance{Transfer::Transpose, 2},
    Instance{Transfer::Transpose, 4}, Instance{Transfer::Transpose, 8},
    Instance{Transfer::Shuffle, 1},   Instance{Transfer::Shuffle, 2},
    Instance{Transfer::Shuffle, 3},   Instance{Transfer::Shuffle, 4},
    Instance{Transfer::Shuffle, 5},   Instance{Transfer::Shuffle, 6},
    Instance{Transfer::Shuffle, 8},   Instance{Transfer::Shuffle, 10},
    Instance{Transfer::Shuffle, 12},  Instance{Transfer::Shuffle, 16},
    Instance{Transfer::Blocks, 1},    Instance{Transfer::Blocks, 2},
    Instance{Transfer::Blocks, 4},    Instance{Transfer::Blocks, 8},
    Instance{Transfer::Blocks, 16},   Instance{Transfer::Blocks, 32},
    Instance{Transfer::Blocks, 64},
};

/// The argument of every instance.
struct Argument {
  ck::CacheTileProblem problem;
  std::int32_t useful_threads = 1;
};

}  // namespace pyck::cpu

// The reductions of fused expressions, each over a block that lies in the cache.
#pragma once

#include "backends/operations.hpp"
#include "ck/engine/cpu/fold.hpp"

namespace pyck::cpu {

using FoldFunction = void (*)(const ck::FoldBlock&);

/// Requires: folds(op, type); and for positions, a minimum or a maximum of numbers. A true Bool may
/// come out as any byte but 0.
FoldFunction find_fold_function(Operation op, DataType type, bool finds_positions);

}  // namespace pyck::cpu

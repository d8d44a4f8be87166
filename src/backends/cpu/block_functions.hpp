// The operations of fused expressions, each over a block of values that lies in the cache.
#pragma once

#include "backends/operations.hpp"

namespace pyck::cpu {

/// Sets `y[i] = op(a[i], b[i], c[i])` for 0 <= i < count, and touches nothing else. Operands that
/// the operation lacks are not read. Pointers are aligned only to their items' real parts. `y` may
/// be exactly an operand with items of the same size; otherwise it overlaps none.
using BlockFunction = void (*)(void* y, const void* a, const void* b, const void* c, int count);

/// Requires: is_defined(op, operand, result).
BlockFunction find_block_function(Operation op, DataType operand, DataType result);

/// A quicker function for when the items of `b` are all the same, or null.
BlockFunction find_uniform_function(Operation op, DataType operand);

}  // namespace pyck::cpu

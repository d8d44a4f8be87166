// The CPU's block functions, behind a C interface for test_numerics.py.
#include <cmath>

#include "backends/cpu/block_functions.hpp"

using namespace pyck;

extern "C" {

const char* operation_name(unsigned op) {
  return op < operations.size() ? operations[op].name : nullptr;
}

const char* type_name(unsigned type) {
  return type < data_types.size() ? data_types[type].name : nullptr;
}

int operand_count(int op) { return operations[op].operands; }

bool defined(int op, int operand, int result) {
  return is_defined(Operation(op), DataType(operand), DataType(result));
}

void apply(int op, int operand, int result, int count, void* y, const void* a, const void* b,
           const void* c) {
  cpu::find_block_function(Operation(op), DataType(operand), DataType(result))(y, a, b, c, count);
}

/// The C library's erf or erfc, which NumPy lacks in long double.
void long_erf(long double* values, int count, bool complement) {
  for (long double* x = values; x < values + count; ++x) {
    *x = complement ? std::erfc(*x) : std::erf(*x);
  }
}
}

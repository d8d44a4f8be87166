// Functors with NumPy's results, beside CK's own in element_wise. Each is stateless, is called as
// `Name{}(y, a, ...)`, and neither traps nor has undefined behaviour on any bits.
#pragma once

#include "ck/tensor_operation/array_wise/arithmetic.hpp"
#include "ck/tensor_operation/array_wise/casts.hpp"
#include "ck/tensor_operation/array_wise/functions.hpp"
#include "ck/tensor_operation/array_wise/indices.hpp"
#include "ck/tensor_operation/array_wise/logic.hpp"

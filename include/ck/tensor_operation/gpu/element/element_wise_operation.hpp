// All the element-wise functors.
#pragma once

#include "ck/tensor_operation/gpu/element/unary_element_wise_operation.hpp"

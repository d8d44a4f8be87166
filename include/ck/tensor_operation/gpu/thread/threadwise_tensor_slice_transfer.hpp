// The eight transfers in which one thread moves a box of static lengths.
//
// Memory is walked along a snake, one vector at a time, and each vector takes the offset and the
// validity of its first scalar. So the vector dimension must have stride 1, and no vector may
// straddle the edge of a pad. A side whose reset flag is false stays at its last access after a
// run, and its move makes up for that: runs and moves must then alternate.
//
// The `...ScalarStrideInVector` parameters, the unnamed last ones and the hints have no effect.
#pragma once

#include "ck/tensor_operation/gpu/element/element_wise_operation.hpp"
#include "ck/tensor_operation/gpu/thread/threadwise_transfer_from_registers.hpp"
#include "ck/tensor_operation/gpu/thread/threadwise_transfer_through_registers.hpp"
#include "ck/tensor_operation/gpu/thread/threadwise_transfer_to_registers.hpp"

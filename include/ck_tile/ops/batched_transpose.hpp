// BatchedTranspose, and all of core.
#pragma once

#include "ck_tile/core.hpp"
#include "ck_tile/ops/batched_transpose/batched_transpose_kernel.hpp"
#include "ck_tile/ops/batched_transpose/batched_transpose_problem.hpp"

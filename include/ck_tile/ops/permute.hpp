// GenericPermute, and all of core.
#pragma once

#include "ck_tile/core.hpp"
#include "ck_tile/ops/permute/kernel/generic_permute_kernel.hpp"
#include "ck_tile/ops/permute/pipeline/generic_permute_problem.hpp"

// Upstream's spelling of this header's name.
#pragma once

#include "ck_tile/ops/permute/pipeline/generic_permute_problem.hpp"

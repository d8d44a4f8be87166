// No reduction is ported. Upstream's batched transpose example includes this header and uses
// nothing of it, which marks a program that is written for upstream's names.
#pragma once

#include "ck_tile/ops/batched_transpose/upstream_names.hpp"

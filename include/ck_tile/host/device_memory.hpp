// An allocation that kernels can address.
#pragma once

#include "ck/host_utility/device_mem.hpp"

namespace ck_tile {

using ck::host_side::DeviceMem;

}  // namespace ck_tile

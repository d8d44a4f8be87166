// An allocation that kernels can address, and the HIP calls.
#pragma once

#include "ck/host_utility/device_mem.hpp"
#include "ck/host_utility/hip_check_error.hpp"

using ck::host_side::DeviceMem;

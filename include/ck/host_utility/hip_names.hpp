// The HIP calls that CK's programs make: a real HIP's if the program uses one, and otherwise
// pyck's.
#pragma once

// A real HIP cannot be used until one of these names its platform.
#if defined(__HIP_PLATFORM_AMD__) || defined(__HIP_PLATFORM_NVIDIA__) || defined(__HIPCC__)
#include <hip/hip_runtime.h>
#else
#include "ck/host_utility/hip_stand_ins.hpp"
#endif

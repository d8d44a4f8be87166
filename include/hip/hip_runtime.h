// HIP's own header if there is one further along the search path, and otherwise pyck's stand-ins.
#pragma once
#pragma GCC system_header  // Or -Wpedantic warns of include_next.

#if __has_include_next(<hip/hip_runtime.h>)
#include_next <hip/hip_runtime.h>
#else
#include "ck/host_utility/hip_stand_ins.hpp"
#endif

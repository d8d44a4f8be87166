// Where a kernel is queued, and whether it is timed.
#pragma once

#include "ck/platform/launch.hpp"

struct StreamConfig {
  ck::platform::stream_t stream_id_ = nullptr;
  bool time_kernel_ = false;
  int log_level_ = 0;  ///< no effect
  int cold_niters_ = 5;
  int nrepeat_ = 50;
  bool flush_cache = false;  ///< no effect
  int rotating_count = 1;    ///< no effect
};

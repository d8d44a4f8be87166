// Where kernels are launched, and whether they are timed.
#pragma once

#include "ck/platform/launch.hpp"

namespace ck_tile {

/// `log_level_`, `flush_cache_` and `rotating_count_` have no effect.
struct stream_config {
  ck::platform::stream_t stream_id_ = nullptr;
  bool time_kernel_ = false;
  int log_level_ = 0;
  int cold_niters_ = 3;
  int nrepeat_ = 10;
  bool is_gpu_timer_ = true;
  bool flush_cache_ = false;
  int rotating_count_ = 1;
};

}  // namespace ck_tile

// Launches any kernel as a StreamConfig says.
#pragma once

#include "ck/ck.hpp"
#include "ck/stream_config.hpp"

/// Untimed, queues the kernel once and returns 0. Timed, runs it `cold_niters_ + nrepeat_` times
/// and returns the mean milliseconds of the last `nrepeat_`. Throws std::runtime_error if a launch
/// fails.
template <typename... Args, typename Kernel>
float launch_and_time_kernel(const StreamConfig& stream_config, Kernel kernel, dim3 grid_dim,
                             dim3 block_dim, size_t lds_byte, Args... args) {
  const auto launch = [&] {
    ck::platform::launch(kernel, {grid_dim, block_dim, lds_byte}, stream_config.stream_id_,
                         args...);
  };
  if (stream_config.time_kernel_) {
    return ck::platform::time_launches(stream_config.stream_id_, stream_config.cold_niters_,
                                       stream_config.nrepeat_, ck::platform::Timer::DeviceEvents,
                                       launch);
  }
  launch();
  return 0;
}

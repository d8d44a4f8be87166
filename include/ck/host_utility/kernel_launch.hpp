// Launches any kernel as a StreamConfig says.
#pragma once

#include "ck/ck.hpp"
#include "ck/stream_config.hpp"

/// Untimed, queues the kernel once and returns 0. Timed, runs it `cold_niters_ + nrepeat_` times
/// and returns the mean milliseconds of the last `nrepeat_`. Throws std::runtime_error if a launch
/// fails.
template <typename... Args, typename Kernel>
CK_INLINE_LAUNCH inline float launch_and_time_kernel(const StreamConfig& stream_config,
                                                     Kernel kernel, dim3 grid_dim, dim3 block_dim,
                                                     size_t lds_byte, Args... args) {
  return ck::platform::run_passes(stream_config, ck::platform::Timer::DeviceEvents,
                                  [&]() CK_INLINE_LAUNCH {
                                    ck::platform::launch(kernel, {grid_dim, block_dim, lds_byte},
                                                         stream_config.stream_id_, args...);
                                  });
}

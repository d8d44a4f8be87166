// Kernel launch, for host code: on the GPU under nvcc, and on emulated blocks otherwise.
#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "ck/platform/thread.hpp"

#if defined(CK_CUDA_COMPILER)
#include <cuda_runtime.h>
#else
#include "ck/platform/host_emulation.hpp"
#endif

namespace ck::platform {

#if defined(CK_CUDA_COMPILER)
using stream_t = cudaStream_t;

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next call would report it again
  throw std::runtime_error(std::string(cudaGetErrorName(status)) + ": " +
                           cudaGetErrorString(status));
}
#else
using stream_t = void*;
#endif

struct LaunchShape {
  dim3 grid_size;
  dim3 block_size;
  size_t shared_bytes = 0;
  /// The GPU may set the kernel going while the one before it finishes. Requires: every thread
  /// calls await_earlier_kernels() before it touches global memory.
  bool starts_early = false;
};

namespace detail {
template <typename T>
struct Exactly {
  using type = T;
};

inline std::string to_text(const dim3& size) {
  return std::to_string(size.x) + " x " + std::to_string(size.y) + " x " + std::to_string(size.z);
}

/// CUDA's limits, which the host keeps too, so that what runs on one runs on the other.
inline void check_shape(const dim3& grid, const dim3& block) {
  const double threads = 1.0 * block.x * block.y * block.z;
  if (grid.x <= INT32_MAX && grid.y <= kMaxGridSizeYZ && grid.z <= kMaxGridSizeYZ && 1 <= threads &&
      threads <= 1024 && block.z <= 64) {
    return;
  }
  throw std::runtime_error("cannot launch " + to_text(grid) + " blocks of " + to_text(block) +
                           " threads: a grid has at most 2147483647 x 65535 x 65535 blocks, and a "
                           "block 1 to 1024 threads, at most 64 along z");
}

#if defined(CK_CUDA_COMPILER)
class Event {
 public:
  Event() { check(cudaEventCreate(&handle_)); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { cudaEventDestroy(handle_); }
  operator cudaEvent_t() const { return handle_; }

 private:
  cudaEvent_t handle_;
};

struct Events {
  Event start, stop;
};

/// The limit is the kernel's, not one launch's. It is never lowered, since another thread may be
/// about to launch with more.
inline void allow_shared_bytes(const void* kernel, int bytes) {
  static std::mutex mutex;
  const std::lock_guard<std::mutex> lock(mutex);
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel));
  if (bytes <= attributes.maxDynamicSharedSizeBytes) return;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
}

inline bool kernel_can_start_early(const void* kernel) {
  thread_local std::map<std::pair<int, const void*>, bool> known;
  int device = 0;
  check(cudaGetDevice(&device));
  if (const auto found = known.find({device, kernel}); found != known.end()) return found->second;
  int driver = 0;
  cudaFuncAttributes attributes{};
  check(cudaDriverGetVersion(&driver));
  check(cudaFuncGetAttributes(&attributes, kernel));
  return known[{device, kernel}] = can_start_early(attributes.ptxVersion, driver);
}
#endif
}  // namespace detail

/// Queues `kernel(args...)` on `stream`; the host runs it at once. An empty grid does nothing.
/// Throws std::runtime_error if the launch is refused.
template <typename... Params>
CK_INLINE_LAUNCH inline void launch(void (*kernel)(Params...), const LaunchShape& shape,
                                    [[maybe_unused]] stream_t stream,
                                    const typename detail::Exactly<Params>::type&... args) {
  if (shape.grid_size.x == 0 || shape.grid_size.y == 0 || shape.grid_size.z == 0) return;
  detail::check_shape(shape.grid_size, shape.block_size);
#if defined(CK_CUDA_COMPILER)
  const void* const function = reinterpret_cast<const void*>(kernel);
  if (shape.shared_bytes > 48 * 1024) {  // more than a kernel gets without asking
    detail::allow_shared_bytes(function, static_cast<int>(shape.shared_bytes));
  }
  const void* addresses[] = {&args..., nullptr};
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{shape.grid_size,
                                  shape.block_size,
                                  shape.shared_bytes,
                                  stream,
                                  &early,
                                  shape.starts_early && detail::kernel_can_start_early(function)};
  check(cudaLaunchKernelExC(&config, function, const_cast<void**>(addresses)));
#else
  EmulatedGrid::Run(shape.grid_size, shape.block_size, shape.shared_bytes,
                    [kernel, args...]() CK_INLINE_LAUNCH { kernel(args...); });
#endif
}

/// Throws std::runtime_error if this thread's last launch, made by any means, was refused.
inline void check_last_launch() {
#if defined(CK_CUDA_COMPILER)
  check(cudaPeekAtLastError());
#endif
}

/// Waits for all that is queued on `stream`. Throws std::runtime_error if any of it failed.
inline void synchronise_stream([[maybe_unused]] stream_t stream) {
#if defined(CK_CUDA_COMPILER)
  check(cudaStreamSynchronize(stream));
#endif
}

enum class Timer { DeviceEvents, WallClock };

/// Measures the work that is queued on a stream. Without CUDA it has only the wall clock.
class Stopwatch {
 public:
  Stopwatch(stream_t stream, [[maybe_unused]] Timer timer) : stream_(stream) {
#if defined(CK_CUDA_COMPILER)
    if (timer == Timer::DeviceEvents) {
      check(cudaEventRecord(events_.emplace().start, stream));
      return;
    }
#endif
    synchronise_stream(stream);
    start_ = std::chrono::steady_clock::now();
  }

  /// Waits for the work.
  float Milliseconds() const {
#if defined(CK_CUDA_COMPILER)
    if (events_) {
      float milliseconds = 0;
      check(cudaEventRecord(events_->stop, stream_));
      check(cudaEventSynchronize(events_->stop));
      check(cudaEventElapsedTime(&milliseconds, events_->start, events_->stop));
      return milliseconds;
    }
#endif
    synchronise_stream(stream_);
    const auto elapsed = std::chrono::steady_clock::now() - start_;
    return std::chrono::duration<float, std::milli>(elapsed).count();
  }

 private:
  stream_t stream_;
  std::chrono::steady_clock::time_point start_;
#if defined(CK_CUDA_COMPILER)
  std::optional<detail::Events> events_;
#endif
};

/// `pass()` queues work on the stream of a StreamConfig or a stream_config. Untimed, this makes one
/// pass, does not wait, and returns 0. Timed, it makes `cold_niters_ + nrepeat_` passes, waits, and
/// returns the mean milliseconds of the last `nrepeat_`, or 0 if there are none.
template <typename Config, typename Pass>
CK_INLINE_LAUNCH inline float run_passes(const Config& config, Timer timer, const Pass& pass) {
  const bool is_timed = config.time_kernel_;
  const long_index_t warm_ups = is_timed ? std::max(config.cold_niters_, 0) : 1;
  const long_index_t repeats = is_timed ? std::max(config.nrepeat_, 0) : 0;
  std::optional<Stopwatch> stopwatch;
  for (long_index_t i = 0; i < warm_ups + repeats; ++i) {
    if (i == warm_ups) stopwatch.emplace(config.stream_id_, timer);
    pass();
  }
  if (stopwatch) return stopwatch->Milliseconds() / static_cast<float>(repeats);
  if (is_timed) synchronise_stream(config.stream_id_);
  return 0;
}

}  // namespace ck::platform

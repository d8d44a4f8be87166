// Kernel launch, for host code: on the GPU under nvcc, and on emulated blocks otherwise.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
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
void launch(void (*kernel)(Params...), const LaunchShape& shape, [[maybe_unused]] stream_t stream,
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
                    [&] { kernel(args...); });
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

/// The host has only a wall clock, and uses it for both.
enum class Timer { DeviceEvents, WallClock };

/// Calls `pass()`, which queues work on `stream`, `warm_ups + repeats` times, and waits for it.
/// Returns the mean milliseconds of the last `repeats` passes, or 0 if there are none.
template <typename Pass>
float time_launches(stream_t stream, int warm_ups, int repeats, [[maybe_unused]] Timer timer,
                    const Pass& pass) {
  auto run = [&](int passes) {
    for (int i = 0; i < passes; ++i) pass();
  };
  run(warm_ups);
#if defined(CK_CUDA_COMPILER)
  if (timer == Timer::DeviceEvents && repeats > 0) {
    const detail::Event start, stop;
    check(cudaEventRecord(start, stream));
    run(repeats);
    check(cudaEventRecord(stop, stream));
    check(cudaEventSynchronize(stop));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start, stop));
    return milliseconds / static_cast<float>(repeats);
  }
#endif
  synchronise_stream(stream);
  if (repeats <= 0) return 0;
  const auto start = std::chrono::steady_clock::now();
  run(repeats);
  synchronise_stream(stream);
  const std::chrono::duration<float, std::milli> elapsed = std::chrono::steady_clock::now() - start;
  return elapsed.count() / static_cast<float>(repeats);
}

}  // namespace ck::platform

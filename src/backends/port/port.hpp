// The C table of a library of the port's fixed instances. Such a library has no planner and no
// runtime: Python packs each argument, pointers included, and the CUDA back end owns the memory.
#pragma once

#include <cstring>
#include <type_traits>
#include <utility>

#include "backends/backend.h"
#include "backends/status.hpp"
#include "ck/platform/launch.hpp"

#if defined(CK_CUDA_COMPILER)
#include "backends/cuda/runtime.hpp"
#else
#include "backends/watch.hpp"
#endif

namespace pyck::port {

using ck::platform::stream_t;

/// Launches row `instance` of a library's list. Throws if there is none, or if the launch fails.
using Launch = void (*)(std::int32_t instance, const void* argument, stream_t stream);

/// The struct in an argument's bytes, which need not be aligned.
template <typename Argument>
Argument unpack(const void* bytes) {
  static_assert(std::is_trivially_copyable_v<Argument>);
  Argument argument;
  std::memcpy(&argument, bytes, sizeof argument);
  return argument;
}

#if !defined(CK_CUDA_COMPILER)
/// While it lives, this thread's emulated grids ask the watch between blocks.
class WatchScope {
 public:
  explicit WatchScope(pyck_watch* watch) : outer_(std::exchange(current_, watch)) {
    ck::platform::EmulatedGrid::before_block = [] {
      if (current_ && milliseconds_now() >= deadline_of(*current_)) ask(*current_);
    };
  }
  ~WatchScope() { current_ = outer_; }
  WatchScope(const WatchScope&) = delete;
  WatchScope& operator=(const WatchScope&) = delete;

 private:
  static inline thread_local pyck_watch* current_ = nullptr;
  pyck_watch* const outer_;
};
#endif

template <Launch launch>
pyck_status run(std::int32_t instance, const void* argument, const void*, void*,
                const pyck_queue* queue) {
  return guarded([&] {
#if defined(CK_CUDA_COMPILER)
    const DeviceScope scope(queue->device);
#else
    const WatchScope scope(queue->watch);
#endif
    launch(instance, argument, static_cast<stream_t>(queue->stream));
  });
}

/// What the library's `pyck_get_backend` returns.
template <Launch launch>
const pyck_backend* table() {
  static const pyck_backend backend = [] {
    pyck_backend fields{};
    fields.abi_version = PYCK_ABI_VERSION;
    fields.target = PYCK_TARGET_CUDA;
    fields.name = PYCK_BACKEND_NAME;
    fields.compiler = PYCK_COMPILER;
    fields.last_error = last_error;
    fields.run = run<launch>;
    return fields;
  }();
  return &backend;
}

}  // namespace pyck::port

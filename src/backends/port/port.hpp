// The C table of a library of the port's fixed instances. Such a library has no planner and no
// runtime: Python packs each argument, pointers included, and the CUDA back end owns the memory.
#pragma once

#include <atomic>
#include <exception>
#include <utility>

#include "backends/backend.h"
#include "backends/port/instance.hpp"
#include "backends/status.hpp"

#if defined(CK_CUDA_COMPILER)
#include "backends/cuda/runtime.hpp"
#endif

namespace pyck::port {

#if !defined(CK_CUDA_COMPILER)
/// While it lives, this thread's launches run on the queue's threads, and heed its watch.
class QueueScope {
 public:
  explicit QueueScope(const pyck_queue* queue) : outer_(std::exchange(current_, queue)) {
    ck::platform::share_blocks = share;
  }
  ~QueueScope() { current_ = outer_; }
  QueueScope(const QueueScope&) = delete;
  QueueScope& operator=(const QueueScope&) = delete;

 private:
  struct Part {
    const ck::platform::BlockRange& run;
    std::uint64_t first = 0;
    std::atomic<bool> has_failed = false;
    std::exception_ptr failure = nullptr;
  };

  static void share(std::uint64_t count, const ck::platform::BlockRange& run) {
    constexpr std::uint64_t kMostInPart = 1 << 30;
    const pyck_queue* const queue = current_;
    for (Part part{run}; part.first < count; part.first += kMostInPart) {
      const auto blocks = static_cast<std::int32_t>(std::min(count - part.first, kMostInPart));
      const pyck_status status = queue->pool->share(blocks, work, &part, queue);
      if (part.failure) std::rethrow_exception(part.failure);
      if (status == PYCK_INTERRUPTED) throw Interrupted();
      if (status == PYCK_OUT_OF_MEMORY) throw std::bad_alloc();
      if (status != PYCK_OK) throw std::runtime_error(queue->pool->last_error());
    }
  }

  static void work(void* context, std::int32_t begin, std::int32_t end) noexcept {
    Part& part = *static_cast<Part*>(context);
    try {
      if (!part.has_failed) part.run(part.first + begin, part.first + end);
    } catch (...) {
      if (!part.has_failed.exchange(true)) part.failure = std::current_exception();
    }
  }

  static inline thread_local const pyck_queue* current_ = nullptr;
  const pyck_queue* const outer_;
};
#endif

template <Launch launch>
pyck_status run(std::int32_t instance, const void* argument, const void*, void*,
                const pyck_queue* queue) {
  return guarded([&] {
#if defined(CK_CUDA_COMPILER)
    const DeviceScope scope(queue->device);
#else
    const QueueScope scope(queue);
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

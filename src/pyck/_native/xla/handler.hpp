// Runs pyck's programs for XLA, on XLA's threads and without the GIL.
#pragma once

#include <sys/mman.h>

#include <cstring>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "backends/device_runtime.h"
#include "planner/fused/fused_plan.hpp"
#include "planner/layout.hpp"
#include "pyck/_native/xla/abi.hpp"

namespace pyck::xla {

/// A Program, as plain data. Its memory is, by position, XLA's buffers and then its workspace.
struct Job {
  struct Step {
    std::shared_ptr<fused::FusedPlan> plan;
    std::vector<std::int32_t> arrays;
    std::vector<ScalarValue> scalars;
    /// Unless it is negative: the position of the least and the greatest of some indices, which
    /// must lie within an axis of that length.
    std::int32_t extremes = -1;
    std::int64_t index_bytes = 0, length = 0, axis = 0;
    bool is_signed = false;
  };

  const pyck_backend* backend;
  std::int32_t device;
  std::vector<Step> steps;
  std::vector<std::int64_t> starts;  ///< in the scratch memory: of each temporary, then of a plan's
  std::int64_t scratch_bytes, held_bytes;
  /// The results, and their sizes, that are worth huge pages.
  std::vector<std::pair<std::size_t, std::size_t>> large_results;
};

class Handler {
 public:
  /// Fills in a job for that formula at those addresses, or else `failure`. It takes the GIL.
  using Planner = void (*)(Text formula, int on_gpu, const std::vector<void*>& addresses, Job& job,
                           std::string& failure);

  static inline Planner planner;
  static inline const std::int32_t* thread_count;

  /// The one attribute is the formula's text.
  template <bool OnGpu>
  static Error* handle(Frame* frame) {
    for (Extension* each = frame->head.extension; each; each = each->next) {
      if (each->type != MetadataExtension::kType) continue;
      Metadata& metadata = *reinterpret_cast<MetadataExtension*>(each)->metadata;
      metadata.version = {{sizeof(Version), nullptr}, 0, 1};
      metadata.traits = 0;
      return nullptr;
    }
    try {
      return Handler(*frame, OnGpu).run();
    } catch (const std::exception& error) {
      NewError made{{sizeof made, nullptr}, error.what(), NewError::kUnknown};
      return frame->api->create_error(&made);
    }
  }

  /// Plans ahead for the CPU, whose threads might otherwise want the GIL while Python shuts down.
  static void prepare(const std::string& formula, std::size_t buffers) {
    find_job({formula.data(), formula.size()}, kHost, std::vector<void*>(buffers));
  }

  static void forget_jobs() {
    const std::lock_guard lock(jobs().mutex);
    jobs().by_key.clear();
    jobs().bytes = 0;
  }

 private:
  static constexpr std::int64_t kMostBytes = 64 << 20;  // of the jobs that are kept
  static constexpr std::int32_t kHost = -1;             // as a device
  static constexpr std::size_t kAlignment = 256, kHugePage = 2 << 20;

  struct Jobs {
    std::mutex mutex;
    std::unordered_map<std::string, std::shared_ptr<const Job>> by_key;
    std::int64_t bytes = 0;
  };

  /// Never destroyed, since XLA's threads may outlive `main`.
  static Jobs& jobs() {
    static Jobs* const all = new Jobs;
    return *all;
  }

  Handler(const Frame& frame, bool on_gpu) : frame_(frame), on_gpu_(on_gpu) {
    for (const Buffers* buffers : {&frame.arguments, &frame.results}) {
      for (std::int64_t k = 0; k < buffers->count; ++k) memory_.push_back(buffers->each[k]->data);
    }
  }

  Error* run() {
    Query<std::int32_t> device{{sizeof device, nullptr}, frame_.context, kHost};
    Query<void*> stream{{sizeof stream, nullptr}, frame_.context, nullptr};
    if (Error* const error = on_gpu_ ? frame_.api->get_device(&device) : nullptr) return error;
    if (Error* const error = on_gpu_ ? frame_.api->get_stream(&stream) : nullptr) return error;
    if (frame_.attributes.count != 1) throw std::invalid_argument("pyck takes one attribute");
    const Text formula = *static_cast<const Text*>(frame_.attributes.each[0]);
    const std::shared_ptr<const Job> job = find_job(formula, device.answer, memory_);

    // XLA reuses a GPU's scratch memory only for later work on the same stream.
    const std::size_t bytes = job->scratch_bytes ? job->scratch_bytes + kAlignment : 0;
    Scratch scratch{{sizeof scratch, nullptr}, frame_.context, bytes, 1, nullptr};
    if (bytes && !on_gpu_) scratch.data = ::operator new(bytes);
    if (Error* const error = bytes && on_gpu_ ? frame_.api->allocate(&scratch) : nullptr)
      return error;
    const auto release = [&](void* data) {
      if (!on_gpu_) return ::operator delete(data);
      UsedScratch used{{sizeof used, nullptr}, frame_.context, bytes, data};
      frame_.api->free(&used);
    };
    const std::unique_ptr<void, decltype(release)> owner(scratch.data, release);

    if (!job->large_results.empty() && bytes >= 2 * kHugePage) advise(scratch.data, bytes);
    for (const auto& [position, size] : job->large_results) advise(memory_[position], size);
    for (const std::int64_t start : job->starts)
      memory_.push_back(align(scratch.data, kAlignment) + start);
    const pyck_queue queue{job->device, *thread_count, stream.answer, nullptr, nullptr};
    for (const Job::Step& step : job->steps) run_step(*job->backend, step, queue);
    return nullptr;
  }

  static std::shared_ptr<const Job> find_job(Text formula, std::int32_t device,
                                             const std::vector<void*>& buffers) {
    const std::size_t alignment = device == kHost ? sizeof(ScalarValue) : kMaxAlignment;
    std::string key(formula.data, formula.size);
    key += std::to_string(device);
    for (const void* address : buffers)
      key += static_cast<char>(reinterpret_cast<std::uintptr_t>(address) % alignment);
    {
      const std::lock_guard lock(jobs().mutex);
      if (const auto found = jobs().by_key.find(key); found != jobs().by_key.end())
        return found->second;
    }
    const auto job = std::make_shared<Job>();
    std::string failure;
    planner(formula, device != kHost, buffers, *job, failure);
    if (!failure.empty()) throw std::runtime_error(failure);
    const std::lock_guard lock(jobs().mutex);
    jobs().bytes += job->held_bytes + key.size();
    if (jobs().bytes > kMostBytes) jobs().by_key.clear(), jobs().bytes = job->held_bytes;
    return jobs().by_key[std::move(key)] = job;
  }

  void run_step(const pyck_backend& backend, const Job::Step& step, const pyck_queue& queue) const {
    const auto require = [&](pyck_status status) {
      if (status == PYCK_OUT_OF_MEMORY) throw std::bad_alloc();
      if (status != PYCK_OK) throw std::runtime_error(backend.last_error());
    };
    std::vector<void*> addresses;
    for (const std::int32_t position : step.arrays) addresses.push_back(memory_[position]);
    addresses.push_back(memory_.back());
    require(step.plan->run(addresses.data(), step.scalars.data(), queue));
    if (step.extremes < 0) return;

    char copied[16];
    const char* extremes = static_cast<const char*>(memory_[step.extremes]);
    if (on_gpu_) {
      require(backend.runtime->transfer(queue.device, extremes, copied, 2 * step.index_bytes,
                                        queue.stream));
      extremes = copied;
    }
    for (int k = 0; k < 2; ++k) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, extremes + k * step.index_bytes, step.index_bytes);
      const int spare = step.is_signed ? 64 - 8 * step.index_bytes : 0;
      const std::int64_t index = static_cast<std::int64_t>(bits << spare) >> spare;
      if ((step.is_signed ? -step.length : 0) <= index && index < step.length) continue;
      throw std::out_of_range("index " +
                              (step.is_signed ? std::to_string(index) : std::to_string(bits)) +
                              " is out of bounds for axis " + std::to_string(step.axis) +
                              " with size " + std::to_string(step.length));
    }
  }

  static char* align(void* data, std::uintptr_t unit) {
    return reinterpret_cast<char*>((reinterpret_cast<std::uintptr_t>(data) + unit - 1) &
                                   ~(unit - 1));
  }

  static void advise(void* data, std::size_t bytes) {
    madvise(align(data, kHugePage), (bytes / kHugePage - 1) * kHugePage, MADV_HUGEPAGE);
  }

  const Frame& frame_;
  const bool on_gpu_;
  std::vector<void*> memory_;
};

}  // namespace pyck::xla

// Runs a kernel's blocks one after another on the calling host thread. Each thread of a block is a
// fiber, which gives way to the next at a barrier or a lane exchange.
#pragma once

#include <ucontext.h>

#include <cstring>
#include <memory>
#include <stdexcept>
#include <vector>

#include "ck/platform/thread.hpp"

namespace ck::platform {

class EmulatedGrid final : HostBlock {
 public:
  /// Calls `body()` once as each thread of each block.
  /// Throws std::runtime_error if some threads wait for others that can never arrive.
  template <typename Body>
  static void Run(index_t grid_size, index_t block_size, size_t shared_bytes, const Body& body) {
    EmulatedGrid grid(block_size, shared_bytes, &body,
                      [](const void* erased) { (*static_cast<const Body*>(erased))(); });
    host_thread = {0, 0, block_size, grid_size, grid.shared_memory_.data(), &grid};
    for (index_t block = 0; block < grid_size; ++block) grid.RunBlock(block);
  }

 private:
  static constexpr size_t kStackBytes = 128 * 1024;

  struct Barrier {
    index_t members = 0;  // threads that have not returned
    index_t arrived = 0;
    uint64_t generation = 0;
  };

  struct Fiber {
    ucontext_t context;
    std::unique_ptr<char[]> stack{new char[kStackBytes]};
    index_t thread_id = 0;
    const Barrier* waits_on = nullptr;  // null once the fiber has run out of threads
    uint64_t generation = 0;
  };

  struct alignas(16) SharedChunk {
    char bytes[16];
  };

  EmulatedGrid(index_t block_size, size_t shared_bytes, const void* body, void (*call)(const void*))
      : block_size_(block_size),
        body_(body),
        call_(call),
        shared_memory_((shared_bytes + 15) / 16),
        warps_((block_size + kLanesPerWarp - 1) / kLanesPerWarp),
        offered_(warps_.size() * kLanesPerWarp) {}

  ~EmulatedGrid() { host_thread = caller_; }

  void RunBlock(index_t block) {
    host_thread.block_id = block;
    // A kernel must not count on what shared memory holds at first.
    for (SharedChunk& chunk : shared_memory_) std::memset(chunk.bytes, 0xa5, sizeof chunk);
    block_.members = block_size_;
    for (index_t thread = 0; thread < block_size_; ++thread) WarpOf(thread).members += 1;

    size_t started = 0;
    for (next_thread_ = 0; next_thread_ < block_size_;) Start(started++);
    while (block_.members > 0) {
      bool progress = false;
      for (size_t i = 0; i < started; ++i) {
        Fiber& fiber = *fibers_[i];
        if (!fiber.waits_on || fiber.waits_on->generation == fiber.generation) continue;
        progress = true;
        Resume(fiber);
      }
      if (!progress) throw std::runtime_error("the threads of a block wait at different barriers");
    }
  }

  void Start(size_t number) {
    if (number == fibers_.size()) fibers_.push_back(std::make_unique<Fiber>());
    current_ = fibers_[number].get();
    getcontext(&current_->context);
    current_->context.uc_stack.ss_sp = current_->stack.get();
    current_->context.uc_stack.ss_size = kStackBytes;
    current_->context.uc_link = &scheduler_;
    makecontext(&current_->context, &RunThreads, 0);
    Resume(*current_);
  }

  void Resume(Fiber& fiber) {
    current_ = &fiber;
    fiber.waits_on = nullptr;
    host_thread.thread_id = fiber.thread_id;
    swapcontext(&scheduler_, &fiber.context);
  }

  // A thread that returns hands its fiber to the next, so a kernel that never waits needs just one.
  static void RunThreads() noexcept {
    auto& grid = *static_cast<EmulatedGrid*>(host_thread.block);
    Fiber& fiber = *grid.current_;
    while (grid.next_thread_ < grid.block_size_) {
      host_thread.thread_id = fiber.thread_id = grid.next_thread_++;
      grid.call_(grid.body_);
      Leave(grid.block_);
      Leave(grid.WarpOf(fiber.thread_id));
    }
  }

  static void OpenIfFull(Barrier& barrier) {
    if (barrier.arrived < barrier.members) return;
    barrier.arrived = 0;
    barrier.generation += 1;
  }

  static void Leave(Barrier& barrier) {
    barrier.members -= 1;
    OpenIfFull(barrier);
  }

  void Wait(Barrier& barrier) {
    current_->waits_on = &barrier;
    current_->generation = barrier.generation;
    barrier.arrived += 1;
    OpenIfFull(barrier);
    swapcontext(&current_->context, &scheduler_);
  }

  Barrier& WarpOf(index_t thread) { return warps_[thread / kLanesPerWarp]; }

  void Synchronise() override { Wait(block_); }

  uint32_t Exchange(uint32_t value, index_t source_lane) override {
    const index_t thread = host_thread.thread_id;
    offered_[thread] = value;
    Wait(WarpOf(thread));
    value = offered_[thread - thread % kLanesPerWarp + source_lane % kLanesPerWarp];
    Wait(WarpOf(thread));
    return value;
  }

  const HostThread caller_ = host_thread;
  const index_t block_size_;
  const void* const body_;
  void (*const call_)(const void*);
  std::vector<SharedChunk> shared_memory_;
  Barrier block_;
  std::vector<Barrier> warps_;
  std::vector<uint32_t> offered_;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  ucontext_t scheduler_;
  Fiber* current_ = nullptr;
  index_t next_thread_ = 0;
};

}  // namespace ck::platform

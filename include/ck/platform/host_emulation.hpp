// Runs a kernel's blocks one after another on the calling host thread. Each thread of a block is a
// fiber, which gives way to the next at a barrier or a lane exchange.
#pragma once

#include <cstring>
#include <memory>
#include <stdexcept>
#include <vector>

#include "ck/platform/host_context.hpp"
#include "ck/platform/thread.hpp"

namespace ck::platform {

class EmulatedGrid final : HostBlock {
 public:
  /// If set, this thread calls it before each block. It may throw, or run another grid.
  static inline thread_local void (*before_block)() = nullptr;

  /// Calls `body()` once as each thread of each block.
  /// Throws std::runtime_error if some threads wait for others that can never arrive.
  template <typename Body>
  static void Run(dim3 grid_size, dim3 block_size, size_t shared_bytes, const Body& body) {
    EmulatedGrid grid(block_size, shared_bytes, &body,
                      [](const void* erased) { (*static_cast<const Body*>(erased))(); });
    host_thread = {{}, {}, block_size, grid_size, grid.shared_memory_.data(), &grid};
    // Fibers are dear to make, so they serve launch after launch, unless one is left waiting.
    static thread_local std::vector<std::unique_ptr<Fiber>> idle_fibers;
    grid.fibers_.swap(idle_fibers);
    for (unsigned z = 0; z < grid_size.z; ++z) {
      for (unsigned y = 0; y < grid_size.y; ++y) {
        for (unsigned x = 0; x < grid_size.x; ++x) grid.RunBlock({x, y, z});
      }
    }
    grid.fibers_.swap(idle_fibers);
  }

 private:
  struct Barrier {
    index_t members = 0;  // threads that have not returned
    index_t arrived = 0;
    uint64_t generation = 0;
  };

  struct Fiber {
    HostContext context{&RunThreads};
    index_t thread_id = 0;
    const Barrier* waits_on = nullptr;  // null once the fiber has run out of threads
    uint64_t generation = 0;
  };

  struct alignas(16) SharedChunk {
    char bytes[16];
  };

  EmulatedGrid(dim3 block_size, size_t shared_bytes, const void* body, void (*call)(const void*))
      : block_size_(block_size.x * block_size.y * block_size.z),
        body_(body),
        call_(call),
        shared_memory_((shared_bytes + 15) / 16),
        warps_((block_size_ + kLanesPerWarp - 1) / kLanesPerWarp),
        offered_(warps_.size() * kLanesPerWarp) {
    for (unsigned thread = 0; thread < static_cast<unsigned>(block_size_); ++thread) {
      const unsigned row = thread / block_size.x;
      thread_ids_.emplace_back(thread % block_size.x, row % block_size.y, row / block_size.y);
    }
  }

  ~EmulatedGrid() { host_thread = caller_; }

  void RunBlock(dim3 block) {
    if (before_block) before_block();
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
    Resume(*fibers_[number]);
  }

  void Resume(Fiber& fiber) {
    current_ = &fiber;
    fiber.waits_on = nullptr;
    scheduler_.SwitchTo(fiber.context);
  }

  // A thread that returns hands its fiber to the next, so a kernel that never waits needs just one.
  static void RunThreads() noexcept {
    for (;;) {
      auto& grid = *static_cast<EmulatedGrid*>(host_thread.block);
      Fiber& fiber = *grid.current_;
      while (grid.next_thread_ < grid.block_size_) {
        fiber.thread_id = grid.next_thread_++;
        host_thread.thread_id = grid.thread_ids_[fiber.thread_id];
        grid.call_(grid.body_);
        Leave(grid.block_);
        Leave(grid.WarpOf(fiber.thread_id));
      }
      fiber.context.SwitchTo(grid.scheduler_);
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
    current_->context.SwitchTo(scheduler_);
    host_thread.thread_id = thread_ids_[current_->thread_id];
  }

  Barrier& WarpOf(index_t thread) { return warps_[thread / kLanesPerWarp]; }

  void Synchronise() override { Wait(block_); }

  uint32_t Exchange(uint32_t value, index_t source_lane) override {
    const index_t thread = current_->thread_id;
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
  std::vector<dim3> thread_ids_;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  HostContext scheduler_;
  Fiber* current_ = nullptr;
  index_t next_thread_ = 0;
};

}  // namespace ck::platform

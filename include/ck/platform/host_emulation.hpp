// Runs a kernel's blocks on the host. A block's threads run as a plain loop, on the caller's stack.
// Only when one of them waits, at a barrier or a lane exchange, do the rest become fibers.
#pragma once

#include <cstring>
#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

#include "ck/platform/host_context.hpp"
#include "ck/platform/thread.hpp"

namespace ck::platform {

/// Runs the blocks from one row-major number up to another.
using BlockRange = std::function<void(uint64_t first, uint64_t end)>;

/// If set, this thread's launches go through it. It must run each of the blocks once, on any
/// threads, or throw.
inline thread_local void (*share_blocks)(uint64_t count, const BlockRange& run) = nullptr;

class EmulatedGrid final : HostBlock {
 public:
  /// Calls `body()` once as each thread of each block.
  /// Throws std::runtime_error if some threads wait for others that can never arrive.
  template <typename Body>
  CK_INLINE_LAUNCH static void Run(dim3 grid_size, dim3 block_size, size_t shared_bytes,
                                   const Body body) {
    const uint64_t count = uint64_t{grid_size.x} * grid_size.y * grid_size.z;
    if (!share_blocks) return RunBlocks(grid_size, block_size, shared_bytes, body, 0, count);
    const auto run = [=](uint64_t first, uint64_t end) {
      RunBlocks(grid_size, block_size, shared_bytes, body, first, end);
    };
    share_blocks(count, std::cref(run));
  }

 private:
  struct Barrier {
    index_t members = 0;  // threads that have not returned
    index_t arrived = 0;
    uint64_t generation = 0;
  };

  struct Waiter {
    bool MayGoOn() const { return waits_on && waits_on->generation != generation; }

    index_t thread_id = 0;
    const Barrier* waits_on = nullptr;  // null once a fiber has run out of threads
    uint64_t generation = 0;
  };

  struct Fiber : Waiter {
    HostContext context{&RunThreads};
  };

  /// What a block needs once a thread has waited. The thread that waited first stays on the
  /// caller's stack, and runs the fibers whenever it waits.
  struct Waiting {
    Barrier block;
    std::vector<Barrier> warps;
    std::vector<uint32_t> offered;
    std::vector<dim3> thread_ids;
    std::vector<std::unique_ptr<Fiber>> fibers;
    size_t started = 0;  // of the fibers
    index_t next_thread = 0;
    Waiter first;
    HostContext callers_context;
    Fiber* running = nullptr;
  };

  struct alignas(16) SharedChunk {
    char bytes[16];
  };

  template <typename Body>
  CK_INLINE_LAUNCH static void RunBlocks(dim3 grid_size, dim3 block_size, size_t shared_bytes,
                                         const Body body, uint64_t first, uint64_t end) {
    const Body for_fibers = body;  // Nothing has the address of `body`, which can be in registers.
    EmulatedGrid grid(grid_size, block_size, shared_bytes, &for_fibers,
                      [](const void* erased) { (*static_cast<const Body*>(erased))(); });
    const uint64_t row = first / grid_size.x;
    dim3 block(first % grid_size.x, row % grid_size.y, row / grid_size.y);
    for (uint64_t number = first; number < end; ++number) {
      grid.StartBlock(block);
      LoopOverThreads(block_size, body);
      if (grid.has_waited_) grid.FinishBlock();
      if (++block.x < grid_size.x) continue;
      block.x = 0;
      if (++block.y == grid_size.y) block = {0, 0, block.z + 1};
    }
  }

  template <typename Body>
  CK_INLINE_LAUNCH static void LoopOverThreads(dim3 block_size, const Body& body) {
    for (unsigned z = 0; z < block_size.z; ++z) {
      for (unsigned y = 0; y < block_size.y; ++y) {
        on_host::threadIdx.y = y;
        on_host::threadIdx.z = z;
        host_thread.is_loop_over = false;
        for (int x = 0; x < static_cast<int>(block_size.x); ++x) {
          on_host::threadIdx.x = x;
          body();
          if (host_thread.is_loop_over) return;
        }
      }
    }
  }

  EmulatedGrid(dim3 grid_size, dim3 block_size, size_t shared_bytes, const void* body,
               void (*call)(const void*))
      : body_(body), call_(call), shared_memory_((shared_bytes + 15) / 16) {
    host_thread = {shared_memory_.data(), this};
    on_host::gridDim = grid_size;
    on_host::blockDim = block_size;
  }

  ~EmulatedGrid() {
    // Fibers are dear to make, so they serve launch after launch, unless one is left waiting.
    if (waiting_ && !has_waited_) IdleFibers().swap(waiting_->fibers);
    host_thread = caller_;
    on_host::threadIdx = callers_numbers_[0];
    on_host::blockIdx = callers_numbers_[1];
    on_host::blockDim = callers_numbers_[2];
    on_host::gridDim = callers_numbers_[3];
  }

  static std::vector<std::unique_ptr<Fiber>>& IdleFibers() {
    static thread_local std::vector<std::unique_ptr<Fiber>> fibers;
    return fibers;
  }

  void StartBlock(dim3 block) {
    on_host::blockIdx = block;
    // A kernel must not count on what shared memory holds at first.
    for (SharedChunk& chunk : shared_memory_) std::memset(chunk.bytes, 0xa5, sizeof chunk);
  }

  /// The calling thread's record. At a block's first wait, the threads before it have returned.
  Waiter& Join() {
    if (has_waited_) return waiting_->running ? *waiting_->running : waiting_->first;
    const dim3 size = on_host::blockDim, id = on_host::threadIdx;
    if (!waiting_) PrepareToWait(size);
    has_waited_ = host_thread.is_loop_over = true;
    Waiting& state = *waiting_;
    state.first.thread_id = (id.z * size.y + id.y) * size.x + id.x;
    state.next_thread = state.first.thread_id + 1;
    state.started = 0;
    for (index_t thread = state.first.thread_id; thread < ThreadCount(); ++thread) {
      state.block.members += 1;
      WarpOf(thread).members += 1;
    }
    return state.first;
  }

  void PrepareToWait(dim3 size) {
    auto state = std::make_unique<Waiting>();
    for (unsigned thread = 0; thread < size.x * size.y * size.z; ++thread) {
      const unsigned row = thread / size.x;
      state->thread_ids.emplace_back(thread % size.x, row % size.y, row / size.y);
    }
    state->warps.resize((state->thread_ids.size() + kLanesPerWarp - 1) / kLanesPerWarp);
    state->offered.resize(state->warps.size() * kLanesPerWarp);
    state->fibers.swap(IdleFibers());
    waiting_ = std::move(state);
  }

  [[gnu::noinline]] void FinishBlock() {
    Leave(waiting_->first.thread_id);
    RunFibersUntil([&] { return waiting_->block.members == 0; });
    has_waited_ = false;
  }

  template <typename Condition>
  void RunFibersUntil(Condition is_done) {
    Waiting& state = *waiting_;
    while (state.next_thread < ThreadCount()) {
      if (state.started == state.fibers.size()) state.fibers.push_back(std::make_unique<Fiber>());
      Resume(*state.fibers[state.started++]);
    }
    while (!is_done()) {
      bool progress = false;
      for (size_t i = 0; i < state.started; ++i) {
        if (!state.fibers[i]->MayGoOn()) continue;
        progress = true;
        Resume(*state.fibers[i]);
      }
      if (!progress) throw std::runtime_error("the threads of a block wait at different barriers");
    }
  }

  void Resume(Fiber& fiber) {
    waiting_->running = &fiber;
    fiber.waits_on = nullptr;
    waiting_->callers_context.SwitchTo(fiber.context);
    waiting_->running = nullptr;
  }

  // A thread that returns hands its fiber to the next.
  static void RunThreads() noexcept {
    for (;;) {
      auto& grid = *static_cast<EmulatedGrid*>(host_thread.block);
      Waiting& state = *grid.waiting_;
      Fiber& fiber = *state.running;
      while (state.next_thread < grid.ThreadCount()) {
        fiber.thread_id = state.next_thread++;
        on_host::threadIdx = state.thread_ids[fiber.thread_id];
        grid.call_(grid.body_);
        grid.Leave(fiber.thread_id);
      }
      fiber.context.SwitchTo(state.callers_context);
    }
  }

  static void OpenIfFull(Barrier& barrier) {
    if (barrier.arrived < barrier.members) return;
    barrier.arrived = 0;
    barrier.generation += 1;
  }

  void Leave(index_t thread) {
    for (Barrier* barrier : {&waiting_->block, &WarpOf(thread)}) {
      barrier->members -= 1;
      OpenIfFull(*barrier);
    }
  }

  void Wait(Waiter& self, Barrier& barrier) {
    self.waits_on = &barrier;
    self.generation = barrier.generation;
    barrier.arrived += 1;
    OpenIfFull(barrier);
    if (Fiber* fiber = waiting_->running) {
      fiber->context.SwitchTo(waiting_->callers_context);
    } else {
      RunFibersUntil([&] { return self.MayGoOn(); });
    }
    on_host::threadIdx = waiting_->thread_ids[self.thread_id];
  }

  index_t ThreadCount() const { return static_cast<index_t>(waiting_->thread_ids.size()); }
  Barrier& WarpOf(index_t thread) { return waiting_->warps[thread / kLanesPerWarp]; }

  [[gnu::noinline]] void Synchronise() override {
    Waiter& self = Join();
    Wait(self, waiting_->block);
  }

  [[gnu::noinline]] uint32_t Exchange(uint32_t value, index_t source_lane) override {
    Waiter& self = Join();
    const index_t thread = self.thread_id;
    waiting_->offered[thread] = value;
    Wait(self, WarpOf(thread));
    value = waiting_->offered[thread - thread % kLanesPerWarp + source_lane % kLanesPerWarp];
    Wait(self, WarpOf(thread));
    return value;
  }

  const HostThread caller_ = host_thread;
  const dim3 callers_numbers_[4] = {on_host::threadIdx, on_host::blockIdx, on_host::blockDim,
                                    on_host::gridDim};
  const void* const body_;
  void (*const call_)(const void*);
  std::vector<SharedChunk> shared_memory_;
  std::unique_ptr<Waiting> waiting_;
  bool has_waited_ = false;  // in this block
};

}  // namespace ck::platform

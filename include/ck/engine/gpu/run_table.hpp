// A block's list of runs: stretches of global memory of equal length, each with a place in shared
// memory.
#pragma once

#include "ck/engine/descriptors/strided_digits.hpp"
#include "ck/platform/memory.hpp"
#include "ck/platform/registers.hpp"
#include "ck/utility/thread_group.hpp"

namespace ck {

/// A tile takes at most this much shared memory, so that 16 bits address it.
inline constexpr index_t kMaxLdsTileBytes = 1 << 16;

/// Maps a run's number to its offsets, in bytes, from the tile's start in global memory and in
/// shared memory.
using RunStarts = StridedDigits<2, 12, index_t, long_index_t, DigitSteps::Single>;

/// Thread t works on run t / threads_per_run, and on every runs_per_pass-th after it.
struct RunSharing {
  CK_HOST_DEVICE static constexpr RunSharing Among(index_t threads, index_t threads_per_run) {
    return {Divisor<index_t>(threads_per_run), threads / threads_per_run};
  }

  /// Which of a run's threads the caller is.
  CK_HOST_DEVICE index_t GetPlaceInRun() const {
    const index_t thread = get_thread_local_1d_id();
    return thread - threads_per_run.Divide(thread) * threads_per_run.value;
  }

  Divisor<index_t> threads_per_run;
  index_t runs_per_pass = 0;
};

/// Spreads a tile over the banks of shared memory: each byte moves within its 128, by an XOR with
/// higher bits of its offset. Requires: mask < 128, and 1 <= shift <= 9.
struct LdsSwizzle {
  CK_HOST_DEVICE constexpr uint32_t operator()(uint32_t offset) const {
    return offset ^ (offset >> shift & mask);
  }

  /// The same for two 16-bit offsets in one word.
  CK_HOST_DEVICE constexpr LdsSwizzle ForPairs() const { return {shift, mask * 0x10001}; }

  uint32_t shift = 1;
  uint32_t mask = 0;
};

/// Where each run starts, worked out once for a block and kept in its shared memory.
class RunTable {
 public:
  /// One load fetches it. Each transfer chooses the units of `global`, and what else `lds` holds.
  struct alignas(8) Start {
    uint32_t global;
    uint32_t lds;
  };

  CK_HOST_DEVICE static constexpr index_t GetLdsBytes(index_t runs) { return runs * sizeof(Start); }

  CK_HOST_DEVICE RunTable(char* lds, index_t runs)
      : starts_(reinterpret_cast<Start*>(lds)), runs_(runs) {}

  /// Every thread of the block calls it, and they pass a barrier before any reads the table.
  template <typename StartOf>
  CK_HOST_DEVICE void Fill(StartOf start_of) const {
    CK_UNROLL(1)
    for (index_t run = get_thread_local_1d_id(); run < runs_; run += get_block_size()) {
      starts_[run] = start_of(run);
    }
  }

  /// Calls `f(start)` for each run that the calling thread works on.
  template <typename F>
  CK_HOST_DEVICE void ForEachOwn(const RunSharing& sharing, F f) const {
    constexpr index_t kBatch = 4;
    const index_t step = sharing.runs_per_pass;
    index_t run = sharing.threads_per_run.Divide(get_thread_local_1d_id());
    if (run >= step) return;
    CK_UNROLL(1)
    for (; run < runs_ - (kBatch - 1) * step; run += kBatch * step) {
      Start starts[kBatch];
      static_for<0, kBatch, 1>{}([&](auto i) { starts[i] = At(run + i * step); });
      static_for<0, kBatch, 1>{}([&](auto i) { f(starts[i]); });
    }
    CK_UNROLL(1)
    for (; run < runs_; run += step) f(At(run));
  }

 private:
  CK_HOST_DEVICE Start At(index_t run) const { return platform::load<Start>(starts_ + run); }

  Start* starts_;
  index_t runs_;
};

}  // namespace ck

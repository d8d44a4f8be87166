// One side of a tile, seen as runs: stretches of global memory of equal length.
#pragma once

#include "ck/platform/memory.hpp"
#include "ck/platform/registers.hpp"
#include "ck/tensor_description/strided_digits.hpp"
#include "ck/utility/thread_group.hpp"

namespace ck {

/// A tile takes at most this much shared memory, so that 16 bits address it.
inline constexpr index_t kMaxLdsTileBytes = 1 << 16;

struct TileRuns {
  /// Maps a run's number to its offsets, in bytes, from the tile's start in global memory and in
  /// shared memory.
  StridedDigits<2, 12, index_t, long_index_t> starts;
  index_t bytes = 0;
  /// Thread t works on run t / threads_per_run, and on every runs_per_pass-th after it.
  Divisor<index_t> threads_per_run;
  index_t runs_per_pass = 0;
};

/// The starts of a tile's runs, worked out once for a block and kept in its shared memory.
class RunTable {
 public:
  /// 48 bits of global offset and 16 of shared, so that one load fetches both.
  struct alignas(8) Start {
    CK_HOST_DEVICE long_index_t Global() const {
      return static_cast<long_index_t>(uint64_t{high_and_lds >> 16} << 32 | low);
    }
    CK_HOST_DEVICE uint32_t Lds() const { return high_and_lds & 0xffff; }

    uint32_t low;
    uint32_t high_and_lds;
  };

  CK_HOST_DEVICE static constexpr index_t GetLdsBytes(const TileRuns& runs) {
    return runs.starts.GetSize() * sizeof(Start);
  }

  /// Every thread of the block constructs it, and they pass a barrier before any uses it.
  CK_HOST_DEVICE RunTable(const TileRuns& runs, char* lds)
      : starts_(reinterpret_cast<Start*>(lds)),
        count_(runs.starts.GetSize()),
        runs_per_pass_(runs.runs_per_pass) {
    const index_t thread = get_thread_local_1d_id();
    const index_t first = runs.threads_per_run.Divide(thread);
    place_in_run_ = platform::computed_once(thread - first * runs.threads_per_run.value);
    first_run_ = platform::computed_once(first < runs_per_pass_ ? first : count_);

    CK_UNROLL(1)
    for (index_t run = thread; run < count_; run += get_block_size()) {
      const auto start = runs.starts(run);
      const auto global = static_cast<uint64_t>(start[Number<0>{}]);
      starts_[run] = {static_cast<uint32_t>(global),
                      static_cast<uint32_t>(global >> 32 << 16 | start[Number<1>{}])};
    }
  }

  /// Which of a run's threads the caller is.
  CK_HOST_DEVICE index_t GetPlaceInRun() const { return place_in_run_; }

  /// Calls `f(start)` for the runs `first`, `first + step`, ...
  template <typename F>
  CK_HOST_DEVICE void ForEach(index_t first, index_t step, F f) const {
    constexpr index_t kBatch = 4;
    index_t run = first;
    CK_UNROLL(1)
    for (; run < count_ - (kBatch - 1) * step; run += kBatch * step) {
      Start starts[kBatch];
      static_for<0, kBatch, 1>{}([&](auto i) { starts[i] = At(run + i * step); });
      static_for<0, kBatch, 1>{}([&](auto i) { f(starts[i]); });
    }
    CK_UNROLL(1)
    for (; run < count_; run += step) f(At(run));
  }

  /// Calls `f(start)` for each run that the calling thread works on.
  template <typename F>
  CK_HOST_DEVICE void ForEachOwn(F f) const {
    ForEach(first_run_, runs_per_pass_, f);
  }

 private:
  CK_HOST_DEVICE Start At(index_t run) const { return platform::load<Start>(starts_ + run); }

  Start* starts_;
  index_t count_;
  index_t runs_per_pass_;
  index_t first_run_;
  index_t place_in_run_;
};

}  // namespace ck

// Runs a job's tiles on the pool's threads, and lets the caller interrupt a long job.
#pragma once

#include <new>
#include <optional>

#include "backends/cpu/scratch.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "backends/cpu/tile_shares.hpp"
#include "backends/watch.hpp"

namespace pyck::cpu {

inline Scratch& callers_scratch() {
  thread_local Scratch scratch;
  return scratch;
}

/// Has up to `seats` threads each call `work(scratch, next_tiles)`, and share the tiles among them
/// in pieces of `piece`.
///
/// When `watch` is due, `next_tiles` runs dry on every thread. So the watch is asked while no
/// thread is at work and no scratch is in use, and may itself run a job or fork. Then `work` is
/// called again for the tiles that are left, or Interrupted is thrown.
template <typename Work>
void share_tiles(int tiles, int piece, int seats, std::size_t scratch_bytes, pyck_watch* watch,
                 Work work) {
  std::optional<TileShares> shares;
  if (seats > 1) shares.emplace(tiles, piece, seats);
  int given_out = 0;  // if there are no shares
  std::atomic<bool> paused = false;
  std::int64_t deadline = 0;

  auto take_seat = [&](int seat, char* scratch) {
    work(scratch, [&](int& begin, int& end) {
      // Each thread looks for itself: with more threads than cores, the caller seldom runs.
      if (watch && milliseconds_now() >= deadline) {
        paused.store(true, std::memory_order_relaxed);
        return false;
      }
      if (shares) return shares->next(seat, begin, end);
      begin = given_out;
      end = given_out += watch ? std::min(piece, tiles - begin) : tiles - begin;
      return begin != end;
    });
  };
  const auto erased_seat = [](void* erased, int seat, char* scratch) noexcept {
    (*static_cast<decltype(take_seat)*>(erased))(seat, scratch);
  };

  for (;;) {
    char* const scratch = callers_scratch().reserve(scratch_bytes);
    if (!scratch) throw std::bad_alloc();
    if (watch) deadline = deadline_of(*watch);
    if (shares) {
      run_with_helpers(seats, erased_seat, &take_seat, scratch, scratch_bytes);
    } else {
      take_seat(0, scratch);
    }
    if (!paused.load(std::memory_order_relaxed)) return;
    ask(*watch);
    paused.store(false, std::memory_order_relaxed);
  }
}

}  // namespace pyck::cpu

// Lets the caller interrupt a long job on the host.
#pragma once

#include <time.h>

#include <cstdint>

#include "backends/status.hpp"

namespace pyck {

/// Long enough to hide the pause, in which the caller may have to wait for Python's lock.
inline constexpr std::int64_t kWatchPeriodMilliseconds = 200;

/// The first call for a watch starts its period.
inline bool is_due(pyck_watch& watch) noexcept {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  const std::int64_t now = std::int64_t{time.tv_sec} * 1000 + time.tv_nsec / 1'000'000;
  if (watch.due == 0) watch.due = now + kWatchPeriodMilliseconds;
  return now >= watch.due;
}

/// Throws Interrupted if the job is to stop.
inline void ask(pyck_watch& watch) {
  if (watch.interrupted() != 0) throw Interrupted();
  watch.due = 0;
}

}  // namespace pyck

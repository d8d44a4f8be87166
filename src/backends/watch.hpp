// Lets the caller interrupt a long job on the host.
#pragma once

#include <time.h>

#include <cstdint>

#include "backends/status.hpp"

namespace pyck {

/// Long enough to hide the pause, in which the caller may have to wait for Python's lock.
inline constexpr std::int64_t kWatchPeriodMilliseconds = 200;

inline std::int64_t milliseconds_now() noexcept {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::int64_t{time.tv_sec} * 1000 + time.tv_nsec / 1'000'000;
}

/// When the watch is next to be asked. The first call for a watch starts its period.
inline std::int64_t deadline_of(pyck_watch& watch) noexcept {
  if (watch.due == 0) watch.due = milliseconds_now() + kWatchPeriodMilliseconds;
  return watch.due;
}

/// Throws Interrupted if the job is to stop.
inline void ask(pyck_watch& watch) {
  if (watch.interrupted() != 0) throw Interrupted();
  set_standard_float_mode();  // A signal handler may have changed it.
  watch.due = 0;
}

}  // namespace pyck

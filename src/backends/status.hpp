// Turns the exceptions of a back end into the statuses of its C table.
#pragma once

#include <cstdio>
#include <exception>
#include <new>

#include "backends/backend.h"
#include "backends/float_mode.hpp"

namespace pyck {

inline thread_local char last_error_text[512] = "";

inline const char* last_error() { return last_error_text; }

inline pyck_status fail(pyck_status status, const char* why) noexcept {
  std::snprintf(last_error_text, sizeof last_error_text, "%s", why);
  return status;
}

/// Thrown when a queue's watch stops the job.
struct Interrupted {};

/// Runs `body` in the standard floating-point mode. std::bad_alloc and its subclasses become
/// PYCK_OUT_OF_MEMORY.
template <typename Body>
pyck_status guarded(Body&& body) noexcept {
  const StandardFloatMode mode;
  try {
    body();
    return PYCK_OK;
  } catch (Interrupted) {
    return fail(PYCK_INTERRUPTED, "interrupted");
  } catch (const std::bad_alloc& error) {
    return fail(PYCK_OUT_OF_MEMORY, error.what());
  } catch (const std::exception& error) {
    return fail(PYCK_FAILED, error.what());
  }
}

}  // namespace pyck

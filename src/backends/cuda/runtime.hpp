// What the CUDA launcher needs of a runtime. Link runtime.cpp, or runtime_emulation.cpp.
#pragma once

#include <cstdint>

#include "backends/backend.h"
#include "backends/device_runtime.h"

namespace pyck {

extern const pyck_device_runtime device_runtime;

/// Every kernel here awaits earlier ones, so its launch may overlap their end.
inline constexpr bool kStartsEarly = true;

/// Throws std::runtime_error if there is no such device.
pyck_machine describe_device(std::int32_t device);

/// Makes `device` current on this thread, and restores what was current before, which may be
/// nothing. It never creates a context on another device. Throws std::runtime_error.
class DeviceScope {
 public:
  explicit DeviceScope(std::int32_t device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  // The emulation has nothing to restore.
  [[maybe_unused]] void* previous_context_ = nullptr;
  [[maybe_unused]] bool switched_ = false;
};

}  // namespace pyck

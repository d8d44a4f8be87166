// HIP's memory calls, on the memory that pyck's kernels address. Include hip_names.hpp instead.
#pragma once

#include "ck/platform/device_memory.hpp"

// The namespace keeps their symbols apart from those of a real HIP in the same program.
inline namespace pyck_hip {

using hipStream_t = ck::platform::stream_t;

enum hipError_t : int { hipSuccess = 0, hipErrorInvalidValue = 1, hipErrorOutOfMemory = 2 };

enum hipMemcpyKind {
  hipMemcpyHostToHost,
  hipMemcpyHostToDevice,
  hipMemcpyDeviceToHost,
  hipMemcpyDeviceToDevice,
  hipMemcpyDefault,
};

inline const char* hipGetErrorString(hipError_t status) {
  return ck::platform::describe(ck::platform::Status(status));
}

inline hipError_t hipGetLastError() { return hipError_t(ck::platform::take_last_error()); }
inline hipError_t hipDeviceSynchronize() { return hipError_t(ck::platform::synchronise_device()); }

template <typename T>
hipError_t hipMalloc(T** address, size_t bytes) {
  if (!address) return hipErrorInvalidValue;
  void* allocated = nullptr;
  const auto status = ck::platform::allocate_on_device(&allocated, bytes);
  *address = static_cast<T*>(allocated);
  return hipError_t(status);
}

inline hipError_t hipFree(void* address) {
  return hipError_t(ck::platform::free_on_device(address));
}

/// The addresses tell the direction, so the kind has no effect.
inline hipError_t hipMemcpy(void* dst, const void* src, size_t bytes, hipMemcpyKind) {
  return hipError_t(ck::platform::copy_with_device(dst, src, bytes));
}

inline hipError_t hipMemset(void* address, int byte, size_t bytes) {
  return hipError_t(ck::platform::fill_on_device(address, byte, bytes));
}

}  // namespace pyck_hip

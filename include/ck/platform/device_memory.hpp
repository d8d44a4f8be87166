// The memory that kernels address, for host code: the GPU's under nvcc, and the heap otherwise.
#pragma once

#include <cstring>
#include <new>

#include "ck/platform/launch.hpp"

namespace ck::platform {

/// Numbered as CUDA's errors are, any of which it may hold.
enum class Status : int { Success = 0, InvalidValue = 1, OutOfMemory = 2 };

#if defined(CK_CUDA_COMPILER)

inline const char* describe(Status status) { return cudaGetErrorString(cudaError_t(status)); }
inline Status take_last_error() { return Status(cudaGetLastError()); }
inline Status synchronise_device() { return Status(cudaDeviceSynchronize()); }

inline Status allocate_on_device(void** address, size_t bytes) {
  return Status(cudaMalloc(address, bytes));
}

inline Status free_on_device(void* address) { return Status(cudaFree(address)); }

/// Either side may be the host's. Follows the work on the default stream.
inline Status copy_with_device(void* dst, const void* src, size_t bytes) {
  return Status(cudaMemcpy(dst, src, bytes, cudaMemcpyDefault));
}

inline Status fill_on_device(void* address, int byte, size_t bytes) {
  return Status(cudaMemset(address, byte, bytes));
}

#else

inline constexpr std::align_val_t kDeviceAlignment{256};  // as a GPU's allocations have

inline const char* describe(Status status) {
  if (status == Status::Success) return "no error";
  return status == Status::OutOfMemory ? "out of memory" : "invalid argument";
}

inline Status take_last_error() { return Status::Success; }
inline Status synchronise_device() { return Status::Success; }

inline Status allocate_on_device(void** address, size_t bytes) {
  if (!address) return Status::InvalidValue;
  *address = nullptr;
  if (bytes == 0) return Status::Success;
  if (bytes <= PTRDIFF_MAX) *address = ::operator new(bytes, kDeviceAlignment, std::nothrow);
  return *address ? Status::Success : Status::OutOfMemory;
}

inline Status free_on_device(void* address) {
  ::operator delete(address, kDeviceAlignment);
  return Status::Success;
}

inline Status copy_with_device(void* dst, const void* src, size_t bytes) {
  if (bytes == 0) return Status::Success;
  if (!dst || !src) return Status::InvalidValue;
  std::memmove(dst, src, bytes);
  return Status::Success;
}

inline Status fill_on_device(void* address, int byte, size_t bytes) {
  if (bytes == 0) return Status::Success;
  if (!address) return Status::InvalidValue;
  std::memset(address, byte, bytes);
  return Status::Success;
}

#endif

}  // namespace ck::platform

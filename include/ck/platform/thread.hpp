// Thread and block numbers, the block barrier, shared memory and lane exchange.
// Outside a launch, host code is thread 0 of a grid of one thread.
#pragma once

#include "ck/platform/target.hpp"

namespace ck::platform {

#if !defined(__CUDACC_RTC__)
/// What emulated threads wait on. See host_emulation.hpp.
class HostBlock {
 public:
  virtual void Synchronise() = 0;
  virtual uint32_t Exchange(uint32_t value, index_t source_lane) = 0;

 protected:
  ~HostBlock() = default;
};

/// The block that the calling host thread is running.
struct HostThread {
  void* shared_memory = nullptr;
  HostBlock* block = nullptr;
  /// Set once the plain loop over the block's threads must start no more of them.
  bool is_loop_over = false;
};

inline thread_local HostThread host_thread;

/// Variables of their own, so that a compiler can keep them in registers through a loop.
namespace on_host {
inline thread_local dim3 threadIdx{0, 0, 0}, blockIdx{0, 0, 0}, blockDim, gridDim;
}  // namespace on_host
#endif

#if defined(CK_CUDA_DEVICE)
#define CK_ALONG(axis, name) (axis == 0 ? name.x : axis == 1 ? name.y : name.z)
#else
#define CK_ALONG(axis, name) \
  (axis == 0 ? on_host::name.x : axis == 1 ? on_host::name.y : on_host::name.z)
#endif

// Axes 0, 1 and 2 are x, y and z.
CK_HOST_DEVICE index_t thread_id(index_t axis = 0) { return CK_ALONG(axis, threadIdx); }
CK_HOST_DEVICE index_t block_id(index_t axis = 0) { return CK_ALONG(axis, blockIdx); }
CK_HOST_DEVICE index_t block_size(index_t axis = 0) { return CK_ALONG(axis, blockDim); }
CK_HOST_DEVICE index_t grid_size(index_t axis = 0) { return CK_ALONG(axis, gridDim); }

#undef CK_ALONG

#if defined(CK_NATIVE_HOST)
/// Called by a block's first thread that does the work of all: the others will not run.
inline void skip_other_threads() { host_thread.is_loop_over = true; }
#endif

/// Waits for every thread of the block, and makes their writes to shared memory visible.
CK_HOST_DEVICE void synchronise_block() {
#if defined(CK_CUDA_DEVICE)
  __syncthreads();
#else
  if (host_thread.block) host_thread.block->Synchronise();
#endif
}

/// In a launch that starts early, waits until the work queued before it is done and visible.
CK_HOST_DEVICE void await_earlier_kernels() {
#if defined(CK_CUDA_DEVICE) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Only code compiled for sm_90 or later can wait so, and a graph can hold that from CUDA 12.3 on.
CK_HOST_DEVICE constexpr bool can_start_early(int ptx_version, int driver_version) {
  return ptx_version >= 90 && driver_version >= 12030;
}

/// The shared memory that the launch asked for, aligned to 16 bytes.
CK_HOST_DEVICE char* dynamic_shared_memory() {
#if defined(CK_CUDA_DEVICE)
  extern __shared__ __align__(16) char ck_dynamic_shared_memory[];
  return ck_dynamic_shared_memory;
#else
  return static_cast<char*>(host_thread.shared_memory);
#endif
}

/// The `value` passed by lane `source_lane` of this warp, bit for bit. All 32 lanes must call it.
template <typename T>
CK_HOST_DEVICE T exchange_lanes(T value, index_t source_lane) {
  uint32_t words[(sizeof(T) + 3) / 4] = {};
  copy_bytes(words, &value, sizeof(T));
  for (uint32_t& word : words) {
#if defined(CK_CUDA_DEVICE)
    word = __shfl_sync(0xffffffffu, word, source_lane);
#else
    if (!host_thread.block) trap();
    word = host_thread.block->Exchange(word, source_lane);
#endif
  }
  copy_bytes(&value, words, sizeof(T));
  return value;
}

}  // namespace ck::platform

#if !defined(CK_CUDA_COMPILER) && !defined(__DEVICE_LAUNCH_PARAMETERS_H__)
// CUDA's own names for the numbers above, which kernels written for a GPU use.
using ck::platform::on_host::blockDim;
using ck::platform::on_host::blockIdx;
using ck::platform::on_host::gridDim;
using ck::platform::on_host::threadIdx;
#endif

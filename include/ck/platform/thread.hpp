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

/// The emulated thread that the calling host thread is running.
struct HostThread {
  index_t thread_id = 0;
  index_t block_id = 0;
  index_t block_size = 1;
  index_t grid_size = 1;
  void* shared_memory = nullptr;
  HostBlock* block = nullptr;
};

inline thread_local HostThread host_thread;
#endif

#if defined(CK_CUDA_DEVICE)
#define CK_DEVICE_OR_HOST(on_device, on_host) on_device
#else
#define CK_DEVICE_OR_HOST(on_device, on_host) host_thread.on_host
#endif

CK_HOST_DEVICE index_t thread_id() { return CK_DEVICE_OR_HOST(threadIdx.x, thread_id); }
CK_HOST_DEVICE index_t block_id() { return CK_DEVICE_OR_HOST(blockIdx.x, block_id); }
CK_HOST_DEVICE index_t block_size() { return CK_DEVICE_OR_HOST(blockDim.x, block_size); }
CK_HOST_DEVICE index_t grid_size() { return CK_DEVICE_OR_HOST(gridDim.x, grid_size); }

#undef CK_DEVICE_OR_HOST

/// Waits for every thread of the block, and makes their writes to shared memory visible.
CK_HOST_DEVICE void synchronise_block() {
#if defined(CK_CUDA_DEVICE)
  __syncthreads();
#else
  if (host_thread.block) host_thread.block->Synchronise();
#endif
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

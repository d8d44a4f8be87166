// The calling thread's place in a one-dimensional launch.
#pragma once

#include "ck/ck.hpp"
#include "ck/platform/thread.hpp"

namespace ck {

CK_HOST_DEVICE index_t get_thread_local_1d_id() { return platform::thread_id(); }
CK_HOST_DEVICE index_t get_block_1d_id() { return platform::block_id(); }
CK_HOST_DEVICE index_t get_block_size() { return platform::block_size(); }
CK_HOST_DEVICE index_t get_grid_size() { return platform::grid_size(); }

CK_HOST_DEVICE index_t get_thread_global_1d_id() {
  return get_block_1d_id() * get_block_size() + get_thread_local_1d_id();
}

/// The block barrier. It also makes writes to shared memory visible.
CK_HOST_DEVICE void block_sync_lds() { platform::synchronise_block(); }

template <index_t ThreadPerBlock>
struct ThisThreadBlock {
  CK_HOST_DEVICE static constexpr index_t GetNumOfThread() { return ThreadPerBlock; }
  CK_HOST_DEVICE static constexpr bool IsBelong() { return true; }
  CK_HOST_DEVICE static index_t GetThreadId() { return get_thread_local_1d_id(); }
};

}  // namespace ck

// The calling thread's place in a launch, along x, and the kinds of memory.
#pragma once

#include "ck/platform/thread.hpp"
#include "ck/utility/thread_group.hpp"
#include "ck_tile/core/config.hpp"

namespace ck_tile {

/// lds is a block's shared memory.
enum struct address_space_enum { generic, global, lds };

using ck::block_sync_lds;
using ck::get_block_size;
using ck::get_grid_size;

CK_HOST_DEVICE index_t get_thread_id() { return ck::platform::thread_id(); }
CK_HOST_DEVICE index_t get_block_id() { return ck::platform::block_id(); }

/// A wave is 64 consecutive threads on every target: two of CUDA's warps.
CK_HOST_DEVICE constexpr index_t get_warp_size() { return 64; }
CK_HOST_DEVICE index_t get_warp_id() { return get_thread_id() / get_warp_size(); }
CK_HOST_DEVICE index_t get_lane_id() { return get_thread_id() % get_warp_size(); }

}  // namespace ck_tile

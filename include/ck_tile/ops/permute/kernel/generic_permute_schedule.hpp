// A launch of GenericPermute's whole grid moves tiles, in place of one element to a thread.
#pragma once

#include "ck_tile/host/schedule.hpp"

#if defined(CK_NATIVE_HOST)
#include "ck_tile/ops/permute/kernel/host_permute.hpp"
#else
#include "ck_tile/ops/permute/kernel/lds_permute.hpp"
#endif

namespace ck_tile {

template <typename Problem>
struct GenericPermute;

namespace detail {

template <typename Problem>
struct Schedule<GenericPermute<Problem>> {
  using Kernel = GenericPermute<Problem>;
  using T = typename Kernel::DataType;
  static constexpr index_t kRank = Kernel::kMaxRanks;

  static constexpr bool kExists = sizeof(T) <= 16;

  static bool Launch(dim3 grid, dim3 block, ck::platform::stream_t stream,
                     const typename Kernel::Kargs& kargs) {
#if defined(CK_NATIVE_HOST)
    using Tiles = HostPermute<sizeof(T), kRank>;
#else
    using Tiles = LdsPermute<T, kRank>;
#endif
    using Index = typename Tiles::Index;
    const index_t count = kargs.num_elements;
    if (count <= 0 || !is_same_size(block, Kernel::kBlockSize) ||
        !is_same_size(grid, integer_divide_ceil(count, Kernel::kBlockSize))) {
      return false;
    }
    // The arguments need not come from MakeKargs.
    PermutedAxis<Index> axes[kRank];
    long_index_t covered = 1, last_offset = 0;
    for (index_t j = kRank - 1; j >= 0; --j) {
      const index_t length = kargs.perm_length[j], stride = kargs.perm_stride[j];
      if (length < 1 || stride < 0 || covered * length > count) return false;
      axes[j] = {Index(length), {Index(stride), Index(covered)}};
      covered *= length;
      last_offset += long_index_t{length - 1} * stride;
    }
    if (covered != count || last_offset > INT32_MAX) return false;
    Tiles::Launch(kargs.p_src, kargs.p_dst, axes, stream);
    return true;
  }
};

}  // namespace detail

}  // namespace ck_tile

// Any permutation of a dense tensor's axes. The kernel gives each element a thread; make_kernel
// launches a quicker schedule with the same result.
#pragma once

#if !defined(__CUDACC_RTC__)
#include <stdexcept>
#include <string>
#include <vector>

#include "ck/host_utility/list_to_string.hpp"
#include "ck_tile/ops/permute/kernel/generic_permute_schedule.hpp"
#endif

#include "ck/platform/memory.hpp"
#include "ck_tile/core.hpp"

namespace ck_tile {

/// Axis j of the output is axis `perm[j]` of the input, which has this `shape`. Both are dense and
/// row-major, and they do not overlap. Entries from `rank` on are never read.
struct GenericPermuteHostArgs {
  static constexpr index_t kMaxRanks = 8;

  const void* p_src;
  void* p_dst;
  index_t rank;
  index_t shape[kMaxRanks];
  index_t perm[kMaxRanks];
};

#if !defined(__CUDACC_RTC__)
namespace detail {

[[noreturn]] inline void refuse_permute(const char* what, const index_t* values, index_t count,
                                        const std::string& why) {
  const std::vector<index_t> list(values, values + count);
  throw std::invalid_argument(std::string("GenericPermute cannot take the ") + what + " " +
                              ck::detail::list_to_string(list) + ": " + why);
}

}  // namespace detail
#endif

template <typename Problem_>
struct GenericPermute {
  using Problem = remove_cvref_t<Problem_>;
  using DataType = remove_cvref_t<typename Problem::DataType>;
  static constexpr index_t kBlockSize = Problem::kBlockSize;
  static constexpr index_t kMaxRanks = Problem::kMaxRanks;
  static constexpr bool KeepLastDim = Problem::KeepLastDim;

  /// The lengths of the output's axes, and the stride of each in the input.
  struct Kargs {
    const void* p_src;
    void* p_dst;
    index_t num_elements;
    index_t perm_length[kMaxRanks];
    index_t perm_stride[kMaxRanks];
  };

#if !defined(__CUDACC_RTC__)
  /// Throws std::invalid_argument for a bad rank, a negative length, or more than 2^31 - 1
  /// elements.
  static constexpr index_t TotalElements(const GenericPermuteHostArgs& h) {
    constexpr index_t kHighest = ck::math::min(kMaxRanks, GenericPermuteHostArgs::kMaxRanks);
    if (h.rank < 0 || h.rank > kHighest) {
      detail::refuse_permute("rank", &h.rank, 1, "it must be 0 to " + std::to_string(kHighest));
    }
    constexpr long_index_t kTooMany = long_index_t{1} << 31;
    long_index_t total = 1;
    for (index_t i = 0; i < h.rank; ++i) {
      if (h.shape[i] < 0) detail::refuse_permute("shape", h.shape, h.rank, "a length is negative");
      total = ck::math::min(total * h.shape[i], kTooMany);
    }
    if (total == kTooMany) {
      detail::refuse_permute("shape", h.shape, h.rank, "it has more than 2147483647 elements");
    }
    return static_cast<index_t>(total);
  }

  /// Throws as TotalElements does, and if `perm` is not a permutation.
  static constexpr Kargs MakeKargs(const GenericPermuteHostArgs& h) {
    Kargs kargs{h.p_src, h.p_dst, TotalElements(h), {}, {}};
    bool taken[kMaxRanks] = {};
    for (index_t j = 0; j < kMaxRanks; ++j) {
      const index_t axis = j < h.rank ? h.perm[j] : j;
      if (j < h.rank && (axis < 0 || axis >= h.rank || taken[axis])) {
        detail::refuse_permute("permutation", h.perm, h.rank,
                               "it must name each of 0 to " + std::to_string(h.rank - 1) + " once");
      }
      taken[axis] = true;
      ck::uint32_t stride = 1;  // It can wrap only in an empty tensor, where nothing uses it.
      for (index_t i = axis + 1; i < h.rank; ++i) stride *= h.shape[i];
      kargs.perm_length[j] = axis < h.rank ? h.shape[axis] : 1;
      kargs.perm_stride[j] = static_cast<index_t>(stride);
    }
    return kargs;
  }

  static constexpr dim3 GridSize(GenericPermuteHostArgs h) {
    return integer_divide_ceil(TotalElements(h), kBlockSize);
  }
#endif

  CK_HOST_DEVICE static constexpr index_t BlockSize() { return kBlockSize; }

  CK_TILE_DEVICE void operator()(Kargs kargs) const {
    using ck::uint32_t;  // The last block may reach past 2^31.
    const uint32_t i = static_cast<uint32_t>(get_block_id()) * kBlockSize + get_thread_id();
    if (i >= static_cast<uint32_t>(kargs.num_elements)) return;

    uint32_t rest = i, offset = 0;
    CK_UNROLL(8)
    for (index_t j = kMaxRanks - 1; j > 0; --j) {
      const uint32_t length = kargs.perm_length[j];
      if (length == 1) continue;
      offset += rest % length * kargs.perm_stride[j];
      rest /= length;
    }
    offset += rest * kargs.perm_stride[0];
    ck::platform::store(
        static_cast<DataType*>(kargs.p_dst) + i,
        ck::platform::load<DataType>(static_cast<const DataType*>(kargs.p_src) + offset));
  }
};

}  // namespace ck_tile

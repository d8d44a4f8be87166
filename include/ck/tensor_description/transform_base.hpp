// What all transforms share. A transform maps an upper index (the new view) to a lower one (nearer
// to memory). It states its map once, as CalculateLowerIndex; the update rule follows from that.
#pragma once

#include "ck/utility/multi_index.hpp"
#include "ck/utility/sequence_algorithms.hpp"

namespace ck::detail {

enum struct Map { Linear, NonLinear };

/// Indices may be of any integer width; a transform computes in the width of its lower index.
template <typename Transform, index_t NumLower, index_t NumUpper, Map Kind, typename... Parameters>
struct TransformBase {
  using LowerIndex = MultiIndex<NumLower>;
  using UpperIndex = MultiIndex<NumUpper>;

  CK_HOST_DEVICE static constexpr index_t GetNumOfLowerDimension() { return NumLower; }
  CK_HOST_DEVICE static constexpr index_t GetNumOfUpperDimension() { return NumUpper; }
  CK_HOST_DEVICE static constexpr bool IsLinearTransform() { return Kind == Map::Linear; }

  CK_HOST_DEVICE static constexpr bool IsKnownAtCompileTime() {
    return (is_known_at_compile_time<Parameters>::value && ...);
  }

  CK_HOST_DEVICE static constexpr bool IsValidUpperIndexAlwaysMappedToValidLowerIndex() {
    return true;
  }

  template <typename UpIdx>
  CK_HOST_DEVICE static constexpr bool IsValidUpperIndexMappedToValidLowerIndex(const UpIdx&) {
    return true;
  }

  /// Requires: idx_low == f(u), and idx_up_new == u + idx_diff_up.
  /// Ensures:  idx_low == f(idx_up_new), and idx_diff_low is how far it moved.
  /// A linear transform reads only the difference, and any other only the new index.
  template <typename LowDiff, typename UpDiff, typename LowIdx, typename UpIdx, index_t Hack>
  CK_HOST_DEVICE constexpr void UpdateLowerIndex(LowDiff& idx_diff_low,
                                                 [[maybe_unused]] const UpDiff& idx_diff_up,
                                                 LowIdx& idx_low,
                                                 [[maybe_unused]] const UpIdx& idx_up_new,
                                                 Number<Hack>) const {
    const auto& self = static_cast<const Transform&>(*this);
    LowIdx from = idx_low, to = idx_low;
    if constexpr (Kind == Map::Linear) {
      self.CalculateLowerIndex(from, MultiIndex<NumUpper>{});
      self.CalculateLowerIndex(to, idx_diff_up);
    } else {
      self.CalculateLowerIndex(to, idx_up_new);
    }
    idx_diff_low = to - from;
    idx_low += idx_diff_low;
  }
};

/// Entry K of an upper index, in the width of the lower index that is being computed.
template <index_t K, typename LowIdx, typename UpIdx>
CK_HOST_DEVICE constexpr auto upper_entry(const LowIdx& idx_low, const UpIdx& idx_up) {
  return static_cast<decltype(idx_low[Number<0>{}] + idx_up[Number<K>{}] + 0)>(idx_up[Number<K>{}]);
}

}  // namespace ck::detail

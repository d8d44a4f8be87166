// One thread's share of a tile.
#pragma once

#include "ck_tile/core/tensor/tile_distribution.hpp"

namespace ck_tile {

template <typename DataType_, typename Distribution>
struct static_distributed_tensor {
  using DataType = remove_cvref_t<DataType_>;
  using StaticTileDistribution = remove_cvref_t<Distribution>;

  CK_HOST_DEVICE static constexpr StaticTileDistribution get_tile_distribution() { return {}; }
  CK_HOST_DEVICE static constexpr auto get_lengths() {
    return StaticTileDistribution::get_lengths();
  }
  CK_HOST_DEVICE static constexpr index_t get_thread_buffer_size() { return kSize; }

  /// The values, in register order.
  CK_HOST_DEVICE constexpr const auto& get_thread_buffer() const { return thread_buffer_; }
  CK_HOST_DEVICE constexpr auto& get_thread_buffer() { return thread_buffer_; }

 private:
  using Checked = detail::WellFormed<typename StaticTileDistribution::DstrEncode>;
  static constexpr index_t kSize = Checked::kValue.LengthOf(Checked::kValue.ys);

  thread_buffer<DataType, kSize> thread_buffer_;
};

/// Its values are zero.
template <typename DataType, typename Distribution>
CK_HOST_DEVICE constexpr auto make_static_distributed_tensor(const Distribution&) {
  return static_distributed_tensor<remove_cvref_t<DataType>, Distribution>{};
}

}  // namespace ck_tile

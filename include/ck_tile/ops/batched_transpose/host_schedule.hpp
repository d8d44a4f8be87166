// On a CPU, a launch of a batched transpose's whole grid works a wave at a time, with no barriers.
#pragma once

#include "ck_tile/host/schedule.hpp"
#include "ck_tile/ops/batched_transpose/batched_transpose_args.hpp"
#include "ck_tile/ops/permute/kernel/host_permute.hpp"

namespace ck_tile {

template <typename ProblemOrPipeline>
struct BatchedTransposeKernel;

namespace detail {

/// Each lane of the transposing load receives one column of a tile, which is a run of the output.
template <size_t ItemBytes>
class TransposeInWaves {
  using T = ck::platform::bits_t<ItemBytes>;
  using Traits = LaneGroupTransposeTraits<T>;

  static constexpr index_t kLanes = get_warp_size();
  static constexpr index_t kHeight = ck::detail::kRunBytes / ItemBytes, kWidth = kHeight;
  static constexpr index_t kWaves = kWidth / kLanes;

 public:
  static bool Suits(const BatchedTransposeHostArgs& h) {
    // Tiles that overlap at the edges must add little work.
    const auto fits = [](long_index_t length) {
      return length >= kWidth && (length % kWidth == 0 || length >= 4 * kWidth);
    };
    return fits(h.height) && fits(h.width) && h.batch * TilesDown(h) * TilesAcross(h) <= INT32_MAX;
  }

  static void Launch(const BatchedTransposeHostArgs& h) {
    ck::platform::launch(MoveTile, {dim3(h.batch * TilesDown(h) * TilesAcross(h)), 1}, nullptr, h);
  }

 private:
  static long_index_t TilesDown(const BatchedTransposeHostArgs& h) {
    return integer_divide_ceil(h.height, kHeight);
  }
  static long_index_t TilesAcross(const BatchedTransposeHostArgs& h) {
    return integer_divide_ceil(h.width, kWidth);
  }

  static void MoveTile(BatchedTransposeHostArgs h) {
    using Wave = typename Traits::template TileDistribution<1, kHeight / Traits::ksecondDim,
                                                            kLanes / Traits::kleadDim, 1>;
    const long_index_t band = get_block_id() / TilesAcross(h);
    const long_index_t start = band / TilesDown(h) * h.dim_stride;
    // A tile at an edge is pulled back over its neighbour.
    const long_index_t row = ck::math::min(band % TilesDown(h) * kHeight, h.height - kHeight);
    const long_index_t column =
        ck::math::min(get_block_id() % TilesAcross(h) * kWidth, h.width - kWidth);

    constexpr tuple<number<kHeight>, number<kWidth>> kTile;
    const auto window = make_tile_window(
        make_naive_tensor_view(static_cast<const T*>(h.p_input) + (start + row * h.width + column),
                               kTile, make_tuple(h.width, number<1>{})),
        kTile, {0, 0},
        make_static_tile_distribution(InputTileDistributionEncoding<Wave, 1, 1, kWaves, 1>()));
    ck::detail::Uninitialised<transposed_wave_tiles<remove_cvref_t<decltype(window)>, kWaves>>
        lanes;
    load_wave_tile_transpose(lanes.value, window);
    ck::detail::move_tile(&lanes.value[0].get_thread_buffer()[0], {{kHeight}, {1}},
                          static_cast<T*>(h.p_output) + (start + column * h.height + row),
                          {{h.height}, {1}}, kWidth, kHeight);
  }
};

template <typename ProblemOrPipeline>
struct Schedule<BatchedTransposeKernel<ProblemOrPipeline>> {
  using Kernel = BatchedTransposeKernel<ProblemOrPipeline>;
  static constexpr size_t kItemBytes = sizeof(typename Kernel::DataType);

  static constexpr bool kExists = true;

  static bool Launch(dim3 grid, dim3 block, ck::platform::stream_t stream,
                     const BatchedTransposeHostArgs& h) {
    if (!is_same_size(block, Kernel::kBlockSize) || !is_same_size(grid, Kernel::GridSize(h))) {
      return false;
    }
    if (h.batch == 0 || h.height == 0 || h.width == 0) return true;
    if constexpr (kItemBytes <= 2) {
      if (TransposeInWaves<kItemBytes>::Suits(h)) {
        TransposeInWaves<kItemBytes>::Launch(h);
        return true;
      }
    }
    // There is no transposing load for these elements, or a matrix is small for its tile.
    constexpr index_t kRank = 8;  // as GenericPermute's, whose code this then shares
    PermutedAxis<long_index_t> axes[kRank] = {{h.batch, {h.dim_stride, h.dim_stride}},
                                              {h.width, {1, h.height}},
                                              {h.height, {h.width, 1}}};
    for (index_t k = 3; k < kRank; ++k) axes[k].length = 1;
    HostPermute<kItemBytes, kRank>::Launch(h.p_input, h.p_output, axes, stream);
    return true;
  }
};

}  // namespace detail

}  // namespace ck_tile

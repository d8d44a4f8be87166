// The transposing load on a CPU, for all the lanes of a wave at once.
#pragma once

#include "ck/tensor_operation/cpu/move_tile.hpp"
#include "ck_tile/core/tensor/load_tile_transpose.hpp"

namespace ck_tile {

namespace detail {

template <typename T, typename Distribution>
struct WaveTranspose {
  using Encoding = typename OutputTileDistributionTraits<typename Distribution::DstrEncode,
                                                         T>::TransposedDstrEncode;
  using Output = tile_distribution<Encoding>;
  using Tile = static_distributed_tensor<T, Output>;

  static constexpr auto& kEncoding = WellFormed<Encoding>::kValue;
  static constexpr index_t kLanes = kEncoding.LengthOf(kEncoding.ps.back());
  static constexpr index_t kRegisters = Tile::get_thread_buffer_size();
  /// So many consecutive registers hold a piece of one column of the window.
  static constexpr index_t kRun = kEncoding.RunLength();

  /// Where register r of a thread lies in the window.
  static constexpr multi_index<2> Source(index_t thread, index_t r) {
    static_assert(Output::NDimP <= 2, "an encoding needs one P (lane) or two (wave, lane)");
    array<index_t, Output::NDimP> ps(thread / kLanes);
    ps[Output::NDimP - 1] = thread % kLanes;
    const auto x = Output::calculate_index(ps) + index_of_register<Output>(r);
    return {x[1], x[0]};
  }

  /// The threads come in groups of so many, which hold neighbouring columns.
  static constexpr index_t GroupSize() {
    index_t size = 1;
    while (size < 1024 && Source(size, 0) == multi_index<2>{0, size}) ++size;
    return size;
  }
};

}  // namespace detail

/// The tiles that load_tile_transpose gives the lanes of some waves, for a window of this type.
template <typename Window, index_t Waves = 1,
          typename Wave =
              detail::WaveTranspose<typename Window::DataType, typename Window::TileDstr>>
using transposed_wave_tiles = array<typename Wave::Tile, Waves * Wave::kLanes>;

/// Gives each of `tiles` what load_tile_transpose gives a thread, from the first of `wave` on.
/// It needs no launch.
template <typename Tile, index_t Threads, typename Window>
void load_wave_tile_transpose(array<Tile, Threads>& tiles, const Window& window, index_t wave = 0) {
  using T = typename Window::DataType;
  using Wave = detail::WaveTranspose<T, typename Window::TileDstr>;
  static_assert(sizeof(T) == 1 || sizeof(T) == 2, "only 1- and 2-byte elements can be transposed");
  static_assert(ck::is_same_v<Tile, typename Wave::Tile>,
                "give the window's transposed_wave_tiles");
  constexpr index_t kGroup = Wave::GroupSize(), kRun = Wave::kRun;
  const index_t first = wave * Wave::kLanes, group = ck::math::gcd(kGroup, Threads, first);
  const auto view = window.get_bottom_tensor_view();
  const auto offset = [&](multi_index<2> index) { return view.descriptor.calculate_offset(index); };

  for (index_t lane = 0; lane < Threads; lane += group) {
    for (index_t r = 0; r < Wave::kRegisters; r += kRun) {
      const multi_index<2> corner = window.get_window_origin() + Wave::Source(first + lane, r);
      if (view.descriptor.kIsStrided && view.holds(corner + multi_index<2>{kRun - 1, group - 1})) {
        ck::detail::move_tile(view.data + offset(corner), {{offset({1, 0})}, {offset({0, 1})}},
                              &tiles[lane].get_thread_buffer()[r], {{1}, {Wave::kRegisters}}, kRun,
                              group);
        continue;
      }
      for (index_t n = 0; n < group * kRun; ++n) {
        const multi_index<2> index = corner + multi_index<2>{n % kRun, n / kRun};
        tiles[lane + n / kRun].get_thread_buffer()[r + n % kRun] =
            view.holds(index) ? view.data[offset(index)] : T{};
      }
    }
  }
}

}  // namespace ck_tile

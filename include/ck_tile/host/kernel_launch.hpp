// Turns a kernel's type and arguments into a launch, and runs or times a list of launches.
#pragma once

#include "ck/utility/math.hpp"
#include "ck_tile/core/config.hpp"
#include "ck_tile/host/schedule.hpp"
#include "ck_tile/host/stream_config.hpp"

namespace ck_tile {

namespace detail {

template <int MaxThreadsPerBlock, int MinBlocks, typename Kernel, typename... Args>
__global__ void __launch_bounds__(MaxThreadsPerBlock, MinBlocks) kernel_entry(Args... args) {
  Kernel{}(args...);
}

}  // namespace detail

/// A callable that takes a stream_config and queues a kernel in which each thread runs
/// `Kernel{}(args...)`. It holds copies of the arguments. `MinBlockPerCu` is a hint for occupancy.
template <int MaxThreadsPerBlock, int MinBlockPerCu, typename Kernel, typename... Args>
auto make_kernel(Kernel, dim3 grid, dim3 block, size_t lds_bytes, Args... args) {
  // The compiler warns of a hint that asks for more than the smallest multiprocessor can hold.
  constexpr int kMinBlocks =
      ck::math::max(1, ck::math::min(MinBlockPerCu, 16, 1024 / MaxThreadsPerBlock));
  return [=](const stream_config& config) {
    if (1.0 * block.x * block.y * block.z > MaxThreadsPerBlock) {
      throw std::runtime_error("cannot launch blocks of " + ck::platform::detail::to_text(block) +
                               " threads: this kernel takes at most " +
                               std::to_string(MaxThreadsPerBlock));
    }
    if constexpr (detail::Schedule<Kernel>::kExists) {
      if (detail::Schedule<Kernel>::Launch(grid, block, config.stream_id_, args...)) return;
    }
    ck::platform::launch(detail::kernel_entry<MaxThreadsPerBlock, kMinBlocks, Kernel, Args...>,
                         {grid, block, lds_bytes}, config.stream_id_, args...);
  };
}

/// The same, for blocks of at most `Kernel::kBlockSize` threads. `Arch` has no effect.
template <int MinBlockPerCu = 2, typename Arch = void, typename Kernel, typename... Args>
auto make_kernel(Kernel kernel, dim3 grid, dim3 block, size_t lds_bytes, Args... args) {
  return make_kernel<Kernel::kBlockSize, MinBlockPerCu>(kernel, grid, block, lds_bytes, args...);
}

/// Calls each of `launches` with `config`, in order, and throws std::runtime_error at the first
/// that fails. Untimed, it makes one pass, does not wait, and returns 0. Timed, it makes
/// `cold_niters_ + nrepeat_` passes, waits, and returns the mean milliseconds of the last
/// `nrepeat_`.
template <typename... Launches>
float launch_kernel(const stream_config& config, Launches&&... launches) {
  static_assert(sizeof...(Launches) > 0, "launch_kernel needs something to launch");
  namespace platform = ck::platform;
  const auto pass = [&] {
    ((static_cast<void>(launches(config)), platform::check_last_launch()), ...);
  };
  return platform::run_passes(
      config, config.is_gpu_timer_ ? platform::Timer::DeviceEvents : platform::Timer::WallClock,
      pass);
}

}  // namespace ck_tile

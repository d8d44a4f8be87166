// Kernel launch, for host code: on the GPU under nvcc, and on emulated blocks otherwise.
#pragma once

#include <stdexcept>
#include <string>

#include "ck/platform/target.hpp"

#if defined(CK_CUDA_COMPILER)
#include <cuda_runtime.h>
#else
#include "ck/platform/host_emulation.hpp"
#endif

namespace ck::platform {

#if defined(CK_CUDA_COMPILER)
using stream_t = cudaStream_t;

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next call would report it again
  throw std::runtime_error(std::string(cudaGetErrorName(status)) + ": " +
                           cudaGetErrorString(status));
}
#else
using stream_t = void*;
#endif

struct LaunchShape {
  index_t grid_size;
  index_t block_size;
  size_t shared_bytes = 0;
};

namespace detail {
template <typename T>
struct Exactly {
  using type = T;
};
}  // namespace detail

/// Queues `kernel(args...)` on `stream`; the host runs it at once. An empty grid does nothing.
/// Throws std::runtime_error if the launch is refused.
template <typename... Params>
void launch(void (*kernel)(Params...), const LaunchShape& shape, [[maybe_unused]] stream_t stream,
            const typename detail::Exactly<Params>::type&... args) {
  if (shape.grid_size == 0) return;
  if (shape.grid_size < 0 || shape.block_size < 1 || shape.block_size > 1024) {
    throw std::runtime_error("cannot launch " + std::to_string(shape.grid_size) + " blocks of " +
                             std::to_string(shape.block_size) + " threads");
  }
#if defined(CK_CUDA_COMPILER)
  const void* addresses[] = {&args..., nullptr};
  check(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), shape.grid_size, shape.block_size,
                         const_cast<void**>(addresses), shape.shared_bytes, stream));
#else
  EmulatedGrid::Run(shape.grid_size, shape.block_size, shape.shared_bytes,
                    [&] { kernel(args...); });
#endif
}

}  // namespace ck::platform

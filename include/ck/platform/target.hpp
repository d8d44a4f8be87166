// Which target is being compiled, and the keywords and integer types that all targets share.
//
//   CUDA (nvcc or NVRTC)   CK_CUDA_COMPILER; CK_CUDA_DEVICE while compiling device code
//   CPU                    CK_NATIVE_HOST. A block's threads run in turn, and the port's own
//                          kernels take forms that suit a CPU.
//   host emulation         a host compiler with CK_EMULATE_CUDA defined: it takes CUDA's code
//                          paths, and traps on the misaligned accesses that fault on a GPU.
#pragma once

#if defined(__CUDACC__)
#define CK_CUDA_COMPILER 1
#if defined(__CUDA_ARCH__)
#define CK_CUDA_DEVICE 1
#endif
#elif !defined(CK_EMULATE_CUDA)
#define CK_NATIVE_HOST 1
#endif

#if defined(CK_CUDA_COMPILER)
#define CK_INLINE __forceinline__
#else
#define CK_INLINE inline
// CUDA's runtime headers define dim3 and some of these keywords for a host compiler too. Where they
// can be found they go first, so that a program may include them before or after this file.
#if __has_include(<cuda_runtime_api.h>) && __has_include(<crt/host_defines.h>)
#include <vector_types.h>
#else
struct dim3 {
  constexpr dim3(unsigned along_x = 1, unsigned along_y = 1, unsigned along_z = 1)
      : x(along_x), y(along_y), z(along_z) {}
  unsigned x, y, z;
};
#endif
#undef __host__
#undef __device__
#undef __global__
#undef __shared__
#undef __launch_bounds__
#undef __grid_constant__
#define __host__
#define __device__
#define __global__
#define __shared__ thread_local  // One host thread runs one block at a time.
#define __launch_bounds__(...)
#define __grid_constant__
#endif

#define CK_HOST_DEVICE __host__ __device__ CK_INLINE

#define CK_PRAGMA(text) _Pragma(#text)
#if defined(CK_CUDA_DEVICE) || (defined(__clang__) && !defined(CK_CUDA_COMPILER))
#define CK_UNROLL(count) CK_PRAGMA(unroll count)
#elif defined(CK_CUDA_COMPILER)
#define CK_UNROLL(count)
#else
#define CK_UNROLL(count) CK_PRAGMA(GCC unroll count)
#endif

// Has a host compiler inline all that a function calls, as a GPU compiler does unasked.
#if defined(CK_CUDA_COMPILER)
#define CK_FLATTEN
#else
#define CK_FLATTEN [[gnu::flatten]]
#endif

// Marks the steps from a launch down to its loop over threads. Inlined, they let a host compiler
// see which kernel a pointer names, and so inline and vectorise it.
#if defined(CK_NATIVE_HOST) && defined(__OPTIMIZE__)
#define CK_INLINE_LAUNCH __attribute__((always_inline))
#else
#define CK_INLINE_LAUNCH
#endif

// Goes before a host loop whose output is either apart from an input, or exactly that input. clang
// warns of such a loop that it cannot vectorise, so it is told only in a build that silences that.
#if defined(CK_CUDA_COMPILER) || (defined(__clang__) && !defined(CK_SILENCES_PASS_FAILED))
#define CK_INDEPENDENT_ITERATIONS
#elif defined(__clang__)
#define CK_INDEPENDENT_ITERATIONS CK_PRAGMA(clang loop vectorize(assume_safety))
#else
#define CK_INDEPENDENT_ITERATIONS CK_PRAGMA(GCC ivdep) CK_PRAGMA(GCC unroll 1)
#endif

// Goes before a function template for both sides that calls what it is given, so that host code
// can give it a lambda of its own.
#if defined(__NVCC__) && !defined(__CUDACC_RTC__)
#define CK_CALLS_EITHER_SIDE CK_PRAGMA(nv_exec_check_disable)
#else
#define CK_CALLS_EITHER_SIDE
#endif

// Marks a type through which memory of any other type may be accessed.
#if defined(__CUDACC_RTC__)
#define CK_MAY_ALIAS
#else
#define CK_MAY_ALIAS [[gnu::may_alias]]
#endif

#if defined(__CUDACC_RTC__)
namespace ck {
using int8_t = signed char;
using uint8_t = unsigned char;
using int16_t = short;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long long;
using uint64_t = unsigned long long;
using uintptr_t = unsigned long long;
}  // namespace ck
#else
#include <stddef.h>
#include <stdint.h>
namespace ck {
using ::int16_t;
using ::int32_t;
using ::int64_t;
using ::int8_t;
using ::uint16_t;
using ::uint32_t;
using ::uint64_t;
using ::uint8_t;
using ::uintptr_t;
}  // namespace ck
#endif

namespace ck {

// It is int32_t. Named so, nvcc would pass `index_t{x}` on to the host compiler as `signed int(x)`.
using index_t = int;
using long_index_t = int64_t;

namespace platform {

inline constexpr index_t kLanesPerWarp = 32;

inline constexpr index_t kCacheLineBytes = 64;  ///< of a CPU

/// A CPU's shuffles are cheap within a lane of this many bytes, and dear across lanes.
inline constexpr index_t kSimdLaneBytes = 16;

/// The most blocks that a grid can have along y or z.
inline constexpr index_t kMaxGridSizeYZ = 65535;

/// Stops the program, or the kernel, at a broken precondition.
CK_HOST_DEVICE void trap() {
#if defined(CK_CUDA_DEVICE)
  __trap();
#else
  __builtin_trap();
#endif
}

CK_HOST_DEVICE void copy_bytes(void* dst, const void* src, size_t bytes) {
#if defined(CK_CUDA_DEVICE)
  memcpy(dst, src, bytes);
#else
  __builtin_memcpy(dst, src, bytes);
#endif
}

}  // namespace platform

template <typename Y, typename X>
CK_HOST_DEVICE constexpr Y bit_cast(const X& x) {
  static_assert(sizeof(X) == sizeof(Y), "bit_cast needs two types of the same size");
#if defined(__CUDACC_RTC__) && __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 3
  Y y{};  // These versions lack the builtin, so device code may not use this in a constant.
  platform::copy_bytes(&y, &x, sizeof y);
  return y;
#else
  return __builtin_bit_cast(Y, x);
#endif
}

}  // namespace ck

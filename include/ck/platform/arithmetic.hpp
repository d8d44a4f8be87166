// Floating-point steps whose rounding, or whose best instruction, depends on the target.
#pragma once

#include "ck/platform/target.hpp"

namespace ck::platform {

#if defined(CK_CUDA_DEVICE)
inline constexpr bool kIsGpu = true;
#else
inline constexpr bool kIsGpu = false;
#endif

#if defined(CK_CUDA_DEVICE) || defined(__FMA__) || defined(__aarch64__)
inline constexpr bool kHasMultiplyAdd = true;
#else
inline constexpr bool kHasMultiplyAdd = false;
#endif

// Each of these rounds once, and is never fused with its neighbours. A host compiler needs
// -ffp-contract=off for that, where the instruction set has a fused multiply-add.
#if defined(CK_CUDA_DEVICE)
#define CK_ROUNDED(name, op, intrinsic)                                             \
  CK_HOST_DEVICE float name(float a, float b) { return __f##intrinsic##_rn(a, b); } \
  CK_HOST_DEVICE double name(double a, double b) { return __d##intrinsic##_rn(a, b); }
#else
#define CK_ROUNDED(name, op, intrinsic)                          \
  CK_HOST_DEVICE float name(float a, float b) { return a op b; } \
  CK_HOST_DEVICE double name(double a, double b) { return a op b; }
#endif
CK_ROUNDED(add, +, add)
CK_ROUNDED(subtract, -, sub)
CK_ROUNDED(multiply, *, mul)
CK_ROUNDED(divide, /, div)
#undef CK_ROUNDED

/// a * b + c, rounded once everywhere. It is slow on a CPU that lacks the instruction.
CK_HOST_DEVICE float multiply_add_exactly(float a, float b, float c) {
#if defined(CK_CUDA_DEVICE)
  return __fmaf_rn(a, b, c);
#else
  return __builtin_fmaf(a, b, c);
#endif
}

/// a * b + c, rounded once if kHasMultiplyAdd, and otherwise twice.
template <typename T>
CK_HOST_DEVICE T multiply_add(T a, T b, T c) {
#if defined(CK_CUDA_DEVICE)
  return ::fma(a, b, c);
#elif defined(__FMA__) || defined(__aarch64__)
  if constexpr (sizeof(T) == 4) {
    return __builtin_fmaf(a, b, c);
  } else {
    return __builtin_fma(a, b, c);
  }
#else
  return a * b + c;
#endif
}

/// Clamped to [0, 1], with 0 for NaN. A GPU does that within the step that gives `x`.
CK_HOST_DEVICE float saturate(float x) {
#if defined(CK_CUDA_DEVICE)
  return __saturatef(x);
#else
  const float raised = x > 0 ? x : 0;
  return raised < 1 ? raised : 1;
#endif
}

/// a / b within 2 ULPs. Requires: 2^-126 <= |b| <= 2^126, or b is NaN.
template <typename T>
CK_HOST_DEVICE T divide_roughly(T a, T b) {
#if defined(CK_CUDA_DEVICE)
  if constexpr (sizeof(T) == 4) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(b));
    return multiply(a, b);
  } else
#endif
    return a / b;
}

/// 1 / sqrt(x) within 2 ULPs.
template <typename T>
CK_HOST_DEVICE T reciprocal_sqrt(T x) {
#if defined(CK_CUDA_DEVICE)
  return ::rsqrt(x);
#else
  if constexpr (sizeof(T) == 4) {
    return 1 / __builtin_sqrtf(x);
  } else {
    return 1 / __builtin_sqrt(x);
  }
#endif
}

}  // namespace ck::platform

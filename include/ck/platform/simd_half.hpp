// A CPU's instructions for converting between float and IEEE half precision.
#pragma once

#include "ck/platform/simd.hpp"

namespace ck::platform {

/// How many values convert_halves takes, or 0 where there are no instructions for it.
#if defined(__AVX512F__)
inline constexpr index_t kSimdHalfLanes = 16;
#elif defined(__F16C__)
inline constexpr index_t kSimdHalfLanes = 8;
#elif defined(__aarch64__)
inline constexpr index_t kSimdHalfLanes = 4;
#else
inline constexpr index_t kSimdHalfLanes = 0;
#endif

/// One of Y and X is float, and the other holds a half. Narrowing rounds to nearest even.
template <typename Y, typename X>
void convert_halves([[maybe_unused]] Y* y, [[maybe_unused]] const X* x) {
#if defined(__AVX512F__)
  // The masked forms, since g++ 12 warns of the undefined operand within the plain ones.
  if constexpr (sizeof(Y) == 4) {
    store(y, _mm512_maskz_cvtph_ps(0xffff, load<__m256i>(x)));
  } else {
    store(y, _mm512_maskz_cvtps_ph(0xffff, load<__m512>(x), _MM_FROUND_TO_NEAREST_INT));
  }
#elif defined(__F16C__)
  if constexpr (sizeof(Y) == 4) {
    store(y, _mm256_cvtph_ps(load<__m128i>(x)));
  } else {
    store(y, _mm256_cvtps_ph(load<__m256>(x), _MM_FROUND_TO_NEAREST_INT));
  }
#elif defined(__aarch64__)
  if constexpr (sizeof(Y) == 4) {
    store(y, vcvt_f32_f16(load<float16x4_t>(x)));
  } else {
    store(y, vcvt_f16_f32(load<float32x4_t>(x)));
  }
#endif
}

}  // namespace ck::platform

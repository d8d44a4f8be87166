// Operations on a CPU's vectors of floats, where compilers miss the instruction that does them.
#pragma once

#include "ck/platform/simd.hpp"
#include "ck/utility/functional.hpp"

#if defined(__AVX512BW__)  // The masked forms: see convert_halves.
#define CK_PAIRWISE(name, type, a, b) _mm512_maskz_##name##_##type(-1, a, b)
#elif defined(__AVX2__)
#define CK_PAIRWISE(name, type, a, b) _mm256_##name##_##type(a, b)
#elif defined(__SSE2__)
#define CK_PAIRWISE(name, type, a, b) _mm_##name##_##type(a, b)
#endif

namespace ck::platform {

/// A whole vector of doubles, from as many floats at `address`.
inline simd_t<kSimdBytes, double> load_as_doubles(const void* address) {
  simd_t<kSimdBytes / 2, float> floats;
  __builtin_memcpy(&floats, address, sizeof floats);
#if defined(__AVX512BW__)
  return _mm512_maskz_cvtps_pd(0xff, floats);
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(floats);
#else
  return __builtin_convertvector(floats, simd_t<kSimdBytes, double>);
#endif
}

/// `a > b ? a : b` if Greater, and otherwise `a < b ? a : b`.
template <bool Greater, typename Vector>
Vector extreme_or_second(Vector a, Vector b) {
#if defined(CK_PAIRWISE)
  if constexpr (sizeof a[0] == 4) {
    return Greater ? CK_PAIRWISE(max, ps, a, b) : CK_PAIRWISE(min, ps, a, b);
  } else {
    return Greater ? CK_PAIRWISE(max, pd, a, b) : CK_PAIRWISE(min, pd, a, b);
  }
#else
  return (Greater ? a > b : a < b) ? a : b;
#endif
}

/// The nearest whole numbers.
template <typename Vector>
Vector round_to_even(Vector x) {
  [[maybe_unused]] constexpr int kToNearestQuietly = 8;
#if defined(__AVX512BW__)
  if constexpr (sizeof x[0] == 4) {
    return _mm512_maskz_roundscale_ps(0xffff, x, kToNearestQuietly);
  } else {
    return _mm512_maskz_roundscale_pd(0xff, x, kToNearestQuietly);
  }
#elif defined(__SSE4_1__)
  if constexpr (sizeof x[0] == 4) {
    return CK_PAIRWISE(round, ps, x, kToNearestQuietly);
  } else {
    return CK_PAIRWISE(round, pd, x, kToNearestQuietly);
  }
#else
  for (size_t k = 0; k < sizeof x / sizeof x[0]; ++k) x[k] = __builtin_rint(x[k]);
  return x;
#endif
}

/// Whether any item of an even number of vectors is NaN.
template <typename Vector, index_t Count>
bool has_nan(const Vector (&vectors)[Count]) {
  const auto unordered = [](Vector a, Vector b) {
#if defined(__AVX512BW__)
    if constexpr (sizeof a[0] == 4) {
      return _mm512_cmpunord_ps_mask(a, b);
    } else {
      return _mm512_cmpunord_pd_mask(a, b);
    }
#elif defined(__AVX2__)
    if constexpr (sizeof a[0] == 4) {
      return __m256i(_mm256_cmp_ps(a, b, _CMP_UNORD_Q));
    } else {
      return __m256i(_mm256_cmp_pd(a, b, _CMP_UNORD_Q));
    }
#else
    return simd_t<kSimdBytes, uint64_t>((a != a) | (b != b));
#endif
  };
  auto found = unordered(vectors[0], vectors[1]);
  static_for<2, Count, 2>{}([&](auto k) { found |= unordered(vectors[k], vectors[k + 1]); });
#if defined(__AVX512BW__)
  return found != 0;
#elif defined(__AVX2__)
  return _mm256_movemask_epi8(found) != 0;
#else
  return (found[0] | found[1]) != 0;
#endif
}

}  // namespace ck::platform

#undef CK_PAIRWISE

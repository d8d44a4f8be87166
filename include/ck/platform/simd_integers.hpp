// Changes to the width of a CPU vector's integers, which compilers do not find for themselves.
#pragma once

#include "ck/platform/simd.hpp"

namespace ck::platform {

/// A whole vector of Y, from as many narrower X at `address`. Both are integers.
template <typename Y, typename X>
simd_t<kSimdBytes, Y> load_extended(const void* address) {
  using Result = simd_t<kSimdBytes, Y>;
  constexpr index_t kBytes = kSimdBytes / sizeof(Y) * sizeof(X);
#if defined(__SSE4_1__)
  const auto narrow = [&] {
    if constexpr (kBytes >= 16) {
      return load<simd_t<kBytes, long long>>(address);
    } else {
      return _mm_cvtsi64_si128(load<detail::simd_item_t<kBytes>>(address));
    }
  }();
#if defined(__AVX512BW__)  // The masked forms: see convert_halves.
#define CK_EXTEND(name) Result(_mm512_maskz_##name(~0u >> (32 - kSimdBytes / sizeof(Y)), narrow))
#elif defined(__AVX2__)
#define CK_EXTEND(name) Result(_mm256_##name(narrow))
#else
#define CK_EXTEND(name) Result(_mm_##name(narrow))
#endif
  constexpr bool kSigned = std::is_signed_v<X>;
  if constexpr (sizeof(Y) == 2) {
    return kSigned ? CK_EXTEND(cvtepi8_epi16) : CK_EXTEND(cvtepu8_epi16);
  } else if constexpr (sizeof(Y) == 8) {
    static_assert(sizeof(X) == 1);
    return kSigned ? CK_EXTEND(cvtepi8_epi64) : CK_EXTEND(cvtepu8_epi64);
  } else if constexpr (sizeof(X) == 1) {
    return kSigned ? CK_EXTEND(cvtepi8_epi32) : CK_EXTEND(cvtepu8_epi32);
  } else {
    return kSigned ? CK_EXTEND(cvtepi16_epi32) : CK_EXTEND(cvtepu16_epi32);
  }
#undef CK_EXTEND
#else
  simd_t<kBytes, X> narrow;
  __builtin_memcpy(&narrow, address, kBytes);
  return __builtin_convertvector(narrow, Result);
#endif
}

namespace detail {
/// Items First, First + Step, ... of a followed by b.
template <typename Result, size_t First, size_t Step, typename Items, size_t... Is>
Result pick_items(Items a, Items b, std::index_sequence<Is...>) {
  return pick<Result, (First + Is * Step)...>(a, b);
}
}  // namespace detail

inline simd_t<kSimdBytes> join_halves(simd_t<kSimdBytes / 2> low, simd_t<kSimdBytes / 2> high) {
  return detail::pick_items<simd_t<kSimdBytes>, 0, 1>(low, high,
                                                      std::make_index_sequence<kSimdBytes>{});
}

/// The high 16 bits of each item of a, and then of b.
inline simd_t<kSimdBytes> high_halves(simd_t<kSimdBytes, uint32_t> a,
                                      simd_t<kSimdBytes, uint32_t> b) {
#if defined(__AVX2__) && !defined(__AVX512BW__)
  const __m256i lanes = _mm256_packus_epi32(__m256i(a >> 16), __m256i(b >> 16));
  return simd_t<32>(_mm256_permute4x64_epi64(lanes, 0b11'01'10'00));
#else
  using Halves = simd_t<kSimdBytes, uint16_t>;
  return simd_t<kSimdBytes>(detail::pick_items<Halves, 1, 2>(
      Halves(a), Halves(b), std::make_index_sequence<kSimdBytes / 2>{}));
#endif
}

/// The items of four vectors in turn, each clamped to a signed byte.
inline simd_t<kSimdBytes, int8_t> saturated_bytes(const simd_t<kSimdBytes, int32_t> (&words)[4]) {
  using Bytes = simd_t<kSimdBytes, int8_t>;
  // The instructions work within each lane, which leaves groups of four bytes out of order.
#if defined(__AVX512BW__)
  const __m512i lanes =
      _mm512_packs_epi16(_mm512_packs_epi32(__m512i(words[0]), __m512i(words[1])),
                         _mm512_packs_epi32(__m512i(words[2]), __m512i(words[3])));
  const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return Bytes(_mm512_maskz_permutexvar_epi32(0xffff, order, lanes));
#elif defined(__AVX2__)
  const __m256i lanes =
      _mm256_packs_epi16(_mm256_packs_epi32(__m256i(words[0]), __m256i(words[1])),
                         _mm256_packs_epi32(__m256i(words[2]), __m256i(words[3])));
  return Bytes(_mm256_permutevar8x32_epi32(lanes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
#elif defined(__SSE2__)
  return Bytes(_mm_packs_epi16(_mm_packs_epi32(__m128i(words[0]), __m128i(words[1])),
                               _mm_packs_epi32(__m128i(words[2]), __m128i(words[3]))));
#else
  Bytes bytes;
  for (index_t k = 0; k < kSimdBytes; ++k) {
    const int32_t word = words[k / 4][k % 4];
    bytes[k] = word < -128 ? -128 : word > 127 ? 127 : word;
  }
  return bytes;
#endif
}

/// The first byte of a comparison's whole vector that is set; or, if none is, its size.
template <typename Mask>
index_t first_set_byte(Mask mask) {
#if defined(__AVX512BW__)
  const uint64_t bits = _mm512_movepi8_mask(__m512i(mask));
#elif defined(__AVX2__)
  const uint64_t bits = static_cast<uint32_t>(_mm256_movemask_epi8(__m256i(mask)));
#elif defined(__SSE2__)
  const uint64_t bits = _mm_movemask_epi8(__m128i(mask));
#else
  const auto words = simd_t<16, uint64_t>(mask);
  const uint64_t bits = words[0]   ? uint64_t{1} << __builtin_ctzll(words[0]) / 8
                        : words[1] ? uint64_t{256} << __builtin_ctzll(words[1]) / 8
                                   : 0;
#endif
  return bits == 0 ? kSimdBytes : __builtin_ctzll(bits);
}

}  // namespace ck::platform

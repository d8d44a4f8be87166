// CPU vectors and cache control, for the instruction set that the compiler was told to use.
#pragma once

#include <type_traits>
#include <utility>

#include "ck/platform/memory.hpp"

#if defined(__AVX__)
#include <immintrin.h>
#elif defined(__SSE4_1__)
#include <smmintrin.h>
#elif defined(__SSSE3__)
#include <tmmintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace ck::platform {

#if defined(__AVX512BW__)
inline constexpr index_t kSimdBytes = 64;
#elif defined(__AVX2__)
inline constexpr index_t kSimdBytes = 32;
#else
inline constexpr index_t kSimdBytes = 16;
#endif

namespace detail {
template <typename T, index_t Bytes>
struct SimdOf {
  typedef T type __attribute__((vector_size(Bytes)));
};
}  // namespace detail

template <index_t Bytes, typename T = uint8_t>
using simd_t = typename detail::SimdOf<T, Bytes>::type;

using simd_lane_t = simd_t<kSimdLaneBytes>;

#if defined(CK_CUDA_COMPILER)
// nvcc allows no compiler vectors in a function that is also for the device.
namespace detail {
template <>
struct OnDeviceToo<simd_t<16>> {};
template <>
struct OnDeviceToo<simd_t<32>> {};
template <>
struct OnDeviceToo<simd_t<64>> {};

template <typename X>
using if_simd_t = std::enable_if_t<std::is_same_v<X, simd_t<16>> || std::is_same_v<X, simd_t<32>> ||
                                       std::is_same_v<X, simd_t<64>>,
                                   int>;
}  // namespace detail

template <typename X, detail::if_simd_t<X> = 0>
X load(const void* address) {
  X vector;
  __builtin_memcpy(&vector, address, sizeof vector);
  return vector;
}

template <typename X, detail::if_simd_t<X> = 0>
void store(void* address, const X& vector) {
  __builtin_memcpy(address, &vector, sizeof vector);
}
#endif

/// A vector whose lane k is read from `address_of(k)`.
template <index_t Bytes, typename AddressOf>
inline simd_t<Bytes> load_lanes(AddressOf address_of) {
  if constexpr (Bytes == 16) {
    return load<simd_lane_t>(address_of(0));
#if defined(__AVX2__)
  } else if constexpr (Bytes == 32) {
    return simd_t<32>(_mm256_set_m128i(load<__m128i>(address_of(1)), load<__m128i>(address_of(0))));
#endif
#if defined(__AVX512BW__)
  } else if constexpr (Bytes == 64) {
    __m512i lanes = _mm512_zextsi128_si512(load<__m128i>(address_of(0)));
    lanes = _mm512_mask_broadcast_i32x4(lanes, 0x00f0, load<__m128i>(address_of(1)));
    lanes = _mm512_mask_broadcast_i32x4(lanes, 0x0f00, load<__m128i>(address_of(2)));
    return simd_t<64>(_mm512_mask_broadcast_i32x4(lanes, 0xf000, load<__m128i>(address_of(3))));
#endif
  } else {
    static_assert(Bytes <= kSimdBytes, "this instruction set has no vector that wide");
  }
}

/// Writes lane k of a vector to `address_of(k)`.
template <typename Vector, typename AddressOf>
inline void store_lanes(Vector vector, AddressOf address_of) {
  if constexpr (sizeof(Vector) == 16) {
    store(address_of(0), vector);
#if defined(__AVX2__)
  } else if constexpr (sizeof(Vector) == 32) {
    store(address_of(0), _mm256_castsi256_si128(__m256i(vector)));
    store(address_of(1), _mm256_extracti128_si256(__m256i(vector), 1));
#endif
#if defined(__AVX512BW__)
  } else if constexpr (sizeof(Vector) == 64) {
    const auto lanes = __m512i(vector);
    store(address_of(0), _mm512_maskz_extracti32x4_epi32(0xf, lanes, 0));
    store(address_of(1), _mm512_maskz_extracti32x4_epi32(0xf, lanes, 1));
    store(address_of(2), _mm512_maskz_extracti32x4_epi32(0xf, lanes, 2));
    store(address_of(3), _mm512_maskz_extracti32x4_epi32(0xf, lanes, 3));
#endif
  } else {
    static_assert(sizeof(Vector) <= kSimdBytes, "this instruction set has no vector that wide");
  }
}

/// The items at those places of a followed by b.
template <typename Result, size_t... Places, typename Items>
inline Result pick(Items a, Items b) {
#if defined(CK_CUDA_COMPILER)  // nvcc loses a pack expansion in the arguments of a built-in.
  constexpr size_t kCount = sizeof a / sizeof a[0];
  return Result{(Places < kCount ? a : b)[Places % kCount]...};
#else
  return __builtin_shufflevector(a, b, Places...);
#endif
}

namespace detail {
template <size_t PerLane, size_t Half, typename Items, size_t... Is>
inline Items interleave_items(Items a, Items b, std::index_sequence<Is...>) {
  return pick<Items, Is / PerLane * PerLane + Half * PerLane / 2 + Is % PerLane / 2 +
                         Is % 2 * sizeof...(Is)...>(a, b);
}
template <index_t Bytes>
using simd_item_t = std::conditional_t<Bytes == 8, uint64_t, bits_t<Bytes>>;
}  // namespace detail

/// In each lane: a0 b0 a1 b1 ..., from the low (`Half` 0) or high (1) half of that lane's items.
template <index_t ItemBytes, index_t Half, typename Vector>
inline Vector interleave(Vector a, Vector b) {
  using Items = simd_t<sizeof(Vector), detail::simd_item_t<ItemBytes>>;
  return Vector(detail::interleave_items<kSimdLaneBytes / ItemBytes, Half>(
      Items(a), Items(b), std::make_index_sequence<sizeof(Vector) / ItemBytes>{}));
}

/// The selector that makes `lookup_bytes` give a zero.
inline constexpr uint8_t kZeroByteSelector = 0x80;

/// Byte k is `table[selectors[k]]`. Requires: each selector is below 16 or kZeroByteSelector.
inline simd_lane_t lookup_bytes(simd_lane_t table, simd_lane_t selectors) {
#if defined(__SSSE3__)
  return simd_lane_t(_mm_shuffle_epi8(__m128i(table), __m128i(selectors)));
#elif defined(__aarch64__)
  return simd_lane_t(vqtbl1q_u8(::uint8x16_t(table), ::uint8x16_t(selectors)));  // not ck's
#else
  simd_lane_t result{};
  for (index_t k = 0; k < kSimdLaneBytes; ++k) {
    if (selectors[k] != kZeroByteSelector) result[k] = table[selectors[k]];
  }
  return result;
#endif
}

/// Writes an aligned vector around the cache. Worth it only if its whole line is written at once.
inline void store_streaming(void* address, simd_t<kSimdBytes> vector) {
#if defined(__AVX512BW__)
  _mm512_stream_si512(static_cast<__m512i*>(address), __m512i(vector));
#elif defined(__AVX2__)
  _mm256_stream_si256(static_cast<__m256i*>(address), __m256i(vector));
#elif defined(__SSE2__)
  _mm_stream_si128(static_cast<__m128i*>(address), __m128i(vector));
#else
  store(address, vector);
#endif
}

/// Orders this thread's streaming stores before its later ordinary ones.
inline void finish_streaming_stores() {
#if defined(__SSE2__)
  _mm_sfence();
#endif
}

/// Asks for a line in the core's second-level cache. Any address will do.
inline void prefetch_to_read(const void* address) { __builtin_prefetch(address, 0, 2); }

inline void prefetch_to_write(const void* address) { __builtin_prefetch(address, 1, 3); }

}  // namespace ck::platform

// Floats in a CPU's vector registers, and their conversions on the way from and to memory.
#pragma once

#include "ck/engine/cpu/block_program.hpp"
#include "ck/engine/operations/casts.hpp"
#include "ck/platform/simd_floats.hpp"
#include "ck/platform/simd_half.hpp"
#include "ck/platform/simd_integers.hpp"

namespace ck {

/// `T` is float or double. Its conversions give what array_wise::Cast does.
template <typename T>
struct Chunk {
  using Vector = platform::simd_t<platform::kSimdBytes, T>;
  static constexpr index_t kLanes = platform::kSimdBytes / sizeof(T);
  static constexpr index_t kItems = kChunkVectors * kLanes;
  static_assert(kItems <= kMaxChunkItems);

  template <typename F>
  static void ForEachVector(F f) {
    static_for<0, kChunkVectors, 1>{}(f);
  }

  /// The X at `item`, in every lane.
  template <typename X>
  static Vector Splat(const char* item) {
    using Bits = detail::unsigned_t<X>;
    const auto repeated = platform::load<Bits>(item) + platform::simd_t<kLanes * sizeof(X), Bits>{};
    return Read<X>(reinterpret_cast<const char*>(&repeated), 0);
  }

  /// Vector k of the chunk of X at `items`.
  template <typename X>
  static Vector Read(const char* items, index_t k) {
    const char* const from = items + k * kLanes * sizeof(X);
    if constexpr (is_same_v<X, T>) {
      return platform::load<Vector>(from);
    } else if constexpr (is_same_v<X, bhalf_t>) {
      return Vector(platform::load_extended<uint32_t, uint16_t>(from) << 16);
    } else if constexpr (is_same_v<X, half_t> && kHasHalves) {
      Vector vector;
      platform::convert_halves(reinterpret_cast<T*>(&vector), reinterpret_cast<const X*>(from));
      return vector;
    } else if constexpr (detail::is_one_of<X, f8_e4m3fn_t, f8_e5m2_t> && kHasHalves) {
      return ReadThroughHalves<X>(items, k);
    } else if constexpr (is_integral_v<X>) {
      return __builtin_convertvector(platform::load_extended<int32_t, X>(from), Vector);
    } else if constexpr (is_same_v<X, float>) {
      return platform::load_as_doubles(from);
    } else {
      Vector vector;
      for (index_t i = 0; i < kLanes; ++i)
        vector[i] = static_cast<T>(platform::load<X>(from + i * sizeof(X)));
      return vector;
    }
  }

  /// Calls `put(address, bytes)` with each part of the chunk of Y at `items`.
  template <typename Y, typename Put>
  void Write(char* items, Put put) const {
    if constexpr (is_same_v<Y, bhalf_t>) {
      if (__builtin_expect(HasNaN(), false))
        return WithQuietNaNs().template WriteRounded<Y>(items, put);
    }
    WriteRounded<Y>(items, put);
  }

  bool HasNaN() const { return platform::has_nan(vectors); }

  Vector vectors[kChunkVectors];

 private:
  using Bytes = platform::simd_t<platform::kSimdBytes>;
  using HalfAsMany = platform::simd_t<platform::kSimdBytes / 2>;
  using Words = platform::simd_t<platform::kSimdBytes, uint32_t>;

  static constexpr bool kHasHalves = platform::kSimdHalfLanes == kLanes;

  /// e5m2 is the top of a half. e4m3fn is a half whose exponent lacks its top bit, and so is 2^8
  /// too small, and whose NaN needs that bit.
  template <typename X>
  static Vector ReadThroughHalves(const char* items, index_t k) {
    constexpr bool kIsTop = is_same_v<X, f8_e5m2_t>;
    auto halves = platform::load_extended<uint16_t, int8_t>(items + k / 2 * 2 * kLanes);
    if constexpr (kIsTop) {
      halves <<= 8;
    } else {
      halves = halves << 7 & 0xbf80;
      halves |= (halves + 0x80) & 0x4000;
    }
    const Vector vector = Read<half_t>(reinterpret_cast<const char*>(&halves), k % 2);
    return kIsTop ? vector : vector * 256;
  }

  /// With nothing in their low halves that could round them to infinity.
  Chunk WithQuietNaNs() const {
    Chunk quiet;
    ForEachVector([&](auto k) {
      const Vector x = vectors[k];
      quiet.vectors[k] = x != x ? Vector((Words(x) | 0x400000) & 0xffff0000) : x;
    });
    return quiet;
  }

  template <typename Y, typename Put>
  void WriteRounded(char* items, Put put) const {
    constexpr index_t kStep = sizeof(T) / sizeof(Y);
    static_for<0, kChunkVectors, kStep>{}([&](auto k) {
      char* const to = items + k * kLanes * sizeof(Y);
      if constexpr (is_same_v<Y, T>) {
        put(to, Bytes(vectors[k]));
      } else if constexpr (is_same_v<Y, bhalf_t>) {
        put(to, platform::high_halves(RoundHighHalf(vectors[k]), RoundHighHalf(vectors[k + 1])));
      } else {
        put(to, platform::join_halves(Narrow<Y>(vectors[k]), Narrow<Y>(vectors[k + 1])));
      }
    });
  }

  static Words RoundHighHalf(Vector x) { return Words(x) + 0x7fff + (Words(x) >> 16 & 1); }

  template <typename Y>
  static HalfAsMany Narrow(Vector vector) {
    if constexpr (is_same_v<Y, float>) {
      return HalfAsMany(__builtin_convertvector(vector, platform::simd_t<sizeof(HalfAsMany), Y>));
    } else if constexpr (kHasHalves) {
      HalfAsMany halves;
      platform::convert_halves(reinterpret_cast<Y*>(&halves), reinterpret_cast<T*>(&vector));
      return halves;
    } else {
      platform::simd_t<sizeof(HalfAsMany), uint16_t> halves;
      for (index_t i = 0; i < kLanes; ++i) halves[i] = Y(vector[i]).bits;
      return HalfAsMany(halves);
    }
  }
};

}  // namespace ck

// Floats in a CPU's vector registers, and their conversions on the way from and to memory.
#pragma once

#include "ck/engine/cpu/block_program.hpp"
#include "ck/engine/operations/casts.hpp"
#include "ck/platform/simd_floats.hpp"
#include "ck/platform/simd_half.hpp"
#include "ck/platform/simd_integers.hpp"

namespace ck {

/// `T` is float or double. Its conversions give what array_wise::Cast does, but those to single
/// bytes saturate.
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

  /// Vector k of a chunk in which each T at `items` is repeated 2^bits times.
  static Vector ReadSpread(const char* items, index_t bits, index_t k) {
    const auto from = [&](index_t lane) {
      return Splat<T>(items + (static_cast<size_t>(k * kLanes + lane) >> bits) * sizeof(T));
    };
    Vector vector = from(0);
    static_for<kLeastSpread, math::max(kLanes, kLeastSpread), kLeastSpread>{}([&](auto first) {
      Integers lanes;
      for (index_t lane = 0; lane < kLanes; ++lane) lanes[lane] = lane;
      vector = lanes < first.value ? vector : from(first);
    });
    return vector;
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
    } else if constexpr (detail::is_one_of<X, f8_e4m3fn_t, f8_e5m2_t, f4_e2m1fn_t> && kHasHalves) {
      return ReadThroughHalves<X>(items, k);
    } else if constexpr (is_same_v<X, f8_e8m0fnu_t>) {
      const Words bytes = platform::load_extended<uint32_t, uint8_t>(from);
      return Vector(bytes << 23 | (Words(((bytes + 1) & 0xfe) == 0) & 0x400000));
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

  /// Vector k of the chunk whose items are the first (`Part` 0) or the second X of pairs.
  template <typename X, index_t Part>
  static Vector ReadOfPairs(const char* pairs, index_t k) {
    const char* const from = pairs + 2 * k * kLanes * sizeof(X);
    if constexpr (is_same_v<X, bhalf_t>) {
      const auto words = platform::load<Words>(from);
      return Vector(Part == 0 ? words << 16 : words & 0xffff0000);
    } else if constexpr (is_same_v<X, half_t>) {
      const char* const both = pairs + k / 2 * 2 * sizeof(Words);
      const Bytes halves = platform::high_halves(
          platform::load<Words>(both) << (Part == 0 ? 16 : 0),
          platform::load<Words>(both + sizeof(Words)) << (Part == 0 ? 16 : 0));
      return Read<X>(reinterpret_cast<const char*>(&halves), k % 2);
    } else {
      return platform::detail::pick_items<Vector, Part, 2>(Read<X>(from, 0), Read<X>(from, 1),
                                                           std::make_index_sequence<kLanes>{});
    }
  }

  /// Calls `put(address, bytes)` with each part of the chunk of Y at `items`.
  template <typename Y, typename Put>
  void Write(char* items, Put put) const {
    if constexpr (is_same_v<Y, bhalf_t>) {
      if (__builtin_expect(HasNaN(), false))
        return WithQuietNaNs().template WriteRounded<Y>(items, put);
    }
    if constexpr (sizeof(Y) > 1) {
      WriteRounded<Y>(items, put);
    } else if (!is_same_v<Y, uint8_t> && __builtin_expect(HasNaN(), false)) {
      WriteBytes<Y, true>(items, put);
    } else {
      WriteBytes<Y, false>(items, put);
    }
  }

  bool HasNaN() const { return platform::has_nan(vectors); }

  Vector vectors[kChunkVectors];

 private:
  using Bytes = platform::simd_t<platform::kSimdBytes>;
  using HalfAsMany = platform::simd_t<platform::kSimdBytes / 2>;
  using Words = platform::simd_t<platform::kSimdBytes, uint32_t>;
  using Integers = platform::simd_t<platform::kSimdBytes, int32_t>;

  static constexpr bool kHasHalves = platform::kSimdHalfLanes == kLanes;

  /// e5m2 is the top of a half. e4m3fn is a half whose exponent lacks its top bit, and so is 2^8
  /// too small, and whose NaN needs that bit. e2m1fn lacks three, and has no NaN.
  template <typename X>
  static Vector ReadThroughHalves(const char* items, index_t k) {
    constexpr bool kIsTop = is_same_v<X, f8_e5m2_t>;
    auto halves = platform::load_extended<uint16_t, int8_t>(items + k / 2 * 2 * kLanes);
    if constexpr (kIsTop) {
      halves <<= 8;
    } else if constexpr (is_same_v<X, f4_e2m1fn_t>) {
      halves = (halves << 9 & 0xe00) | (((halves & 0xff) + 0x7ff8) & 0x8000);
    } else {
      halves = halves << 7 & 0xbf80;
      halves |= (halves + 0x80) & 0x4000;
    }
    const Vector vector = Read<half_t>(reinterpret_cast<const char*>(&halves), k % 2);
    return kIsTop ? vector : vector * (1 << (half_t::kBias - X::kBias));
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

  template <typename Y, bool MayBeNaN, typename Put>
  void WriteBytes(char* items, Put put) const {
    static_for<0, kChunkVectors, 4>{}([&](auto first) {
      Integers codes[4], signs[4];
      static_for<0, 4, 1>{}([&](auto k) {
        const Vector given = vectors[first + k],
                     x = MayBeNaN ? (given != given ? 0 : given) : given;
        codes[k] = CodeOf<Y>(x);
        signs[k] = Integers(x);
        if constexpr (MayBeNaN && detail::is_one_of<Y, f8_e4m3fn_t, f8_e5m2_t>)
          codes[k] |= (given != given) & 0x7f;
      });
      auto bytes = Bytes(platform::saturated_bytes(codes));
      if constexpr (is_same_v<Y, uint8_t>) {
        bytes ^= 0x80;
      } else if constexpr (!is_integral_v<Y>) {
        bytes |= Bytes(platform::saturated_bytes(signs) < 0) & Y::kSignBit;
      }
      put(items + first * kLanes, bytes);
    });
  }

  /// An integer's value, less 128 if it is unsigned; or the bits of a float's magnitude.
  template <typename Y>
  static Integers CodeOf(Vector x) {
    const auto bound = [](auto is_lower, Vector y, float limit) {
      return platform::extreme_or_second<is_lower>(y, Vector{} + limit);
    };
    constexpr std::true_type kLower;
    constexpr std::false_type kUpper;
    if constexpr (is_integral_v<Y>) {
      constexpr int32_t kLeast = NumericLimits<Y>::Min();
      const Vector bounded = bound(kUpper, bound(kLower, x, kLeast), kLeast + 255);
      return __builtin_convertvector(bounded, Integers) - (kLeast + 128);
    } else {
      // As in NarrowFloat, a sum whose last place is the result's holds the rounded significand.
      constexpr int32_t kDropped = 23 - Y::kMantissaBits, kLeast = (128 - Y::kBias) << 23;
      constexpr float kLargest = is_same_v<Y, f4_e2m1fn_t>   ? 6
                                 : is_same_v<Y, f8_e4m3fn_t> ? 448
                                                             : 57344;
      const Vector bounded = bound(kUpper, Vector(Integers(x) & 0x7fffffff), kLargest);
      const Integers exponent =
          Integers(bound(kLower, bounded, bit_cast<float>(kLeast))) & 0x7f800000;
      const Integers power = exponent + (kDropped << 23);
      return Integers(bounded + Vector(power)) - power + ((exponent - kLeast) >> kDropped);
    }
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

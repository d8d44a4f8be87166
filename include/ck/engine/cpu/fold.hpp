// Reduces a dense block along its middle axis, on a CPU. The order of the steps depends only on the
// block's shape and the width of a vector.
#pragma once

#include "ck/engine/operations/arithmetic.hpp"
#include "ck/engine/operations/logic.hpp"
#include "ck/platform/simd_floats.hpp"
#include "ck/platform/simd_integers.hpp"
#include "ck/utility/math.hpp"

namespace ck {

/// Sets `y[o][i]` to the fold of `x[o][0..length)[i]`, and of its old value if it `accumulates`.
struct FoldBlock {
  char* y;
  const char* x;
  index_t inner, length, outer;
  bool accumulates;
  long_index_t ahead;  ///< from an item of x to one that is to be prefetched, or 0
};

/// Functor is Add, Multiply, Minimum or Maximum.
template <typename Functor, typename T>
class Fold {
 public:
  static void Run(const FoldBlock& block) {
    const auto [y, x, inner, length, outer, accumulates, ahead] = block;
    if (inner == 1) return FoldRows(block);
    const long_index_t slab = long_index_t{inner} * length * kItem;
    for (index_t o = 0; o < outer; ++o)
      FoldColumns(y + o * inner * kItem, x + o * slab, inner, length, accumulates, ahead);
  }

  /// Sets each y to the long_index_t position of its row's first extreme, or first NaN.
  /// Requires: an inner length of 1, and whole rows.
  [[gnu::flatten]] static void FindPositions(const FoldBlock& block) {
    auto [y, x, inner, length, outer, accumulates, ahead] = block;
    for (; outer > 0; --outer, y += sizeof(long_index_t), x += length * kItem) {
      const T extreme = FoldRow<kWidest>(x, length, ahead);
      Write(y, extreme == extreme ? FindFirst(x, length, [=](auto item) { return item == extreme; })
                                  : FindFirst(x, length, [](auto item) { return item != item; }));
    }
  }

 private:
  static constexpr long_index_t kItem = sizeof(T);
  static constexpr index_t kLine = platform::kCacheLineBytes;
  static constexpr index_t kWidest = std::is_arithmetic_v<T> ? platform::kSimdBytes : 0;
  static constexpr bool kIsMaximum = is_same_v<Functor, tensor_operation::array_wise::Maximum>;
  static constexpr bool kIsExtreme =
      kIsMaximum || is_same_v<Functor, tensor_operation::array_wise::Minimum>;
  static constexpr bool kIsSum = is_same_v<Functor, tensor_operation::array_wise::Add>;

  template <typename X>
  static X Read(const char* address) {
    X x;
    __builtin_memcpy(static_cast<void*>(&x), address, sizeof x);
    return x;
  }

  template <typename X>
  static void Write(char* address, X x) {
    __builtin_memcpy(address, &x, sizeof x);
  }

  template <typename X>
  static X Combine(X a, X b) {
    if constexpr (is_same_v<X, T>) {
      return Functor::Of(a, b);
    } else if constexpr (!kIsExtreme) {
      return kIsSum ? a + b : a * b;
    } else if constexpr (std::is_integral_v<T>) {
      return kIsMaximum ? (a > b ? a : b) : (a < b ? a : b);
    } else if constexpr (sizeof(X) == kWidest) {
      // Any bits that include those of a NaN are a NaN.
      using Mask = decltype(a != a);
      return X(Mask(platform::extreme_or_second<kIsMaximum>(a, b)) | (a != a));
    } else {
      return ((kIsMaximum ? a > b : a < b) | (a != a)) ? a : b;
    }
  }

  template <typename Vector>
  static T FoldLanes(Vector vector) {
    if constexpr (sizeof vector == 2 * kItem) {
      return Combine<T>(vector[0], vector[1]);
    } else {
      platform::simd_t<sizeof vector / 2, T> halves[2];
      __builtin_memcpy(halves, &vector, sizeof vector);
      return FoldLanes(Combine(halves[0], halves[1]));
    }
  }

  /// Folds the lanes of every `Width`th vector down to that many, as FoldLanes would, and lays the
  /// results side by side. The vectors share each step, which one alone would half waste.
  template <size_t Width, typename Vector, size_t... Lanes>
  static Vector FoldEach(const Vector* vectors, std::index_sequence<Lanes...> lanes) {
    constexpr size_t kLanes = sizeof...(Lanes);
    if constexpr (Width == kLanes) {
      return vectors[0];
    } else {
      const Vector a = FoldEach<2 * Width>(vectors, lanes),
                   b = FoldEach<2 * Width>(vectors + Width, lanes);
      const auto own = platform::pick<Vector, (Lanes & Width ? kLanes + Lanes : Lanes)...>(a, b);
      const auto other = platform::pick<Vector, (Lanes & Width ? Lanes : kLanes + Lanes)...>(a, b);
      return Combine(own, platform::pick<Vector, (Lanes ^ Width)...>(other, other));
    }
  }

  /// Folds as many short rows at a time as a vector has lanes, in the vectors that FoldRow would
  /// use. Returns the rows that are left.
  template <index_t Bytes>
  static FoldBlock FoldShortRows(const FoldBlock& block) {
    if constexpr (Bytes < 16 || kItem < 4) {
      return block;
    } else {
      using Vector = platform::simd_t<Bytes, T>;
      constexpr index_t kLanes = Bytes / kItem;
      auto [y, x, inner, length, outer, accumulates, ahead] = block;
      if (length < kLanes) return FoldShortRows<Bytes / 2>(block);
      const bool are_short = length % kLanes == 0 && length <= kLongRun * kLanes;
      for (; are_short && outer >= kLanes; outer -= kLanes, y += Bytes) {
        Vector rows[kLanes];
        CK_UNROLL(1)
        for (index_t r = 0; r < kLanes; ++r, x += length * kItem)
          rows[r] = FoldRun<Vector>(x, length / kLanes, ahead);
        const Vector folded = FoldEach<1>(rows, std::make_index_sequence<kLanes>{});
        Write(y, accumulates ? Combine(Read<Vector>(y), folded) : folded);
      }
      return {y, x, inner, length, outer, accumulates, ahead};
    }
  }

  [[gnu::flatten]] static void FoldRows(const FoldBlock& block) {
    auto [y, x, inner, length, outer, accumulates, ahead] = FoldShortRows<kWidest>(block);
    for (; outer > 0; --outer, y += kItem, x += length * kItem) {
      const T folded = FoldRow<kWidest>(x, length, ahead);
      Write(y, accumulates ? Combine(Read<T>(y), folded) : folded);
    }
  }

  /// Requires: an item passes the test.
  template <typename Test>
  static long_index_t FindFirst(const char* x, index_t count, Test passes) {
    using Vector = platform::simd_t<kWidest, T>;
    constexpr index_t kLanes = kWidest / kItem;
    index_t at = 0;
    for (; at + kLanes <= count; at += kLanes) {
      if (const index_t byte = platform::first_set_byte(passes(Read<Vector>(x + at * kItem)));
          byte < kWidest)
        return at + byte / kItem;
    }
    while (at + 1 < count && !passes(Read<T>(x + at * kItem))) ++at;
    return at;
  }

  /// For what has no vectors.
  [[gnu::noinline]] static T FoldItemsInHalves(const char* x, index_t count) {
    const index_t half = count / 2;
    return Combine(FoldRow<0>(x, half, 0), FoldRow<0>(x + half * kItem, count - half, 0));
  }

  /// In the widest vectors, up to that many bytes, that the row can fill.
  template <index_t Bytes>
  static T FoldRow(const char* x, index_t count, long_index_t ahead) {
    if constexpr (Bytes < 16) {
      if (kWidest == 0 && count > 16) return FoldItemsInHalves(x, count);
      T folded = Read<T>(x);
      for (index_t i = 1; i < count; ++i) folded = Combine(folded, Read<T>(x + i * kItem));
      return folded;
    } else {
      using Vector = platform::simd_t<Bytes, T>;
      constexpr index_t kLanes = Bytes / kItem;
      if (count < kLanes) return FoldRow<Bytes / 2>(x, count, ahead);
      const index_t vectors = static_cast<uint32_t>(count) / kLanes,
                    rest = count - vectors * kLanes;
      Vector folded = vectors > kLongRun ? FoldInHalves<Vector>(x, vectors, ahead)
                                         : FoldRun<Vector>(x, vectors, ahead);
      if (rest == 0) return FoldLanes(folded);

      // The last vector is pulled back, and its first lanes must not count twice.
      const Vector last = Combine(folded, Read<Vector>(x + (count - kLanes) * kItem));
      if constexpr (kIsExtreme) {
        return FoldLanes(last);
      } else {
        Vector lanes{};
        for (index_t lane = 0; lane < kLanes; ++lane) lanes[lane] = lane;
        return FoldLanes(lanes < static_cast<T>(kLanes - rest) ? folded : last);
      }
    }
  }

  static constexpr index_t kLongRun = 128;  // vectors, of which each of four sums takes its share

  template <typename Vector>
  [[gnu::noinline]] static Vector FoldInHalves(const char* x, index_t vectors, long_index_t ahead) {
    if (vectors <= kLongRun) return FoldRun<Vector>(x, vectors, ahead);
    const index_t half = vectors / 8 * 4;
    const Vector first = FoldInHalves<Vector>(x, half, ahead);
    return Combine(first, FoldInHalves<Vector>(x + half * sizeof(Vector), vectors - half, ahead));
  }

  template <typename Vector>
  [[gnu::always_inline]] static Vector FoldRun(const char* x, index_t vectors, long_index_t ahead) {
    constexpr index_t kBytes = sizeof(Vector);
    const char* const end = x + vectors * kBytes;
    const auto prefetch = [&](index_t bytes) {
      for (index_t at = 0; ahead != 0 && at < bytes; at += kLine)
        platform::prefetch_to_read(x + ahead + at);
    };
    const auto next = [&] { return Read<Vector>(std::exchange(x, x + kBytes)); };
    prefetch(vectors >= 4 ? 4 * kBytes : 1);
    Vector a = next();
    if (vectors >= 4) {
      Vector b = next(), c = next(), d = next();
      while (end - x >= 4 * kBytes) {
        prefetch(4 * kBytes);
        a = Combine(a, next()), b = Combine(b, next());
        c = Combine(c, next()), d = Combine(d, next());
      }
      a = Combine(Combine(a, b), Combine(c, d));
    }
    while (x != end) prefetch(1), a = Combine(a, next());
    return a;
  }

  /// Combines `count` items of x into those of y; or, unless it `accumulates`, copies them.
  static void CombineInto(char* y, const char* x, index_t count, bool accumulates,
                          long_index_t ahead) {
    const long_index_t bytes = count * kItem;
    long_index_t at = 0;
    if constexpr (kWidest > 0) {
      using Vector = platform::simd_t<kWidest, T>;
      for (; at + kWidest <= bytes; at += kWidest) {
        if (ahead != 0 && at % kLine == 0) platform::prefetch_to_read(x + ahead + at);
        const Vector next = Read<Vector>(x + at);
        Write(y + at, accumulates ? Combine(Read<Vector>(y + at), next) : next);
      }
    }
    for (; at < bytes; at += kItem)
      Write(y + at, accumulates ? Combine(Read<T>(y + at), Read<T>(x + at)) : Read<T>(x + at));
  }

  /// Short rows are taken many at a time, as one long one, which is then folded in halves.
  static void FoldColumns(char* y, const char* x, index_t inner, index_t length, bool accumulates,
                          long_index_t ahead) {
    constexpr index_t kWideBytes = 2048, kShortBytes = 256;
    const long_index_t row = inner * kItem;
    if (row >= kShortBytes || length < 4) {
      for (index_t r = 0; r < length; ++r)
        CombineInto(y, x + r * row, inner, accumulates || r > 0, ahead);
      return;
    }
    alignas(kLine) char wide[kWideBytes];
    index_t rows = math::min(static_cast<index_t>(kWideBytes / row), (length + 1) / 2);
    for (index_t r = 0; r < length; r += rows)
      CombineInto(wide, x + r * row, math::min(rows, length - r) * inner, r > 0, ahead);
    for (; rows > 1; rows -= rows / 2)
      CombineInto(wide, wide + (rows - rows / 2) * row, rows / 2 * inner, true, 0);
    CombineInto(y, wide, inner, accumulates, 0);
  }
};

}  // namespace ck

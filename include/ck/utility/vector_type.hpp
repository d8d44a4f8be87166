// Short vectors of scalars: what one memory access moves.
#pragma once

#include "ck/utility/narrow_float.hpp"
#include "ck/utility/number.hpp"

namespace ck {

/// N scalars, aligned for one access.
template <typename T, index_t N>
struct alignas((N & (N - 1)) != 0   ? alignof(T)
               : N * sizeof(T) < 16 ? N * sizeof(T)
                                    : 16) CK_MAY_ALIAS RawVector {
  CK_HOST_DEVICE static constexpr index_t Size() { return N; }

  CK_HOST_DEVICE constexpr const T& operator[](index_t i) const { return lane[i]; }
  CK_HOST_DEVICE constexpr T& operator[](index_t i) { return lane[i]; }
  CK_HOST_DEVICE constexpr T& operator()(index_t i) { return lane[i]; }
  CK_HOST_DEVICE constexpr const T& At(index_t i) const { return lane[i]; }
  CK_HOST_DEVICE constexpr T& At(index_t i) { return lane[i]; }

  T lane[N];
};

/// The scalar that X is made of, and how many of it X holds.
template <typename X>
struct scalar_type {
  using type = X;
  static constexpr index_t vector_size = 1;
};
template <typename T, index_t N>
struct scalar_type<RawVector<T, N>> {
  using type = typename scalar_type<T>::type;
  static constexpr index_t vector_size = N * scalar_type<T>::vector_size;
};

/// The raw vector of N scalars, which for N = 1 is the scalar.
template <typename T, index_t N>
using raw_vector_t = conditional_t<N == 1, T, RawVector<T, N>>;

namespace detail {

/// Lane i of a raw vector. A scalar is its own lane, whatever i is.
template <typename X>
CK_HOST_DEVICE constexpr auto& lane_of(X& x, [[maybe_unused]] index_t i) {
  if constexpr (is_same_v<typename scalar_type<remove_cv_t<X>>::type, remove_cv_t<X>>) {
    return x;
  } else {
    return x[i];
  }
}

template <typename X, typename T>
CK_HOST_DEVICE constexpr X broadcast(const T& value) {
  X x{};
  for (index_t i = 0; i < scalar_type<X>::vector_size; ++i) lane_of(x, i) = value;
  return x;
}

}  // namespace detail

#define CK_RAW_VECTOR_OPERATOR(op)                                                        \
  template <typename T, index_t N, typename Y>                                            \
  CK_HOST_DEVICE constexpr RawVector<T, N> operator op(RawVector<T, N> x, const Y& y) {   \
    static_assert(scalar_type<Y>::vector_size == 1 || is_same_v<Y, RawVector<T, N>>,      \
                  "a raw vector combines with a scalar or with one of its own type");     \
    for (index_t i = 0; i < N; ++i) x[i] = static_cast<T>(x[i] op detail::lane_of(y, i)); \
    return x;                                                                             \
  }                                                                                       \
  template <typename T, index_t N>                                                        \
  CK_HOST_DEVICE constexpr RawVector<T, N> operator op(typename scalar_type<T>::type x,   \
                                                       const RawVector<T, N>& y) {        \
    return detail::broadcast<RawVector<T, N>>(x) op y;                                    \
  }
CK_RAW_VECTOR_OPERATOR(+)
CK_RAW_VECTOR_OPERATOR(-)
CK_RAW_VECTOR_OPERATOR(*)
CK_RAW_VECTOR_OPERATOR(/)
#undef CK_RAW_VECTOR_OPERATOR

/// N scalars, zero by default, that can be viewed as scalars or as raw vectors of any width.
template <typename T, index_t N>
struct vector_type {
  static_assert(1 <= N && N <= 256 && (N & (N - 1)) == 0,
                "a vector holds a power of two of scalars, up to 256");

  using type = raw_vector_t<T, N>;

  constexpr vector_type() = default;
  CK_HOST_DEVICE constexpr vector_type(const type& raw) {
    for (index_t i = 0; i < N; ++i) scalars_[i] = detail::lane_of(raw, i);
  }

  template <typename X>
  CK_HOST_DEVICE constexpr auto& AsType() {
    static_assert(is_same_v<typename scalar_type<X>::type, T> && scalar_type<X>::vector_size <= N,
                  "view a vector as its scalar, or as a raw vector of it that is no wider");
    if constexpr (is_same_v<X, T>) {
      return scalars_;
    } else {
      return reinterpret_cast<RawVector<X, N / scalar_type<X>::vector_size>&>(scalars_);
    }
  }

  template <typename X>
  CK_HOST_DEVICE constexpr const auto& AsType() const {
    return const_cast<vector_type*>(this)->template AsType<X>();
  }

 private:
  // Aligned to its size, up to the 256 bytes that a GPU's allocations have.
  static constexpr size_t kBytes = N * sizeof(T);
  alignas((kBytes & (kBytes - 1)) != 0 ? alignof(RawVector<T, N>)
          : kBytes < 256               ? kBytes
                                       : 256) RawVector<T, N> scalars_{};
};

/// The vector_type of N times X, where X is a scalar or a raw vector.
template <typename X, index_t N>
struct vector_type_maker {
  using type = vector_type<typename scalar_type<X>::type, N * scalar_type<X>::vector_size>;
};

template <typename X, index_t N>
using vector_type_maker_t = typename vector_type_maker<X, N>::type;

#define CK_RAW_VECTOR_ALIASES(name, T) \
  using name##2_t = RawVector<T, 2>;   \
  using name##4_t = RawVector<T, 4>;   \
  using name##8_t = RawVector<T, 8>;   \
  using name##16_t = RawVector<T, 16>; \
  using name##32_t = RawVector<T, 32>; \
  using name##64_t = RawVector<T, 64>;
CK_RAW_VECTOR_ALIASES(double, double)
CK_RAW_VECTOR_ALIASES(float, float)
CK_RAW_VECTOR_ALIASES(half, half_t)
CK_RAW_VECTOR_ALIASES(bhalf, bhalf_t)
CK_RAW_VECTOR_ALIASES(int32x, int32_t)
CK_RAW_VECTOR_ALIASES(int8x, int8_t)
CK_RAW_VECTOR_ALIASES(uint8x, uint8_t)
#undef CK_RAW_VECTOR_ALIASES

}  // namespace ck

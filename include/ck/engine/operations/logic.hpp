// Selection, comparisons, tests of floats, and operations on bits.
#pragma once

#include "ck/utility/elementary/functor.hpp"

/// A functor whose result is one expression of its parameters, which have the type T.
#define CK_FUNCTOR(Name, Result, parameters, ...) \
  struct Name : ck::detail::Returning<Name> {     \
    template <typename T>                         \
    CK_HOST_DEVICE static Result Of parameters {  \
      return static_cast<Result>(__VA_ARGS__);    \
    }                                             \
  };

namespace ck::tensor_operation::array_wise {

/// `condition ? a : b`, bit for bit.
struct Where : ck::detail::Returning<Where> {
  template <typename T>
  CK_HOST_DEVICE static T Of(bool condition, T a, T b) {
    if constexpr (ck::detail::is_complex<T>) {
      return {Of(condition, a.real, b.real), Of(condition, a.imag, b.imag)};
    } else {
      return condition ? a : b;
    }
  }
};

struct Equal : ck::detail::Returning<Equal> {
  template <typename T>
  CK_HOST_DEVICE static bool Of(T a, T b) {
    if constexpr (ck::detail::is_complex<T>) {
      return (a.real == b.real) & (a.imag == b.imag);
    } else {
      return a == b;
    }
  }
};

CK_FUNCTOR(NotEqual, bool, (T a, T b), !Equal::Of(a, b))
CK_FUNCTOR(Less, bool, (T a, T b), a < b)
CK_FUNCTOR(LessEqual, bool, (T a, T b), a <= b)

/// A NaN in either operand gives NaN. Of two equal operands, such as 0 and -0, it gives b.
struct Minimum : ck::detail::Returning<Minimum> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T a, T b) {
    return ((a < b) | (a != a)) ? a : b;
  }
  CK_HOST_DEVICE static bool Of(bool8_t a, bool8_t b) { return int{a} & int{b}; }
};

/// As Minimum.
struct Maximum : ck::detail::Returning<Maximum> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T a, T b) {
    return ((a > b) | (a != a)) ? a : b;
  }
  CK_HOST_DEVICE static bool Of(bool8_t a, bool8_t b) { return int{a} | int{b}; }
};

CK_FUNCTOR(IsNaN, bool, (T x), NotEqual::Of(x, x))

struct IsInf : ck::detail::Returning<IsInf> {
  template <typename T>
  CK_HOST_DEVICE static bool Of(T x) {
    if constexpr (ck::detail::is_complex<T>) {
      const bool real = Of(x.real), imag = Of(x.imag);
      return real | imag;
    } else {
      return platform::fabs(x) == NumericLimits<T>::Infinity();
    }
  }
};

struct IsFinite : ck::detail::Returning<IsFinite> {
  template <typename T>
  CK_HOST_DEVICE static bool Of(T x) {
    if constexpr (ck::detail::is_complex<T>) {
      const bool real = Of(x.real), imag = Of(x.imag);
      return real & imag;
    } else {
      return platform::fabs(x) < NumericLimits<T>::Infinity();
    }
  }
};

CK_FUNCTOR(SignBit, bool, (T x), bit_cast<ck::detail::wrapping_t<T>>(x) >> (8 * sizeof(T) - 1))

CK_FUNCTOR(BitwiseAnd, T, (T a, T b), ck::detail::wrapping_t<T>(a) & b)
CK_FUNCTOR(BitwiseOr, T, (T a, T b), ck::detail::wrapping_t<T>(a) | b)
CK_FUNCTOR(BitwiseXor, T, (T a, T b), a ^ b)
CK_FUNCTOR(Invert, T, (T x), x ^ static_cast<T>(-1))

/// A negative count, or one of at least the width, shifts every bit out.
struct LeftShift : ck::detail::Returning<LeftShift> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T x, T count) {
    using Unsigned = ck::detail::wrapping_t<T>;
    const auto places = static_cast<Unsigned>(count);
    const Unsigned kept = places < 8 * sizeof(T) ? static_cast<Unsigned>(x) : 0;
    return static_cast<T>(kept << places % (8 * sizeof(Unsigned)));
  }
};

/// As LeftShift. A signed value fills with its sign.
struct RightShift : ck::detail::Returning<RightShift> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T x, T count) {
    using Unsigned = ck::detail::wrapping_t<T>;
    constexpr Unsigned kMost = 8 * sizeof(Unsigned) - 1;
    const auto places = static_cast<Unsigned>(count);
    const T kept = ck::detail::is_signed_integer<T> || places <= kMost ? x : 0;
    return static_cast<T>(kept >> (places < kMost ? places : kMost));
  }
};

}  // namespace ck::tensor_operation::array_wise

#undef CK_FUNCTOR

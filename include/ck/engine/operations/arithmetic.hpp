// Arithmetic. Integers wrap, and each floating-point step rounds on its own.
#pragma once

#include "ck/utility/elementary/functor.hpp"
#include "ck/utility/elementary/power.hpp"

namespace ck::detail {

template <typename T>
struct Division {
  T quotient, remainder;
};

/// Divides integers of up to 4 bytes by way of floats with twice the bits, which a CPU has vectors
/// of. Items that share a divisor share its reciprocal.
template <typename T>
class Reciprocal {
 public:
  CK_HOST_DEVICE explicit Reciprocal(T divisor)
      : divisor_(divisor),
        inverse_(divisor == 0 ? 0 : platform::divide(Float{1}, static_cast<Float>(divisor))) {}

  /// As divide_rounding_down.
  CK_HOST_DEVICE Division<T> Divide(T a) const {
    // Half a step keeps the product clear of whole numbers, by more than its rounding errors.
    const Float nudged = Widen(a) + platform::copysign(Float{0.5}, inverse_);
    const Float whole = platform::floor(nudged * inverse_);
    // Only a quotient of 2^31 or more does not fit in an int, and it wraps.
    const bool wraps = sizeof(T) == 4 && whole >= Float{2147483648.0};
    const auto quotient =
        static_cast<unsigned>(static_cast<int>(whole - (wraps ? Float{4294967296.0} : Float{0})));
    const unsigned remainder =
        static_cast<unsigned>(a) - quotient * static_cast<unsigned>(divisor_);
    return {static_cast<T>(quotient), static_cast<T>(divisor_ == 0 ? 0 : remainder)};
  }

 private:
  using Float = conditional_t<sizeof(T) <= 2, float, double>;

  CK_HOST_DEVICE static Float Widen(T a) {
    if constexpr (sizeof(T) <= 2) {
      return platform::small_integer_to_float(a);
    } else {
      return a;
    }
  }

  T divisor_;
  Float inverse_;
};

/// Python's divmod: the quotient rounds down, and the remainder has the sign of b. Dividing an
/// integer by 0 gives 0 for both.
template <typename T>
CK_HOST_DEVICE Division<T> divide_rounding_down(T a, T b) {
  if constexpr (is_float<T>) {
    const T rest = platform::fmod(a, b);
    if (b == 0) return {platform::divide(a, b), rest};
    const bool went_up = rest != 0 && (rest < 0) != (b < 0);
    const T nearly_whole = platform::divide(a - rest, b) - (went_up ? 1 : 0);
    const T below = platform::floor(nearly_whole);
    const T whole = nearly_whole - below > T{0.5} ? below + 1 : below;
    return {nearly_whole == 0 ? platform::copysign(T{0}, a / b) : whole,
            rest == 0 ? platform::copysign(T{0}, b)
            : went_up ? rest + b
                      : rest};
  } else if constexpr (sizeof(T) <= (platform::kIsGpu ? 2 : 4)) {
    return Reciprocal<T>(b).Divide(a);
  } else {
    if (b == 0) return {0, 0};
    if constexpr (is_signed_integer<T>) {
      if (b == -1) return {static_cast<T>(0 - static_cast<wrapping_t<T>>(a)), 0};
      if (a % b != 0 && (a ^ b) < 0) return {static_cast<T>(a / b - 1), static_cast<T>(a % b + b)};
    }
    return {static_cast<T>(a / b), static_cast<T>(a % b)};
  }
}

/// A power as `a * b + rest`, where `rest` is the little that rounding has left out of a and b.
template <typename T>
struct PowerTerms {
  T a, b, rest;
};

/// Requires: kHasMultiplyAdd.
template <index_t Exponent, typename T>
CK_HOST_DEVICE PowerTerms<T> power_terms(T x) {
  constexpr bool kIsEven = Exponent % 2 == 0;
  if constexpr (Exponent == 2) {
    return {x, x, -T{0}};
  } else {
    const PowerTerms<T> part = power_terms<(kIsEven ? Exponent / 2 : Exponent - 1)>(x);
    const T rounded = platform::multiply(part.a, part.b);
    const T rest = platform::add(platform::multiply_add(part.a, part.b, -rounded), part.rest);
    return {rounded, kIsEven ? rounded : x, platform::multiply(rest, kIsEven ? 2 * rounded : x)};
  }
}

/// Within a ULP, from products alone.
template <index_t Exponent>
struct WholePower : Returning<WholePower<Exponent>> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T x) {
    if constexpr (platform::kHasMultiplyAdd) {
      const PowerTerms<T> terms = power_terms<Exponent>(x);
      // A rest that is not finite comes of an overflow, and a zero could change a zero's sign.
      const bool counts = (terms.rest != 0) & (terms.rest - terms.rest == 0);
      return platform::multiply_add(terms.a, terms.b, counts ? terms.rest : -T{0});
    } else {
      return platform::pow(x, static_cast<T>(Exponent));
    }
  }
};

}  // namespace ck::detail

namespace ck::tensor_operation::array_wise {

/// Of bools, their logical or.
struct Add : ck::detail::Returning<Add> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T a, T b) {
    if constexpr (ck::detail::is_complex<T>) {
      return {Of(a.real, b.real), Of(a.imag, b.imag)};
    } else if constexpr (ck::detail::is_float<T>) {
      return platform::add(a, b);
    } else {
      return static_cast<T>(static_cast<ck::detail::wrapping_t<T>>(a) + b);
    }
  }
};

struct Subtract : ck::detail::Returning<Subtract> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T a, T b) {
    if constexpr (ck::detail::is_complex<T>) {
      return {Of(a.real, b.real), Of(a.imag, b.imag)};
    } else if constexpr (ck::detail::is_float<T>) {
      return platform::subtract(a, b);
    } else {
      return static_cast<T>(static_cast<ck::detail::wrapping_t<T>>(a) - b);
    }
  }
};

/// Of bools, their logical and. Complex numbers take the schoolbook formula.
struct Multiply : ck::detail::Returning<Multiply> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T a, T b) {
    if constexpr (ck::detail::is_complex<T>) {
      // GCC's vectoriser fuses plain products in this pattern, even with -ffp-contract=off.
      using Part = typename T::Part;
      const auto times = [](Part p, Part q) { return platform::multiply_add(p, q, -Part{0}); };
      return {Subtract::Of(times(a.real, b.real), times(a.imag, b.imag)),
              Add::Of(times(a.real, b.imag), times(a.imag, b.real))};
    } else if constexpr (ck::detail::is_float<T>) {
      return platform::multiply(a, b);
    } else {
      return static_cast<T>(static_cast<ck::detail::wrapping_t<T>>(a) * b);
    }
  }
};

/// Complex numbers take Smith's formula, which scales by the larger part of b.
struct Divide : ck::detail::Returning<Divide> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T a, T b) {
    return platform::divide(a, b);
  }

  template <typename T>
  CK_HOST_DEVICE static Complex<T> Of(Complex<T> a, Complex<T> b) {
    using platform::add, platform::multiply, platform::subtract;
    const bool real_is_larger = platform::fabs(b.real) >= platform::fabs(b.imag);
    const T large = real_is_larger ? b.real : b.imag, small = real_is_larger ? b.imag : b.real;
    // With these, a zero divisor multiplies each part of a by infinity.
    const bool by_zero = (b.real == 0) & (b.imag == 0);
    const T ratio = Of(small, large);
    const T scale = Of(T{1}, by_zero ? T{0} : add(large, multiply(small, ratio)));
    const T real_part = multiply(a.real, ratio), imag_part = multiply(a.imag, ratio);
    const T real = add(real_is_larger ? a.real : real_part, real_is_larger ? imag_part : a.imag);
    const T imag =
        subtract(real_is_larger ? a.imag : imag_part, real_is_larger ? real_part : a.real);
    return {multiply(by_zero ? a.real : real, scale), multiply(by_zero ? a.imag : imag, scale)};
  }
};

struct FloorDivide : ck::detail::Returning<FloorDivide> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T a, T b) {
    return ck::detail::divide_rounding_down(a, b).quotient;
  }
};

struct Remainder : ck::detail::Returning<Remainder> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T a, T b) {
    return ck::detail::divide_rounding_down(a, b).remainder;
  }
};

/// An integer to a negative power is the true value truncated: 0, unless the base is 1 or -1.
struct Power : ck::detail::Returning<Power> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T base, T exponent) {
    if constexpr (is_same_v<T, float> && !platform::kIsGpu) {
      return ck::detail::elementary::pow(base, exponent);
    } else if constexpr (ck::detail::is_float<T>) {
      return platform::pow(base, exponent);
    } else {
      if constexpr (ck::detail::is_signed_integer<T>) {
        if (exponent < 0 && base != 1 && base != -1) return 0;
        if (exponent < 0) exponent &= 1;
      }
      T result = 1;
      for (; exponent != 0; exponent >>= 1, base = Multiply::Of(base, base)) {
        if (exponent & 1) result = Multiply::Of(result, base);
      }
      return result;
    }
  }
};

using Power3 = ck::detail::WholePower<3>;
using Power4 = ck::detail::WholePower<4>;
using Power5 = ck::detail::WholePower<5>;
using Power6 = ck::detail::WholePower<6>;
using Power7 = ck::detail::WholePower<7>;
using Power8 = ck::detail::WholePower<8>;

struct Negative : ck::detail::Returning<Negative> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T x) {
    if constexpr (ck::detail::is_complex<T>) {
      return {-x.real, -x.imag};
    } else if constexpr (ck::detail::is_float<T>) {
      return -x;
    } else {
      return Subtract::Of(T{0}, x);
    }
  }
};

struct Hypot : ck::detail::Returning<Hypot> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T a, T b) {
    if constexpr (is_same_v<T, float> && !platform::kIsGpu) {
      return ck::detail::elementary::hypot(a, b);
    } else {
      return platform::hypot(a, b);
    }
  }
};

struct Absolute : ck::detail::Returning<Absolute> {
  template <typename T>
  CK_HOST_DEVICE static auto Of(T x) {
    if constexpr (ck::detail::is_complex<T>) {
      return Hypot::Of(x.real, x.imag);
    } else if constexpr (ck::detail::is_float<T>) {
      return platform::fabs(x);
    } else if constexpr (ck::detail::is_signed_integer<T>) {
      return x < 0 ? Negative::Of(x) : x;
    } else {
      return static_cast<T>(+x);
    }
  }
};

/// -1, 0 or 1, and NaN for NaN.
struct Sign : ck::detail::Returning<Sign> {
  template <typename T>
  CK_HOST_DEVICE static T Of(T x) {
    if constexpr (ck::detail::is_float<T>) {
      return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x;
    } else {
      return ck::detail::clamp_keeping_nan<T>(x, ck::detail::is_signed_integer<T> ? -1 : 0, 1);
    }
  }
};

struct Conjugate : ck::detail::Returning<Conjugate> {
  template <typename T>
  CK_HOST_DEVICE static Complex<T> Of(Complex<T> x) {
    return {x.real, -x.imag};
  }
};

struct Real : ck::detail::Returning<Real> {
  template <typename T>
  CK_HOST_DEVICE static T Of(Complex<T> x) {
    return x.real;
  }
};

struct Imag : ck::detail::Returning<Imag> {
  template <typename T>
  CK_HOST_DEVICE static T Of(Complex<T> x) {
    return x.imag;
  }
};

}  // namespace ck::tensor_operation::array_wise

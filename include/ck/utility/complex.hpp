// Complex numbers as arrays store them. Their arithmetic is in engine/operations.
#pragma once

#include "ck/utility/type.hpp"

namespace ck {

template <typename T>
struct Complex {
  using Part = T;
  T real, imag;
};

using complex64_t = Complex<float>;
using complex128_t = Complex<double>;

namespace detail {
template <typename T>
inline constexpr bool is_complex = is_one_of<T, complex64_t, complex128_t>;
}  // namespace detail

}  // namespace ck

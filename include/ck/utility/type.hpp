// The type traits that device code needs, since NVRTC has no standard library.
#pragma once

#include "ck/ck.hpp"

namespace ck {

template <typename T, T v>
struct integral_constant {
  static constexpr T value = v;
  using value_type = T;
  using type = integral_constant;
  CK_HOST_DEVICE constexpr operator T() const noexcept { return v; }
  CK_HOST_DEVICE constexpr T operator()() const noexcept { return v; }
};

template <bool B>
using bool_constant = integral_constant<bool, B>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <typename X, typename Y>
struct is_same : false_type {};
template <typename X>
struct is_same<X, X> : true_type {};
template <typename X, typename Y>
inline constexpr bool is_same_v = is_same<X, Y>::value;

template <bool B, typename T = void>
struct enable_if {};
template <typename T>
struct enable_if<true, T> {
  using type = T;
};
template <bool B, typename T = void>
using enable_if_t = typename enable_if<B, T>::type;

namespace detail {

template <typename T>
struct Identity {
  using type = T;
};

template <bool B, typename X, typename Y>
struct Conditional : Identity<X> {};
template <typename X, typename Y>
struct Conditional<false, X, Y> : Identity<Y> {};

template <typename T>
struct RemoveReference : Identity<T> {};
template <typename T>
struct RemoveReference<T&> : Identity<T> {};
template <typename T>
struct RemoveReference<T&&> : Identity<T> {};

template <typename T>
struct RemoveCv : Identity<T> {};
template <typename T>
struct RemoveCv<const T> : Identity<T> {};
template <typename T>
struct RemoveCv<volatile T> : Identity<T> {};
template <typename T>
struct RemoveCv<const volatile T> : Identity<T> {};

template <typename T>
struct RemovePointer : Identity<T> {};
template <typename T>
struct RemovePointer<T*> : Identity<T> {};

template <typename T, typename... Ts>
inline constexpr bool is_one_of = (is_same_v<T, Ts> || ...);

}  // namespace detail

template <bool B, typename X, typename Y>
using conditional_t = typename detail::Conditional<B, X, Y>::type;
template <typename T>
using remove_reference_t = typename detail::RemoveReference<T>::type;
template <typename T>
using remove_cv_t = typename detail::RemoveCv<T>::type;
template <typename T>
using remove_cvref_t = remove_cv_t<remove_reference_t<T>>;
template <typename T>
using remove_pointer_t = typename detail::RemovePointer<remove_cv_t<T>>::type;

template <typename T>
inline constexpr bool is_integral_v =
    detail::is_one_of<remove_cv_t<T>, bool, char, signed char, unsigned char, short, unsigned short,
                      int, unsigned, long, unsigned long, long long, unsigned long long>;

namespace detail {
/// The unsigned type in which arithmetic on the bits of a T wraps. It has at least 32 bits, since a
/// narrower one would be promoted to int.
template <typename T>
using wrapping_t = conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
}  // namespace detail

/// For use in `decltype` only.
template <typename T>
__host__ __device__ T&& declval() noexcept;

/// True for constants, Sequences, and Tuples made only of these.
template <typename T>
struct is_known_at_compile_time : false_type {};
template <typename T>
struct is_known_at_compile_time<const T> : is_known_at_compile_time<T> {};
template <typename T>
struct is_known_at_compile_time<T&> : is_known_at_compile_time<T> {};
template <typename T, T v>
struct is_known_at_compile_time<integral_constant<T, v>> : true_type {};

}  // namespace ck

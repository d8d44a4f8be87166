// Casts over blocks. Most pairs of types have no loop of their own: they go through a third type,
// chosen so that the result is the same.
#include <utility>

#include "backends/cpu/block_loop.hpp"
#include "ck/platform/simd_half.hpp"

namespace pyck::cpu {
namespace {

namespace ops = ck::tensor_operation::array_wise;
using ck::detail::is_complex;
using ck::detail::is_narrow_float;
using ck::detail::is_nibble;
using ck::detail::unsigned_t;

[[gnu::noinline]] void run_two_steps(void* y, const void* x, int count, BlockFunction first,
                                     BlockFunction second, ItemBytes bytes) {
  constexpr int stretch = 512;
  alignas(ck::platform::kSimdBytes) double between[stretch];
  for (std::ptrdiff_t done = 0; done < count; done += stretch) {
    const int length = static_cast<int>(std::min<std::ptrdiff_t>(stretch, count - done));
    first(between, static_cast<const char*>(x) + done * bytes.a, nullptr, nullptr, length);
    second(static_cast<char*>(y) + done * bytes.y, between, nullptr, nullptr, length);
  }
}

/// Requires: First gives items of at most 8 bytes.
template <BlockFunction First, BlockFunction Second, int YBytes, int XBytes>
void two_steps(void* y, const void* x, const void*, const void*, int count) {
  run_two_steps(y, x, count, First, Second, {YBytes, XBytes});
}

struct ToFloatForNarrowing {
  template <typename X>
  void operator()(float& y, X x) const {
    y = ck::detail::to_float_for_narrowing(x);
  }
};

/// Between float and half, by the instructions for it.
template <typename Y, typename X>
void half_loop(void* y, const void* x, const void*, const void*, int count) {
  constexpr int lanes = ck::platform::kSimdHalfLanes;
  const int whole = count & -lanes;
  for (int i = 0; i < whole; i += lanes) {
    ck::platform::convert_halves(static_cast<Y*>(y) + i, static_cast<const X*>(x) + i);
  }
  if (whole == count) return;
  finish_block(y, x, nullptr, nullptr, count, half_loop<Y, X>, lanes, {sizeof(Y), sizeof(X)});
}

/// Whether SaturatingCast can give anything that Cast does not.
template <typename Y, typename X>
constexpr bool can_saturate() {
  if constexpr (std::is_integral_v<Y> && std::is_integral_v<X>) {
    return !std::in_range<Y>(ck::NumericLimits<X>::Min()) ||
           !std::in_range<Y>(ck::NumericLimits<X>::Max());
  } else if constexpr (is_nibble<X> && std::is_integral_v<Y>) {
    return !std::in_range<Y>(X::kMin);
  } else if constexpr (std::is_integral_v<Y> || ck::detail::is_bool<Y> || ck::detail::is_bool<X>) {
    return std::is_same_v<Y, ck::f8_e8m0fnu_t>;  // which has no 0
  } else {
    return is_narrow_float<Y> || is_nibble<Y> || !std::is_integral_v<X>;
  }
}

template <bool Saturating, typename Y, typename X>
constexpr BlockFunction cast();

template <bool Saturating, typename Y, typename Between, typename X>
constexpr BlockFunction cast_through() {
  return two_steps<cast<false, Between, X>(), cast<Saturating, Y, Between>(), sizeof(Y), sizeof(X)>;
}

template <bool Saturating, typename Y, typename X>
constexpr BlockFunction cast() {
  using Functor = std::conditional_t<Saturating, ops::SaturatingCast, ops::Cast>;
  constexpr bool is_copy = std::is_same_v<Y, X> && !ck::detail::is_bool<X> && !Saturating;
  constexpr bool wraps = std::is_integral_v<Y> && std::is_integral_v<X> && !Saturating;

  if constexpr (Saturating && !can_saturate<Y, X>()) {
    return cast<false, Y, X>();
  } else if constexpr ((is_copy && sizeof(X) <= 8) || (wraps && sizeof(Y) <= sizeof(X))) {
    return vector_loop<Functor, unsigned_t<Y>, unsigned_t<X>>;
  } else if constexpr (wraps || (ck::detail::is_bool<X> && std::is_integral_v<Y>)) {
    return vector_loop<Functor, unsigned_t<Y>, X>;
  } else if constexpr (ck::detail::is_bool<Y> && std::is_integral_v<X>) {
    return vector_loop<Functor, Y, unsigned_t<X>>;
  } else if constexpr (is_nibble<X> && (Saturating || !std::is_same_v<Y, std::int8_t>)) {
    return cast_through<Saturating, Y, std::int8_t, X>();
  } else if constexpr (is_nibble<Y> && !std::is_same_v<X, std::int8_t>) {
    constexpr bool clamps = Saturating || !std::is_integral_v<X>;
    return two_steps<cast<clamps, std::int8_t, X>(), cast<clamps, Y, std::int8_t>(), 1, sizeof(X)>;
  } else if constexpr (is_complex<X>) {
    if constexpr (is_complex<Y> || ck::detail::is_bool<Y> ||
                  (std::is_same_v<Y, typename X::Part> && !Saturating)) {
      return vector_loop<Functor, Y, X>;
    } else {
      return cast_through<Saturating, Y, typename X::Part, X>();
    }
  } else if constexpr (is_complex<Y>) {
    using Part = typename Y::Part;
    if constexpr (std::is_same_v<X, Part> && !Saturating) {
      return vector_loop<Functor, Y, X>;
    } else {
      return two_steps<cast<Saturating, Part, X>(), cast<false, Y, Part>(), sizeof(Y), sizeof(X)>;
    }
  } else if constexpr (is_narrow_float<X> && (Saturating || !std::is_same_v<Y, float>)) {
    return cast_through<Saturating, Y, float, X>();
  } else if constexpr (is_narrow_float<Y> && sizeof(X) <= 2) {
    return cast_through<Saturating, Y, float, X>();
  } else if constexpr (std::is_same_v<Y, ck::f8_e8m0fnu_t> && std::is_same_v<X, double>) {
    return vector_loop<Functor, Y, X>;  // A tiny double is no 0 to it, as it would be as a float.
  } else if constexpr (is_narrow_float<Y> && !std::is_same_v<X, float>) {
    return two_steps<vector_loop<ToFloatForNarrowing, float, X>, cast<Saturating, Y, float>(),
                     sizeof(Y), sizeof(X)>;
  } else if constexpr (ck::platform::kSimdHalfLanes > 0 && !Saturating &&
                       ck::detail::is_one_of<ck::half_t, Y, X>) {
    return half_loop<Y, X>;
  } else {
    return vector_loop<Functor, Y, X>;
  }
}

constexpr std::size_t type_count = data_types.size();

template <bool Saturating, std::size_t... Pairs>
constexpr auto all_casts(std::index_sequence<Pairs...>) {
  return std::array<BlockFunction, sizeof...(Pairs)>{
      cast<Saturating, engine_t<DataType{Pairs % type_count}>,
           engine_t<DataType{Pairs / type_count}>>()...};
}

constexpr auto pairs = std::make_index_sequence<type_count * type_count>{};
constexpr std::array casts{all_casts<false>(pairs), all_casts<true>(pairs)};

template <typename Half>
BlockFunction find_half(int bytes) {
  return bytes == 1   ? vector_loop<Half, std::uint8_t, std::uint16_t>
         : bytes == 2 ? vector_loop<Half, std::uint16_t, std::uint32_t>
                      : vector_loop<Half, std::uint32_t, std::uint64_t>;
}

}  // namespace

BlockFunction find_cast(Operation op, DataType operand, DataType result) {
  if (op == Operation::LowHalf) return find_half<ops::LowHalf>(info(result).bytes);
  if (op == Operation::HighHalf) return find_half<ops::HighHalf>(info(result).bytes);
  if (op == Operation::Reinterpret) {
    if (operand == DataType::Bool) operand = DataType::UInt8;
    result = operand;
  }
  const std::size_t pair = static_cast<int>(operand) * type_count + static_cast<int>(result);
  return casts[op == Operation::SaturatingCast][pair];
}

}  // namespace pyck::cpu

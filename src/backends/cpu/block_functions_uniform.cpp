// Shifts and divisions of a block of integers by one number.
#include "backends/cpu/block_loop.hpp"

namespace pyck::cpu {
namespace {

namespace ops = ck::tensor_operation::array_wise;

template <typename Functor, typename T>
void shift_loop(void* y, const void* a, const void* b, const void*, int count) {
  constexpr bool goes_left = std::is_same_v<Functor, ops::LeftShift>;
  using Unsigned = std::make_unsigned_t<T>;
  using Bytes = ck::platform::simd_t<ck::platform::kSimdBytes>;
  using Vector = ck::platform::simd_t<sizeof(Bytes), T>;
  // No instruction shifts bytes. They go in pairs, and lose what each takes from its neighbour.
  using Shifted = std::conditional_t<sizeof(T) == 1,
                                     ck::platform::simd_t<sizeof(Vector), std::uint16_t>, Vector>;
  constexpr int lanes = sizeof(Vector) / sizeof(T);
  constexpr bool fills_bytes = std::is_same_v<T, std::int8_t> && !goes_left;

  const T places = read_item<T>(b, 0);
  const int bounded = std::min<Unsigned>(places, 8 * sizeof(T) - 1);
  const T kept = fills_bytes ? 0xff >> bounded : Functor::Of(T(-1), places);
  const T sign = fills_bytes ? 0x80 >> bounded : 0;
  const int whole = count & -lanes;
  for (int i = 0; i < whole; i += lanes) {
    const auto x = ck::platform::load<Shifted>(static_cast<const T*>(a) + i);
    auto result = Vector(goes_left ? x << bounded : x >> bounded) & kept;
    if constexpr (fills_bytes) result = Vector(Bytes(result ^ sign) - std::uint8_t(sign));
    ck::platform::store(static_cast<T*>(y) + i, result);
  }
  for (int i = whole; i < count; ++i) write_item(y, i, Functor::Of(read_item<T>(a, i), places));
}

template <bool Quotient, typename T>
[[gnu::flatten]] void division_loop(void* y, const void* a, const void* b, const void*, int count) {
  const ck::detail::Reciprocal<T> divisor(read_item<T>(b, 0));
  constexpr int lanes = ck::platform::kSimdBytes / sizeof(T);
  const std::ptrdiff_t whole = count & -lanes;
  CK_INDEPENDENT_ITERATIONS
  for (std::ptrdiff_t i = 0; i < whole; ++i) {
    const auto [quotient, remainder] = divisor.Divide(read_item<T>(a, i));
    write_item(y, i, Quotient ? quotient : remainder);
  }
  if (whole == count) return;
  finish_block(y, a, b, nullptr, count, division_loop<Quotient, T>, lanes,
               {sizeof(T), sizeof(T), sizeof(T)});
}

template <typename T>
BlockFunction find_for([[maybe_unused]] Operation op) {
  if constexpr (std::is_integral_v<T>) {
    if (op == Operation::LeftShift) return shift_loop<ops::LeftShift, std::make_unsigned_t<T>>;
    if (op == Operation::RightShift) return shift_loop<ops::RightShift, T>;
  }
  if constexpr (std::is_integral_v<T> && sizeof(T) <= 4) {
    if (op == Operation::FloorDivide) return division_loop<true, T>;
    if (op == Operation::Remainder) return division_loop<false, T>;
  }
  return nullptr;
}

#define PYCK_ROW(enumerator, name, engine_type, bytes, kind) &find_for<engine_type>,
constexpr std::array finders{PYCK_DATA_TYPES(PYCK_ROW)};
#undef PYCK_ROW

}  // namespace

BlockFunction find_uniform_function(Operation op, DataType operand) {
  return finders[static_cast<int>(operand)](op);
}

}  // namespace pyck::cpu

// Shifts and divisions of a block of integers by one number.
#include <bit>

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

/// Divides integers of 1 or 8 bytes by 2 or more, with the high half of a product.
template <typename T>
class MagicDivisor {
 public:
  explicit MagicDivisor(T divisor) : divisor_(divisor), shift_(std::bit_width(divisor_ - 1u) - 1) {
    if constexpr (sizeof(T) == 1) {
      magic_ = 0xffff / divisor_ + 1;
    } else {
      magic_ = (((Wide{2} << shift_) - divisor_) << 64) / divisor_ + 1;
    }
  }

  ck::detail::Division<T> Divide(T x) const {
    // The floor of a negative quotient is the complement of the complement's.
    const Unsigned sign = std::is_signed_v<T> ? x >> (8 * sizeof(T) - 1) : 0;
    const Unsigned quotient = DivideUnsigned(Unsigned(x ^ sign)) ^ sign;
    return {static_cast<T>(quotient), static_cast<T>(x - quotient * divisor_)};
  }

 private:
  using Unsigned = std::make_unsigned_t<T>;
  using Magic = std::conditional_t<sizeof(T) == 1, std::uint16_t, std::uint64_t>;
  using Wide = std::conditional_t<sizeof(T) == 1, std::uint32_t, __uint128_t>;

  Unsigned DivideUnsigned(Magic x) const {
    const Magic high = Wide{x} * magic_ >> 8 * sizeof(Magic);
    return sizeof(T) == 1 ? high : (high + ((x - high) >> 1)) >> shift_;
  }

  Unsigned divisor_;
  int shift_;
  Magic magic_;
};

template <Operation Op, DataType Type>
[[gnu::flatten]] void division_loop(void* y, const void* a, const void* b, const void*, int count) {
  using T = engine_t<Type>;
  constexpr bool by_floats = sizeof(T) == 2 || sizeof(T) == 4;
  const T number = read_item<T>(b, 0);
  if (!by_floats && number < 2) return find_block_function(Op, Type, Type)(y, a, b, nullptr, count);
  const std::conditional_t<by_floats, ck::detail::Reciprocal<T>, MagicDivisor<T>> divisor(number);
  constexpr int lanes = sizeof(T) == 8 ? 1 : ck::platform::kSimdBytes / sizeof(T);
  const std::ptrdiff_t whole = count & -lanes;
  CK_INDEPENDENT_ITERATIONS
  for (std::ptrdiff_t i = 0; i < whole; ++i) {
    const auto [quotient, remainder] = divisor.Divide(read_item<T>(a, i));
    write_item(y, i, Op == Operation::FloorDivide ? quotient : remainder);
  }
  if (whole == count) return;
  finish_block(y, a, b, nullptr, count, division_loop<Op, Type>, lanes,
               {sizeof(T), sizeof(T), sizeof(T)});
}

template <DataType Type>
BlockFunction find_for([[maybe_unused]] Operation op) {
  using enum Operation;
  using T = engine_t<Type>;
  if constexpr (std::is_integral_v<T>) {
    if (op == LeftShift) return shift_loop<ops::LeftShift, std::make_unsigned_t<T>>;
    if (op == RightShift) return shift_loop<ops::RightShift, T>;
    if (op == FloorDivide) return division_loop<FloorDivide, Type>;
    if (op == Remainder) return division_loop<Remainder, Type>;
  }
  return nullptr;
}

#define PYCK_ROW(enumerator, name, engine_type, bytes, kind) &find_for<DataType::enumerator>,
constexpr std::array finders{PYCK_DATA_TYPES(PYCK_ROW)};
#undef PYCK_ROW

}  // namespace

BlockFunction find_uniform_function(Operation op, DataType operand) {
  return finders[static_cast<int>(operand)](op);
}

}  // namespace pyck::cpu

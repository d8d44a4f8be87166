#include "backends/cpu/block_functions.hpp"

#include <cstring>
#include <utility>

#include "backends/cpu/block_loop.hpp"

namespace pyck::cpu {
namespace {

namespace ops = ck::tensor_operation::array_wise;
using ck::detail::is_one_of;
using ck::detail::unsigned_t;

const void* advance(const void* items, int count, int item_bytes) {
  return static_cast<const char*>(items) + std::ptrdiff_t{count} * item_bytes;
}

template <int QuarterTurns>
struct TurnedSine {
  template <typename T>
  void operator()(T& y, T x) const {
    y = ck::detail::elementary::turned_sine<QuarterTurns>(x);
  }
};

/// Vectorises each stretch that holds no huge angle.
template <typename Functor, typename T>
void sine_loop(void* y, const void* a, const void*, const void*, int count) {
  using Ordinary = TurnedSine<std::is_same_v<Functor, ops::Cos>>;
  constexpr int stretch = 256;
  for (int first = 0; first < count; first += stretch) {
    const int length = std::min(stretch, count - first);
    const void* angles = advance(a, first, sizeof(T));
    unsigned_t<T> any_huge = 0;
    for (int i = 0; i < length; ++i) {
      const T huge = ck::detail::elementary::is_huge_angle(read_item<T>(angles, i)) ? 1 : 0;
      any_huge |= ck::bit_cast<unsigned_t<T>>(huge);
    }
    const BlockFunction loop = any_huge ? scalar_loop<Functor, T, T> : vector_loop<Ordinary, T, T>;
    loop(static_cast<T*>(y) + first, angles, nullptr, nullptr, length);
  }
}

template <typename Functor>
constexpr bool ignores_signedness =
    is_one_of<Functor, ops::Add, ops::Subtract, ops::Multiply, ops::Negative, ops::Equal,
              ops::NotEqual, ops::BitwiseAnd, ops::BitwiseOr, ops::BitwiseXor, ops::Invert,
              ops::LeftShift>;

template <typename Functor, bool InVectors, typename T, typename... Xs>
constexpr BlockFunction loop_over() {
  using Result = decltype(Functor::Of(Xs{}...));
  using Y = std::conditional_t<std::is_same_v<Result, bool>, ck::bool8_t, Result>;
  if constexpr (is_one_of<Functor, ops::Sin, ops::Cos>) {
    return sine_loop<Functor, T>;
  } else if constexpr (!InVectors) {
    return scalar_loop<Functor, Y, Xs...>;
  } else {
    return vector_loop<Functor, Y, Xs...>;
  }
}

/// Types that an operation cannot tell apart share one loop.
template <typename Functor, int Operands, bool InVectors, typename T>
constexpr BlockFunction loop_for() {
  constexpr bool only_bits_matter =
      (std::is_same_v<Functor, ops::Where> && sizeof(T) <= 8) ||
      (std::is_same_v<Functor, ops::ByteSwap> && !ck::detail::is_complex<T>) ||
      (ignores_signedness<Functor> && std::is_integral_v<T>);
  using X = std::conditional_t<only_bits_matter, unsigned_t<T>, T>;
  if constexpr (Operands == 1) {
    return loop_over<Functor, InVectors, X, X>();
  } else if constexpr (Operands == 2) {
    return loop_over<Functor, InVectors, X, X, X>();
  } else {
    return loop_over<Functor, InVectors, X, ck::bool8_t, X, X>();
  }
}

template <typename Functor, Operation Op, DataType Type>
constexpr BlockFunction entry() {
  if constexpr (info(Op).gives == Gives::Any || (info(Op).kinds & info(Type).kind) == 0) {
    return nullptr;
  } else {
    return loop_for<Functor, info(Op).operands, vectorises(Op, Type), engine_t<Type>>();
  }
}

template <typename Functor, Operation Op, std::size_t... Types>
constexpr auto row(std::index_sequence<Types...>) {
  return std::array{entry<Functor, Op, DataType{Types}>()...};
}

#define PYCK_ROW(functor, ...) \
  row<ops::functor, Operation::functor>(std::make_index_sequence<data_types.size()>{}),
constexpr std::array table{PYCK_OPERATIONS(PYCK_ROW)};
#undef PYCK_ROW

}  // namespace

void finish_block(void* y, const void* a, const void* b, const void* c, int count,
                  BlockFunction function, int lanes, ItemBytes bytes) {
  if (count > lanes && y != a && y != b && y != c) {  // then items can be computed twice
    const int first = count - lanes;
    function(static_cast<char*>(y) + std::ptrdiff_t{first} * bytes.y, advance(a, first, bytes.a),
             advance(b, first, bytes.b), advance(c, first, bytes.c), lanes);
    return;
  }
  const int first = count & -lanes, rest = count - first;
  alignas(ck::platform::kSimdBytes) char groups[4][ck::platform::kSimdBytes * sizeof(ScalarValue)];
  const auto padded = [&](char* group, const void* items, int item_bytes) -> char* {
    if (item_bytes == 0) return nullptr;
    std::memset(group, 0, lanes * item_bytes);
    std::memcpy(group, advance(items, first, item_bytes), rest * item_bytes);
    return group;
  };
  function(groups[0], padded(groups[1], a, bytes.a), padded(groups[2], b, bytes.b),
           padded(groups[3], c, bytes.c), lanes);
  std::memcpy(static_cast<char*>(y) + std::ptrdiff_t{first} * bytes.y, groups[0], rest * bytes.y);
}

BlockFunction find_block_function(Operation op, DataType operand, DataType result) {
  if (info(op).gives == Gives::Any) return find_cast(op, operand, result);
  return table[static_cast<int>(op)][static_cast<int>(operand)];
}

}  // namespace pyck::cpu

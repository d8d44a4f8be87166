#include "backends/cpu/fold_functions.hpp"

#include "backends/engine_types.hpp"
#include "ck/engine/operations/casts.hpp"

namespace pyck::cpu {
namespace {

namespace ops = ck::tensor_operation::array_wise;

template <typename Functor, Operation Op, bool FindsPositions, DataType Type>
constexpr FoldFunction entry() {
  using T = engine_t<Type>;
  constexpr bool wraps =
      (Op == Operation::Add || Op == Operation::Multiply) && std::is_integral_v<T>;
  if constexpr (!folds(Op, Type)) {
    return nullptr;
  } else if constexpr (FindsPositions && Type != DataType::Bool) {
    return ck::Fold<Functor, T>::FindPositions;
  } else if constexpr (wraps || Type == DataType::Bool) {
    return ck::Fold<Functor, ck::detail::unsigned_t<T>>::Run;
  } else {
    return ck::Fold<Functor, T>::Run;
  }
}

template <typename Functor, Operation Op, bool FindsPositions = false>
constexpr auto row = []<std::size_t... Types>(std::index_sequence<Types...>) {
  return std::array{entry<Functor, Op, FindsPositions, DataType{Types}>()...};
}(std::make_index_sequence<data_types.size()>{});

}  // namespace

FoldFunction find_fold_function(Operation op, DataType type, bool finds_positions) {
  if (finds_positions) {
    return (op == Operation::Minimum
                ? row<ops::Minimum, Operation::Minimum, true>
                : row<ops::Maximum, Operation::Maximum, true>)[static_cast<int>(type)];
  }
  const auto& of_op = op == Operation::Add        ? row<ops::Add, Operation::Add>
                      : op == Operation::Multiply ? row<ops::Multiply, Operation::Multiply>
                      : op == Operation::Minimum  ? row<ops::Minimum, Operation::Minimum>
                                                  : row<ops::Maximum, Operation::Maximum>;
  return of_op[static_cast<int>(type)];
}

}  // namespace pyck::cpu

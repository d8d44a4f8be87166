// The engine's type for each DataType.
#pragma once

#include <type_traits>

#include "backends/operations.hpp"
#include "ck/engine/operations/small_numbers.hpp"
#include "ck/utility/bool8.hpp"
#include "ck/utility/complex.hpp"
#include "ck/utility/data_type.hpp"

namespace pyck {

template <DataType Type>
struct EngineType;
#define PYCK_ROW(enumerator, name, engine_type, bytes, kind) \
  template <>                                                \
  struct EngineType<DataType::enumerator> : std::type_identity<engine_type> {};
PYCK_DATA_TYPES(PYCK_ROW)
#undef PYCK_ROW

template <DataType Type>
using engine_t = typename EngineType<Type>::type;

}  // namespace pyck

// The data types and the operations of fused expressions.
#pragma once

#include <array>
#include <cstdint>

namespace pyck {

/// X(name, NumPy's name, the engine's type, bytes, kind)
#define PYCK_DATA_TYPES(X)                                            \
  X(Bool, "bool", ck::bool8_t, 1, kBool)                              \
  X(Int8, "int8", ck::int8_t, 1, kInteger)                            \
  X(Int16, "int16", ck::int16_t, 2, kInteger)                         \
  X(Int32, "int32", ck::int32_t, 4, kInteger)                         \
  X(Int64, "int64", ck::int64_t, 8, kInteger | kIndex)                \
  X(UInt8, "uint8", ck::uint8_t, 1, kInteger)                         \
  X(UInt16, "uint16", ck::uint16_t, 2, kInteger)                      \
  X(UInt32, "uint32", ck::uint32_t, 4, kInteger)                      \
  X(UInt64, "uint64", ck::uint64_t, 8, kInteger)                      \
  X(Float8E4M3FN, "float8_e4m3fn", ck::f8_e4m3fn_t, 1, kNarrow)       \
  X(Float8E5M2, "float8_e5m2", ck::f8_e5m2_t, 1, kNarrow)             \
  X(Float8E4M3FNUZ, "float8_e4m3fnuz", ck::f8_e4m3fnuz_t, 1, kNarrow) \
  X(Float8E5M2FNUZ, "float8_e5m2fnuz", ck::f8_e5m2fnuz_t, 1, kNarrow) \
  X(Float8E8M0FNU, "float8_e8m0fnu", ck::f8_e8m0fnu_t, 1, kNarrow)    \
  X(Float4E2M1FN, "float4_e2m1fn", ck::f4_e2m1fn_t, 1, kNarrow)       \
  X(Int4, "int4", ck::i4_t, 1, kNarrow)                               \
  X(UInt4, "uint4", ck::u4_t, 1, kNarrow)                             \
  X(Float16, "float16", ck::half_t, 2, kNarrow)                       \
  X(BFloat16, "bfloat16", ck::bhalf_t, 2, kNarrow)                    \
  X(Float32, "float32", float, 4, kFloat)                             \
  X(Float64, "float64", double, 8, kFloat)                            \
  X(Complex64, "complex64", ck::complex64_t, 8, kComplex)             \
  X(Complex128, "complex128", ck::complex128_t, 16, kComplex)

/// Sets of data types. Narrow ones are only stored and cast; arithmetic takes such floats as
/// float32.
enum Kinds : unsigned {
  kBool = 1,
  kInteger = 2,
  kNarrow = 4,
  kFloat = 8,
  kComplex = 16,
  kIndex = 32,
  kReal = kInteger | kFloat,
  kNumber = kReal | kComplex,
  kAny = kBool | kNumber | kNarrow,
};

/// The type of an operation's result.
enum class Gives {
  Same,  ///< its operands' type
  Bool,
  Part,  ///< the real type of a complex operand, and otherwise the same
  Any,   ///< the caller's choice
};

/// For which operands the CPU's loop uses vectors. The others divide integers or call the C
/// library.
enum class Vectorises { Always, Never, InFloat32, UpTo8Bytes, IntegersUpTo4Bytes };

/// X(functor in ck::tensor_operation::array_wise, NumPy's name, operands, their kinds, result,
/// cost, vectorises)
///
/// The cost is about how many simple instructions it takes on 4-byte operands.
/// An operation's operands have one type, except that the first of Where is a Bool.
#define PYCK_OPERATIONS(X)                                                        \
  X(Cast, "astype", 1, kAny, Any, 1, Always)                                      \
  X(SaturatingCast, "astype_saturating", 1, kAny, Any, 1, Always)                 \
  X(Reinterpret, "view", 1, kAny, Any, 1, Always)                                 \
  X(LowHalf, "low_half", 1, kInteger, Any, 1, Always)                             \
  X(HighHalf, "high_half", 1, kInteger, Any, 1, Always)                           \
  X(ByteSwap, "byteswap", 1, kAny, Same, 1, Always)                               \
  X(Where, "where", 3, kAny, Same, 1, Always)                                     \
  X(Add, "add", 2, kBool | kNumber, Same, 1, Always)                              \
  X(Subtract, "subtract", 2, kNumber, Same, 1, Always)                            \
  X(Multiply, "multiply", 2, kBool | kNumber, Same, 1, Always)                    \
  X(Divide, "divide", 2, kFloat | kComplex, Same, 8, Always)                      \
  X(FloorDivide, "floor_divide", 2, kReal, Same, 8, IntegersUpTo4Bytes)           \
  X(Remainder, "remainder", 2, kReal, Same, 8, IntegersUpTo4Bytes)                \
  X(Power, "power", 2, kReal, Same, 8, InFloat32)                                 \
  X(Power3, "power_3", 1, kFloat, Same, 1, Always)                                \
  X(Power4, "power_4", 1, kFloat, Same, 1, Always)                                \
  X(Power5, "power_5", 1, kFloat, Same, 1, Always)                                \
  X(Power6, "power_6", 1, kFloat, Same, 1, Always)                                \
  X(Power7, "power_7", 1, kFloat, Same, 1, Always)                                \
  X(Power8, "power_8", 1, kFloat, Same, 1, Always)                                \
  X(Negative, "negative", 1, kNumber, Same, 1, Always)                            \
  X(Absolute, "absolute", 1, kBool | kNumber, Part, 1, UpTo8Bytes)                \
  X(Sign, "sign", 1, kReal, Same, 1, Always)                                      \
  X(CopySign, "copysign", 2, kFloat, Same, 1, Always)                             \
  X(Minimum, "minimum", 2, kBool | kReal, Same, 1, Always)                        \
  X(Maximum, "maximum", 2, kBool | kReal, Same, 1, Always)                        \
  X(Equal, "equal", 2, kBool | kNumber, Bool, 1, Always)                          \
  X(NotEqual, "not_equal", 2, kBool | kNumber, Bool, 1, Always)                   \
  X(Less, "less", 2, kBool | kReal, Bool, 1, Always)                              \
  X(LessEqual, "less_equal", 2, kBool | kReal, Bool, 1, Always)                   \
  X(IsNaN, "isnan", 1, kFloat | kComplex, Bool, 1, Always)                        \
  X(IsInf, "isinf", 1, kFloat | kComplex, Bool, 1, Always)                        \
  X(IsFinite, "isfinite", 1, kFloat | kComplex, Bool, 1, Always)                  \
  X(SignBit, "signbit", 1, kFloat, Bool, 1, Always)                               \
  X(BitwiseAnd, "bitwise_and", 2, kBool | kInteger, Same, 1, Always)              \
  X(BitwiseOr, "bitwise_or", 2, kBool | kInteger, Same, 1, Always)                \
  X(BitwiseXor, "bitwise_xor", 2, kBool | kInteger, Same, 1, Always)              \
  X(Invert, "invert", 1, kBool | kInteger, Same, 1, Always)                       \
  X(LeftShift, "left_shift", 2, kInteger, Same, 1, Always)                        \
  X(RightShift, "right_shift", 2, kInteger, Same, 1, Always)                      \
  X(Conjugate, "conjugate", 1, kComplex, Same, 1, Always)                         \
  X(Real, "real", 1, kComplex, Part, 1, Always)                                   \
  X(Imag, "imag", 1, kComplex, Part, 1, Always)                                   \
  X(Floor, "floor", 1, kFloat, Same, 1, Always)                                   \
  X(Ceil, "ceil", 1, kFloat, Same, 1, Always)                                     \
  X(Trunc, "trunc", 1, kFloat, Same, 1, Always)                                   \
  X(Rint, "rint", 1, kFloat, Same, 1, Always)                                     \
  X(Sqrt, "sqrt", 1, kFloat, Same, 24, Always)                                    \
  X(Exp, "exp", 1, kFloat, Same, 24, Always)                                      \
  X(Exp2, "exp2", 1, kFloat, Same, 24, Always)                                    \
  X(Expm1, "expm1", 1, kFloat, Same, 24, Always)                                  \
  X(Log, "log", 1, kFloat, Same, 24, Always)                                      \
  X(Log2, "log2", 1, kFloat, Same, 24, Always)                                    \
  X(Log10, "log10", 1, kFloat, Same, 24, Always)                                  \
  X(Log1p, "log1p", 1, kFloat, Same, 24, Always)                                  \
  X(Sin, "sin", 1, kFloat, Same, 24, Always)                                      \
  X(Cos, "cos", 1, kFloat, Same, 24, Always)                                      \
  X(Tan, "tan", 1, kFloat, Same, 64, Never)                                       \
  X(ArcSin, "arcsin", 1, kFloat, Same, 64, Never)                                 \
  X(ArcCos, "arccos", 1, kFloat, Same, 64, Never)                                 \
  X(ArcTan, "arctan", 1, kFloat, Same, 64, Never)                                 \
  X(ArcTan2, "arctan2", 2, kFloat, Same, 64, Never)                               \
  X(Hypot, "hypot", 2, kFloat, Same, 24, InFloat32)                               \
  X(SinH, "sinh", 1, kFloat, Same, 24, Always)                                    \
  X(CosH, "cosh", 1, kFloat, Same, 24, Always)                                    \
  X(TanH, "tanh", 1, kFloat, Same, 24, Always)                                    \
  X(ArcSinH, "arcsinh", 1, kFloat, Same, 64, Never)                               \
  X(ArcCosH, "arccosh", 1, kFloat, Same, 64, Never)                               \
  X(ArcTanH, "arctanh", 1, kFloat, Same, 64, Never)                               \
  X(Rsqrt, "rsqrt", 1, kFloat, Same, 24, Always)                                  \
  X(Erf, "erf", 1, kFloat, Same, 24, Always)                                      \
  X(Sigmoid, "sigmoid", 1, kFloat, Same, 24, Always)                              \
  X(Silu, "silu", 1, kFloat, Same, 24, Always)                                    \
  X(Gelu, "gelu", 1, kFloat, Same, 24, Always)                                    \
  X(IndexDivide, "index_divide", 2, kIndex, Same, 24, Never)    /* (u, n) */      \
  X(IndexClamp, "index_clamp", 2, kIndex, Same, 24, Always)     /* (u, length) */ \
  X(IndexReflect, "index_reflect", 2, kIndex, Same, 24, Never)  /* (u, length) */ \
  X(IndexInRange, "index_in_range", 2, kIndex, Bool, 1, Always) /* (u, length) */

#define PYCK_ENUMERATOR(name, ...) name,
enum class DataType : std::uint8_t { PYCK_DATA_TYPES(PYCK_ENUMERATOR) };
enum class Operation : std::uint8_t { PYCK_OPERATIONS(PYCK_ENUMERATOR) };
#undef PYCK_ENUMERATOR

struct DataTypeInfo {
  const char* name;
  const char* engine_type;
  int bytes;
  unsigned kind;
};

struct OperationInfo {
  const char* functor;
  const char* name;
  int operands;
  unsigned kinds;
  Gives gives;
  int cost;
  Vectorises vectorises;
};

#define PYCK_ROW(enumerator, name, type, bytes, kind) DataTypeInfo{name, #type, bytes, kind},
inline constexpr std::array data_types{PYCK_DATA_TYPES(PYCK_ROW)};
#undef PYCK_ROW

#define PYCK_ROW(functor, name, operands, kinds, gives, cost, vectorises) \
  OperationInfo{#functor, name, operands, kinds, Gives::gives, cost, Vectorises::vectorises},
inline constexpr std::array operations{PYCK_OPERATIONS(PYCK_ROW)};
#undef PYCK_ROW

constexpr const DataTypeInfo& info(DataType type) { return data_types[static_cast<int>(type)]; }
constexpr const OperationInfo& info(Operation op) { return operations[static_cast<int>(op)]; }

/// Whether `op` takes operands of one type and gives the other.
constexpr bool is_defined(Operation op, DataType operand, DataType result) {
  if ((info(op).kinds & info(operand).kind) == 0) return false;
  switch (info(op).gives) {
    case Gives::Same:
      return result == operand;
    case Gives::Bool:
      return result == DataType::Bool;
    case Gives::Part:
      return result == (operand == DataType::Complex64    ? DataType::Float32
                        : operand == DataType::Complex128 ? DataType::Float64
                                                          : operand);
    case Gives::Any:
      break;
  }
  if (op == Operation::LowHalf || op == Operation::HighHalf)
    return info(operand).bytes == 2 * info(result).bytes;
  return op != Operation::Reinterpret || info(operand).bytes == info(result).bytes;
}

/// Whether the engine reduces items of that type by `op`. Narrower ones are summed in wider types.
constexpr bool folds(Operation op, DataType type) {
  if (op == Operation::Add || op == Operation::Multiply)
    return (info(type).kind & kNumber) != 0 && info(type).bytes >= 4;
  return (op == Operation::Minimum || op == Operation::Maximum) && is_defined(op, type, type);
}

constexpr bool vectorises(Operation op, DataType operand) {
  const Vectorises when = info(op).vectorises;
  return when == Vectorises::Always ||
         (when == Vectorises::InFloat32 && operand == DataType::Float32) ||
         (when == Vectorises::UpTo8Bytes && info(operand).bytes <= 8) ||
         (when == Vectorises::IntegersUpTo4Bytes && (info(operand).kind & kInteger) != 0 &&
          info(operand).bytes <= 4);
}

/// The bytes of one value of any data type, from the front.
struct alignas(16) ScalarValue {
  unsigned char bytes[16];
};

}  // namespace pyck

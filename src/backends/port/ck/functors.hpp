// One functor that acts as any of CK's, chosen at run time, so that one kernel serves them all.
#pragma once

#include <cstdint>

#include "ck/tensor_operation/gpu/element/element_wise_operation.hpp"
#include "ck/utility/functional.hpp"

namespace pyck::port {

namespace functors = ck::tensor_operation::element_wise;
using ck::index_t;

// Each functor with its constructor's arguments, out of the parameters p, q and r.
// clang-format off
#define PYCK_UNARY_FUNCTORS(X)                                                                     \
  X(PassThrough) X(UnaryConvert) X(Scale, p) X(ScaleAndResetNaNToMinusInfinity, p)                 \
  X(UnaryDivide, ck::bit_cast<std::int32_t>(p)) X(UnarySquare) X(UnaryAbs) X(UnarySqrt) X(Neg)     \
  X(Rcp) X(Exp) X(Log) X(Ceil) X(Floor) X(Sin) X(Cos) X(Tan) X(ASin) X(ACos) X(ATan) X(SinH)       \
  X(CosH) X(TanH) X(ASinH) X(ACosH) X(ATanH) X(Relu) X(LeakyRelu, p) X(Elu, p)                     \
  X(ClippedRelu, p, q) X(SoftRelu, p) X(Power, p, q, r) X(Sigmoid) X(Silu) X(Swish, p)             \
  X(Logistic, p) X(Gelu) X(FastGelu)
#define PYCK_BINARY_FUNCTORS(X)                                                                    \
  X(Add) X(Subtract) X(Multiply) X(Max) X(Min) X(ScaleAdd, p) X(Bilinear, p, q) X(AddRelu)         \
  X(AddSilu) X(AddFastGelu) X(MultiplyFastGelu) X(AddHardswish)
#define PYCK_TERNARY_FUNCTORS(X)                                                                   \
  X(AddAdd) X(AddMultiply) X(MultiplyAdd) X(MultiplyMultiply) X(AddReluAdd) X(AddHardswishAdd)     \
  X(AddAddFastGelu) X(MultiplyAddFastGelu) X(ScaleAddScaleAddRelu, p, q)
#define PYCK_NORMALIZERS(X) X(NormalizeInInfer, p) X(Normalize, p)
#define PYCK_FUNCTORS(X)                                                                           \
  PYCK_UNARY_FUNCTORS(X) X(ConvertBF16RTN) PYCK_BINARY_FUNCTORS(X) PYCK_TERNARY_FUNCTORS(X)        \
  PYCK_NORMALIZERS(X)
// clang-format on

#define PYCK_ENUMERATOR(Name, ...) Name,
enum class Code : std::int32_t { Nothing, PYCK_FUNCTORS(PYCK_ENUMERATOR) };
#undef PYCK_ENUMERATOR

#define PYCK_WORD(Name, ...) " " #Name
/// The names of the codes, in order.
inline constexpr char kFunctorNames[] = "Nothing" PYCK_FUNCTORS(PYCK_WORD);
#undef PYCK_WORD

struct Step {
  Code code;
  float p, q, r;
};

/// ConvertBF16RTN, with its result as a float.
struct RoundToBFloat16 {
  CK_HOST_DEVICE void operator()(float& y, float x) const {
    y = ck::bf16_convert_rtn<ck::bhalf_t>(x);
  }
};

#define PYCK_CASE(Name, ...) \
  case Code::Name:           \
    return use(functors::Name(__VA_ARGS__));
#define PYCK_SWITCH(functor_list) \
  switch (step.code) { functor_list(PYCK_CASE) default : return; }

/// Calls `use` with the step's functor, if that takes so many inputs.
CK_CALLS_EITHER_SIDE
template <int Inputs, typename Use>
CK_HOST_DEVICE void with_functor(const Step& step, Use use) {
  [[maybe_unused]] const float p = step.p, q = step.q, r = step.r;
  if constexpr (Inputs == 1) {
    if (step.code == Code::ConvertBF16RTN) return use(RoundToBFloat16{});
    PYCK_SWITCH(PYCK_UNARY_FUNCTORS)
  } else if constexpr (Inputs == 2) {
    PYCK_SWITCH(PYCK_BINARY_FUNCTORS)
  } else if constexpr (Inputs == 3) {
    PYCK_SWITCH(PYCK_TERNARY_FUNCTORS)
  } else {
    PYCK_SWITCH(PYCK_NORMALIZERS)
  }
}

#undef PYCK_SWITCH
#undef PYCK_CASE

// Not inlined: a kernel would hold a copy of every functor for each of its scalars.
template <typename... Floats>
[[gnu::noinline]] __host__ __device__ float evaluate(Step step, Floats... xs) {
  float y = 0;
  with_functor<sizeof...(xs)>(step, [&](const auto& functor) { functor(y, xs...); });
  return y;
}

template <typename Y, typename... Xs>
CK_HOST_DEVICE Y apply_step(const Step& step, const Xs&... xs) {
  return ck::type_convert<Y>(evaluate(step, ck::type_convert<float>(xs)...));
}

inline constexpr index_t kLongestChain = 4;

/// UnaryCombinedOp of the steps before the first Code::Nothing. With none, it is PassThrough.
struct AnyUnary {
  Step steps[kLongestChain];

  template <typename Y, typename X>
  CK_HOST_DEVICE void operator()(Y& y, const X& x) const {
    if (steps[0].code == Code::Nothing) return functors::PassThrough()(y, x);
    y = apply_step<Y>(steps[0], x);
    if (steps[1].code == Code::Nothing) return;
    // Unrolled, since a GPU would move an array that is indexed at run time out of its registers.
    ck::static_for<1, kLongestChain, 1>{}([&](auto k) {
      if (steps[k.value].code != Code::Nothing) y = apply_step<Y>(steps[k.value], y);
    });
  }
};

/// Any functor. Two inputs are BinaryWithUnaryCombinedOp<first, unary...>. Three are
/// TrinaryWithUnaryCombinedOp<first, second, unary...>, or `first` alone if there is no second.
struct AnyFunctor {
  AnyUnary unary[3];
  Step first, second;

  template <typename Y, typename A>
  CK_HOST_DEVICE void operator()(Y& y, const A& a) const {
    unary[0](y, a);
  }

  template <typename Y, typename... Xs>
  CK_HOST_DEVICE void operator()(Y& y, const Y& a, const Y& b, const Xs&... rest) const {
    if constexpr (sizeof...(Xs) == 0) {
      Y left, right;
      unary[0](left, a);
      unary[1](right, b);
      y = apply_step<Y>(first, left, right);
    } else if (sizeof...(Xs) > 1 || second.code == Code::Nothing) {
      y = apply_step<Y>(first, a, b, rest...);
    } else if constexpr (sizeof...(Xs) == 1) {
      Y left, right;
      (*this)(left, a, b);
      unary[2](right, rest...);
      y = apply_step<Y>(second, left, right);
    }
  }
};

}  // namespace pyck::port

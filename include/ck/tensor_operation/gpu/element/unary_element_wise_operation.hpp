// Functors of one input. Each is called as `op(y, x)`. The functions of array_wise are the maths
// library's on a GPU, and on a CPU are ones that a loop can vectorise.
#pragma once

#include "ck/tensor_operation/gpu/element/formula.hpp"
#include "ck/utility/elementary/functions.hpp"

namespace ck::tensor_operation::element_wise {

struct PassThrough {
  template <typename Y, typename X>
  CK_HOST_DEVICE constexpr void operator()(Y& y, const X& x) const {
    y = type_convert<Y>(x);
  }
};

struct UnaryConvert : PassThrough {};

struct ConvertBF16RTN {
  template <typename Y, typename X>
  CK_HOST_DEVICE constexpr void operator()(Y& y, const X& x) const {
    y = bf16_convert_rtn<Y>(x);
  }
};

CK_FORMULA(UnarySquare, long_index_t, (T x), (x * x))
CK_FORMULA(UnaryAbs, long_index_t, (T x), x > 0 ? x : 0 - x)
CK_FORMULA(Neg, long_index_t, (T x), -x)
CK_FORMULA(Rcp, float, (T x), 1 / x)
CK_FORMULA(Ceil, double, (T x), platform::ceil(x))
CK_FORMULA(Floor, double, (T x), platform::floor(x))
CK_FORMULA(UnarySqrt, float, (T x), platform::sqrt(x))
CK_FORMULA(Exp, float, (T x), array_wise::Exp::Of(x))
CK_FORMULA(Log, float, (T x), array_wise::Log::Of(x))
CK_FORMULA(Sin, float, (T x), array_wise::Sin::Of(x))
CK_FORMULA(Cos, float, (T x), array_wise::Cos::Of(x))
CK_FORMULA(Tan, float, (T x), platform::tan(x))
CK_FORMULA(ASin, float, (T x), platform::asin(x))
CK_FORMULA(ACos, float, (T x), platform::acos(x))
CK_FORMULA(ATan, float, (T x), platform::atan(x))
CK_FORMULA(SinH, float, (T x), array_wise::SinH::Of(x))
CK_FORMULA(CosH, float, (T x), array_wise::CosH::Of(x))
CK_FORMULA(TanH, float, (T x), array_wise::TanH::Of(x))
CK_FORMULA(ASinH, float, (T x), platform::asinh(x))
CK_FORMULA(ACosH, float, (T x), platform::acosh(x))
CK_FORMULA(ATanH, float, (T x), platform::atanh(x))

/// NaN gives 0.
CK_FORMULA(Relu, long_index_t, (T x), x > 0 ? x : 0)
CK_FORMULA(Sigmoid, float, (T x), 1 / (1 + array_wise::Exp::Of(-x)))
CK_FORMULA(Silu, float, (T x), x / (1 + array_wise::Exp::Of(-x)))
CK_FORMULA(Gelu, float, (T x), x / 2 * (1 + array_wise::Erf::Of(x * T(0.70710678118654752))))
CK_FORMULA(FastGelu, float, (T x),
           x / (1 + array_wise::Exp::Of(-2 * x * (T(0.035677) * x * x + T(0.797885)))))

struct Scale : ck::detail::Formula<Scale> {
  CK_HOST_DEVICE constexpr Scale(float scale = 1) : scale_(scale) {}

  template <typename T>
  CK_HOST_DEVICE T Evaluate(T x) const {
    return scale_ * x;
  }

  float scale_;
};

struct ScaleAndResetNaNToMinusInfinity : ck::detail::Formula<ScaleAndResetNaNToMinusInfinity> {
  CK_HOST_DEVICE constexpr ScaleAndResetNaNToMinusInfinity(float scale = 1) : scale_(scale) {}

  template <typename T>
  CK_HOST_DEVICE T Evaluate(T x) const {
    return x != x ? -NumericLimits<T>::Infinity() : scale_ * x;
  }

  float scale_;
};

/// Truncates if the input is an integer.
struct UnaryDivide : ck::detail::Formula<UnaryDivide, long_index_t> {
  CK_HOST_DEVICE constexpr UnaryDivide(int32_t divider = 1) : divider_(divider) {}

  template <typename T>
  CK_HOST_DEVICE T Evaluate(T x) const {
    return x / static_cast<T>(divider_);
  }

  int32_t divider_;
};

struct LeakyRelu : ck::detail::Formula<LeakyRelu, double> {
  CK_HOST_DEVICE constexpr LeakyRelu(float alpha = 0.01f) : alpha_(alpha) {}

  template <typename T>
  CK_HOST_DEVICE T Evaluate(T x) const {
    return x >= 0 ? x : alpha_ * x;
  }

  float alpha_;
};

struct Elu : ck::detail::Formula<Elu, double> {
  CK_HOST_DEVICE constexpr Elu(float alpha = 1) : alpha_(alpha) {}

  template <typename T>
  CK_HOST_DEVICE T Evaluate(T x) const {
    return x > 0 ? x : alpha_ * array_wise::Expm1::Of(x);
  }

  float alpha_;
};

struct ClippedRelu : ck::detail::Formula<ClippedRelu, double> {
  CK_HOST_DEVICE constexpr ClippedRelu(float alpha = 0, float beta = 1)
      : alpha_(alpha), beta_(beta) {}

  template <typename T>
  CK_HOST_DEVICE T Evaluate(T x) const {
    return math::min(beta_, math::max(alpha_, x));
  }

  float alpha_, beta_;
};

struct SoftRelu : ck::detail::Formula<SoftRelu> {
  CK_HOST_DEVICE constexpr SoftRelu(float alpha = 1) : alpha_(alpha) {}

  template <typename T>
  CK_HOST_DEVICE T Evaluate(T x) const {
    return array_wise::Log1p::Of(array_wise::Exp::Of(alpha_ * x)) / alpha_;
  }

  float alpha_;
};

struct Power : ck::detail::Formula<Power> {
  CK_HOST_DEVICE constexpr Power(float alpha = 0, float beta = 1, float gamma = 2)
      : alpha_(alpha), beta_(beta), gamma_(gamma) {}

  template <typename T>
  CK_HOST_DEVICE T Evaluate(T x) const {
    return platform::pow(alpha_ + beta_ * x, T{gamma_});
  }

  float alpha_, beta_, gamma_;
};

struct Swish : ck::detail::Formula<Swish> {
  CK_HOST_DEVICE constexpr Swish(float beta = 1) : beta_(beta) {}

  template <typename T>
  CK_HOST_DEVICE T Evaluate(T x) const {
    return x / (1 + array_wise::Exp::Of(-beta_ * x));
  }

  float beta_;
};

struct Logistic : ck::detail::Formula<Logistic> {
  CK_HOST_DEVICE constexpr Logistic(float alpha = 1) : alpha_(alpha) {}

  template <typename T>
  CK_HOST_DEVICE T Evaluate(T x) const {
    return alpha_ / (1 + alpha_ * array_wise::Exp::Of(-x));
  }

  float alpha_;
};

}  // namespace ck::tensor_operation::element_wise

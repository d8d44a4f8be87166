// Functors of two inputs. Each is called as `op(y, a, b)`.
#pragma once

#include "ck/tensor_operation/gpu/element/unary_element_wise_operation.hpp"

namespace ck::tensor_operation::element_wise {

CK_FORMULA(Add, long_index_t, (T a, T b), a + b)
CK_FORMULA(Subtract, long_index_t, (T a, T b), a - b)
CK_FORMULA(Multiply, long_index_t, (T a, T b), (a * b))
CK_FORMULA(AddRelu, long_index_t, (T a, T b), Relu::Evaluate(a + b))
CK_FORMULA(AddSilu, float, (T a, T b), Silu::Evaluate(a + b))
CK_FORMULA(AddFastGelu, float, (T a, T b), FastGelu::Evaluate(a + b))
CK_FORMULA(MultiplyFastGelu, float, (T a, T b), (FastGelu::Evaluate(a * b)))
CK_FORMULA(AddHardswish, float, (T a, T b),
           T(0.166667) * (a + b) * math::min(T{6}, math::max(T{0}, a + b + 3)))

/// Compares after conversion to Y. Gives b if either is NaN.
struct Max {
  template <typename Y, typename A, typename B>
  CK_HOST_DEVICE constexpr void operator()(Y& y, const A& a, const B& b) const {
    y = math::max(type_convert<Y>(a), type_convert<Y>(b));
  }
};

/// Compares after conversion to Y. Gives b if either is NaN.
struct Min {
  template <typename Y, typename A, typename B>
  CK_HOST_DEVICE constexpr void operator()(Y& y, const A& a, const B& b) const {
    y = math::min(type_convert<Y>(a), type_convert<Y>(b));
  }
};

struct ScaleAdd : ck::detail::Formula<ScaleAdd> {
  CK_HOST_DEVICE constexpr ScaleAdd(float scale = 1) : scale_(scale) {}

  template <typename T>
  CK_HOST_DEVICE T Evaluate(T a, T b) const {
    return scale_ * a + b;
  }

  float scale_;
};

struct Bilinear : ck::detail::Formula<Bilinear> {
  CK_HOST_DEVICE constexpr Bilinear(float alpha = 1, float beta = 1) : alpha_(alpha), beta_(beta) {}

  template <typename T>
  CK_HOST_DEVICE T Evaluate(T a, T b) const {
    return alpha_ * a + beta_ * b;
  }

  float alpha_, beta_;
};

}  // namespace ck::tensor_operation::element_wise

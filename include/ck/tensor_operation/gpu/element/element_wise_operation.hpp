// Functors of three or more inputs, with those of one and two. Each is called as `op(y, x...)`.
#pragma once

#include "ck/tensor_operation/gpu/element/binary_element_wise_operation.hpp"
#include "ck/tensor_operation/gpu/element/unary_element_wise_operation.hpp"

namespace ck::tensor_operation::element_wise {

CK_FORMULA(AddAdd, long_index_t, (T a, T b, T c), a + b + c)
CK_FORMULA(AddMultiply, long_index_t, (T a, T b, T c), ((a + b) * c))
CK_FORMULA(MultiplyAdd, long_index_t, (T a, T b, T c), (a * b + c))
CK_FORMULA(MultiplyMultiply, long_index_t, (T a, T b, T c), (a * b * c))
CK_FORMULA(AddReluAdd, long_index_t, (T a, T b, T c), AddRelu::Evaluate(a, b) + c)
CK_FORMULA(AddHardswishAdd, float, (T a, T b, T c), AddHardswish::Evaluate(a, b) + c)
CK_FORMULA(AddAddFastGelu, float, (T a, T b, T c), FastGelu::Evaluate(a + b + c))
CK_FORMULA(MultiplyAddFastGelu, float, (T a, T b, T c), (FastGelu::Evaluate(a * b + c)))

struct ScaleAddScaleAddRelu : ck::detail::Formula<ScaleAddScaleAddRelu> {
  CK_HOST_DEVICE constexpr ScaleAddScaleAddRelu(float alpha1 = 1, float alpha2 = 1)
      : alpha1_(alpha1), alpha2_(alpha2) {}

  template <typename T>
  CK_HOST_DEVICE T Evaluate(T a, T b, T c) const {
    return Relu::Evaluate(alpha1_ * a + alpha2_ * b + c);
  }

  float alpha1_, alpha2_;
};

struct NormalizeInInfer : ck::detail::Formula<NormalizeInInfer> {
  CK_HOST_DEVICE constexpr NormalizeInInfer(double epsilon = 1e-4) : epsilon_(epsilon) {}

  template <typename T>
  CK_HOST_DEVICE T Evaluate(T x, T mean, T variance, T gamma, T beta) const {
    return gamma * ((x - mean) / platform::sqrt(variance + static_cast<T>(epsilon_))) + beta;
  }

  double epsilon_;
};

struct Normalize : ck::detail::Formula<Normalize> {
  CK_HOST_DEVICE constexpr Normalize(double epsilon = 1e-4) : epsilon_(epsilon) {}

  template <typename T>
  CK_HOST_DEVICE T Evaluate(T x, T mean, T mean_square, T gamma, T beta) const {
    return NormalizeInInfer(epsilon_).Evaluate(x, mean, mean_square - mean * mean, gamma, beta);
  }

  double epsilon_;
};

}  // namespace ck::tensor_operation::element_wise

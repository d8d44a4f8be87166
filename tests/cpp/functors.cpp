// The functors, on the types and at the edges that upstream's vectors do not reach.
#include "ck/tensor_operation/gpu/element/combined_element_wise_operation.hpp"
#include "ck_support.hpp"

template <typename Y = float, typename Op, typename... Xs>
CK_HOST_DEVICE Y call(const Op& functor, Xs... xs) {
  Y y{};
  functor(y, xs...);
  return y;
}

CK_HOST_DEVICE bool is_near(double x, double y) { return platform::fabs(x - y) < 1e-6; }

KERNEL_TEST(formulas_without_vectors) {
  CHECK(call<int32_t>(op::UnaryConvert{}, 2.75f) == 2);
  CHECK(call<bhalf_t>(op::ConvertBF16RTN{}, 1.99999f) == 2);
  CHECK(call(op::UnaryDivide(4), 7.f) == 1.75f);
  CHECK(call(op::AddMultiply{}, 2.f, 3.f, 5.f) == 25 &&
        call(op::MultiplyAdd{}, 2.f, 3.f, 5.f) == 11);
  CHECK(call(op::MultiplyMultiply{}, 2.f, 3.f, 5.f) == 30);
  CHECK(is_near(call(op::MultiplyAddFastGelu{}, 2.f, 3.f, -5.f), 0.841192));
  CHECK(call(op::NormalizeInInfer(1), 7.f, 1.f, 8.f, 5.f, 0.5f) == 10.5f);
  CHECK(call(op::Normalize(1), 7.f, 1.f, 9.f, 5.f, 0.5f) == 10.5f);
  CHECK(is_near(call(op::NormalizeInInfer{}, 0.01f, 0.f, 0.f, 1.f, 0.f), 1));
}

KERNEL_TEST(not_a_number) {
  const float nan = NumericLimits<float>::QuietNaN();
  CHECK(call(op::Relu{}, nan) == 0 && call(op::AddRelu{}, nan, 1.f) == 0);
  CHECK(call(op::ScaleAndResetNaNToMinusInfinity(2), nan) == -NumericLimits<float>::Infinity());
  CHECK(call(op::ScaleAndResetNaNToMinusInfinity(2), 3.f) == 6);
  CHECK(call(op::Max{}, nan, 1.f) == 1 && call(op::Min{}, nan, 1.f) == 1);
  const float max = call(op::Max{}, 1.f, nan), min = call(op::Min{}, 1.f, nan);
  CHECK(max != max && min != min);
  CHECK(bit_cast<uint32_t>(call(op::UnaryAbs{}, -0.f)) == 0);
}

KERNEL_TEST(integers_are_exact) {
  const int32_t odd = (1 << 30) + 1;
  CHECK(call<int32_t>(op::Add{}, odd, 2) == odd + 2 && call<int32_t>(op::UnaryAbs{}, -odd) == odd);
  CHECK(call<int32_t>(op::Relu{}, odd) == odd && call<int32_t>(op::LeakyRelu{}, odd) == odd);
  CHECK(call<int32_t>(op::Floor{}, odd) == odd && call<int32_t>(op::UnaryDivide(2), -7) == -3);
  CHECK(call<int32_t>(op::UnarySquare{}, int8_t{-128}) == 16384);
  CHECK(call<int32_t>(op::Subtract{}, uint8_t{1}, uint8_t{3}) == -2);
}

KERNEL_TEST(results_are_rounded_once) {
  CHECK(call<double>(op::Add{}, 1.0, 0x1p-40) == 1 + 0x1p-40);
  CHECK(platform::fabs(call<double>(op::Exp{}, 1.0) - 2.718281828459045) < 1e-15);
  CHECK(call<half_t>(op::AddAdd{}, half_t(2048), half_t(1), half_t(1)) == 2050);
  CHECK(call<bhalf_t>(op::Bilinear{}, 1.f, bhalf_t(2)) == 3);
  CHECK(call<bhalf_t>(op::AddRelu{}, 1.f, bhalf_t(2)) == 3);
  CHECK(call<half_t>(op::Max{}, 2049.f, half_t(-1)) == 2048);
}

KERNEL_TEST(combinators_apply_their_parts_in_order) {
  CHECK(call(op::UnaryCombinedOp<op::Scale, op::UnarySquare, op::Neg>(3, {}, {}), 2.f) == -36);
  CHECK(call(op::ScaleScaleRelu(2, -3, {}), -1.f) == 6 && call(op::ScaleScalePass{}, -4.f) == -4);
  CHECK(call<int32_t>(op::ScaleScalePass(0.5f, 2, {}), 3.f) == 2);

  using Binary = op::BinaryWithUnaryCombinedOp<op::Subtract, op::Scale, op::UnarySquare>;
  CHECK(call(Binary({}, 10, {}), 2.f, 3.f) == 11 && call(Binary{}, 2.f, 3.f) == -7);
  using Trinary = op::TrinaryWithUnaryCombinedOp<op::Subtract, op::ScaleAdd, op::Scale, op::Neg,
                                                 op::UnarySquare>;
  CHECK(call(Trinary({}, 100, 10, {}, {}), 2.f, 3.f, 4.f) == 2316);
  CHECK(call(Trinary{}, 2.f, 3.f, 4.f) == 21);
}

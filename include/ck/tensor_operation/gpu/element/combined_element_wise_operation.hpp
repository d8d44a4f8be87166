// Functors made of others. Values between the parts have the output's type.
#pragma once

#include "ck/tensor_operation/gpu/element/element_wise_operation.hpp"
#include "ck/utility/tuple_helper.hpp"

namespace ck::detail {

/// What `op` makes of `xs`, as a Y.
template <typename Y, typename Op, typename... Xs>
CK_HOST_DEVICE Y result_of(const Op& op, const Xs&... xs) {
  Y y{};
  op(y, xs...);
  return y;
}

}  // namespace ck::detail

namespace ck::tensor_operation::element_wise {

/// Applies its parts from left to right.
template <typename... Ops>
struct UnaryCombinedOp {
  constexpr UnaryCombinedOp() = default;
  CK_HOST_DEVICE constexpr UnaryCombinedOp(Ops... ops) : ops_(ops...) {}

  template <typename Y, typename X>
  CK_HOST_DEVICE void operator()(Y& y, const X& x) const {
    y = ck::detail::result_of<Y>(ops_[Number<0>{}], x);
    static_for<1, sizeof...(Ops), 1>{}([&](auto i) { y = ck::detail::result_of<Y>(ops_[i], y); });
  }

 private:
  Tuple<Ops...> ops_;
};

using ScaleScalePass = UnaryCombinedOp<Scale, Scale, PassThrough>;
using ScaleScaleRelu = UnaryCombinedOp<Scale, Scale, Relu>;

/// y = binary(unary0(a), unary1(b)).
template <typename BinaryOp, typename UnaryOp0, typename UnaryOp1>
struct BinaryWithUnaryCombinedOp {
  constexpr BinaryWithUnaryCombinedOp() = default;
  CK_HOST_DEVICE constexpr BinaryWithUnaryCombinedOp(BinaryOp binary, UnaryOp0 unary0,
                                                     UnaryOp1 unary1)
      : binary_(binary), unary0_(unary0), unary1_(unary1) {}

  template <typename Y, typename A, typename B>
  CK_HOST_DEVICE void operator()(Y& y, const A& a, const B& b) const {
    binary_(y, ck::detail::result_of<Y>(unary0_, a), ck::detail::result_of<Y>(unary1_, b));
  }

 private:
  BinaryOp binary_{};
  UnaryOp0 unary0_{};
  UnaryOp1 unary1_{};
};

/// y = binary1(binary0(unary0(a), unary1(b)), unary2(c)).
template <typename BinaryOp0, typename BinaryOp1, typename UnaryOp0, typename UnaryOp1,
          typename UnaryOp2>
struct TrinaryWithUnaryCombinedOp {
  constexpr TrinaryWithUnaryCombinedOp() = default;
  CK_HOST_DEVICE constexpr TrinaryWithUnaryCombinedOp(BinaryOp0 binary0, BinaryOp1 binary1,
                                                      UnaryOp0 unary0, UnaryOp1 unary1,
                                                      UnaryOp2 unary2)
      : first_(binary0, unary0, unary1), second_(binary1, {}, unary2) {}

  template <typename Y, typename A, typename B, typename C>
  CK_HOST_DEVICE void operator()(Y& y, const A& a, const B& b, const C& c) const {
    second_(y, ck::detail::result_of<Y>(first_, a, b), c);
  }

 private:
  BinaryWithUnaryCombinedOp<BinaryOp0, UnaryOp0, UnaryOp1> first_;
  BinaryWithUnaryCombinedOp<BinaryOp1, PassThrough, UnaryOp2> second_;
};

}  // namespace ck::tensor_operation::element_wise

// Functors of one input. Each is called as `op(y, x)`.
#pragma once

#include "ck/utility/type_convert.hpp"

namespace ck::tensor_operation::element_wise {

struct PassThrough {
  template <typename Y, typename X>
  CK_HOST_DEVICE constexpr void operator()(Y& y, const X& x) const {
    y = type_convert<Y>(x);
  }
};

}  // namespace ck::tensor_operation::element_wise

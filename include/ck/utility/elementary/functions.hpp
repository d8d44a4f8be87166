// Functions of float and double. docs/numerics.md gives their accuracy.
#pragma once

#include "ck/utility/elementary/error_function.hpp"
#include "ck/utility/elementary/exponential.hpp"
#include "ck/utility/elementary/functor.hpp"
#include "ck/utility/elementary/logarithm.hpp"
#include "ck/utility/elementary/trigonometric.hpp"

#define CK_FUNCTION(Name, on_gpu, on_cpu)     \
  struct Name : ck::detail::Returning<Name> { \
    template <typename... Ts>                 \
    CK_HOST_DEVICE static auto Of(Ts... xs) { \
      if constexpr (platform::kIsGpu) {       \
        return on_gpu(xs...);                 \
      } else {                                \
        return on_cpu(xs...);                 \
      }                                       \
    }                                         \
  };
#define CK_FROM_LIBRARY(Name, name) CK_FUNCTION(Name, platform::name, platform::name)
// A GPU's library is inlined. A CPU's is a call, which would stop a loop from vectorising.
#define CK_OURS_ON_CPU(Name, name) CK_FUNCTION(Name, platform::name, ck::detail::elementary::name)
#define CK_OURS(Name, name) \
  CK_FUNCTION(Name, ck::detail::elementary::name, ck::detail::elementary::name)

namespace ck::tensor_operation::array_wise {

CK_FROM_LIBRARY(CopySign, copysign)
CK_FROM_LIBRARY(Floor, floor)
CK_FROM_LIBRARY(Ceil, ceil)
CK_FROM_LIBRARY(Trunc, trunc)
CK_FROM_LIBRARY(Rint, rint)
CK_FROM_LIBRARY(Sqrt, sqrt)
CK_FROM_LIBRARY(Rsqrt, reciprocal_sqrt)
CK_FROM_LIBRARY(Tan, tan)
CK_FROM_LIBRARY(ArcSin, asin)
CK_FROM_LIBRARY(ArcCos, acos)
CK_FROM_LIBRARY(ArcTan, atan)
CK_FROM_LIBRARY(ArcTan2, atan2)
CK_FROM_LIBRARY(ArcSinH, asinh)
CK_FROM_LIBRARY(ArcCosH, acosh)
CK_FROM_LIBRARY(ArcTanH, atanh)

CK_OURS_ON_CPU(Exp, exp)
CK_OURS_ON_CPU(Exp2, exp2)
CK_OURS_ON_CPU(Expm1, expm1)
CK_OURS_ON_CPU(Log, log)
CK_OURS_ON_CPU(Log2, log2)
CK_OURS_ON_CPU(Log10, log10)
CK_OURS_ON_CPU(Log1p, log1p)
CK_OURS_ON_CPU(Sin, sin)
CK_OURS_ON_CPU(Cos, cos)
CK_OURS_ON_CPU(SinH, sinh)
CK_OURS_ON_CPU(CosH, cosh)
CK_OURS_ON_CPU(TanH, tanh)
CK_OURS_ON_CPU(Erf, erf)

CK_OURS(Sigmoid, sigmoid)
CK_OURS(Silu, silu)
CK_OURS(Gelu, gelu)

}  // namespace ck::tensor_operation::array_wise

#undef CK_OURS
#undef CK_OURS_ON_CPU
#undef CK_FROM_LIBRARY
#undef CK_FUNCTION

// The maths library, for float and double, without its header: NVRTC has none, and on the host
// <cmath> alone takes longer to compile than most of these headers together.
#pragma once

#include "ck/platform/target.hpp"

#if defined(CK_CUDA_DEVICE)
#define CK_LIBM(name) ::name
#else
#define CK_LIBM(name) __builtin_##name
#endif

#define CK_UNARY_FUNCTION(name)                                      \
  CK_HOST_DEVICE float name(float x) { return CK_LIBM(name##f)(x); } \
  CK_HOST_DEVICE double name(double x) { return CK_LIBM(name)(x); }

#define CK_BINARY_FUNCTION(name)                                                 \
  CK_HOST_DEVICE float name(float x, float y) { return CK_LIBM(name##f)(x, y); } \
  CK_HOST_DEVICE double name(double x, double y) { return CK_LIBM(name)(x, y); }

namespace ck::platform {

CK_UNARY_FUNCTION(fabs)
CK_UNARY_FUNCTION(sqrt)
CK_UNARY_FUNCTION(ceil)
CK_UNARY_FUNCTION(floor)
CK_UNARY_FUNCTION(trunc)
CK_UNARY_FUNCTION(rint)
CK_UNARY_FUNCTION(exp)
CK_UNARY_FUNCTION(exp2)
CK_UNARY_FUNCTION(expm1)
CK_UNARY_FUNCTION(log)
CK_UNARY_FUNCTION(log2)
CK_UNARY_FUNCTION(log10)
CK_UNARY_FUNCTION(log1p)
CK_UNARY_FUNCTION(erf)
CK_UNARY_FUNCTION(sin)
CK_UNARY_FUNCTION(cos)
CK_UNARY_FUNCTION(tan)
CK_UNARY_FUNCTION(asin)
CK_UNARY_FUNCTION(acos)
CK_UNARY_FUNCTION(atan)
CK_UNARY_FUNCTION(sinh)
CK_UNARY_FUNCTION(cosh)
CK_UNARY_FUNCTION(tanh)
CK_UNARY_FUNCTION(asinh)
CK_UNARY_FUNCTION(acosh)
CK_UNARY_FUNCTION(atanh)
CK_BINARY_FUNCTION(pow)
CK_BINARY_FUNCTION(atan2)
CK_BINARY_FUNCTION(hypot)
CK_BINARY_FUNCTION(fmod)
CK_BINARY_FUNCTION(copysign)

}  // namespace ck::platform

#undef CK_BINARY_FUNCTION
#undef CK_UNARY_FUNCTION
#undef CK_LIBM

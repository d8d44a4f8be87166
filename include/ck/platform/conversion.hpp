// The conversions between number formats that a GPU does in one instruction.
#pragma once

#include "ck/platform/target.hpp"

namespace ck::platform {

/// Converts between float and the bits of an IEEE-style format, or of e4m3fn. Narrow rounds to
/// nearest even. If kSaturates, it gives the largest finite value in place of an overflow.
template <index_t ExponentBits, index_t MantissaBits>
struct HardwareFloat {
  static constexpr bool kExists = false;
};

#if defined(CK_CUDA_DEVICE) && __CUDA_ARCH__ >= 800
// The forms that narrow a pair run at several times the rate of those that narrow one value.
template <>
struct HardwareFloat<5, 10> {
  static constexpr bool kExists = true, kSaturates = false;

  __device__ static CK_INLINE float Widen(uint16_t bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
  }
  __device__ static CK_INLINE uint16_t Narrow(float x) {
    uint32_t pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(0.0f), "f"(x));
    return static_cast<uint16_t>(pair);
  }
};

template <>
struct HardwareFloat<8, 7> {
  static constexpr bool kExists = true, kSaturates = false;

  __device__ static CK_INLINE float Widen(uint16_t bits) {
    return bit_cast<float>(uint32_t{bits} << 16);
  }
  __device__ static CK_INLINE uint16_t Narrow(float x) {
    uint32_t pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(0.0f), "f"(x));
    return static_cast<uint16_t>(pair);
  }
};
#endif

#if defined(CK_CUDA_DEVICE) && __CUDA_ARCH__ >= 890
#define CK_HARDWARE_FLOAT8(E, M)                                                                 \
  template <>                                                                                    \
  struct HardwareFloat<E, M> {                                                                   \
    static constexpr bool kExists = true, kSaturates = true;                                     \
                                                                                                 \
    __device__ static CK_INLINE float Widen(uint16_t bits) {                                     \
      uint32_t pair;                                                                             \
      asm("cvt.rn.f16x2.e" #E "m" #M "x2 %0, %1;" : "=r"(pair) : "h"(bits));                     \
      return HardwareFloat<5, 10>::Widen(static_cast<uint16_t>(pair));                           \
    }                                                                                            \
    __device__ static CK_INLINE uint16_t Narrow(float x) {                                       \
      uint16_t pair;                                                                             \
      asm("cvt.rn.satfinite.e" #E "m" #M "x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(0.0f), "f"(x)); \
      return pair;                                                                               \
    }                                                                                            \
  };
CK_HARDWARE_FLOAT8(4, 3)
CK_HARDWARE_FLOAT8(5, 2)
#undef CK_HARDWARE_FLOAT8
#endif

/// An integer of 8 or 16 bits, as a float.
CK_HOST_DEVICE float small_integer_to_float(int32_t x) {
#if defined(CK_CUDA_DEVICE)
  // The instruction for this runs at an eighth of the rate of an addition.
  return __fsub_rn(bit_cast<float>(0x4b400000 + x), 0x1.8p23f);
#else
  return static_cast<float>(x);
#endif
}

}  // namespace ck::platform

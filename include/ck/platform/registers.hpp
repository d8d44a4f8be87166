// Control over registers that a GPU offers and C++ lacks.
#pragma once

#include "ck/platform/target.hpp"

namespace ck::platform {

/// Byte k of the result is byte `(selector >> 4k) & 7` of the eight in `high:low`.
CK_HOST_DEVICE uint32_t select_bytes(uint32_t low, uint32_t high, uint32_t selector) {
#if defined(CK_CUDA_DEVICE)
  return __byte_perm(low, high, selector);
#else
  const uint64_t both = uint64_t{high} << 32 | low;
  uint32_t result = 0;
  for (index_t k = 0; k < 4; ++k) {
    result |= static_cast<uint32_t>(both >> 8 * (selector >> 4 * k & 7) & 0xff) << 8 * k;
  }
  return result;
#endif
}

/// The greater or the lesser; NaN if either is. Of two zeros it gives either.
template <bool Greater>
CK_HOST_DEVICE float extreme_or_nan(float a, float b) {
#if defined(CK_CUDA_DEVICE) && __CUDA_ARCH__ >= 800
  if constexpr (Greater) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  } else {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  }
  return a;
#else
  return ((Greater ? a > b : a < b) | (a != a)) ? a : b;
#endif
}

/// Gives back `value`, hiding how it was made. A GPU compiler then keeps it in a register, where it
/// might otherwise work it out afresh in each turn of a loop.
CK_HOST_DEVICE uint32_t computed_once(uint32_t value) {
#if defined(CK_CUDA_DEVICE)
  asm volatile("" : "+r"(value));
#endif
  return value;
}

template <typename T>
CK_HOST_DEVICE T* computed_once(T* address) {
#if defined(CK_CUDA_DEVICE)
  asm volatile("" : "+l"(address));
#endif
  return address;
}

}  // namespace ck::platform

// Integer instructions that a GPU has and C++ lacks.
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

/// Requires: bits < 32.
CK_HOST_DEVICE uint32_t rotate_right(uint32_t word, uint32_t bits) {
#if defined(CK_CUDA_DEVICE)
  return __funnelshift_r(word, word, bits);
#else
  return word >> bits | word << (-bits & 31);
#endif
}

}  // namespace ck::platform

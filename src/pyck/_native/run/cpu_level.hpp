// Which microarchitecture level of the x86-64 psABI this processor and its OS support.
#pragma once

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace pyck {

/// 1 to 4, or 0 on another architecture.
inline int x86_64_level() {
#if defined(__x86_64__)
  struct Registers {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  };
  const auto cpuid = [](unsigned leaf) {
    Registers r;
    __get_cpuid_count(leaf, 0, &r.eax, &r.ebx, &r.ecx, &r.edx);
    return r;
  };
  const auto has = [](unsigned flags, unsigned wanted) { return (flags & wanted) == wanted; };
  const unsigned basic = cpuid(1).ecx;
  const unsigned structured = cpuid(7).ebx;
  const unsigned extended = cpuid(0x80000001).ecx;

  // An instruction set is usable only if the OS saves its registers.
  constexpr unsigned kAvxState = 0x06;
  constexpr unsigned kAvx512State = 0xe0;
  unsigned saved_state = 0;
  if (has(basic, bit_OSXSAVE)) asm volatile("xgetbv" : "=a"(saved_state) : "c"(0) : "edx");

  const bool v2 =
      has(basic, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B) &&
      has(extended, bit_LAHF_LM);
  const bool v3 = v2 && has(saved_state, kAvxState) &&
                  has(basic, bit_AVX | bit_FMA | bit_F16C | bit_MOVBE) &&
                  has(structured, bit_AVX2 | bit_BMI | bit_BMI2) && has(extended, bit_LZCNT);
  const bool v4 =
      v3 && has(saved_state, kAvx512State) &&
      has(structured, bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL);
  return 1 + v2 + v3 + v4;
#else
  return 0;
#endif
}

}  // namespace pyck

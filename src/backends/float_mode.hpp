// Keeps a thread's floating-point mode from reaching a result.
#pragma once

#include <cfenv>
#include <cstdint>

namespace pyck {

/// Whether this thread rounds to nearest, keeps subnormals and traps on nothing. Libraries such as
/// torch and XLA change that, and a new thread inherits the mode of the one that starts it.
inline bool has_standard_float_mode() noexcept {
#if defined(__x86_64__)
  constexpr unsigned kStandard = 0x1f80, kStatusFlags = 0x3f;
  return (__builtin_ia32_stmxcsr() & ~kStatusFlags) == kStandard;
#else
  std::uint64_t control;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  return control == 0;
#endif
}

inline void set_standard_float_mode() noexcept {
  if (!has_standard_float_mode()) std::fesetenv(FE_DFL_ENV);
}

/// Gives this thread the standard mode while it lives, and then the mode that it had.
class StandardFloatMode {
 public:
  StandardFloatMode() noexcept : had_another_(!has_standard_float_mode()) {
    if (!had_another_) return;
    std::fegetenv(&previous_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~StandardFloatMode() {
    if (had_another_) std::fesetenv(&previous_);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
  const bool had_another_;
  std::fenv_t previous_;
};

}  // namespace pyck

// The memory in which one thread stages its tiles.
#pragma once

#include <cstdlib>

namespace pyck::cpu {

/// Grows on demand, and is kept from job to job.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  ~Scratch() { std::free(memory_); }

  /// At least `bytes`, aligned to a page, with any contents. Null if there is no room.
  char* reserve(std::size_t bytes) noexcept {
    if (!memory_ || capacity_ < bytes || kExact) {
      std::free(memory_);
      capacity_ = kExact ? bytes : (bytes / kPage + 1) * kPage;
      if (posix_memalign(&memory_, kPage, capacity_) != 0) memory_ = nullptr;
    }
    return static_cast<char*>(memory_);
  }

 private:
  static constexpr std::size_t kPage = 4096;
#if defined(__SANITIZE_ADDRESS__)
  static constexpr bool kExact = true;  // Spare room would hide an overrun.
#else
  static constexpr bool kExact = false;
#endif

  void* memory_ = nullptr;
  std::size_t capacity_ = 0;
};

}  // namespace pyck::cpu

// Stacks that one host thread takes turns to run on.
#pragma once

#include <setjmp.h>
#include <ucontext.h>

#include <memory>

#if defined(__has_feature)
#define CK_HAS_FEATURE(name) __has_feature(name)
#else
#define CK_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || CK_HAS_FEATURE(address_sanitizer)
#define CK_ANNOUNCE_STACKS
#include <sanitizer/common_interface_defs.h>
#endif

// swapcontext saves and restores the signal mask, at a system call each, and _longjmp does not. The
// sanitisers, though, can only follow swapcontext from one stack to another.
#if defined(CK_ANNOUNCE_STACKS) || defined(__SANITIZE_THREAD__) || \
    CK_HAS_FEATURE(thread_sanitizer) || !defined(__GLIBC__)
#define CK_SWITCH_BY_SWAPCONTEXT
#endif

namespace ck::platform {

#if !defined(CK_SWITCH_BY_SWAPCONTEXT)
// Under its own name, _FORTIFY_SOURCE would swap it for one that refuses to change stacks.
extern "C" [[noreturn]] void ck_unchecked_longjmp(jmp_buf, int) noexcept __asm__("_longjmp");
#endif

class HostContext {
 public:
  /// Stands for the caller's own stack.
  HostContext() = default;

  /// A new stack, on which the first switch calls `entry`. Requires: `entry` never returns.
  [[gnu::noinline]] explicit HostContext(void (*entry)()) : stack_(new char[kStackBytes]) {
    getcontext(&context_);
    context_.uc_stack.ss_sp = stack_.get();
    // Stacks that all ended at the same place in a page would evict each other from the cache.
    static thread_local size_t made = 0;
    context_.uc_stack.ss_size = kStackBytes - made++ % 16 * 256;
    context_.uc_link = nullptr;
#if defined(CK_ANNOUNCE_STACKS)
    entry_ = entry;
    makecontext(&context_, &Enter, 0);
    bottom_ = context_.uc_stack.ss_sp;
    bytes_ = context_.uc_stack.ss_size;
    context_.uc_stack = {};  // Or each swapcontext would wipe the red zones of the live frames.
#else
    makecontext(&context_, entry, 0);
#endif
  }

  /// Runs `next` until something switches back. Requires: this is the running context.
  [[gnu::noinline]] void SwitchTo(HostContext& next) {
#if defined(CK_ANNOUNCE_STACKS)
    void* frames = nullptr;
    leaving_ = this;
    arriving_ = &next;
    __sanitizer_start_switch_fiber(&frames, next.bottom_, next.bytes_);
    swapcontext(&context_, &next.context_);
    __sanitizer_finish_switch_fiber(frames, &leaving_->bottom_, &leaving_->bytes_);
#elif defined(CK_SWITCH_BY_SWAPCONTEXT)
    swapcontext(&context_, &next.context_);
#else
    has_run_ = true;
    if (_setjmp(registers_) != 0) return;
    if (next.has_run_) ck_unchecked_longjmp(next.registers_, 1);
    setcontext(&next.context_);
#endif
  }

 private:
  static constexpr size_t kStackBytes = 128 * 1024;

#if defined(CK_ANNOUNCE_STACKS)
  // AddressSanitizer is told of each switch, and answers with the bounds of the stack that was
  // left.
  static void Enter() {
    __sanitizer_finish_switch_fiber(nullptr, &leaving_->bottom_, &leaving_->bytes_);
    arriving_->entry_();
  }

  static inline thread_local HostContext* leaving_ = nullptr;
  static inline thread_local HostContext* arriving_ = nullptr;
  void (*entry_)() = nullptr;
  const void* bottom_ = nullptr;
  size_t bytes_ = 0;
#elif !defined(CK_SWITCH_BY_SWAPCONTEXT)
  bool has_run_ = false;
  jmp_buf registers_;
#endif
  std::unique_ptr<char[]> stack_;
  ucontext_t context_{};
};

}  // namespace ck::platform

#undef CK_ANNOUNCE_STACKS
#undef CK_HAS_FEATURE
#undef CK_SWITCH_BY_SWAPCONTEXT

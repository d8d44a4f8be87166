// Stacks that one host thread takes turns to run on.
#pragma once

#include <setjmp.h>
#include <ucontext.h>

#include <memory>

// swapcontext saves and restores the signal mask, at a system call each, and _longjmp does not. The
// sanitisers, though, can only follow swapcontext from one stack to another.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || !defined(__GLIBC__)
#define CK_SWITCH_BY_SWAPCONTEXT
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define CK_SWITCH_BY_SWAPCONTEXT
#endif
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
    makecontext(&context_, entry, 0);
  }

  /// Runs `next` until something switches back. Requires: this is the running context.
  [[gnu::noinline]] void SwitchTo(HostContext& next) {
#if defined(CK_SWITCH_BY_SWAPCONTEXT)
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

#if !defined(CK_SWITCH_BY_SWAPCONTEXT)
  bool has_run_ = false;
  jmp_buf registers_;
#endif
  std::unique_ptr<char[]> stack_;
  ucontext_t context_;
};

}  // namespace ck::platform

#undef CK_SWITCH_BY_SWAPCONTEXT

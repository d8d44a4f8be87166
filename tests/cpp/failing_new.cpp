// Preloaded, it replaces C++'s allocation with one that fails when it is told to.
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

std::atomic<long> allowed = -1;

void* allocate(std::size_t bytes, std::size_t alignment) {
  void* memory = nullptr;
  if (allowed-- == 0 || posix_memalign(&memory, alignment, bytes) != 0) throw std::bad_alloc();
  return memory;
}

}  // namespace

/// The allocation after the next `count` fails. Returns the count that was left: negative if the
/// last failure has happened.
extern "C" long fail_after(long count) { return allowed.exchange(count); }

void* operator new(std::size_t bytes) { return allocate(bytes, alignof(std::max_align_t)); }

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, static_cast<std::size_t>(alignment));
}

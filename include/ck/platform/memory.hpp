// Vector loads and stores, copies into shared memory, and atomics.
#pragma once

#include "ck/platform/target.hpp"

namespace ck::platform {

/// `Count` 32-bit words, as one aligned access.
template <index_t Count>
struct alignas(Count < 4 ? 4 * Count : 16) CK_MAY_ALIAS Words {
  uint32_t word[Count];
};

namespace detail {
template <size_t Bytes>
struct BitsOf {
  using type = Words<Bytes / 4>;
};
template <>
struct BitsOf<1> {
  using type = uint8_t;
};
template <>
struct BitsOf<2> {
  using type = uint16_t;
};
template <>
struct BitsOf<4> {
  using type = uint32_t;
};

/// Whether X has the size and the alignment of some bits_t.
template <typename X>
inline constexpr bool kIsAlignedAsBits =
    (sizeof(X) & (sizeof(X) - 1)) == 0 && alignof(X) >= (sizeof(X) < 16 ? sizeof(X) : 16);

/// Has no `type` for what simd.hpp must load and store by itself.
template <typename X>
struct OnDeviceToo {
  using type = bool;
};
}  // namespace detail

/// A type that holds `Bytes` bytes, a power of two, and means nothing by them.
template <size_t Bytes>
using bits_t = typename detail::BitsOf<Bytes>::type;

/// Whether `load<X>` and `store<X>` may use this address. A CPU takes any.
template <typename X>
CK_HOST_DEVICE bool can_access([[maybe_unused]] const void* address) {
#if defined(CK_CUDA_DEVICE) || defined(CK_EMULATE_CUDA)
  return reinterpret_cast<uintptr_t>(address) % alignof(X) == 0;
#else
  return true;
#endif
}

/// Reads an X, in as few accesses as the target allows. Requires: can_access<X>(address).
template <typename X, typename detail::OnDeviceToo<X>::type = true>
CK_HOST_DEVICE X load(const void* address) {
#if defined(CK_CUDA_DEVICE)
  if constexpr (detail::kIsAlignedAsBits<X>) {
    return bit_cast<X>(*static_cast<const bits_t<sizeof(X)>*>(address));
  } else {
    return *static_cast<const X*>(address);
  }
#else
  if (!can_access<X>(address)) trap();
  X x;
  copy_bytes(&x, address, sizeof(X));
  return x;
#endif
}

/// Writes an X, in as few accesses as the target allows. Requires: can_access<X>(address).
template <typename X, typename detail::OnDeviceToo<X>::type = true>
CK_HOST_DEVICE void store(void* address, const X& x) {
#if defined(CK_CUDA_DEVICE)
  if constexpr (detail::kIsAlignedAsBits<X>) {
    *static_cast<bits_t<sizeof(X)>*>(address) = bit_cast<bits_t<sizeof(X)>>(x);
  } else {
    *static_cast<X*>(address) = x;
  }
#else
  if (!can_access<X>(address)) trap();
  copy_bytes(address, &x, sizeof(X));
#endif
}

/// Tells the compiler that `address` is in global memory, where it cannot see that for itself.
template <typename T>
CK_HOST_DEVICE T* in_global_memory(T* address) {
#if defined(CK_CUDA_DEVICE)
  __builtin_assume(__isGlobal(address));
#endif
  return address;
}

/// Starts a copy of 16 aligned bytes from global to shared memory, bypassing registers. It brings
/// their whole line into the second-level cache, for whoever reads on from there.
CK_HOST_DEVICE void start_copy_to_shared(void* shared, const void* global) {
#if defined(CK_CUDA_DEVICE) && __CUDA_ARCH__ >= 800
  const auto to = static_cast<uint32_t>(__cvta_generic_to_shared(shared));
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(to), "l"(global));
#else
  store(shared, load<bits_t<16>>(global));
#endif
}

/// Waits for the copies that this thread has started.
CK_HOST_DEVICE void finish_copies_to_shared() {
#if defined(CK_CUDA_DEVICE) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// Replaces `*address` by `update(*address)`, atomically. T has 1, 2, 4 or 8 bytes.
template <typename T, typename Update>
CK_HOST_DEVICE void atomic_update(T* address, Update update) {
#if defined(CK_CUDA_DEVICE)
  // Compare-and-swap takes whole words, so a narrower T is updated within its word.
  auto swap_within = [&](auto word_type) {
    using Word = decltype(word_type);
    const uintptr_t byte = reinterpret_cast<uintptr_t>(address) % sizeof(Word);
    Word* word = reinterpret_cast<Word*>(reinterpret_cast<char*>(address) - byte);
    const Word mask = ~Word{0} >> (8 * (sizeof(Word) - sizeof(T))) << (8 * byte);
    for (Word seen = *word, assumed = ~seen; seen != assumed;) {
      assumed = seen;
      Word part = (assumed & mask) >> (8 * byte);
      T value;
      copy_bytes(&value, &part, sizeof(T));
      value = update(value);
      copy_bytes(&part, &value, sizeof(T));
      seen = atomicCAS(word, assumed, (assumed & ~mask) | (part << (8 * byte)));
    }
  };
  if constexpr (sizeof(T) == 8) {
    swap_within(0ull);
  } else {
    swap_within(0u);
  }
#else
  T seen, wanted;
  __atomic_load(address, &seen, __ATOMIC_RELAXED);
  do {
    wanted = update(seen);
  } while (!__atomic_compare_exchange(address, &seen, &wanted, true, __ATOMIC_RELAXED,
                                      __ATOMIC_RELAXED));
#endif
}

template <typename T>
CK_HOST_DEVICE void atomic_add(T* address, T x) {
  atomic_update(address, [x](T old) { return static_cast<T>(old + x); });
}

#if defined(CK_CUDA_DEVICE)
template <>
CK_HOST_DEVICE void atomic_add(float* address, float x) {
  atomicAdd(address, x);
}
template <>
CK_HOST_DEVICE void atomic_add(double* address, double x) {
  atomicAdd(address, x);
}
template <>
CK_HOST_DEVICE void atomic_add(int32_t* address, int32_t x) {
  atomicAdd(address, x);
}
#endif

template <typename T>
CK_HOST_DEVICE void atomic_max(T* address, T x) {
  atomic_update(address, [x](T old) { return x > old ? x : old; });
}

}  // namespace ck::platform

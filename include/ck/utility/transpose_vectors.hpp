// Transposes a square of scalars held in vectors, without going through memory.
#pragma once

#include "ck/platform/memory.hpp"
#include "ck/platform/registers.hpp"
#include "ck/utility/functional.hpp"

namespace ck {

/// Transposes N rows of N items by log2(N) perfect shuffles. `interleave(a, b, Number<half>{})`
/// gives a0 b0 a1 b1 ... from the low (0) or high (1) half of two rows.
template <index_t N, typename Row, typename Interleave>
CK_HOST_DEVICE void transpose_by_interleaving(Row (&rows)[N], Interleave interleave) {
  static_assert((N & (N - 1)) == 0, "the side of the square must be a power of two");
  CK_UNROLL(8)
  for (index_t round = 1; round < N; round *= 2) {
    Row next[N];
    static_for<0, N, 1>{}([&](auto i) {
      constexpr index_t I = decltype(i)::value;
      next[I] = detail::call(interleave, rows[I / 2], rows[I / 2 + N / 2], Number<I % 2>{});
    });
    static_for<0, N, 1>{}([&](auto i) { rows[i] = next[i]; });
  }
}

/// Transposes the 4 x 4 bytes or the 2 x 2 halves in as many 32-bit words.
template <index_t N>
CK_HOST_DEVICE void transpose_words(uint32_t (&rows)[N]) {
  static_assert(N == 2 || N == 4, "a word holds two or four items");
  transpose_by_interleaving(rows, [](uint32_t a, uint32_t b, auto half) {
    return platform::select_bytes(a, b, (N == 4 ? 0x5140 : 0x5410) + 0x2222 * half);
  });
}

}  // namespace ck

// Makes a block function of a functor.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "backends/cpu/block_functions.hpp"
#include "backends/engine_types.hpp"
#include "ck/engine/operations/operations.hpp"
#include "ck/platform/simd.hpp"

namespace pyck::cpu {

/// The bytes of an item of the result, and of each operand; 0 for an operand that is absent.
struct ItemBytes {
  std::uint8_t y, a, b = 0, c = 0;
};

/// Calls `function`, which takes whole groups of `lanes` items, for the items past the last whole
/// group. They go through the same instructions as the rest, and no loop needs a scalar copy.
void finish_block(void* y, const void* a, const void* b, const void* c, int count,
                  BlockFunction function, int lanes, ItemBytes bytes);

// Compilers vectorise accesses to scalars, and not always those to structures.
template <typename T>
T read_item(const void* items, std::ptrdiff_t i) {
  if constexpr (ck::detail::is_complex<T>) {
    using Part = typename T::Part;
    return {read_item<Part>(items, 2 * i), read_item<Part>(items, 2 * i + 1)};
  } else if constexpr (std::is_class_v<T>) {
    T item;
    item.bits = read_item<decltype(item.bits)>(items, i);
    return item;
  } else {
    return ck::platform::load<T>(static_cast<const char*>(items) + i * sizeof(T));
  }
}

template <typename T>
void write_item(void* items, std::ptrdiff_t i, T item) {
  if constexpr (ck::detail::is_complex<T>) {
    write_item(items, 2 * i, item.real);
    write_item(items, 2 * i + 1, item.imag);
  } else if constexpr (std::is_class_v<T>) {
    write_item(items, i, item.bits);
  } else {
    ck::platform::store(static_cast<char*>(items) + i * sizeof(T), item);
  }
}

template <typename Functor, typename Y, typename A, typename... Rest>
void apply_at(void* y, const void* a, const void* b, const void* c, std::ptrdiff_t i) {
  Y result;
  if constexpr (sizeof...(Rest) == 0) {
    Functor{}(result, read_item<A>(a, i));
  } else if constexpr (sizeof...(Rest) == 1) {
    Functor{}(result, read_item<A>(a, i), read_item<Rest>(b, i)...);
  } else {
    using B = std::common_type_t<Rest...>;
    Functor{}(result, read_item<A>(a, i), read_item<B>(b, i), read_item<B>(c, i));
  }
  write_item(y, i, result);
}

/// For a functor that the compiler can vectorise.
template <typename Functor, typename Y, typename... Xs>
[[gnu::flatten]] void vector_loop(void* y, const void* a, const void* b, const void* c, int count) {
  constexpr int lanes = ck::platform::kSimdBytes / std::min({alignof(Y), alignof(Xs)...});
  const std::ptrdiff_t whole = count & -lanes;
  CK_INDEPENDENT_ITERATIONS
  for (std::ptrdiff_t i = 0; i < whole; ++i) apply_at<Functor, Y, Xs...>(y, a, b, c, i);
  if (whole == count) return;
  finish_block(y, a, b, c, count, vector_loop<Functor, Y, Xs...>, lanes,
               {sizeof(Y), sizeof(Xs)...});
}

/// For a functor that branches or calls the library.
template <typename Functor, typename Y, typename... Xs>
void scalar_loop(void* y, const void* a, const void* b, const void* c, int count) {
  for (int i = 0; i < count; ++i) apply_at<Functor, Y, Xs...>(y, a, b, c, i);
}

/// Requires: the caller chooses the type that op gives.
BlockFunction find_cast(Operation op, DataType operand, DataType result);

}  // namespace pyck::cpu

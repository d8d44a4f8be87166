// What a GPU's program may do at an index of its job, in whichever kernel it runs.
#pragma once

#include "ck/engine/gpu/reciprocal_division.hpp"
#include "ck/platform/memory.hpp"
#include "ck/utility/math.hpp"

namespace ck {

template <typename... Each>
struct Accesses {};

/// A kernel adds Load, Store, Index and IsValid. One that `TakesShortcuts` checks `division` before
/// it writes.
template <typename Argument, bool TakesShortcuts>
struct ProgramPlace {
  template <typename T>
  CK_HOST_DEVICE T Scalar(index_t number) const {
    T value;
    platform::copy_bytes(&value, argument.scalars[number].words, sizeof(T));
    return value;
  }

  /// For a divisor that many of a thread's places share. Requires: the program does not scatter.
  template <bool Moderate>
  CK_HOST_DEVICE float DivideByShared(float x, float divisor) const {
    return TakesShortcuts ? division.template Divide<Moderate>(x, divisor)
                          : platform::divide(x, divisor);
  }

  /// Zero if the offset is outside the tensor.
  template <typename T>
  CK_HOST_DEVICE T Gather(index_t tensor, long_index_t offset) const {
    platform::bits_t<sizeof(T)> bits{};
    if (is_inside && math::is_within(offset, argument.tensors[tensor].limit)) {
      bits = platform::load<decltype(bits)>(argument.tensors[tensor].lowest + offset);
    }
    return bit_cast<T>(bits);
  }

  template <typename T>
  CK_HOST_DEVICE void Scatter(index_t tensor, const T& value, long_index_t offset,
                              bool wanted = true) const {
    if (is_inside && wanted) {
      platform::store(argument.tensors[tensor].lowest + offset,
                      bit_cast<platform::bits_t<sizeof(T)>>(value));
    }
  }

  const Argument& argument;
  ReciprocalDivision& division;
  bool is_inside;
};

}  // namespace ck

// A truth value as arrays store it.
#pragma once

#include "ck/ck.hpp"

namespace ck {

/// Unlike bool it may hold any byte: all but 0 are true. One made from a bool holds 0 or 1.
struct bool8_t {
  bool8_t() = default;
  CK_HOST_DEVICE constexpr bool8_t(bool value) : bits(value) {}
  CK_HOST_DEVICE constexpr operator bool() const { return bits != 0; }

  uint8_t bits;
};

}  // namespace ck

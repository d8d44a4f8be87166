// Threaded code for a CPU. A chain is a list of links, each a small function that takes a chunk of
// floats in vector registers, does one thing to it, and jumps to the next link.
#pragma once

#include "ck/engine/cpu/block_program.hpp"
#include "ck/platform/simd.hpp"

namespace ck {

/// Where a slot's items lie now.
struct SlotPlace {
  char* items;
  long_index_t ahead;  ///< from an item to one that a later tile will need, or 0
};

/// The number of the first item at hand, in a slot of each BlockSlot::Span.
struct SlotPositions {
  long_index_t in[3];
};

struct ChainLink {
  using Register = platform::simd_t<platform::kSimdBytes>;
  /// Eight vectors are as many as a call passes in registers.
  using Function = void (*)(const ChainLink*, const SlotPositions&, Register, Register, Register,
                            Register, Register, Register, Register, Register);

  /// Runs the chain that starts here, on one chunk.
  void Start(const SlotPositions& at) const {
    const Register none{};
    function(this, at, none, none, none, none, none, none, none, none);
  }

  template <typename X>
  char* ItemsAt(const SlotPositions& at) const {
    return place->items + at.in[span] * sizeof(X);
  }

  Function function;
  const SlotPlace* place;
  index_t span, spread_bits;
};

}  // namespace ck

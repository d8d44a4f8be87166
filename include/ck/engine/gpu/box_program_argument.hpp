// The argument of GridwiseBoxProgram, and the static facts about a program's accesses.
//
// The argument is a plain row of 8-byte-aligned parts, so that a host which learns the counts at
// run time can lay it out too: a BoxGrid, the digits, each form with its strides, the tensors, the
// scalars.
#pragma once

#include "ck/utility/magic_division.hpp"

namespace ck {

/// Every argument has room for this many digits, and that many are unrolled.
inline constexpr index_t kUnrolledDigits = 10;

inline constexpr index_t kBoxProgramBlockSize = 128;

struct BoxGrid {
  long_index_t threads;
  index_t rank;
  int16_t repeats;  ///< boxes for each thread, which then pay for its digits only once
  int16_t narrow;   ///< the digits are all unrolled, and every form fits in 32 bits
};

/// A thread's number is written in these, fastest first.
struct BoxDigit {
  long_index_t count;
  Divisor<index_t> divisor;  ///< used if there are fewer than 2^31 threads
};

/// A linear function of a thread's digits and of the place (p, q) in its box.
struct BoxForm {
  long_index_t base;
  long_index_t p_step, q_step, repeat_step;
  long_index_t limit;  ///< the function is valid in [0, limit)
  /// It is valid all over a thread's boxes if its first value is one of `whole_count` from
  /// `whole_first`.
  long_index_t whole_first, whole_count;
};

/// An offset is that of an item if it is in [0, limit).
struct BoxTensor {
  char* lowest;
  long_index_t limit;
};

struct BoxScalar {
  uint64_t words[2];
};

/// Forms 0 and 1 are a place's index along the box's two axes, which is valid inside the job.
template <index_t MaxRank, index_t NumForms, index_t NumTensors, index_t NumScalars>
struct BoxArgument {
  struct Form : BoxForm {
    long_index_t strides[MaxRank];
  };

  BoxGrid grid;
  BoxDigit digits[MaxRank];
  Form forms[NumForms];
  BoxTensor tensors[NumTensors];
  BoxScalar scalars[NumScalars];
};

/// What is known at compile time of an access's step along one axis of the box.
enum class BoxStep {
  Any,
  Zero,
  Item,    ///< one item
  Packed,  ///< the whole of the other axis, whose step is Item
};

/// How an access cuts a box of P x Q items into vectors.
struct BoxVectors {
  CK_HOST_DEVICE constexpr BoxVectors(index_t P, index_t Q, BoxStep p, BoxStep q,
                                      index_t item_bytes)
      : p_inner(p == BoxStep::Item || q != BoxStep::Item),
        p_count(p == BoxStep::Zero ? 1 : P),
        q_count(q == BoxStep::Zero ? 1 : Q),
        run(p == BoxStep::Packed || q == BoxStep::Packed ? P * Q
            : p == BoxStep::Item                         ? P
            : q == BoxStep::Item                         ? Q
                                                         : 1),
        width((run & -run) * item_bytes < 16 ? run & -run : 16 / item_bytes) {}

  /// Where the item at (p, q) is among those that are held.
  CK_HOST_DEVICE constexpr index_t Position(index_t p, index_t q) const {
    return p_inner ? q % q_count * p_count + p % p_count : p % p_count * q_count + q % q_count;
  }

  bool p_inner;
  index_t p_count, q_count;
  index_t run;    ///< items that are contiguous in memory
  index_t width;  ///< items in a vector
};

}  // namespace ck

// A merge and an embed in one transform, whose rank is a run-time value.
#pragma once

#include "ck/tensor_description/transform_base.hpp"
#include "ck/utility/magic_division.hpp"
#include "ck/utility/math.hpp"

namespace ck {

/// Digits that are all single steps take fewer instructions.
enum class DigitSteps { Any, Single };

/// Maps a number to one offset in each of `NumTensors` tensors. The number is written in up to
/// `MaxRank` digits, and each digit d stands for position min(d * step, last) along an axis:
///
///     lower[t] = origin[t] + the sum over digits of min(d * step, last) * strides[t]
///
/// `last` pulls a final tile back over its neighbour, so that every tile is whole. `origin` makes
/// up for negative strides: offsets count from the lowest one. Requires: 0 <= upper < the product
/// of the digits' counts, which fits in `Upper`.
template <index_t NumTensors, index_t MaxRank, typename Upper, typename Offset,
          DigitSteps Steps = DigitSteps::Any>
struct StridedDigits
    : detail::TransformBase<StridedDigits<NumTensors, MaxRank, Upper, Offset, Steps>, NumTensors, 1,
                            detail::Map::NonLinear, Offset> {
  using Offsets = MultiIndex<NumTensors, Offset>;

  static constexpr index_t kMaxRank = MaxRank;

  /// Adds a digit, slower than those so far, for windows of `step` positions that cover `length`.
  /// Requires: 1 <= step <= length, and fewer than MaxRank digits so far.
  CK_HOST_DEVICE constexpr void Append(Offset length, Offset step, const Offsets& strides) {
    if (length == step) return;
    if (rank_ == MaxRank || (Steps == DigitSteps::Single && step != 1)) platform::trap();
    const auto count = static_cast<Upper>(math::integer_divide_ceil(length, step));
    digits_[rank_++] = {Divisor<Upper>(count), step, length - step, strides};
    size_ *= count;
    static_for<0, NumTensors, 1>{}([&](auto t) {
      const Offset reach = strides[t] * (length - step);
      origin_(t) -= math::min(reach, Offset{0});
      highest_(t) += math::max(reach, -reach);
    });
  }

  CK_HOST_DEVICE constexpr Upper GetSize() const { return size_; }
  /// One more than the highest offset.
  CK_HOST_DEVICE constexpr Offsets GetSpan() const { return highest_ + 1; }
  CK_HOST_DEVICE constexpr auto GetUpperLengths() const { return make_tuple(size_); }

  template <typename LowIdx, typename UpIdx>
  CK_HOST_DEVICE constexpr void CalculateLowerIndex(LowIdx& idx_low, const UpIdx& idx_up) const {
    idx_low = (*this)(static_cast<Upper>(idx_up[Number<0>{}]));
  }

  CK_HOST_DEVICE constexpr Offsets operator()(Upper number) const {
    Offsets offsets = origin_;
    CK_UNROLL(1)
    for (index_t k = 0; k < rank_; ++k) {
      const Digit& digit = digits_[k];
      const Upper rest = digit.count.Divide(number);
      offsets += digit.OffsetsAt(number - rest * digit.count.value);
      number = rest;
    }
    return offsets;
  }

  /// Calls `f(offsets)` for each number in turn, without dividing.
  template <typename F>
  constexpr void ForEach(F f) const {
    ForEachBelow(rank_, origin_, f);
  }

 private:
  struct Digit {
    CK_HOST_DEVICE constexpr Offsets OffsetsAt(Upper value) const {
      // Unsigned, so that a 32-bit digit is not sign-extended.
      const auto digit = static_cast<Offset>(static_cast<detail::wrapping_t<Upper>>(value));
      return strides * (Steps == DigitSteps::Single ? digit : math::min(digit * step, last));
    }

    Divisor<Upper> count;
    Offset step = 0;
    Offset last = 0;
    Offsets strides;
  };

  template <typename F>
  constexpr void ForEachBelow(index_t rank, const Offsets& base, F& f) const {
    if (rank == 0) return f(base);
    const Digit digit = digits_[rank - 1];
    for (Upper value = 0; value < digit.count.value; ++value) {
      const Offsets offsets = base + digit.OffsetsAt(value);
      rank == 1 ? f(offsets) : ForEachBelow(rank - 1, offsets, f);
    }
  }

  index_t rank_ = 0;
  Upper size_ = 1;
  Offsets origin_;
  Offsets highest_;
  Digit digits_[MaxRank]{};
};

/// Maps a tile's number to the offsets, in bytes, of its lowest source and destination items.
using TileOrigins = StridedDigits<2, 31, index_t, long_index_t>;

}  // namespace ck

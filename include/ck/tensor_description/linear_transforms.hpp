// The transforms whose lower index is a constant plus a multiple of each upper index.
#pragma once

#include "ck/tensor_description/transform_base.hpp"

namespace ck {

namespace detail {

/// lower = scale * u + shift, over one dimension.
template <typename Transform, typename UpLength, typename Scale, typename Shift,
          typename... Parameters>
struct Affine : TransformBase<Transform, 1, 1, Map::Linear, UpLength, Scale, Shift, Parameters...> {
  constexpr Affine() = default;
  CK_HOST_DEVICE constexpr Affine(UpLength up_length, Scale scale, Shift shift)
      : values_(up_length, scale, shift) {}

  CK_HOST_DEVICE constexpr auto GetUpperLengths() const { return make_tuple(values_[Number<0>{}]); }

  template <typename LowIdx, typename UpIdx>
  CK_HOST_DEVICE constexpr void CalculateLowerIndex(LowIdx& idx_low, const UpIdx& idx_up) const {
    idx_low(Number<0>{}) = upper_entry<0>(idx_low, idx_up) * values_[Number<1>{}] + GetShift();
  }

 protected:
  CK_HOST_DEVICE constexpr Shift GetShift() const { return values_[Number<2>{}]; }

 private:
  Tuple<UpLength, Scale, Shift> values_;
};

template <typename... Ts>
using sum_t = decltype((Number<0>{} + ... + Ts{}));
template <typename X, typename Y>
using difference_t = decltype(X{} - Y{});

/// Surrounds a dimension with positions that hold no data: lower = u - left. A side that is checked
/// rejects every index past the data, however far.
template <typename Transform, typename LowLength, typename Left, typename Right, bool CheckLeft,
          bool CheckRight>
struct Padding
    : Affine<Transform, sum_t<LowLength, Left, Right>, Number<1>, difference_t<Number<0>, Left>> {
  constexpr Padding() = default;
  CK_HOST_DEVICE constexpr Padding(LowLength low_length, Left left, Right right)
      : Padding::Affine(low_length + left + right, {}, Number<0>{} - left),
        data_end_(low_length + left) {}

  CK_HOST_DEVICE static constexpr bool IsValidUpperIndexAlwaysMappedToValidLowerIndex() {
    return !CheckLeft && !CheckRight;
  }

  template <typename UpIdx>
  CK_HOST_DEVICE constexpr bool IsValidUpperIndexMappedToValidLowerIndex(
      const UpIdx& idx_up) const {
    const auto u = idx_up[Number<0>{}];
    return (!CheckLeft || u >= -this->GetShift()) && (!CheckRight || u < data_end_);
  }

 private:
  sum_t<LowLength, Left> data_end_{};
};

/// lower = the sum of u[k] * coefficients[k].
template <typename Transform, typename UpLengths, typename Coefficients>
struct DotProduct
    : TransformBase<Transform, 1, UpLengths::Size(), Map::Linear, UpLengths, Coefficients> {
  static_assert(UpLengths::Size() == Coefficients::Size(), "give one coefficient for each length");

  constexpr DotProduct() = default;
  CK_HOST_DEVICE constexpr DotProduct(const UpLengths& up_lengths, const Coefficients& coefficients)
      : up_lengths_(up_lengths), coefficients_(coefficients) {}

  CK_HOST_DEVICE constexpr auto GetUpperLengths() const { return to_tuple(up_lengths_); }

  template <typename LowIdx, typename UpIdx>
  CK_HOST_DEVICE constexpr void CalculateLowerIndex(LowIdx& idx_low, const UpIdx& idx_up) const {
    idx_low(Number<0>{}) = 0;
    static_for<0, UpLengths::Size(), 1>{}(
        [&](auto k) { AddProduct(idx_low(Number<0>{}), idx_up[k], coefficients_[k]); });
  }

  template <typename LowDiff, typename UpDiff, typename LowIdx, typename UpIdx, index_t Hack>
  CK_HOST_DEVICE constexpr void UpdateLowerIndex(LowDiff& idx_diff_low, const UpDiff& idx_diff_up,
                                                 LowIdx& idx_low, const UpIdx&,
                                                 Number<Hack>) const {
    CalculateLowerIndex(idx_diff_low, idx_diff_up);
    AddProduct(idx_low(Number<0>{}), idx_diff_low[Number<0>{}], 1);
  }

 private:
  // The masked overhang of an edge tile can lie many long strides past the data. Its offsets then
  // wrap, without undefined behaviour, and are right again once the coordinate is back.
  template <typename T, typename X, typename Y>
  CK_HOST_DEVICE static constexpr void AddProduct(T& sum, X x, Y y) {
    using U = conditional_t<is_known_at_compile_time<Coefficients>::value, T, wrapping_t<T>>;
    sum = static_cast<T>(static_cast<U>(sum) + static_cast<U>(x) * static_cast<U>(y));
  }

  UpLengths up_lengths_{};
  Coefficients coefficients_{};
};

/// Entry k is the product of the lengths after k.
template <typename Lengths>
CK_HOST_DEVICE constexpr auto row_major_strides(const Lengths& lengths) {
  return generate_tuple(
      [&](auto k) { return product<decltype(k)::value + 1>(lengths, Number<1>{}); },
      Number<Lengths::Size()>{});
}

}  // namespace detail

/// lower = u.
template <typename LowLength>
struct PassThrough : detail::Affine<PassThrough<LowLength>, LowLength, Number<1>, Number<0>> {
  constexpr PassThrough() = default;
  CK_HOST_DEVICE constexpr PassThrough(const LowLength& low_length)
      : PassThrough::Affine(low_length, {}, {}) {}
};

/// lower = u - left_pad. Valid when 0 <= lower < low_length.
template <typename LowLength, typename LeftPadLength, typename RightPadLength,
          bool SkipIsValidCheck = false>
struct Pad
    : detail::Padding<Pad<LowLength, LeftPadLength, RightPadLength, SkipIsValidCheck>, LowLength,
                      LeftPadLength, RightPadLength, !SkipIsValidCheck, !SkipIsValidCheck> {
  constexpr Pad() = default;
  CK_HOST_DEVICE constexpr Pad(const LowLength& low_length, const LeftPadLength& left_pad,
                               const RightPadLength& right_pad)
      : Pad::Padding(low_length, left_pad, right_pad) {}
};

/// lower = u - left_pad. Valid when lower >= 0.
template <typename LowLength, typename LeftPadLength, bool SkipIsValidCheck = false>
struct LeftPad : detail::Padding<LeftPad<LowLength, LeftPadLength, SkipIsValidCheck>, LowLength,
                                 LeftPadLength, Number<0>, !SkipIsValidCheck, false> {
  constexpr LeftPad() = default;
  CK_HOST_DEVICE constexpr LeftPad(const LowLength& low_length, const LeftPadLength& left_pad)
      : LeftPad::Padding(low_length, left_pad, {}) {}
};

/// lower = u. Valid when lower < low_length.
template <typename LowLength, typename RightPadLength, bool SkipIsValidCheck = false>
struct RightPad : detail::Padding<RightPad<LowLength, RightPadLength, SkipIsValidCheck>, LowLength,
                                  Number<0>, RightPadLength, false, !SkipIsValidCheck> {
  constexpr RightPad() = default;
  CK_HOST_DEVICE constexpr RightPad(const LowLength& low_length, const RightPadLength& right_pad)
      : RightPad::Padding(low_length, {}, right_pad) {}
};

/// lower = the sum of u[k] * coefficients[k], which may be zero or negative.
template <typename UpLengths, typename Coefficients>
struct Embed : detail::DotProduct<Embed<UpLengths, Coefficients>, UpLengths, Coefficients> {
  constexpr Embed() = default;
  CK_HOST_DEVICE constexpr Embed(const UpLengths& up_lengths, const Coefficients& coefficients)
      : Embed::DotProduct(up_lengths, coefficients) {}
};

/// lower = the row-major number of u. The 24-bit flag is a hint that no target here needs.
template <typename UpLengths, bool Use24BitIntegerCalculation = false>
struct UnMerge : detail::DotProduct<UnMerge<UpLengths, Use24BitIntegerCalculation>, UpLengths,
                                    decltype(detail::row_major_strides(UpLengths{}))> {
  constexpr UnMerge() = default;
  CK_HOST_DEVICE constexpr UnMerge(const UpLengths& up_lengths)
      : UnMerge::DotProduct(up_lengths, detail::row_major_strides(up_lengths)) {}
};

/// lower = u + begin, for end - begin values of u. Nothing is checked.
template <typename LowLength, typename SliceBegin, typename SliceEnd>
struct Slice : detail::Affine<Slice<LowLength, SliceBegin, SliceEnd>,
                              detail::difference_t<SliceEnd, SliceBegin>, Number<1>, SliceBegin> {
  constexpr Slice() = default;
  CK_HOST_DEVICE constexpr Slice(const LowLength&, const SliceBegin& begin, const SliceEnd& end)
      : Slice::Affine(end - begin, {}, begin) {}
};

/// lower = vector_size * u.
template <typename VectorSize, typename UpLength>
struct Vectorize
    : detail::Affine<Vectorize<VectorSize, UpLength>, UpLength, VectorSize, Number<0>> {
  constexpr Vectorize() = default;
  CK_HOST_DEVICE constexpr Vectorize(const VectorSize& vector_size, const UpLength& up_length)
      : Vectorize::Affine(up_length, vector_size, {}) {}
};

/// Removes a dimension: lower is a fixed index.
template <typename LowerIndex>
struct Freeze : detail::TransformBase<Freeze<LowerIndex>, 1, 0, detail::Map::Linear, LowerIndex> {
  constexpr Freeze() = default;
  CK_HOST_DEVICE constexpr Freeze(const LowerIndex& low_idx) : low_idx_(low_idx) {}

  CK_HOST_DEVICE static constexpr auto GetUpperLengths() { return Tuple<>{}; }

  template <typename LowIdx, typename UpIdx>
  CK_HOST_DEVICE constexpr void CalculateLowerIndex(LowIdx& idx_low, const UpIdx&) const {
    idx_low(Number<0>{}) = low_idx_[Number<0>{}];
  }

 private:
  Tuple<LowerIndex> low_idx_;
};

/// Adds a broadcast dimension, which has no lower index.
template <typename UpperLength>
struct Insert : detail::TransformBase<Insert<UpperLength>, 0, 1, detail::Map::Linear, UpperLength> {
  constexpr Insert() = default;
  CK_HOST_DEVICE constexpr Insert(const UpperLength& up_length) : up_lengths_(up_length) {}

  CK_HOST_DEVICE constexpr auto GetUpperLengths() const { return up_lengths_; }

  template <typename LowIdx, typename UpIdx>
  CK_HOST_DEVICE constexpr void CalculateLowerIndex(LowIdx&, const UpIdx&) const {}

 private:
  Tuple<UpperLength> up_lengths_;
};

}  // namespace ck

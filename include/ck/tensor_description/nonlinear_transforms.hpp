// The transforms that divide or mix bits. At a negative upper index their lower index is
// unspecified, but a coordinate that passes through one is right again once it is back.
#pragma once

#include "ck/tensor_description/transform_base.hpp"
#include "ck/utility/magic_division.hpp"
#include "ck/utility/math.hpp"

namespace ck {

namespace detail {

/// How a merge finds its digits. All give the same ones.
enum struct Digits { ByCarrying, ByMagicDivision, ByDivision };

/// lower = the digits of u over `low_lengths`. The leading digit is not reduced.
template <typename Transform, typename LowLengths, Digits Method>
struct Merge : TransformBase<Transform, LowLengths::Size(), 1, Map::NonLinear, LowLengths> {
  constexpr Merge() = default;
  CK_HOST_DEVICE constexpr Merge(const LowLengths& low_lengths) : radices_(Prepare(low_lengths)) {}

  CK_HOST_DEVICE constexpr auto GetUpperLengths() const {
    return make_tuple(product(
        generate_tuple([&](auto k) { return radices_[k].value; }, Number<kRank>{}), Number<1>{}));
  }

  template <typename LowIdx, typename UpIdx>
  CK_HOST_DEVICE constexpr void CalculateLowerIndex(LowIdx& idx_low, const UpIdx& idx_up) const {
    auto rest = upper_entry<0>(idx_low, idx_up);
    if constexpr (Method == Digits::ByMagicDivision) rest = math::max(rest, 0);
    static_for<kRank - 1, 0, -1>{}([&](auto k) {
      const auto quotient = Divide(rest, radices_[k]);
      idx_low(k) = rest - quotient * radices_[k].value;
      rest = quotient;
    });
    idx_low(Number<0>{}) = rest;
  }

  template <typename LowDiff, typename UpDiff, typename LowIdx, typename UpIdx, index_t Hack>
  CK_HOST_DEVICE constexpr void UpdateLowerIndex(LowDiff& idx_diff_low, const UpDiff& idx_diff_up,
                                                 LowIdx& idx_low,
                                                 [[maybe_unused]] const UpIdx& idx_up_new,
                                                 [[maybe_unused]] Number<Hack> hack) const {
    if constexpr (Method == Digits::ByCarrying) {
      // The digits of the step do not depend on the coordinate, so they leave any loop.
      CalculateLowerIndex(idx_diff_low, idx_diff_up);
      static_for<kRank - 1, 0, -1>{}([&](auto k) {
        if (idx_low[k] < radices_[k].value - idx_diff_low[k]) return;
        idx_diff_low(k) -= radices_[k].value;
        idx_diff_low(k - Number<1>{}) += 1;
      });
      idx_low += idx_diff_low;
    } else {
      Merge::TransformBase::UpdateLowerIndex(idx_diff_low, idx_diff_up, idx_low, idx_up_new, hack);
    }
  }

 private:
  static constexpr index_t kRank = LowLengths::Size();

  template <typename Length>
  struct PlainDivisor {
    constexpr PlainDivisor() = default;
    CK_HOST_DEVICE constexpr explicit PlainDivisor(Length length) : value(length) {}
    Length value{};
  };

  template <typename Length>
  using Radix =
      conditional_t<Method == Digits::ByMagicDivision, Divisor<Length>, PlainDivisor<Length>>;

  template <index_t... Ks>
  __host__ __device__ static auto RadicesOf(Sequence<Ks...>)
      -> Tuple<Radix<remove_cvref_t<decltype(LowLengths{}[Number<Ks>{}])>>...>;
  using Radices = decltype(RadicesOf(iota_t<kRank>{}));

  CK_HOST_DEVICE static constexpr Radices Prepare(const LowLengths& lengths) {
    return unpack([](auto... length) { return Radices(Radix<decltype(length)>(length)...); },
                  lengths);
  }

  template <typename N, typename R>
  CK_HOST_DEVICE static constexpr N Divide(N n, const R& radix) {
    if constexpr (Method == Digits::ByMagicDivision) {
      return radix.Divide(n);
    } else if constexpr (Method == Digits::ByCarrying) {
      // Rounding down keeps each later digit in range, so that a step can only carry.
      return n / radix.value - (n % radix.value < 0 ? 1 : 0);
    } else {
      return n / radix.value;
    }
  }

  Radices radices_;
};

}  // namespace detail

#define CK_MERGE_TRANSFORM(Name, Method)                                                       \
  template <typename LowLengths>                                                               \
  struct Name : detail::Merge<Name<LowLengths>, LowLengths, detail::Digits::Method> {          \
    constexpr Name() = default;                                                                \
    CK_HOST_DEVICE constexpr Name(const LowLengths& low_lengths) : Name::Merge(low_lengths) {} \
  };
CK_MERGE_TRANSFORM(Merge_v1_carry_check, ByCarrying)
CK_MERGE_TRANSFORM(Merge_v2_magic_division, ByMagicDivision)
CK_MERGE_TRANSFORM(Merge_v3_division_mod, ByDivision)
#undef CK_MERGE_TRANSFORM

/// lower = u mod modulus.
template <typename Modulus, typename UpLength>
struct Modulo : detail::TransformBase<Modulo<Modulus, UpLength>, 1, 1, detail::Map::NonLinear,
                                      Modulus, UpLength> {
  constexpr Modulo() = default;
  CK_HOST_DEVICE constexpr Modulo(const Modulus& modulus, const UpLength& up_length)
      : values_(modulus, up_length) {}

  CK_HOST_DEVICE constexpr auto GetUpperLengths() const { return make_tuple(values_[Number<1>{}]); }

  template <typename LowIdx, typename UpIdx>
  CK_HOST_DEVICE constexpr void CalculateLowerIndex(LowIdx& idx_low, const UpIdx& idx_up) const {
    idx_low(Number<0>{}) = idx_up[Number<0>{}] % values_[Number<0>{}];
  }

 private:
  Tuple<Modulus, UpLength> values_;
};

/// lower = (u0, u1 ^ u0), with u0 first reduced modulo the second length if ApplyModulo.
/// It stays inside the lengths only if the second is a power of two and, without the modulo, no
/// shorter than the first.
template <typename LowLengths, bool ApplyModulo>
struct Xor : detail::TransformBase<Xor<LowLengths, ApplyModulo>, 2, 2, detail::Map::NonLinear,
                                   LowLengths> {
  static_assert(LowLengths::Size() == 2, "an xor transform takes two lengths");

  constexpr Xor() = default;
  CK_HOST_DEVICE constexpr Xor(const LowLengths& low_lengths) : lengths_(low_lengths) {}

  CK_HOST_DEVICE constexpr auto GetUpperLengths() const { return detail::to_tuple(lengths_); }

  template <typename LowIdx, typename UpIdx>
  CK_HOST_DEVICE constexpr void CalculateLowerIndex(LowIdx& idx_low, const UpIdx& idx_up) const {
    auto row = detail::upper_entry<0>(idx_low, idx_up);
    idx_low(Number<0>{}) = row;
    if constexpr (ApplyModulo) row %= lengths_[Number<1>{}];
    idx_low(Number<1>{}) = idx_up[Number<1>{}] ^ row;
  }

 private:
  LowLengths lengths_{};
};

}  // namespace ck

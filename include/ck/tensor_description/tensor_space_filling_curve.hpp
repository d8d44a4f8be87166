// The order in which a thread visits a box, one vector access at a time.
#pragma once

#include "ck/tensor_description/tensor_adaptor.hpp"

namespace ck {

namespace detail {

/// The digit of access number n at one level of a curve, in accesses. `inner` is the number of
/// accesses in the faster levels. A snake runs backwards after an odd number of sweeps.
template <typename Index>
CK_HOST_DEVICE constexpr Index curve_digit(Index n, Index count, Index inner, bool snake) {
  const Index digit = n / inner % count;
  return snake && n / inner / count % 2 == 1 ? count - 1 - digit : digit;
}

}  // namespace detail

/// DimAccessOrder lists the dimensions from slowest to fastest.
/// Ensures: the accesses tile the box; a snake moves by one access, along one dimension, each step.
template <typename TensorLengths, typename DimAccessOrder, typename ScalarsPerAccess,
          bool SnakeCurved = true>
struct SpaceFillingCurve {
  static constexpr index_t nDim = TensorLengths::Size();
  static constexpr index_t ScalarPerVector = ScalarsPerAccess::Product();
  using Index = MultiIndex<nDim>;

  static_assert(TensorLengths{} % ScalarsPerAccess{} == uniform_sequence_gen_t<nDim, 0>{},
                "each length must be a multiple of its scalars per access");

  CK_HOST_DEVICE static constexpr index_t GetNumOfAccess() { return Counts::Product(); }

  /// The index of access N, as a Sequence.
  template <index_t N>
  CK_HOST_DEVICE static constexpr auto GetStaticIndex(Number<N>) {
    return detail::tabulate<nDim>([](index_t dim) {
      const index_t level = DimAccessOrder::Find(dim);
      return ScalarsPerAccess::At(dim) *
             detail::curve_digit(N, Counts::At(level), detail::row_major_stride<Counts>(level),
                                 SnakeCurved);
    });
  }

  template <index_t N>
  CK_HOST_DEVICE static constexpr Index GetIndex(Number<N> n) {
    return to_multi_index(GetStaticIndex(n));
  }

  template <index_t N>
  CK_HOST_DEVICE static constexpr auto GetIndexTupleOfNumber(Number<N> n) {
    return sequence_to_tuple_of_number(GetStaticIndex(n));
  }

  template <index_t From, index_t To>
  CK_HOST_DEVICE static constexpr Index GetStepBetween(Number<From> from, Number<To> to) {
    static_assert(0 <= From && From < GetNumOfAccess() && 0 <= To && To < GetNumOfAccess(),
                  "a step must start and end at an access of the curve");
    return to_multi_index(GetStaticIndex(to) - GetStaticIndex(from));
  }

  template <index_t N>
  CK_HOST_DEVICE static constexpr Index GetForwardStep(Number<N> n) {
    return GetStepBetween(n, Number<N + 1>{});
  }

  template <index_t N>
  CK_HOST_DEVICE static constexpr Index GetBackwardStep(Number<N> n) {
    return GetStepBetween(n, Number<N - 1>{});
  }

 private:
  using Counts =
      decltype((TensorLengths{} / ScalarsPerAccess{}).ReorderGivenNew2Old(DimAccessOrder{}));
};

}  // namespace ck

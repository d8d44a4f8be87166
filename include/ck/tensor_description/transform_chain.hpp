// Transforms wired together through numbered hidden dimensions: the common part of descriptors and
// adaptors. Evaluation runs from the last transform to the first.
#pragma once

#include "ck/tensor_description/multi_index_transform.hpp"

namespace ck::detail {

template <typename Target, typename Values, index_t... Ps, index_t... Is>
CK_HOST_DEVICE constexpr void put([[maybe_unused]] Target& target, Sequence<Ps...>,
                                  [[maybe_unused]] const Values& values, Sequence<Is...>) {
  (static_cast<void>(target(Number<Ps>{}) = values[Number<Is>{}]), ...);
}

/// The inverse of pick: entry `positions[i]` of `target` becomes entry i of `values`.
template <typename Target, typename Positions, typename Values>
CK_HOST_DEVICE constexpr void put(Target& target, Positions positions, const Values& values) {
  static_assert(Positions::Size() == Values::Size(), "the index has the wrong number of entries");
  put(target, positions, values, iota_t<Positions::Size()>{});
}

template <typename Transforms, typename LowerIdss, typename UpperIdss, typename TopIds>
struct TransformChain {
  constexpr TransformChain() = default;
  CK_HOST_DEVICE constexpr explicit TransformChain(const Transforms& transforms)
      : transforms_(transforms) {}

  CK_HOST_DEVICE static constexpr index_t GetNumOfTransform() { return Transforms::Size(); }

  CK_HOST_DEVICE static constexpr index_t GetNumOfHiddenDimension() {
    using Ids = decltype(merge_sequences(join(LowerIdss{}), join(UpperIdss{})));
    index_t count = 0;
    for (index_t i = 0; i < Ids::Size(); ++i) count = math::max(count, Ids::At(i) + 1);
    return count;
  }

  CK_HOST_DEVICE constexpr const Transforms& GetTransforms() const { return transforms_; }

  /// Every hidden index that follows from the top one.
  template <typename Index, typename TopIdx>
  CK_HOST_DEVICE constexpr auto CalculateHiddenIndex(const TopIdx& idx_top) const {
    MultiIndex<GetNumOfHiddenDimension(), Index> hidden;
    put(hidden, TopIds{}, idx_top);
    static_for<GetNumOfTransform() - 1, -1, -1>{}([&](auto t) {
      using LowerIds = tuple_element_t<decltype(t)::value, LowerIdss>;
      using UpperIds = tuple_element_t<decltype(t)::value, UpperIdss>;
      MultiIndex<LowerIds::Size(), Index> idx_low;
      transforms_[t].CalculateLowerIndex(idx_low, pick(hidden, UpperIds{}));
      put(hidden, LowerIds{}, idx_low);
    });
    return hidden;
  }

 protected:
  CK_HOST_DEVICE static constexpr bool AreTransformsStatic() {
    return AreStatic(iota_t<GetNumOfTransform()>{});
  }

  /// The length of top dimension I, from the transform that produces it.
  template <index_t I, index_t T = 0>
  CK_HOST_DEVICE constexpr auto GetTopLength() const {
    using UpperIds = tuple_element_t<T, UpperIdss>;
    constexpr index_t position = UpperIds::Find(TopIds::At(Number<I>{}));
    if constexpr (position == UpperIds::Size()) {
      return GetTopLength<I, T + 1>();
    } else {
      return transforms_[Number<T>{}].GetUpperLengths()[Number<position>{}];
    }
  }

  template <index_t... Is>
  CK_HOST_DEVICE constexpr auto GetTopLengths(Sequence<Is...>) const {
    return make_tuple(GetTopLength<Is>()...);
  }
  CK_HOST_DEVICE constexpr auto GetTopLengths() const {
    return GetTopLengths(iota_t<TopIds::Size()>{});
  }

  /// The product of the top lengths: a constant of type `Index` if they are static, and 64 bits
  /// wide otherwise.
  template <typename Index>
  CK_HOST_DEVICE constexpr auto GetTopSize() const {
    constexpr bool is_static = is_known_at_compile_time<decltype(GetTopLengths())>::value;
    return product(GetTopLengths(),
                   integral_constant<conditional_t<is_static, Index, long_index_t>, 1>{});
  }

 private:
  template <index_t... Ts>
  CK_HOST_DEVICE static constexpr bool AreStatic(Sequence<Ts...>) {
    return (tuple_element_t<Ts, Transforms>::IsKnownAtCompileTime() && ...);
  }

  Transforms transforms_;
};

/// The hidden numbers of one more stage of transforms, put on top of the dimensions `OldTopIds` of
/// a chain that has `NumHidden` hidden dimensions.
template <typename OldTopIds, index_t NumHidden, typename Transforms, typename LowerIdss,
          typename UpperIdss>
struct Stage;

template <typename OldTopIds, index_t NumHidden, typename... Transforms, typename... LowerIds,
          typename... UpperIds>
struct Stage<OldTopIds, NumHidden, Tuple<Transforms...>, Tuple<LowerIds...>, Tuple<UpperIds...>> {
  using Consumed = decltype(merge_sequences(LowerIds{}...));
  using Produced = decltype(merge_sequences(UpperIds{}...));

  static_assert(sizeof...(Transforms) == sizeof...(LowerIds) &&
                    sizeof...(Transforms) == sizeof...(UpperIds),
                "give one Sequence of lower and one of upper dimensions for each transform");
  static_assert(((Transforms::GetNumOfLowerDimension() == LowerIds::Size()) && ...),
                "a transform is given the wrong number of lower dimensions");
  static_assert(((Transforms::GetNumOfUpperDimension() == UpperIds::Size()) && ...),
                "a transform is given the wrong number of upper dimensions");
  static_assert(Consumed::IsPermutation() && Consumed::Size() == OldTopIds::Size(),
                "the transforms must consume each old dimension exactly once");
  static_assert(Produced::IsPermutation(),
                "the transforms must produce each of the new dimensions 0 to n - 1 exactly once");

  using TopIds =
      decltype((iota_t<Produced::Size()>{} + Number<NumHidden>{}).ReorderGivenOld2New(Produced{}));
  using LowerHiddenIdss = Tuple<decltype(OldTopIds::Extract(LowerIds{}))...>;
  using UpperHiddenIdss = Tuple<decltype(TopIds::Extract(UpperIds{}))...>;
};

}  // namespace ck::detail

// Adaptors: chains of transforms from a top index to a bottom index of several dimensions.
#pragma once

#include "ck/tensor_description/tensor_descriptor_helper.hpp"

namespace ck {

template <typename Transforms, typename LowerDimensionHiddenIdss, typename UpperDimensionHiddenIdss,
          typename BottomDimensionHiddenIds, typename TopDimensionHiddenIds>
struct TensorAdaptor : detail::TransformChain<Transforms, LowerDimensionHiddenIdss,
                                              UpperDimensionHiddenIdss, TopDimensionHiddenIds> {
  constexpr TensorAdaptor() = default;
  CK_HOST_DEVICE constexpr TensorAdaptor(const Transforms& transforms)
      : TensorAdaptor::TransformChain(transforms) {}

  CK_HOST_DEVICE static constexpr index_t GetNumOfTopDimension() {
    return TopDimensionHiddenIds::Size();
  }
  CK_HOST_DEVICE static constexpr index_t GetNumOfBottomDimension() {
    return BottomDimensionHiddenIds::Size();
  }
  CK_HOST_DEVICE static constexpr bool IsKnownAtCompileTime() {
    return TensorAdaptor::AreTransformsStatic();
  }

  CK_HOST_DEVICE constexpr auto GetElementSize() const {
    return this->template GetTopSize<index_t>();
  }

  template <typename TopIdx>
  CK_HOST_DEVICE constexpr auto CalculateBottomIndex(const TopIdx& idx_top) const {
    return detail::pick(this->template CalculateHiddenIndex<index_t>(idx_top),
                        BottomDimensionHiddenIds{});
  }
};

/// The arguments are those of one transform_tensor_descriptor call.
template <typename Transforms, typename LowerIdss, typename UpperIdss>
CK_HOST_DEVICE constexpr auto make_single_stage_tensor_adaptor(const Transforms& transforms,
                                                               LowerIdss, UpperIdss) {
  constexpr index_t kBottom = decltype(detail::join(LowerIdss{}))::Size();
  using BottomIds = detail::iota_t<kBottom>;
  using Stage = detail::Stage<BottomIds, kBottom, Transforms, LowerIdss, UpperIdss>;
  return TensorAdaptor<Transforms, typename Stage::LowerHiddenIdss, typename Stage::UpperHiddenIdss,
                       BottomIds, typename Stage::TopIds>(transforms);
}

namespace detail {

/// Renumbers the hidden dimensions of an adaptor that is put on top of another: its bottom ones
/// become the other's top ones, and the rest follow the other's `NumBelow`.
template <typename Bottom, typename TopBelow, index_t NumBelow>
struct Renumbering {
  CK_HOST_DEVICE static constexpr index_t Of(index_t id) {
    if (Bottom::Find(id) < Bottom::Size()) return TopBelow::At(Bottom::Find(id));
    index_t renumbered = NumBelow + id;
    for (index_t k = 0; k < Bottom::Size(); ++k) renumbered -= Bottom::At(k) < id ? 1 : 0;
    return renumbered;
  }
  template <index_t... Ids>
  CK_HOST_DEVICE static constexpr auto Of(Sequence<Ids...>) {
    return Sequence<Of(Ids)...>{};
  }
  template <typename... Idss>
  CK_HOST_DEVICE static constexpr auto Of(Tuple<Idss...>) {
    return make_tuple(Of(Idss{})...);
  }
};

}  // namespace detail

/// The adaptor that maps x to `below(above(x))`.
template <typename Ts0, typename Lower0, typename Upper0, typename Bottom0, typename Top0,
          typename Ts1, typename Lower1, typename Upper1, typename Bottom1, typename Top1>
CK_HOST_DEVICE constexpr auto chain_tensor_adaptors(
    const TensorAdaptor<Ts0, Lower0, Upper0, Bottom0, Top0>& below,
    const TensorAdaptor<Ts1, Lower1, Upper1, Bottom1, Top1>& above) {
  static_assert(Top0::Size() == Bottom1::Size(),
                "an adaptor's bottom must have as many dimensions as the top of the one below it");
  using Above = detail::Renumbering<Bottom1, Top0,
                                    remove_cvref_t<decltype(below)>::GetNumOfHiddenDimension()>;
  auto transforms = concat_tuple(below.GetTransforms(), above.GetTransforms());
  return TensorAdaptor<decltype(transforms), decltype(concat_tuple(Lower0{}, Above::Of(Lower1{}))),
                       decltype(concat_tuple(Upper0{}, Above::Of(Upper1{}))), Bottom0,
                       decltype(Above::Of(Top1{}))>(transforms);
}

template <typename A0, typename A1, typename A2, typename... Rest>
CK_HOST_DEVICE constexpr auto chain_tensor_adaptors(const A0& a0, const A1& a1, const A2& a2,
                                                    const Rest&... rest) {
  return chain_tensor_adaptors(chain_tensor_adaptors(a0, a1), a2, rest...);
}

}  // namespace ck

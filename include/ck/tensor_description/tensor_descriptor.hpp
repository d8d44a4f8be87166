// Descriptors, which say where each element of a tensor lives, and coordinates that move over them.
#pragma once

#include "ck/tensor_description/transform_chain.hpp"

namespace ck {

/// Hidden dimension 0 is the offset in elements. Offsets and hidden indices are of type `Index`:
/// index_t, or long_index_t for a tensor that 32 bits cannot address.
template <typename Transforms, typename LowerDimensionIdss, typename UpperDimensionIdss,
          typename VisibleDimensionIds, typename ElementSpaceSize, typename Index = index_t>
struct TensorDescriptor : detail::TransformChain<Transforms, LowerDimensionIdss, UpperDimensionIdss,
                                                 VisibleDimensionIds> {
  using index_type = Index;

  constexpr TensorDescriptor() = default;
  CK_HOST_DEVICE constexpr TensorDescriptor(const Transforms& transforms,
                                            ElementSpaceSize element_space_size)
      : TensorDescriptor::TransformChain(transforms), element_space_size_(element_space_size) {}

  CK_HOST_DEVICE static constexpr index_t GetNumOfVisibleDimension() {
    return VisibleDimensionIds::Size();
  }
  CK_HOST_DEVICE static constexpr index_t GetNumOfDimension() { return GetNumOfVisibleDimension(); }
  CK_HOST_DEVICE static constexpr auto GetLowerDimensionIdss() { return LowerDimensionIdss{}; }
  CK_HOST_DEVICE static constexpr auto GetUpperDimensionIdss() { return UpperDimensionIdss{}; }
  CK_HOST_DEVICE static constexpr auto GetVisibleDimensionIds() { return VisibleDimensionIds{}; }

  CK_HOST_DEVICE static constexpr bool IsKnownAtCompileTime() {
    return TensorDescriptor::AreTransformsStatic() &&
           is_known_at_compile_time<ElementSpaceSize>::value;
  }

  template <index_t I>
  CK_HOST_DEVICE constexpr auto GetLength(Number<I>) const {
    return this->template GetTopLength<I>();
  }

  /// A Sequence if all the lengths are static, and a Tuple otherwise.
  CK_HOST_DEVICE constexpr auto GetLengths() const {
    using Lengths = decltype(this->GetTopLengths());
    if constexpr (is_known_at_compile_time<Lengths>::value) {
      return detail::to_sequence_t<Lengths>{};
    } else {
      return this->GetTopLengths();
    }
  }

  /// The product of the lengths: a Number if they are static, and 64 bits wide otherwise.
  CK_HOST_DEVICE constexpr auto GetElementSize() const {
    return this->template GetTopSize<Index>();
  }

  CK_HOST_DEVICE constexpr ElementSpaceSize GetElementSpaceSize() const {
    return element_space_size_[Number<0>{}];
  }

  /// Tests no validity.
  template <typename Idx>
  CK_HOST_DEVICE constexpr Index CalculateOffset(const Idx& idx) const {
    return this->template CalculateHiddenIndex<Index>(idx)[Number<0>{}];
  }

 private:
  Tuple<ElementSpaceSize> element_space_size_;
};

/// Transform t consumes the old dimensions `lower_idss[t]` and produces the new dimensions
/// `upper_idss[t]`. Lengths are not compared.
template <typename OldDescriptor, typename Transforms, typename LowerIdss, typename UpperIdss>
CK_HOST_DEVICE constexpr auto transform_tensor_descriptor(const OldDescriptor& desc,
                                                          const Transforms& transforms, LowerIdss,
                                                          UpperIdss) {
  using Stage =
      detail::Stage<decltype(desc.GetVisibleDimensionIds()),
                    OldDescriptor::GetNumOfHiddenDimension(), Transforms, LowerIdss, UpperIdss>;
  auto all = concat_tuple(desc.GetTransforms(), transforms);
  auto lower = concat_tuple(desc.GetLowerDimensionIdss(), typename Stage::LowerHiddenIdss{});
  auto upper = concat_tuple(desc.GetUpperDimensionIdss(), typename Stage::UpperHiddenIdss{});
  return TensorDescriptor<decltype(all), decltype(lower), decltype(upper), typename Stage::TopIds,
                          decltype(desc.GetElementSpaceSize()), typename OldDescriptor::index_type>(
      all, desc.GetElementSpaceSize());
}

/// Every hidden index of one position. It does not refer to its descriptor.
template <index_t NDimHidden, typename VisibleDimensionIds, typename Index = index_t>
struct TensorCoordinate {
  using HiddenIndex = MultiIndex<NDimHidden, Index>;

  constexpr TensorCoordinate() = default;
  CK_HOST_DEVICE constexpr TensorCoordinate(const HiddenIndex& idx_hidden)
      : idx_hidden_(idx_hidden) {}

  CK_HOST_DEVICE constexpr Index GetOffset() const { return idx_hidden_[Number<0>{}]; }
  CK_HOST_DEVICE constexpr auto GetVisibleIndex() const {
    return detail::pick(idx_hidden_, VisibleDimensionIds{});
  }
  CK_HOST_DEVICE constexpr auto GetIndex() const { return GetVisibleIndex(); }
  CK_HOST_DEVICE constexpr const HiddenIndex& GetHiddenIndex() const { return idx_hidden_; }
  CK_HOST_DEVICE constexpr HiddenIndex& GetHiddenIndex() { return idx_hidden_; }

 private:
  HiddenIndex idx_hidden_;
};

/// A difference of visible indices, with the transforms that it reaches.
template <index_t NTransform, index_t NDimVisible, typename UpdateLowerIndexHack,
          typename Index = index_t>
struct TensorCoordinateStep {
  using VisibleIndex = MultiIndex<NDimVisible, Index>;

  constexpr TensorCoordinateStep() = default;
  CK_HOST_DEVICE constexpr TensorCoordinateStep(const VisibleIndex& idx_diff,
                                                const MultiIndex<NTransform>& do_transforms)
      : idx_diff_visible_(idx_diff), do_transforms_(do_transforms) {}

  CK_HOST_DEVICE constexpr const VisibleIndex& GetIndexDiff() const { return idx_diff_visible_; }

  VisibleIndex idx_diff_visible_;
  MultiIndex<NTransform> do_transforms_;
};

template <typename Desc, typename Idx>
CK_HOST_DEVICE constexpr auto make_tensor_coordinate(const Desc& desc, const Idx& idx) {
  using Index = typename Desc::index_type;
  return TensorCoordinate<Desc::GetNumOfHiddenDimension(), decltype(Desc::GetVisibleDimensionIds()),
                          Index>(desc.template CalculateHiddenIndex<Index>(idx));
}

/// `Hack` holds a hint for each transform: 0, or 1 or 2 to promise a step up or down.
template <typename Desc, typename IdxDiff,
          typename Hack = uniform_sequence_gen_t<Desc::GetNumOfTransform(), 0>>
CK_HOST_DEVICE constexpr auto make_tensor_coordinate_step(const Desc&, const IdxDiff& idx_diff,
                                                          Hack = {}) {
  using Index = typename Desc::index_type;
  constexpr index_t kTransforms = Desc::GetNumOfTransform();
  static_assert(Hack::Size() == kTransforms, "give one hint for each transform");

  const auto diff = to_multi_index<Index>(idx_diff);
  MultiIndex<Desc::GetNumOfHiddenDimension(), Index> moves;
  MultiIndex<kTransforms> do_transforms;
  detail::put(moves, Desc::GetVisibleDimensionIds(), diff);
  static_for<kTransforms - 1, -1, -1>{}([&](auto t) {
    const index_t reached = unpack([](auto... up) { return (false || ... || (up != 0)); },
                                   detail::pick(moves, Desc::GetUpperDimensionIdss()[t]));
    do_transforms(t) = reached;
    auto mark = [&](auto id) { moves(id) = reached; };
    detail::for_each_number(mark, Desc::GetLowerDimensionIdss()[t]);
  });
  return TensorCoordinateStep<kTransforms, Desc::GetNumOfDimension(), Hack, Index>(diff,
                                                                                   do_transforms);
}

/// Ensures: `coord` equals a coordinate made at its old index plus the step's difference.
template <typename Desc, typename Coord, index_t NTransform, index_t NDim, typename Hack,
          typename Index>
CK_HOST_DEVICE constexpr void move_tensor_coordinate(
    const Desc& desc, Coord& coord,
    const TensorCoordinateStep<NTransform, NDim, Hack, Index>& step) {
  auto& hidden = coord.GetHiddenIndex();
  typename Coord::HiddenIndex diff;
  detail::put(diff, Desc::GetVisibleDimensionIds(), step.GetIndexDiff());
  detail::put(hidden, Desc::GetVisibleDimensionIds(), coord.GetIndex() + step.GetIndexDiff());
  static_for<NTransform - 1, -1, -1>{}([&](auto t) {
    if (!step.do_transforms_[t]) return;
    const auto lower_ids = Desc::GetLowerDimensionIdss()[t];
    const auto upper_ids = Desc::GetUpperDimensionIdss()[t];
    auto idx_low = detail::pick(hidden, lower_ids);
    decltype(idx_low) idx_diff_low;
    desc.GetTransforms()[t].UpdateLowerIndex(idx_diff_low, detail::pick(diff, upper_ids), idx_low,
                                             detail::pick(hidden, upper_ids), Hack::At(t));
    detail::put(diff, lower_ids, idx_diff_low);
    detail::put(hidden, lower_ids, idx_low);
  });
}

/// Whether no pad rejects the coordinate.
template <typename Desc, typename Coord>
CK_HOST_DEVICE constexpr bool coordinate_has_valid_offset_assuming_visible_index_is_valid(
    const Desc& desc, const Coord& coord) {
  bool valid = true;
  static_for<0, Desc::GetNumOfTransform(), 1>{}([&](auto t) {
    valid &= desc.GetTransforms()[t].IsValidUpperIndexMappedToValidLowerIndex(
        detail::pick(coord.GetHiddenIndex(), Desc::GetUpperDimensionIdss()[t]));
  });
  return valid;
}

/// Whether the coordinate is inside the lengths, and no pad rejects it.
template <typename Desc, typename Coord>
CK_HOST_DEVICE constexpr bool coordinate_has_valid_offset(const Desc& desc, const Coord& coord) {
  bool valid = coordinate_has_valid_offset_assuming_visible_index_is_valid(desc, coord);
  const auto idx = coord.GetIndex();
  static_for<0, Desc::GetNumOfDimension(), 1>{}(
      [&](auto k) { valid &= 0 <= idx[k] && idx[k] < desc.GetLength(k); });
  return valid;
}

template <typename Desc>
using TensorCoordinate_t = decltype(make_tensor_coordinate(
    declval<Desc>(), MultiIndex<remove_cvref_t<Desc>::GetNumOfDimension()>{}));

template <typename Desc>
using TensorCoordinateStep_t = decltype(make_tensor_coordinate_step(
    declval<Desc>(), MultiIndex<remove_cvref_t<Desc>::GetNumOfDimension()>{}));

}  // namespace ck

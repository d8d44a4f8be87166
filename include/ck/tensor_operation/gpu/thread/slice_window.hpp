// One thread's walk over a slice of a tensor. Every threadwise transfer is built on this.
#pragma once

#include "ck/tensor_description/tensor_descriptor.hpp"
#include "ck/tensor_description/tensor_space_filling_curve.hpp"

namespace ck::detail {

/// How a box is cut into vector accesses, and the order in which they are made.
template <typename SliceLengths, typename DimAccessOrder, index_t VectorDim,
          index_t ScalarPerVector, bool Snake = true>
struct SliceAccesses {
  using Lengths = remove_cv_t<SliceLengths>;

  static constexpr index_t kRank = Lengths::Size();
  static constexpr index_t kVectorDim = VectorDim;
  static constexpr index_t kWidth = ScalarPerVector;

  static_assert(0 <= VectorDim && VectorDim < kRank, "the slice has no such vector dimension");
  static_assert(ScalarPerVector >= 1 && Lengths::At(VectorDim) % ScalarPerVector == 0,
                "the scalars per vector must divide the slice's length along the vector dimension");

  /// One step along the vector dimension.
  using LaneStep =
      decltype(uniform_sequence_gen_t<kRank, 0>::Modify(Number<VectorDim>{}, Number<1>{}));
  using ScalarsPerAccess = decltype(LaneStep{} * Number<ScalarPerVector - 1>{} + Number<1>{});
  using Curve = SpaceFillingCurve<Lengths, DimAccessOrder, ScalarsPerAccess, Snake>;

  static constexpr index_t kCount = Curve::GetNumOfAccess();

  template <index_t N>
  using IndexOf = decltype(Curve::GetStaticIndex(Number<N>{}));

  /// Calls `f(slice_index, lane)`, a Sequence and a Number, for each scalar of one access.
  template <typename First, typename F>
  CK_HOST_DEVICE static constexpr void ForEachLane(First, F f) {
    static_for<0, kWidth, 1>{}([&](auto lane) { f(First{} + LaneStep{} * lane, lane); });
  }

  /// The vector of one access, whose lanes `f(lane, slice_index)` sets.
  template <typename T, typename First, typename F>
  CK_HOST_DEVICE static constexpr auto MakeVector(First first, F f) {
    raw_vector_t<remove_cv_t<T>, kWidth> vector{};
    ForEachLane(first, [&](auto index, auto lane) { f(lane_of(vector, lane), index); });
    return vector;
  }

  /// Calls `f(slice_index)` for each scalar of the slice, in order of access.
  template <typename F>
  CK_HOST_DEVICE static constexpr void ForEachScalar(F f) {
    static_for<0, kCount, 1>{}([&](auto n) {
      ForEachLane(Curve::GetStaticIndex(n), [&](auto index, auto) { f(index); });
    });
  }
};

template <typename Data, typename Buffer>
CK_HOST_DEVICE constexpr void require_buffer_of() {
  static_assert(is_same_v<remove_cv_t<typename remove_cvref_t<Buffer>::type>, remove_cv_t<Data>>,
                "the buffer must hold the data type that the transfer is given for that side");
}

/// A slice's place in a tensor that lies in a DynamicBuffer. The descriptor is not stored.
///
/// A walk ends at the slice's last access unless ResetAfterWalk, and Move makes up for that. So
/// without the reset, walks and moves must alternate for the slice to move by the step given.
template <typename Desc, typename Accesses, bool ResetAfterWalk>
class SliceWindow {
 public:
  using Descriptor = remove_cvref_t<Desc>;
  using Index = MultiIndex<Accesses::kRank, typename Descriptor::index_type>;

  static_assert(Descriptor::GetNumOfDimension() == Accesses::kRank,
                "the slice and the descriptor must have the same number of dimensions");

  constexpr SliceWindow() = default;

  template <typename Origin>
  CK_HOST_DEVICE constexpr SliceWindow(const Descriptor& desc, const Origin& origin)
      : coord_(make_tensor_coordinate(desc, origin)) {}

  /// The step from the last access back to the first.
  CK_HOST_DEVICE static constexpr auto GetResetStep() {
    return Accesses::Curve::GetStepBetween(Number<Accesses::kCount - 1>{}, Number<0>{});
  }

  CK_HOST_DEVICE constexpr const auto& GetCoordinate() const { return coord_; }

  template <typename Step>
  CK_HOST_DEVICE constexpr void Move(const Descriptor& desc, const Step& step) {
    auto total = to_multi_index<typename Descriptor::index_type>(step);
    if constexpr (!ResetAfterWalk) total += GetResetStep();
    Shift(desc, total);
  }

  /// Calls `f(slice_index, offset, is_valid)` for the first scalar of each access, in order.
  template <typename F>
  CK_HOST_DEVICE constexpr void Walk(const Descriptor& desc, F f) {
    [[maybe_unused]] const auto start = coord_;
    static_for<0, Accesses::kCount, 1>{}([&](auto n) {
      constexpr index_t N = decltype(n)::value;
      if constexpr (N > 0) Shift(desc, Accesses::Curve::GetForwardStep(Number<N - 1>{}));
      f(typename Accesses::template IndexOf<N>{}, coord_.GetOffset(),
        coordinate_has_valid_offset_assuming_visible_index_is_valid(desc, coord_));
    });
    if constexpr (ResetAfterWalk) coord_ = start;
  }

  /// Loads each access from `buf`, `shift` elements further on, and calls `f(slice_index, vector,
  /// is_valid)`.
  template <typename Buffer, typename F>
  CK_HOST_DEVICE void Read(const Descriptor& desc, const Buffer& buf, F f, long_index_t shift = 0) {
    static_assert(Buffer::IsDynamicBuffer(), "this side of the transfer must be a DynamicBuffer");
    using Vector = raw_vector_t<remove_cv_t<typename Buffer::type>, Accesses::kWidth>;
    Walk(desc, [&](auto index, auto offset, bool is_valid) {
      f(index, buf.template Get<Vector>(offset + shift, is_valid), is_valid);
    });
  }

  /// Applies the vector `f(slice_index)` to `buf` at each access.
  template <InMemoryDataOperationEnum Op, typename Buffer, typename F>
  CK_HOST_DEVICE void Write(const Descriptor& desc, const Buffer& buf, F f) {
    static_assert(Buffer::IsDynamicBuffer(), "this side of the transfer must be a DynamicBuffer");
    using Vector = raw_vector_t<typename Buffer::type, Accesses::kWidth>;
    Walk(desc, [&](auto index, auto offset, bool is_valid) {
      buf.template Update<Op, Vector>(offset, is_valid, f(index));
    });
  }

 private:
  template <typename Step>
  CK_HOST_DEVICE constexpr void Shift(const Descriptor& desc, const Step& step) {
    move_tensor_coordinate(desc, coord_, make_tensor_coordinate_step(desc, step));
  }

  TensorCoordinate_t<Descriptor> coord_;
};

}  // namespace ck::detail

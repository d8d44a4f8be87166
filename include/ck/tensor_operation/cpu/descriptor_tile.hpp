// Finds where a box of a two-dimensional descriptor lies, without visiting each of its elements.
#pragma once

#include "ck/tensor_description/tensor_descriptor_helper.hpp"
#include "ck/tensor_operation/cpu/move_tile.hpp"

namespace ck::detail {

template <typename Transform, typename Lengths, Digits Method>
true_type derives_from_merge(const Merge<Transform, Lengths, Method>*);
false_type derives_from_merge(const void*);

template <typename Transform, typename Length, typename Left, typename Right, bool A, bool B>
true_type derives_from_padding(const Padding<Transform, Length, Left, Right, A, B>*);
false_type derives_from_padding(const void*);

/// Whether an offset is a term for its row plus a term for its column, and an element is valid when
/// its row and its column are. That holds unless both reach one transform that divides or rejects.
template <typename Desc>
constexpr bool is_separable() {
  constexpr index_t kBoth = 3;
  index_t reached_by[Desc::GetNumOfHiddenDimension()] = {};
  reached_by[Desc::GetVisibleDimensionIds().At(0)] = 1;
  reached_by[Desc::GetVisibleDimensionIds().At(1)] = 2;
  bool separable = true;
  static_for<Desc::GetNumOfTransform() - 1, -1, -1>{}([&](auto t) {
    using Transform = remove_cvref_t<decltype(declval<Desc>().GetTransforms()[t])>;
    const auto upper = Desc::GetUpperDimensionIdss()[t];
    const auto lower = Desc::GetLowerDimensionIdss()[t];
    index_t mask = 0;
    for (index_t k = 0; k < upper.Size(); ++k) mask |= reached_by[upper.At(k)];
    for (index_t k = 0; k < lower.Size(); ++k) reached_by[lower.At(k)] = mask;
    separable &= mask != kBoth || (Transform::IsLinearTransform() &&
                                   Transform::IsValidUpperIndexAlwaysMappedToValidLowerIndex());
  });
  return separable;
}

/// Whether the offset moves by one stride along the line between two valid coordinates, and every
/// coordinate on the way is valid. It may miss such a line.
template <typename Desc, typename Coordinate>
bool is_straight(const Coordinate& first, const Coordinate& last) {
  const auto moved = last.GetHiddenIndex() - first.GetHiddenIndex();
  const auto count_moved = [&](auto ids) {
    return unpack([](auto... by) { return (0 + ... + (by != 0)); }, pick(moved, ids));
  };
  const auto sum_moved = [&](auto ids) {
    return unpack([](auto... by) { return (long_index_t{0} + ... + by); }, pick(moved, ids));
  };
  bool straight = true;
  static_for<0, Desc::GetNumOfTransform(), 1>{}([&](auto t) {
    using Transform = remove_cvref_t<decltype(declval<Desc>().GetTransforms()[t])>;
    constexpr const Transform* kNone = nullptr;
    const auto upper = Desc::GetUpperDimensionIdss()[t];
    const auto lower = Desc::GetLowerDimensionIdss()[t];
    if constexpr (decltype(derives_from_merge(kNone))::value) {  // It must not carry.
      straight &= count_moved(lower) <= 1 && sum_moved(lower) == sum_moved(upper);
    } else if constexpr (!decltype(derives_from_padding(kNone))::value) {
      straight &=
          count_moved(upper) == 0 || (Transform::IsLinearTransform() &&
                                      Transform::IsValidUpperIndexAlwaysMappedToValidLowerIndex());
    }
  });
  return straight;
}

/// The first column of a box, or its first row. Offsets count from the box's first element.
struct DescriptorLine {
  static constexpr index_t kLongestTable = 256;

  /// Follows `count` elements along dimension `Dim`. False if that needs too long a table.
  /// Requires: `first` is valid.
  template <index_t Dim, typename Desc, typename Coordinate>
  [[gnu::flatten]] bool Follow(const Desc& desc, const Coordinate& first, index_t count) {
    const auto at = [&](index_t i) {
      auto index = first.GetIndex();
      index(Number<Dim>{}) += i;
      return make_tensor_coordinate(desc, index);
    };
    const auto is_valid = [&](const Coordinate& coordinate) {
      return coordinate_has_valid_offset_assuming_visible_index_is_valid(desc, coordinate);
    };
    const auto offset_of = [&](const Coordinate& coordinate) {
      return long_index_t{coordinate.GetOffset()} - first.GetOffset();
    };

    const Coordinate last = at(count - 1);
    axis = {count > 1 ? offset_of(at(1)) : 1};
    valid = count;
    has_holes = false;
    if (is_valid(last) && is_straight<Desc>(first, last) && axis[count - 1] == offset_of(last)) {
      least = math::min(0, offset_of(last));
      most = math::max(0, offset_of(last));
      return true;
    }
    if (count > kLongestTable) return false;
    index_t valid_count = 0, valid_end = 0;
    long_index_t low = 0, high = 0;
    for (index_t i = 0; i < count; ++i) {
      const Coordinate coordinate = at(i);
      const long_index_t offset = table[i] = offset_of(coordinate);
      if (!is_valid(coordinate)) continue;
      valid_count += 1;
      valid_end = i + 1;
      low = math::min(low, offset);
      high = math::max(high, offset);
    }
    axis = axis_of_table(table, valid_end);
    valid = valid_count;
    has_holes = valid_count != valid_end;
    least = low;
    most = high;
    return true;
  }

  /// Whether the first `count` elements are whole vectors of `width` consecutive ones.
  bool IsInVectors(index_t count, index_t width) const {
    if (width == 1) return true;
    bool consecutive = axis.table || axis.stride == 1;
    for (index_t i = 0; axis.table && i < count; ++i) {
      consecutive &= i % width == 0 || table[i] == table[i - 1] + 1;
    }
    return consecutive && count % width == 0;
  }

  TileAxis axis;
  index_t valid;             ///< how many elements are
  bool has_holes;            ///< whether a valid one follows one that is not
  long_index_t least, most;  ///< of the valid offsets
  long_index_t table[kLongestTable];
};

}  // namespace ck::detail

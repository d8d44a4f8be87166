// Views strided tensors of any rank as matrices, for GridwiseElementwise.
#pragma once

#include <array>
#include <string>

#include "ck/host_utility/list_to_string.hpp"
#include "ck/tensor_description/tensor_descriptor_helper.hpp"

namespace ck::detail {

/// The columns are the fastest dimension of the first input. The rows merge all the others, with
/// the fastest of the first output last.
template <index_t NumDim>
class MatrixView {
 public:
  using List = std::array<index_t, NumDim>;

  MatrixView(const List& lengths, const List& in_strides, const List& out_strides)
      : lengths_(lengths), in_fastest_(Fastest(in_strides)), out_fastest_(Fastest(out_strides)) {}

  bool IsTransposing() const { return in_fastest_ != out_fastest_; }

  /// The length of the fastest of the dimensions that the rows merge.
  index_t CountInnerRows() const { return Arrange(lengths_, 1)[Number<kRank - 2>{}]; }

  bool IsEmpty() const {
    for (index_t length : lengths_) {
      if (length == 0) return true;
    }
    return false;
  }

  /// Whether a tensor can be moved in vectors of `width` along its side's fastest dimension.
  bool HasVectors(const List& strides, index_t width, bool is_output) const {
    const index_t dim = is_output ? out_fastest_ : in_fastest_;
    return width == 1 || (strides[dim] == 1 && lengths_[dim] % width == 0);
  }

  /// Why index_t cannot address a tensor, or nothing if it can. Edge tiles count up to `overhang`
  /// past the last row and column.
  std::string FindFault(const List& strides, index_t overhang) const {
    auto fault = [&](const char* why) {
      return "lengths " + list_to_string(lengths_) + " with strides " + list_to_string(strides) +
             ": " + why;
    };
    for (index_t k = 0; k < NumDim; ++k) {
      if (lengths_[k] < 0 || strides[k] < 0) return fault("none of them may be negative");
    }
    if (IsEmpty()) return {};
    long_index_t count = 1, last_offset = 0;
    for (index_t k = 0; k < NumDim; ++k) {
      count *= lengths_[k];
      last_offset += long_index_t{lengths_[k] - 1} * strides[k];
      if (count > INT32_MAX - overhang) return fault("there are too many elements for 32 bits");
      if (last_offset > INT32_MAX) return fault("the offsets do not fit in 32 bits");
    }
    return {};
  }

  /// Right-padded, which masks all that an edge tile covers past the data.
  template <index_t RowMultiple, index_t ColumnMultiple>
  auto MakeDescriptor(const List& strides) const {
    const auto lengths = Arrange(lengths_, 1);
    const auto matrix = transform_tensor_descriptor(
        make_naive_tensor_descriptor(lengths, Arrange(strides, 0)),
        make_tuple(make_merge_transform(pick(lengths, iota_t<kRank - 1>{})),
                   make_pass_through_transform(lengths[Number<kRank - 1>{}])),
        make_tuple(iota_t<kRank - 1>{}, Sequence<kRank - 1>{}), Each{});
    auto pad = [](index_t length, index_t multiple) {
      return make_right_pad_transform(length,
                                      math::integer_least_multiple(length, multiple) - length);
    };
    return transform_tensor_descriptor(
        matrix,
        make_tuple(pad(matrix.GetLength(Number<0>{}), RowMultiple),
                   pad(matrix.GetLength(Number<1>{}), ColumnMultiple)),
        Each{}, Each{});
  }

 private:
  static constexpr index_t kRank = NumDim < 2 ? 2 : NumDim;
  using Each = Tuple<Sequence<0>, Sequence<1>>;

  /// The dimension of least stride. On a tie, the last if it is among the tied, or else the first.
  static index_t Fastest(const List& strides) {
    index_t fastest = NumDim - 1;
    for (index_t k = 0; k < NumDim; ++k) {
      if (strides[k] < strides[fastest]) fastest = k;
    }
    return fastest;
  }

  /// `values` in the view's order, after `filler` for the one row of a one-dimensional tensor.
  auto Arrange(const List& values, index_t filler) const {
    std::array<index_t, kRank> arranged{filler};
    index_t next = 0;
    for (index_t k = 0; k < NumDim; ++k) {
      if (k != in_fastest_ && k != out_fastest_) arranged[next++] = values[k];
    }
    if (IsTransposing()) arranged[kRank - 2] = values[out_fastest_];
    arranged[kRank - 1] = values[in_fastest_];
    return generate_tuple([&](auto k) { return arranged[k]; }, Number<kRank>{});
  }

  List lengths_;
  index_t in_fastest_, out_fastest_;
};

}  // namespace ck::detail

// The descriptor whose chain is built at run time, at 64 bits. For the host only. Everything that
// is inconsistent throws std::invalid_argument, naming the stage and the dimension.
#pragma once

#include "ck/engine/descriptors/dynamic_stage.hpp"
#include "ck/utility/math.hpp"

namespace ck {

/// Every hidden index of one position, numbered as in TensorDescriptor.
struct DynamicTensorCoordinate {
  DynamicIndex hidden_index;
  DynamicIndex visible_index;
  bool passes_pads = true;

  long_index_t GetOffset() const { return hidden_index[0]; }
  const DynamicIndex& GetIndex() const { return visible_index; }
  const DynamicIndex& GetHiddenIndex() const { return hidden_index; }
};

/// Ensures: no index overflows for any visible index inside the lengths, valid or not.
class DynamicTensorDescriptor {
 public:
  /// The descriptor whose offset is the one lower index of `transform`.
  DynamicTensorDescriptor(const DynamicTransform& transform, long_index_t element_space_size)
      : element_space_size_(element_space_size) {
    if (transform.GetNumOfLowerDimension() != 1) {
      throw std::invalid_argument("stage 0: an offset is one lower dimension");
    }
    std::vector<index_t> ids;
    for (index_t k = 0; k < transform.GetNumOfUpperDimension(); ++k) ids.push_back(k);
    Append({{transform}, {{0}}, {ids}}, transform.GetUpperLengths());
  }

  /// Stage 0 is the naive transform, whose one lower dimension is the offset.
  const std::vector<DynamicStage>& GetStages() const { return stages_; }
  const DynamicIndex& GetLengths() const { return lengths_.back(); }
  index_t GetNumOfDimension() const { return static_cast<index_t>(visible_ids_.size()); }
  index_t GetNumOfHiddenDimension() const { return hidden_count_; }
  index_t GetNumOfTransform() const { return static_cast<index_t>(wires_.size()); }
  long_index_t GetElementSize() const { return detail::checked_product(GetLengths()); }
  long_index_t GetElementSpaceSize() const { return element_space_size_; }

  /// This descriptor with one more stage. Only a pad that skips its check may overrun the lengths.
  DynamicTensorDescriptor Transform(const DynamicStage& stage) const {
    const auto number = static_cast<index_t>(stages_.size());
    DynamicIndex lengths = check_stage(stage, GetLengths(), number);
    check_stage_divisors(stage, number);
    check_stage_reach(stage, GetLengths(), number, UncheckedPads::Trust);
    DynamicTensorDescriptor result = *this;
    result.Append(stage, std::move(lengths));
    return result;
  }

  /// Throws unless each stage, unchecked pads included, stays inside the lengths below it.
  void CheckReach() const {
    for (std::size_t s = 1; s < stages_.size(); ++s) {
      check_stage_reach(stages_[s], lengths_[s - 1], static_cast<index_t>(s));
    }
  }

  /// Bounds on the offsets of the valid indices. Empty if it is known that there are none.
  IndexRange GetOffsetRange() const { return GetOffsetRange(detail::box_of(GetLengths()), true); }

  /// The index may lie outside the lengths. Throws if it has the wrong size, or on overflow.
  DynamicTensorCoordinate MakeCoordinate(const DynamicIndex& index) const {
    CheckRank(index);
    std::vector<IndexRange> point;
    for (const long_index_t i : index) point.push_back({i, i});
    GetOffsetRange(point, false);
    DynamicTensorCoordinate coordinate{DynamicIndex(hidden_count_), index};
    DynamicIndex scratch(hidden_count_);
    coordinate.passes_pads = Evaluate(index, coordinate.hidden_index, scratch);
    return coordinate;
  }

  /// Tests no validity.
  long_index_t CalculateOffset(const DynamicIndex& index) const {
    return MakeCoordinate(index).GetOffset();
  }

  /// Whether the index is inside the lengths, and no pad rejects it.
  bool IsValid(const DynamicIndex& index) const {
    CheckRank(index);
    for (std::size_t k = 0; k < index.size(); ++k) {
      if (index[k] < 0 || index[k] >= GetLengths()[k]) return false;
    }
    return MakeCoordinate(index).passes_pads;
  }

  /// Calls f(offset, is_valid) for every index of the lengths, in row-major order.
  template <typename F>
  void ForEachOffset(F f) const {
    const DynamicIndex& lengths = GetLengths();
    DynamicIndex index(lengths.size()), hidden(hidden_count_), scratch(hidden_count_);
    for (long_index_t left = GetElementSize(); left > 0; --left) {
      const bool valid = Evaluate(index, hidden, scratch);
      f(hidden[0], valid);
      for (std::size_t k = index.size(); k-- > 0 && ++index[k] == lengths[k];) index[k] = 0;
    }
  }

  friend bool operator==(const DynamicTensorDescriptor& a, const DynamicTensorDescriptor& b) {
    return a.stages_ == b.stages_ && a.element_space_size_ == b.element_space_size_;
  }

 private:
  /// One transform's place among the hidden dimensions. Its upper ones are consecutive.
  struct Wire {
    std::size_t stage;
    std::size_t position;
    std::vector<index_t> lower_ids;
    index_t first_upper_id;
  };

  const DynamicTransform& GetTransform(const Wire& wire) const {
    return stages_[wire.stage].transforms[wire.position];
  }

  void Append(const DynamicStage& stage, DynamicIndex lengths) {
    std::vector<index_t> visible_ids(lengths.size());
    for (std::size_t t = 0; t < stage.transforms.size(); ++t) {
      Wire wire{stages_.size(), t, {}, hidden_count_};
      for (const index_t dim : stage.lower_idss[t]) wire.lower_ids.push_back(visible_ids_[dim]);
      for (const index_t dim : stage.upper_idss[t]) visible_ids[dim] = hidden_count_++;
      wires_.push_back(std::move(wire));
    }
    visible_ids_ = std::move(visible_ids);
    stages_.push_back(stage);
    lengths_.push_back(std::move(lengths));
    try {
      GetElementSize();
      GetOffsetRange(detail::box_of(GetLengths()), false);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument("stage " + std::to_string(stages_.size() - 1) +
                                  ", with dimensions of lengths " +
                                  detail::list_to_string(GetLengths()) + ": " + error.what());
    }
  }

  void CheckRank(const DynamicIndex& index) const {
    if (index.size() == visible_ids_.size()) return;
    throw std::invalid_argument(detail::list_to_string(index) +
                                " does not have one entry for each dimension of a descriptor of "
                                "lengths " +
                                detail::list_to_string(GetLengths()));
  }

  /// Fills `hidden`, and returns whether every pad accepts the index.
  bool Evaluate(const DynamicIndex& index, DynamicIndex& hidden, DynamicIndex& scratch) const {
    for (std::size_t k = 0; k < index.size(); ++k) hidden[visible_ids_[k]] = index[k];
    bool valid = true;
    for (auto wire = wires_.rbegin(); wire != wires_.rend(); ++wire) {
      const long_index_t* up = hidden.data() + wire->first_upper_id;
      valid = valid && GetTransform(*wire).IsValidUpperIndexMappedToValidLowerIndex(up);
      GetTransform(*wire).CalculateLowerIndex(scratch.data(), up);
      for (std::size_t k = 0; k < wire->lower_ids.size(); ++k) {
        hidden[wire->lower_ids[k]] = scratch[k];
      }
    }
    return valid;
  }

  IndexRange GetOffsetRange(const std::vector<IndexRange>& box, bool valid_only) const {
    std::vector<IndexRange> hidden(hidden_count_);
    for (std::size_t k = 0; k < box.size(); ++k) hidden[visible_ids_[k]] = box[k];
    for (auto wire = wires_.rbegin(); wire != wires_.rend(); ++wire) {
      const DynamicTransform& transform = GetTransform(*wire);
      const auto first = hidden.begin() + wire->first_upper_id;
      const std::vector<IndexRange> up(first, first + transform.GetNumOfUpperDimension());
      if (detail::is_empty_box(up)) return {};
      const auto low =
          valid_only ? transform.GetValidLowerRanges(up) : transform.GetLowerRanges(up);
      for (std::size_t k = 0; k < low.size(); ++k) hidden[wire->lower_ids[k]] = low[k];
    }
    return hidden[0];
  }

  std::vector<DynamicStage> stages_;
  std::vector<DynamicIndex> lengths_;  // above each stage
  std::vector<Wire> wires_;
  std::vector<index_t> visible_ids_{0};
  index_t hidden_count_ = 1;
  long_index_t element_space_size_;
};

/// An empty tensor has an element space of 0.
inline DynamicTensorDescriptor make_dynamic_naive_tensor_descriptor(const DynamicIndex& lengths,
                                                                    const DynamicIndex& strides) {
  if (lengths.size() != strides.size()) {
    throw std::invalid_argument("stage 0: the lengths " + detail::list_to_string(lengths) +
                                " and strides " + detail::list_to_string(strides) +
                                " must have one entry each for every dimension");
  }
  DynamicIndex parameters = lengths, last;
  parameters.insert(parameters.end(), strides.begin(), strides.end());
  const DynamicTransform embed = detail::make_naive_transform(TransformKind::Embed, parameters);
  if (std::count(lengths.begin(), lengths.end(), 0) > 0) return {embed, 0};
  for (const long_index_t length : lengths) last.push_back(length - 1);
  DynamicIndex offset(embed.GetNumOfLowerDimension());
  embed.CalculateLowerIndex(offset.data(), last.data());
  return {embed, detail::checked_add(offset[0], 1)};
}

inline DynamicTensorDescriptor make_dynamic_naive_tensor_descriptor_packed(
    const DynamicIndex& lengths) {
  const DynamicTransform unmerge = detail::make_naive_transform(TransformKind::UnMerge, lengths);
  return {unmerge, detail::checked_product(lengths)};
}

/// Row-major, with each row starting at a multiple of `align`.
inline DynamicTensorDescriptor make_dynamic_naive_tensor_descriptor_aligned(
    const DynamicIndex& lengths, long_index_t align) {
  if (lengths.empty() || align < 1) {
    throw std::invalid_argument("stage 0: cannot align the last dimension of lengths " +
                                detail::list_to_string(lengths) + " to multiples of " +
                                std::to_string(align));
  }
  DynamicIndex padded = make_dynamic_naive_tensor_descriptor_packed(lengths).GetLengths();
  padded.back() = detail::checked_multiply(math::integer_divide_ceil(padded.back(), align), align);
  const DynamicTensorDescriptor rows = make_dynamic_naive_tensor_descriptor_packed(padded);
  DynamicIndex strides;
  for (std::size_t k = 0; k < lengths.size(); ++k) {
    DynamicIndex unit(lengths.size());
    unit[k] = 1;
    strides.push_back(rows.CalculateOffset(unit));
  }
  return make_dynamic_naive_tensor_descriptor(lengths, strides);
}

}  // namespace ck

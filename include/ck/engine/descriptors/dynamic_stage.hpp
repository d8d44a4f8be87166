// One transform_tensor_descriptor call made at run time, and its checks. For the host only. The
// checks throw std::invalid_argument, naming the stage by `number`, and the dimension.
#pragma once

#include "ck/engine/descriptors/dynamic_transform.hpp"

namespace ck {

/// Transform t consumes the old dimensions `lower_idss[t]` and produces the new `upper_idss[t]`.
struct DynamicStage {
  std::vector<DynamicTransform> transforms;
  std::vector<std::vector<index_t>> lower_idss, upper_idss;

  friend bool operator==(const DynamicStage& a, const DynamicStage& b) {
    return a.transforms == b.transforms && a.lower_idss == b.lower_idss &&
           a.upper_idss == b.upper_idss;
  }
};

namespace detail {

[[noreturn]] inline void reject_stage(index_t number, const std::string& problem) {
  throw std::invalid_argument("stage " + std::to_string(number) + ": " + problem);
}

inline DynamicTransform make_naive_transform(TransformKind kind, const DynamicIndex& parameters) {
  try {
    return {kind, parameters};
  } catch (const std::invalid_argument& error) {
    reject_stage(0, error.what());
  }
}

inline std::vector<IndexRange> box_of(const DynamicIndex& lengths) {
  std::vector<IndexRange> box;
  for (const long_index_t length : lengths) box.push_back({0, length - 1});
  return box;
}

inline bool is_empty_box(const std::vector<IndexRange>& box) {
  return std::any_of(box.begin(), box.end(), [](IndexRange range) { return range.IsEmpty(); });
}

/// Requires the lists, joined up, to be a permutation of 0 .. rank - 1.
inline void check_permutation(const std::vector<std::vector<index_t>>& idss, std::size_t rank,
                              const std::string& side, index_t number) {
  const auto reject = [&](long_index_t dim, const std::string& problem) {
    reject_stage(number, side + " dimension " + std::to_string(dim) + problem);
  };
  std::vector<bool> used(rank);
  for (const auto& ids : idss) {
    for (const index_t dim : ids) {
      if (dim < 0 || static_cast<std::size_t>(dim) >= rank) {
        reject(dim, " does not exist: there are " + std::to_string(rank) + ", numbered from 0");
      }
      if (used[dim]) reject(dim, " is used twice");
      used[dim] = true;
    }
  }
  const auto unused = std::find(used.begin(), used.end(), false);
  if (unused != used.end()) {
    reject(unused - used.begin(), " is never used. Give it a pass-through transform to keep it.");
  }
}

}  // namespace detail

/// Checks the wiring, and that each transform was told the lengths that lie below it. Returns the
/// lengths above the stage.
inline DynamicIndex check_stage(const DynamicStage& stage, const DynamicIndex& lower_lengths,
                                index_t number) {
  using std::to_string;
  const std::size_t count = stage.transforms.size();
  if (stage.lower_idss.size() != count || stage.upper_idss.size() != count) {
    detail::reject_stage(number, "there are " + to_string(count) + " transforms, " +
                                     to_string(stage.lower_idss.size()) +
                                     " lists of lower dimensions and " +
                                     to_string(stage.upper_idss.size()) +
                                     " of upper dimensions. Give each transform one of each.");
  }
  std::size_t rank = 0;
  for (std::size_t t = 0; t < count; ++t) {
    const DynamicTransform& transform = stage.transforms[t];
    const auto check_arity = [&](const std::vector<index_t>& ids, index_t arity, const char* side) {
      if (ids.size() == static_cast<std::size_t>(arity)) return;
      detail::reject_stage(number, transform.ToString() + " has " + to_string(arity) + side +
                                       " dimensions, but was given " + detail::list_to_string(ids));
    };
    check_arity(stage.lower_idss[t], transform.GetNumOfLowerDimension(), " lower");
    check_arity(stage.upper_idss[t], transform.GetNumOfUpperDimension(), " upper");
    rank += stage.upper_idss[t].size();
  }
  detail::check_permutation(stage.lower_idss, lower_lengths.size(), "lower", number);
  detail::check_permutation(stage.upper_idss, rank, "upper", number);

  DynamicIndex lengths(rank);
  for (std::size_t t = 0; t < count; ++t) {
    const DynamicTransform& transform = stage.transforms[t];
    const DynamicIndex expected = transform.GetLowerLengths();
    for (std::size_t k = 0; k < expected.size(); ++k) {
      const index_t dim = stage.lower_idss[t][k];
      if (expected[k] == lower_lengths[dim]) continue;
      detail::reject_stage(number, "lower dimension " + to_string(dim) + " has length " +
                                       to_string(lower_lengths[dim]) + ", but " +
                                       transform.ToString() + " needs " + to_string(expected[k]));
    }
    for (std::size_t k = 0; k < stage.upper_idss[t].size(); ++k) {
      lengths[stage.upper_idss[t][k]] = transform.GetUpperLengths()[k];
    }
  }
  return lengths;
}

enum class UncheckedPads { Reject, Trust };

/// Checks that each transform maps its valid upper indices inside the lengths below it.
/// Requires: the stage passed check_stage.
inline void check_stage_reach(const DynamicStage& stage, const DynamicIndex& lower_lengths,
                              index_t number, UncheckedPads pads = UncheckedPads::Reject) {
  using std::to_string;
  for (std::size_t t = 0; t < stage.transforms.size(); ++t) {
    const DynamicTransform& transform = stage.transforms[t];
    const auto box = detail::box_of(transform.GetUpperLengths());
    const bool trusted = pads == UncheckedPads::Trust && transform.SkipsIsValidCheck();
    if (trusted || detail::is_empty_box(box)) continue;
    const auto reach = transform.GetValidLowerRanges(box);
    for (std::size_t k = 0; k < reach.size(); ++k) {
      const index_t dim = stage.lower_idss[t][k];
      if (reach[k].first >= 0 && reach[k].last < lower_lengths[dim]) continue;
      detail::reject_stage(number,
                           "lower dimension " + to_string(dim) + " has length " +
                               to_string(lower_lengths[dim]) + ", but " + transform.ToString() +
                               (transform.SkipsIsValidCheck() ? ", whose check is skipped," : "") +
                               " reaches index " +
                               to_string(reach[k].first < 0 ? reach[k].first : reach[k].last));
    }
  }
}

/// Checks that no merge divides by zero. Only an empty tensor can fail, so a caller that indexes
/// nothing in empty tensors may leave it out. Requires: the stage passed check_stage.
inline void check_stage_divisors(const DynamicStage& stage, index_t number) {
  for (std::size_t t = 0; t < stage.transforms.size(); ++t) {
    const DynamicTransform& transform = stage.transforms[t];
    if (transform.GetKind() != TransformKind::Merge) continue;
    for (std::size_t k = 1; k < transform.GetParameters().size(); ++k) {
      if (transform.GetParameters()[k] != 0) continue;
      detail::reject_stage(number, transform.ToString() +
                                       " divides by the length of lower dimension " +
                                       std::to_string(stage.lower_idss[t][k]) + ", which is zero");
    }
  }
}

}  // namespace ck

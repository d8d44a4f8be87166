#include "planner/overlap.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace pyck {
namespace {

// Wide enough for sums of offsets that each fit in 63 bits.
__extension__ using Wide = __int128;

/// A sum of terms `stride * n`, each n ranging over an interval of its own.
class BoundedSum {
 public:
  void add(Wide stride, Wide low, Wide high) {
    if (stride < 0) return add(-stride, -high, -low);
    lowest_ += stride * low;
    if (stride == 0 || low == high) return;
    Term* const end = terms_.data() + size_;
    Term* term = std::find_if(terms_.data(), end, [&](Term t) { return t.stride <= stride; });
    if (term == end || term->stride != stride) {
      std::move_backward(term, end, end + 1);
      *term = {stride, 0};
      size_ += 1;
    }
    term->most += high - low;
  }

  /// False only if no choice of the n gives `target`. The search gives up after `budget` steps.
  bool may_equal(Wide target, long& budget) const {
    Wide reach = 0;
    for (int k = 0; k < size_; ++k) reach += terms_[k].stride * terms_[k].most;
    return search(0, target - lowest_, reach, budget);
  }

 private:
  struct Term {
    Wide stride, most;  // n runs from 0 to `most`
  };

  bool search(int k, Wide target, Wide reach, long& budget) const {
    if (target < 0 || target > reach) return false;
    if (k == size_ || --budget < 0) return true;
    const auto [stride, most] = terms_[k];
    reach -= stride * most;
    for (Wide n = std::min(most, target / stride); n >= 0 && target - n * stride <= reach; --n) {
      if (search(k + 1, target - n * stride, reach, budget)) return true;
    }
    return false;
  }

  std::array<Term, 2 * kMaxRank + 1> terms_;  // largest stride first
  int size_ = 0;
  Wide lowest_ = 0;
};

bool moves_nothing(const CopyProblem& problem) {
  const auto* const end = problem.lengths + problem.rank;
  return problem.item_bytes == 0 || std::find(problem.lengths, end, 0) != end;
}

}  // namespace

Overlap classify_overlap(const CopyProblem& problem) noexcept {
  if (moves_nothing(problem)) return Overlap::None;
  const Wide distance = Wide{reinterpret_cast<std::uintptr_t>(problem.dst)} -
                        reinterpret_cast<std::uintptr_t>(problem.src);
  Wide reach = problem.item_bytes;
  bool same_strides = true;
  for (int k = 0; k < problem.rank; ++k) {
    const std::int64_t last = problem.lengths[k] - 1;
    reach +=
        Wide{std::abs(problem.src_strides[k] * last)} + std::abs(problem.dst_strides[k] * last);
    same_strides &= last == 0 || problem.src_strides[k] == problem.dst_strides[k];
  }
  if (distance >= reach || -distance >= reach) return Overlap::None;
  if (distance == 0 && same_strides) return Overlap::SameItems;

  // A byte is shared if its offset in the source, less that in the destination, is the distance.
  BoundedSum difference;
  difference.add(1, 1 - problem.item_bytes, problem.item_bytes - 1);
  for (int k = 0; k < problem.rank; ++k) {
    difference.add(problem.src_strides[k], 0, problem.lengths[k] - 1);
    difference.add(problem.dst_strides[k], 1 - problem.lengths[k], 0);
  }
  long budget = 1'000;  // Giving up only costs a temporary.
  return difference.may_equal(distance, budget) ? Overlap::Possible : Overlap::None;
}

bool destination_overlaps_itself(const CopyProblem& problem) {
  if (moves_nothing(problem)) return false;
  // Two indices collide if they differ by d, with d . strides within an item of 0. Let k be the
  // first axis on which they differ; by symmetry d[k] is positive.
  long budget = 10'000'000;
  BoundedSum later_axes;
  later_axes.add(1, 1 - problem.item_bytes, problem.item_bytes - 1);
  for (int k = problem.rank - 1; k >= 0; --k) {
    const std::int64_t last = problem.lengths[k] - 1;
    if (last == 0) continue;
    BoundedSum sum = later_axes;
    sum.add(problem.dst_strides[k], 1, last);
    if (sum.may_equal(0, budget)) return true;
    later_axes.add(problem.dst_strides[k], -last, last);
  }
  return false;
}

}  // namespace pyck

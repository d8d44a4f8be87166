#include "planner/overlap.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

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
    target -= lowest_;
    if (target < 0 || target > reach) return false;

    // The smaller terms must make up the target's remainder by what divides all the larger ones.
    // This tells interleaved axes apart, however long they are.
    std::uint64_t divisor = 0;
    Wide smaller = reach;
    for (int k = 0; k < size_; ++k) {
      divisor = std::gcd(divisor, static_cast<std::uint64_t>(terms_[k].stride));
      smaller -= terms_[k].stride * terms_[k].most;
      if (target % divisor > smaller) return false;
    }
    return search(0, target, reach, budget);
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

/// The lowest offset of an item, or the highest.
Wide reach(const Footprint& footprint, int sign) {
  Wide offset = 0;
  for (std::size_t k = 0; k < footprint.lengths.size(); ++k) {
    const Wide along = Wide{footprint.strides[k]} * (footprint.lengths[k] - 1);
    if (sign * along > 0) offset += along;
  }
  return offset;
}

bool same_items(const Footprint& src, const Footprint& dst) {
  if (src.address != dst.address || src.item_bytes != dst.item_bytes) return false;
  if (!std::ranges::equal(src.lengths, dst.lengths)) return false;
  for (std::size_t k = 0; k < src.lengths.size(); ++k) {
    if (src.lengths[k] > 1 && src.strides[k] != dst.strides[k]) return false;
  }
  return true;
}

}  // namespace

Overlap classify_overlap(const Footprint& src, const Footprint& dst) noexcept {
  const Wide distance = Wide{dst.address} - src.address;
  if (reach(src, 1) + src.item_bytes <= distance + reach(dst, -1) ||
      distance + reach(dst, 1) + dst.item_bytes <= reach(src, -1)) {
    return Overlap::None;
  }
  if (same_items(src, dst)) return Overlap::SameItems;

  // A byte is shared if its offset in the source, less that in the destination, is the distance.
  BoundedSum difference;
  difference.add(1, 1 - dst.item_bytes, src.item_bytes - 1);
  for (std::size_t k = 0; k < src.lengths.size(); ++k) {
    difference.add(src.strides[k], 0, src.lengths[k] - 1);
  }
  for (std::size_t k = 0; k < dst.lengths.size(); ++k) {
    difference.add(dst.strides[k], 1 - dst.lengths[k], 0);
  }
  long budget = 100'000;
  return difference.may_equal(distance, budget) ? Overlap::Possible : Overlap::None;
}

Overlap classify_overlap(const CopyProblem& problem) noexcept {
  const std::span lengths(problem.lengths, problem.rank);
  if (problem.item_bytes == 0 || std::ranges::count(lengths, 0) > 0) return Overlap::None;
  auto side = [&](const void* address, const std::int64_t* strides) {
    return Footprint{reinterpret_cast<std::uintptr_t>(address), problem.item_bytes, lengths,
                     strides};
  };
  return classify_overlap(side(problem.src, problem.src_strides),
                          side(problem.dst, problem.dst_strides));
}

bool overlaps_itself(const Footprint& footprint) {
  // Two indices collide if they differ by d, with d . strides within an item of 0. Let k be the
  // first axis on which they differ; by symmetry d[k] is positive.
  long budget = 10'000'000;
  BoundedSum later_axes;
  later_axes.add(1, 1 - footprint.item_bytes, footprint.item_bytes - 1);
  for (std::size_t k = footprint.lengths.size(); k-- > 0;) {
    const std::int64_t last = footprint.lengths[k] - 1;
    if (last == 0) continue;
    BoundedSum sum = later_axes;
    sum.add(footprint.strides[k], 1, last);
    if (sum.may_equal(0, budget)) return true;
    later_axes.add(footprint.strides[k], -last, last);
  }
  return false;
}

}  // namespace pyck

#include "planner/layout.hpp"

#include <algorithm>

namespace pyck {

int64_t Layout::bytes() const { return item_bytes * count_of(axes); }

int64_t Layout::block_bytes() const {
  const bool shared = !axes.empty() && axes[0].src == item_bytes && axes[0].dst == item_bytes;
  return shared ? item_bytes * axes[0].length : item_bytes;
}

int64_t span_of(const Axes& axes, Side side, int64_t item_bytes) {
  int64_t span = item_bytes;
  for (const Axis& axis : axes) span += std::abs(axis.*side) * (axis.length - 1);
  return span;
}

int64_t count_of(const Axes& axes) {
  int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.length;
  return count;
}

Layout simplify(const CopyProblem& problem) {
  Layout layout;
  Axes axes;
  axes.reserve(problem.rank + 1);
  if (problem.item_bytes > 1) axes.push_back({problem.item_bytes, 1, 1});
  for (int k = 0; k < problem.rank; ++k) {
    const Axis axis{problem.lengths[k], problem.src_strides[k], problem.dst_strides[k]};
    if (axis.length == 1) continue;
    layout.src_shift += std::min<int64_t>(axis.src, 0) * (axis.length - 1);
    layout.dst_shift += std::min<int64_t>(axis.dst, 0) * (axis.length - 1);
    axes.push_back(axis.dst > 0 ? axis : Axis{axis.length, -axis.src, -axis.dst});
  }
  std::ranges::sort(axes, {}, &Axis::dst);

  layout.axes.reserve(axes.size());
  for (const Axis& axis : axes) {
    auto continues = [&](const Axis& inner, Side side) {
      return axis.*side % inner.length == 0 && axis.*side / inner.length == inner.*side;
    };
    if (!layout.axes.empty() && continues(layout.axes.back(), &Axis::src) &&
        continues(layout.axes.back(), &Axis::dst)) {
      layout.axes.back().length *= axis.length;
    } else {
      layout.axes.push_back(axis);
    }
  }

  auto alignment_at = [](const void* pointer, int64_t shift) {
    return alignment_of((reinterpret_cast<std::uintptr_t>(pointer) + shift) % kMaxAlignment);
  };
  layout.src_alignment = alignment_at(problem.src, layout.src_shift);
  layout.dst_alignment = alignment_at(problem.dst, layout.dst_shift);
  return layout;
}

Layout widen_items(Layout layout, int64_t max_bytes) {
  const int64_t block = layout.block_bytes();
  if (block == layout.item_bytes) return layout;

  int64_t item =
      std::min({max_bytes, alignment_of(block), layout.src_alignment, layout.dst_alignment});
  for (std::size_t k = 1; k < layout.axes.size(); ++k) {
    item = std::min(item, alignment_of(layout.axes[k].src | layout.axes[k].dst));
  }
  layout.item_bytes = item;
  layout.axes[0] = {block / item, item, item};
  if (block == item) layout.axes.erase(layout.axes.begin());
  return layout;
}

}  // namespace pyck

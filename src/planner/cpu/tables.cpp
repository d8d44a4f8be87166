#include "planner/cpu/tables.hpp"

#include <algorithm>

namespace pyck::cpu {

std::vector<int64_t> offsets_of(const Axes& axes, Side side) {
  std::vector<int64_t> offsets(count_of(axes));
  ck::StridedDigits<1, ck::TileOrigins::kMaxRank, ck::index_t, int64_t> digits;
  for (const Axis& axis : axes) digits.Append(axis.length, 1, {axis.*side});
  digits.ForEach(
      [next = offsets.data()](const auto& offset) mutable { *next++ = offset[ck::Number<0>{}]; });
  return offsets;
}

Axes across(const Axes& tile, const Run& run, const std::vector<int>& order) {
  Axes axes;
  for (const int k : order) {
    if (!run.spans(k)) axes.push_back(tile[k]);
  }
  return axes;
}

std::vector<int64_t> source_lines(const Layout& layout, const Extents& box) {
  const Tiler tiler(layout);
  const Run run = tiler.shape_of(box).src;
  const Axes runs = across(with_lengths(layout.axes, box), run, tiler.order(&Axis::dst));
  const int64_t per_run = ceil_div(run.bytes + kLine - 1, kLine);
  std::vector<int64_t> lines(count_of(runs) * per_run);
  int64_t* next = lines.data();
  for (const int64_t start : offsets_of(runs, &Axis::src)) {
    for (int64_t line = 0; line < per_run; ++line)
      *next++ = start + std::min(line * kLine, run.bytes - 1);
  }
  return lines;
}

}  // namespace pyck::cpu

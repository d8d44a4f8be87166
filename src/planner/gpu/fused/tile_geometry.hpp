// The memory that a GPU's tile touches.
#pragma once

#include <algorithm>
#include <numeric>

#include "ck/engine/gpu/tile_program_argument.hpp"
#include "planner/fused/pass.hpp"

namespace pyck::fused {

using Lengths = std::vector<int64_t>;

inline constexpr int64_t kWarp = 32, kLineBytes = 128;
inline constexpr int64_t kChunk = ck::kTileChunkBytes, kSector = ck::kTileSectorBytes;

inline int64_t count_before(const Pass& pass, std::size_t axis) {
  return std::accumulate(pass.lengths.begin(), pass.lengths.begin() + axis, int64_t{1},
                         std::multiplies());
}

/// The box that `width` positions of a row reach, with that many rows.
inline Lengths extents_of(const Pass& pass, std::size_t q, int64_t width, int64_t rows) {
  Lengths extents(pass.lengths.size(), 1);
  for (std::size_t k = 0; k < q; ++k) {
    extents[k] = std::min(width, pass.lengths[k]);
    width = ceil_div(width, pass.lengths[k]);
  }
  extents[q] = rows;
  return extents;
}

/// About how many aligned granules an access touches in a box.
inline double count_granules(const Value& access, const Lengths& extents, int64_t granule) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (std::size_t k = 0; k < extents.size(); ++k)
    axes.emplace_back(std::abs(access.form.strides[k]), extents[k]);
  std::ranges::sort(axes);
  double run = access.bytes(), runs = 1;
  for (const auto& [stride, extent] : axes) {
    if (stride < run + granule) {
      run += double(stride) * (extent - 1);
    } else {
      runs *= extent;
    }
  }
  return runs * (run + granule - access.bytes()) / granule;
}

inline double lines_of_a_warp(const Pass& pass, const Value& access, std::size_t q) {
  return std::min<double>(kWarp, count_granules(access, extents_of(pass, q, kWarp, 1), kLineBytes));
}

}  // namespace pyck::fused

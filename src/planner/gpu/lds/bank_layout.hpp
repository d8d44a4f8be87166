// A tile's place in shared memory.
#pragma once

#include <array>

#include "planner/gpu/lds/choice.hpp"

namespace pyck::cuda {

/// Along the axes of a source run, a tile has the source's strides. The other axes are laid out one
/// after another, with strides congruent to the source's so that aligned chunks stay aligned. Then
/// either padding or a swizzle spreads the gathers over the banks, whichever does it better.
class BankLayout {
 public:
  BankLayout(const Tile& tile, const Pieces& pieces);

  int64_t stride(std::size_t axis) const { return strides_[axis]; }
  ck::LdsSwizzle swizzle() const { return swizzle_; }

  /// With room for the chunks that overhang the first and the last run, and for the swizzle.
  int64_t bytes() const { return round_up(bytes_ + 2 * kChunk, 128); }

  /// The turns that the banks take over one gather: the mean of two samples.
  double conflicts() const { return conflicts_; }

 private:
  static constexpr int kSamples = 2;
  using Lanes = std::array<int, kSamples * 32>;

  void place_lanes(const Pieces& pieces);
  void lay_out();
  double cost();
  double try_swizzles();
  double try_padding();

  const Tile* tile_;
  int lanes_;  // wide items are served to half or a quarter of a warp at a time
  std::vector<int64_t> strides_;
  std::vector<int64_t> pads_;
  std::vector<Lanes> places_;  // of the samples' items, along each axis
  Lanes offsets_;
  ck::LdsSwizzle swizzle_;
  int64_t bytes_ = 0;
  double conflicts_ = 0;
  double fewest_ = 0;  // that any layout could have
};

}  // namespace pyck::cuda

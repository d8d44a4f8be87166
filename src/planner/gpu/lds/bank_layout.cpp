#include "planner/gpu/lds/bank_layout.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace pyck::cuda {

BankLayout::BankLayout(const Tile& tile, const Pieces& pieces)
    : tile_(&tile),
      lanes_(128 / std::max<int64_t>(tile.item, 4)),
      strides_(tile.axes.size()),
      pads_(strides_) {
  place_lanes(pieces);
  lay_out();
  const double swizzled = try_swizzles();
  if (conflicts_ == fewest_) return;
  const ck::LdsSwizzle best = std::exchange(swizzle_, {});
  if (try_padding() < swizzled) return;
  std::ranges::fill(pads_, 0);
  swizzle_ = best;
  lay_out();
  cost();
}

/// One sample is the first warp. The other is a later one, at the last item of its stores.
void BankLayout::place_lanes(const Pieces& pieces) {
  const int width = ck::items_per_gather(tile_->item), item = tile_->item;
  const int per_piece = pieces.bytes / item / width, run_items = pieces.run_bytes / item;
  const int count = pieces.runs * pieces.per_run;
  places_.assign(strides_.size(), {});
  for (int sample = 0; sample < kSamples; ++sample) {
    const int first_thread = sample * (count * per_piece * 5 / 8 / 32 * 32);
    for (int lane = 0; lane < lanes_;) {
      const int piece = (first_thread + lane) / per_piece % count, run = piece % pieces.runs;
      const int head = pieces.alignment < kSector ? -run * pieces.alignment & 31 : 0;
      int place = (first_thread + lane) % per_piece;
      int rest = run * run_items + (head + piece / pieces.runs * pieces.bytes) / item +
                 place * width + sample * (width - 1);
      // The lanes of a piece count on from each other, which needs few divisions.
      for (bool is_first = true; place < per_piece && lane < lanes_; ++place, ++lane) {
        const int at = sample * lanes_ + lane;
        for (std::size_t k = 0; k < places_.size(); ++k) {
          const int length = tile_->axes[k].length;
          const int sum = rest + (is_first ? 0 : places_[k][at - 1]);
          rest = sum < length ? 0 : sum / length;
          places_[k][at] = sum - rest * length;
        }
        is_first = false;
        rest = width;
      }
    }
  }
}

/// Sets the strides from the pads.
void BankLayout::lay_out() {
  bytes_ = tile_->shape.src.bytes;
  offsets_.fill(0);
  for (std::size_t k = 0; k < strides_.size(); ++k) {
    const Axis& axis = tile_->axes[k];
    if (axis.length == 1) continue;
    strides_[k] = axis.src;
    if (!tile_->shape.src.spans(k)) {
      const int64_t least = bytes_ + tile_->overhang();
      const int64_t stride = least + ((std::abs(axis.src) - least) & (kChunk - 1)) + pads_[k];
      strides_[k] = axis.src < 0 ? -stride : stride;
      bytes_ += stride * (axis.length - 1);
    }
    const int stride = std::clamp<int64_t>(strides_[k], -kMaxLdsBytes, kMaxLdsBytes);
    const int lowest = stride < 0 ? axis.length - 1 : 0;
    for (std::size_t i = 0; i < offsets_.size(); ++i)
      offsets_[i] += (places_[k][i] - lowest) * stride;
  }
}

/// Counts the conflicts, and weighs them with the padding.
double BankLayout::cost() {
  const int shift = std::countr_zero(128u / lanes_);
  int turns = 0, least_turns = 0;
  for (int sample = 0; sample < kSamples; ++sample) {
    // Lanes that want the same word share a turn.
    std::uint32_t wanted[32][32];
    std::array<std::uint8_t, 32> counts{};
    for (int lane = 0; lane < lanes_; ++lane) {
      const std::uint32_t word = swizzle_(offsets_[sample * lanes_ + lane]) >> shift;
      const int bank = word & (lanes_ - 1);
      wanted[bank][counts[bank]] = word;
      int first = 0;
      while (wanted[bank][first] != word) ++first;
      counts[bank] += first == counts[bank];
    }
    turns += std::ranges::max(counts);
    if (fewest_ > 0) continue;
    // Chunks move whole, so a word can only go to one of eight banks.
    const int per_chunk = lanes_ / 8;
    std::array<int, 4> in_place{};
    for (int bank = 0; bank < lanes_; ++bank) in_place[bank % per_chunk] += counts[bank];
    least_turns += ceil_div(std::ranges::max(in_place), 8);
  }
  if (fewest_ == 0) fewest_ = double(least_turns) / kSamples;
  conflicts_ = double(turns) / kSamples;
  return conflicts_ * (1 + 0.25 * bytes_ / tile_->shape.bytes);
}

/// The swizzles fold the bits above a row of banks onto those that number its chunks: first more
/// and more of them, and then ever higher ones.
double BankLayout::try_swizzles() {
  ck::LdsSwizzle best;
  double least_cost = cost();
  swizzle_ = {3, kChunk};
  while (swizzle_.shift <= 9 && conflicts_ > fewest_) {
    if (const double tried = cost(); tried < least_cost) best = swizzle_, least_cost = tried;
    if (swizzle_.mask < 64) {
      swizzle_.mask = 2 * swizzle_.mask + kChunk;
    } else {
      ++swizzle_.shift;
    }
  }
  swizzle_ = best;
  return cost();
}

double BankLayout::try_padding() {
  double least_cost = cost();
  for (std::size_t k = 0; k < pads_.size() && conflicts_ > fewest_; ++k) {
    const auto first = places_[k].begin();
    const bool lanes_agree = std::equal(first + 1, first + lanes_, first);
    if (tile_->shape.src.spans(k) || lanes_agree) continue;
    int64_t best = 0;
    for (pads_[k] = kChunk; pads_[k] < 8 * kChunk && conflicts_ > fewest_; pads_[k] += kChunk) {
      lay_out();
      if (const double tried = cost(); tried < least_cost) best = pads_[k], least_cost = tried;
    }
    pads_[k] = best;
    lay_out();
    cost();
  }
  return least_cost;
}

}  // namespace pyck::cuda

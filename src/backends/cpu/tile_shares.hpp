// Shares a job's tiles among threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

namespace pyck::cpu {

/// Each seat owns a contiguous share, which it takes a piece at a time from the front. A seat that
/// runs out takes over the back half of the largest share that is left.
class TileShares {
 public:
  /// Ranges start at multiples of `piece`.
  TileShares(std::int32_t tiles, std::int32_t piece, int seats)
      : tiles_(tiles), piece_(piece), shares_(seats) {
    const std::int64_t pieces = (std::int64_t{tiles} + piece - 1) / piece;
    for (int seat = 0; seat < seats; ++seat) {
      shares_[seat].range = Range{static_cast<std::int32_t>(pieces * seat / seats),
                                  static_cast<std::int32_t>(pieces * (seat + 1) / seats)};
    }
  }

  /// Sets the next tiles for `seat`, or returns false if every tile has been given out.
  bool next(int seat, std::int32_t& begin, std::int32_t& end) {
    std::atomic<Range>& own = shares_[seat].range;
    for (Range range = own;;) {
      if (range.size() == 0) {
        range = steal();
        if (range.size() == 0) return false;
        own = range;
      }
      if (own.compare_exchange_weak(range, Range{range.begin + 1, range.end})) {
        begin = range.begin * piece_;
        end = begin + std::min(piece_, tiles_ - begin);
        return true;
      }
    }
  }

 private:
  struct alignas(8) Range {
    std::int32_t size() const { return end - begin; }
    std::int32_t begin, end;
  };

  struct alignas(64) Share {
    std::atomic<Range> range;
  };

  Range steal() {
    for (;;) {
      Share* victim = nullptr;
      Range largest{};
      for (Share& share : shares_) {
        const Range range = share.range;
        if (range.size() <= largest.size()) continue;
        victim = &share;
        largest = range;
      }
      if (!victim) return {};
      const std::int32_t middle = largest.begin + largest.size() / 2;
      if (victim->range.compare_exchange_strong(largest, Range{largest.begin, middle})) {
        return {middle, largest.end};
      }
    }
  }

  std::int32_t tiles_;
  std::int32_t piece_;
  std::vector<Share> shares_;
};

}  // namespace pyck::cpu
